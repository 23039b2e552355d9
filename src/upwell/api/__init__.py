"""The library's calls. Each imports its stages on use, so that a command loads only what it needs."""
