"""The analyses of tableaux, each in a module with its command's name, and their results."""
