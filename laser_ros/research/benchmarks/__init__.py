"""The parts of `laser-ros benchmark`."""
