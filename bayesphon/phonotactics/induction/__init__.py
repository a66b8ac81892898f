"""Learning a phonotactic grammar's constraints from a lexicon."""
