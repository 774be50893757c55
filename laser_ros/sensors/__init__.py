"""Cameras, images, transforms and bags."""
