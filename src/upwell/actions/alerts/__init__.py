"""Alerts: which topics deserve one, what it says, and getting it delivered."""
