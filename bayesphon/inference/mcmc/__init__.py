"""The three samplers."""
