"""One module a command. Each holds a function, or a group, of its own name."""
