"""The little that grouping knows about languages: words that carry no need, and ways to write a number."""

import re
from functools import cache

# Words that turn a need around (from, without, not, vs) are left out on purpose.
_FILLERS = {
    "english": "a an and are as at be by did do does for in is its of on or the to was with",
    "german": "am auf das dem den der des die ein eine einer fur im in ist mit und vom von zu zum zur",
    "french": "a au aux d dans de des du en est et l la le les pour sur un une",
    "spanish": "a al con de del el en es la las los para por un una y",
    "italian": "a al alla con dei del della delle degli di e gli i il in la le lo nel nella per un una",
    "portuguese": "a ao as com da das de do dos e em na no o os para por um uma",
    "dutch": "aan de een en het in is met op te van voor",
    "swedish": "av att den det en ett for i med och pa till",
    "russian": "в во для и к на о по с у",
}
_QUESTIONS = {
    "english": "how what whats when where which why",
    "german": "wann warum was welche wie wo",
    "french": "comment pourquoi quand que quel quelle quoi",
    "spanish": "como cual cuando donde que",
    "italian": "che come cosa dove perche quando",
    "portuguese": "como onde qual quando que",
    "dutch": "hoe waar waarom wanneer wat welke",
}
# The words for 1, 2, 3 and so on, counting and then ordering, as they are once folded.
_NUMBERS = {
    "english": (
        "one two three four five six seven eight nine ten eleven twelve",
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    ),
    "german": ("eins zwei drei vier funf sechs sieben acht neun zehn", "erste zweite dritte vierte funfte"),
    "french": ("un deux trois quatre cinq six sept huit neuf dix", "premiere deuxieme troisieme quatrieme"),
    "spanish": ("uno dos tres cuatro cinco seis siete ocho nueve diez", "primera segunda tercera cuarta"),
    "italian": (
        "uno due tre quattro cinque sei sette otto nove dieci",
        "prima seconda terza quarta quinta sesta settima ottava nona decima",
    ),
}
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (number // 10) + _ROMAN_UNITS[number % 10]: str(number) for number in range(2, 30)}
_YEAR = re.compile("20([0-3][0-9])")


def _spoken(language: str) -> str:
    return {"porter": "english", "dutch_porter": "dutch"}.get(language, language)


@cache
def fillers(language: str) -> frozenset[str]:
    """Articles and the like. In other languages, being common is all that makes a word light."""
    return frozenset(_FILLERS.get(_spoken(language), "").split())


@cache
def question_words(language: str) -> frozenset[str]:
    """They say how a need was put, more than what it is."""
    return frozenset(_QUESTIONS.get(_spoken(language), "").split())


@cache
def numerals(language: str) -> dict[str, str]:
    """The digits that each number word or Roman numeral stands for."""
    series = _NUMBERS.get(_spoken(language), ())
    return _ROMAN | {word: str(at) for words in series for at, word in enumerate(words.split(), 1)}


def short_year(digits: str) -> str:
    """`2012` and `12` name the same edition."""
    year = _YEAR.fullmatch(digits)
    return year[1] if year else digits
