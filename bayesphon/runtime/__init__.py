"""How work runs: progress, files that are opened, Ctrl-C, compilation and threads."""
