"""Simulation, training, studies and benchmarks. Nothing that runs on a robot imports this."""
