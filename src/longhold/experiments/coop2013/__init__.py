"""The experiments of Coop (2013). docs/dissertation.md lists what had to be assumed."""
