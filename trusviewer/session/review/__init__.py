"""A biopsy's findings: what readers enter, the worklist's rows, sign-off and reports."""
