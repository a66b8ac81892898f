"""Replications. Run one with `python -m experiments.NAME --out DIR`."""
