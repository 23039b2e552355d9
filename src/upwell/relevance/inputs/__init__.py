"""Reads judgements, candidates and runs from tables, LETOR files and TREC files."""
