"""The charts of `attach` and `stay_attached`."""
