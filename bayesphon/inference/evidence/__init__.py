"""Model evidence, from a sampler's draws."""
