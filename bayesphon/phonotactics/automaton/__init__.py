"""A grammar as an automaton, which sums over all strings and draws them."""
