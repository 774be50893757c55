"""The studies of LASER's supplement, in generated buildings."""
