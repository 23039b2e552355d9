"""What the words of a query are: folding, punctuation and stemming.

A token is a run of characters between spaces. Nothing here looks across a space, so callers may work on each
distinct token once.
"""

import polars as pl
import Stemmer

from upwell.errors import choose

LANGUAGES = {name: name for name in [*Stemmer.algorithms(), "none"]}
STEMMER_VERSION: str = Stemmer.version()

TOKEN = r"[^\x00-\x20]+"
_APOSTROPHES = "['`´‘’ʼʻ′]"
_INVISIBLE = r"[\p{Cf}\p{Variation_Selector}]"
_STROKED_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i"}
_WORD = r"\b[a-z]#|(?:\d(?:\.\d)+|\pL\+\+|[\pL\pM\pN])+|\p{Emoji_Presentation}"


def check_language(language: str) -> str:
    return choose(LANGUAGES, language.lower(), "language")


def fold(texts: pl.Series) -> pl.Series:
    """NFKC, case folding, and removal of Latin accents. Punctuation stays."""
    folded = texts.str.to_lowercase()
    foreign = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    return folded.scatter(foreign, _fold_unicode(texts.gather(foreign))) if len(foreign) else folded


def _fold_unicode(texts: pl.Series) -> pl.Series:
    # NFKC would turn an acute accent that was typed as an apostrophe into a space.
    cleaned = texts.str.replace_all(_INVISIBLE, "").str.replace_many({"´": "'", "\n": " "})
    # Polars can only lower the case, so Python folds all the texts in one call.
    folded = cleaned.str.normalize("NFKC").str.join("\n").item().casefold()
    return (
        pl.Series([folded])
        .str.split("\n")
        .explode()
        .str.normalize("NFD")
        .str.replace_all(r"(\p{Latin})\p{Mn}+", "$1")
        .str.replace_many(_STROKED_LETTERS)
        .str.normalize("NFC")
    )


def split_words(folded: pl.Series) -> pl.Series:
    """The list of words in each folded text. Punctuation parts them, except in `4.5`, `c++` and `c#`."""
    return (
        folded.str.replace_all(_APOSTROPHES, "")
        .str.replace_all(r"(\+\+|#)(\pL)", " $2")
        .str.replace_all(r"(\+\+)(\d)", "$1 $2")
        .str.extract_all(_WORD)
    )


def plain_words(texts: pl.Series) -> pl.Series:
    """The list of folded words in each text, before stemming."""
    return split_words(fold(texts))


def stem(words: pl.Series, language: str) -> pl.Series:
    """Snowball stems. Words with digits stay as they are, and so does a word that stemming would erase."""
    if language == "none" or words.is_empty():
        return words
    stems = pl.Series(Stemmer.Stemmer(language, 0).stemWords(words.to_list()), dtype=pl.String)
    return words.zip_with(words.str.contains(r"\d") | (stems == ""), stems)
