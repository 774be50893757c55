"""The commands of `laser-ros` that generate buildings or take timings."""
