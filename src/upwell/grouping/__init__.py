"""Groups queries that express one need: day by day for a log, or all at once for a bare list."""
