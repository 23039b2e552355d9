"""Fits models, and scores with them as plain arrays."""
