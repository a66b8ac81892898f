"""Pairs of nonce words, of which one violates a constraint and the other is its control."""
