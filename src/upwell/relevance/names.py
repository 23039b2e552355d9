"""Lists of models, metrics and scalings, as users give them."""

from collections.abc import Sequence


def split_names(given: Sequence[str] | None) -> list[str]:
    """The distinct names in one text or several, each of which may list some between commas."""
    texts = [given] if isinstance(given, str) else given or []
    return list(dict.fromkeys(name.strip() for text in texts for name in text.split(",") if name.strip()))
