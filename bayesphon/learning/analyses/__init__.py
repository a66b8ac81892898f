"""`compare` and `plan`, and their results."""
