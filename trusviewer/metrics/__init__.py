"""Agreement with the truth, confidence intervals and paired tests."""
