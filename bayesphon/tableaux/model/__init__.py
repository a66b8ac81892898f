"""A grammar and its speakers: from weights to each candidate's probability."""
