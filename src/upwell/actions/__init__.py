"""What to do about topics: alerts, digests and exports."""
