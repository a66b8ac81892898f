"""The analyses of word lists, each in a module with its command's name, and their results."""
