"""The compiled steps of the adaptive readout."""
