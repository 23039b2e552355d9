"""Writes tree models in the formats of search engines."""
