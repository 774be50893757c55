"""Floor maps and the rays cast on them."""
