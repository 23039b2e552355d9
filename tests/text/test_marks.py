import polars as pl
import pyarrow as pa
import pytest

from upwell.text import marks
from upwell.text.keys import key_queries
from upwell.text.personal import mask

KINDS = {
    marks.navigational: [
        "www.example.com", "https://shop.example/a?b=1", "Example.COM", "example.con", "example,com",
        "wwwexample", "htp://example", "example.co.uk/deals", "ww.example.org", "192.0.2.1/admin",
    ],
    marks.machine_made: [
        "springsale_shoes_20260301", "20260301_promo", "WinterSale_Coats", "Garden_Week_2026", "1234567 7654321",
        "sku:1234567 OR sku:2345678", "{search_term_string}", "123e4567-e89b-12d3-a456-426614174000", "8801643",
    ],
    marks.probe: [
        "<script>alert(1)</script>", "shoes' OR 1=1--", "../../etc/passwd", "${jndi:ldap://x}", "1 AND sleep(5)",
        "-1 UNION SELECT NULL,NULL", "' or 'a'='a", "{{7*7}}",
    ],
}  # fmt: skip
REAL = [
    "amazon.com prime day", "node.js", "asp.net", "web.config", "www", "iphone 15", "lego 75192", "10000", "rtx4090",
    "read_csv", "__init__", "Dark_Matter", "black or white", "sleep mask", "union jack", "1.2.3.4", "4.5", "c++",
    "ean 4006381333931 pencil", "e=mc2", "socket.io", "javascript: the good parts",
]  # fmt: skip


def verdicts(query):
    bits = int(key_queries(pa.array([query]), "english").marks[0])
    return [rule for rule in KINDS if rule(bits)]


@pytest.mark.parametrize(("rule", "query"), [(rule, query) for rule in KINDS for query in KINDS[rule]])
def test_noise_is_recognised(rule, query):
    assert rule in verdicts(query)


@pytest.mark.parametrize("query", REAL)
def test_real_queries_are_left_alone(query):
    assert verdicts(query) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("order for jo.doe+x@example.com late", "order for [email] late"),
        ("jo%40example.org", "[email]"),
        ("call (415) 555-0132", "call [phone]"),
        ("415.555.0132", "[phone]"),
        ("98765 43210", "[phone]"),
        ("lego 10497 75192", "lego 10497 75192"),
        ("+44 20 7946 0958 who", "[phone] who"),
        ("030 / 1234 5678", "[phone]"),
        ("４１５５５５０１３２", "[number]"),
        ("card 4111 1111 1111 1111", "card [number]"),
        ("fifa 2012 xbox 360", "fifa 2012 xbox 360"),
        ("tax 2025-2026", "tax 2025-2026"),
        ("2026-03-01", "2026-03-01"),
        ("½ inch @ home", "½ inch @ home"),
    ],
)
def test_personal_text_is_masked(text, expected):
    assert mask(pl.Series([text]))[0] == expected
