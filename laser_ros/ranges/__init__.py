"""The measurements of lidars and depth cameras."""
