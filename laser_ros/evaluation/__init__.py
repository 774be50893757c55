"""Benchmarks, their baselines and validation on generated buildings."""
