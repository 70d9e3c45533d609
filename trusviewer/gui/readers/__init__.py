"""What the window shows of several readers."""
