"""Simulated search logs with planted, known topics."""
