"""Finding a posterior's modes."""
