"""The reasons for which a stored row is set aside. Each can be switched off with `--keep`."""

NOISE_RULES = {
    "crawler": "sent by a crawler, a monitor or a script, by its user agent",
    "shard": "one Solr node asking another",
    "failed": "answered with an error",
    "redirect": "answered with a redirect",
    "paging": "a later page of results",
    "empty": "no words",
    "probe": "sent by a vulnerability scanner",
    "navigational": "only a web address",
    "machine-made": "only campaign tags, ids or stock numbers",
    "fragment": "typed on within 3 seconds, or sent to a suggestion service, as in search-as-you-type",
    "repeating": "one user's searches for one key past the 20th of the day",
    "flooding": "from a user with over 500 searches that day, or over 60 in 5 minutes",
    "stray-time": "before 1995, or over a day after it was ingested",
}
DUPLICATE = "duplicate"
"""Rows that tell of a search already counted. Not a rule: they are the same search."""
EVENT = "event"
"""Rows that tell what followed a search, and are joined to it."""
NOT_SEARCH = "not-search"
UNREADABLE = "unreadable"
"""Lines of a server's log that may be searches, but are not in its format."""
OTHER_SEGMENT = "other-segment"
