"""What is open and selected, display settings and background tasks. No Qt."""
