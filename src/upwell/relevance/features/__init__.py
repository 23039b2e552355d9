"""Turns signals into the numbers that models see."""
