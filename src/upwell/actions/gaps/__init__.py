"""Which rising demand the results are about to fail."""
