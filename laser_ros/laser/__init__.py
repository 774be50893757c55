"""LASER: the image branch, the codebooks and the scoring of poses."""
