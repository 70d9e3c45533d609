"""Training jobs that the window starts and follows."""
