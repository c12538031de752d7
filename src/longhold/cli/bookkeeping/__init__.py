"""Which of a source's rows count, so that none is learned or forgotten twice.

`tables` and `images` each have `plan_learning` and `plan_forgetting`. Those take a model
and a source's trace, and return a `Plan`.
"""
