"""The readers of tableaux, trials and sets of constraints."""
