"""How big a topic will get."""
