"""What the mouse does in a pane, one class for each tool."""
