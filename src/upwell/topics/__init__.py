"""From groups of keys to topics: kinds, evidence and labels."""
