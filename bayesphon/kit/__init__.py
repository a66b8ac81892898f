"""What models are built from, whatever they are about: priors, effects and responses."""
