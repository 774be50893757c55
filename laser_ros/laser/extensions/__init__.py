"""LASER's optional parts, which `laser-ros extend` adds to a model."""
