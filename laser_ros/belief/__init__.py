"""Fusion with odometry, modes, covariance and the decision to commit."""
