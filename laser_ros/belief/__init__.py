"""The filter, its modes and the verifier. They know measurements, and no sensor or network."""
