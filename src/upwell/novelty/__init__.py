"""The history filter, first sight, series and repeat tables."""
