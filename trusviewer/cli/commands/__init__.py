"""One module per command. Each holds a function, or a Typer group, of the module's name."""
