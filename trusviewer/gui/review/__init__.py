"""The panels of the Review workspace: the worklist, the cores and the findings."""
