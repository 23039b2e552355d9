"""The reasons for which a stored row is set aside. Each can be switched off with `--keep`."""

NOISE_RULES = {
    "empty": "no words",
    "probe": "sent by a vulnerability scanner",
    "navigational": "only a web address",
    "machine-made": "only campaign tags, ids or stock numbers",
    "fragment": "typed on within 3 seconds, as in search-as-you-type",
    "repeating": "one user's searches for one key past the 20th of the day",
    "flooding": "from a user with over 500 searches that day, or over 60 in 5 minutes",
    "stray-time": "before 1995, or over a day after it was ingested",
}
DUPLICATE = "duplicate"
"""Rows that tell of a search already counted. Not a rule: they are the same search."""
OTHER_SEGMENT = "other-segment"
