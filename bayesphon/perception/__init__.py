"""The generalized context model of confusions, and similarities turned into priors."""
