"""Masks what could identify a person: e-mail addresses, and phone and card numbers."""

import re

import polars as pl

_MASKS = {
    r"[^\s@]+ ?@ ?[\w-]+(?:\.[\w-]+)+|[\w.+-]{2,}@[a-zA-Z][\w-]+": "[email]",
    r"(?:\d[ .-]?){12,18}\d": "[number]",
    r"\+ ?\(?\d[\d ()./-]{6,}\d": "[phone]",
    r"(?:\b1[ .-]?)?(?:\(\d{2,4}\) ?|\b\d{3}[ .-]?)\d{3,4}[ .-]\d{4}\b": "[phone]",
    r"\(?\b0\d(?:[ ()./-]{0,3}\d){7,}|\b\d{3}[ .-]\d{3}[ .-]\d{3}\b|\b\d{3}-\d{4}\b|\b[6-9]\d{4} \d{5}\b": "[phone]",
    r"\d{9,}|\b\d{3}-\d\d-\d{4}\b": "[number]",
}
MASKED = "|".join(sorted(set(map(re.escape, _MASKS.values()))))
"""Finds the words that `mask` leaves."""


def mask(texts: pl.Series) -> pl.Series:
    """The texts, with anything personal replaced by a word in brackets."""
    plain = texts.str.normalize("NFKC").str.replace_all("%40", "@", literal=True)
    suspects = plain.str.contains(r"@|\d.*\d.*\d.*\d").fill_null(False).arg_true()
    masked = before = plain.gather(suspects)
    for pattern, word in _MASKS.items():
        masked = masked.str.replace_all(pattern, word)
    changed = masked != before
    return texts.clone().scatter(suspects.filter(changed), masked.filter(changed))
