"""For advertisers: what a search-terms report says, and keywords for rising topics."""
