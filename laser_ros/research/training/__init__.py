"""Training of the LASER model on generated buildings."""
