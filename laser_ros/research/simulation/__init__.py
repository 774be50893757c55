"""Generated buildings and their renderer, for training and the demo."""
