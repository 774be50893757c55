"""Taught sites: scene coordinate regression, pose solving and the sub-pixel step."""
