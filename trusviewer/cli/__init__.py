"""The command line. One module a command; each imports what it needs late."""
