"""Each feature through the window and the command line, at a usual size and ten times that."""
