import polars as pl
import pytest

from upwell import relevance
from upwell.engines.definitions import filled, read_definitions
from upwell.errors import UpwellError


def test_a_file_names_scores_and_fields(written):
    text = """text = ["title"]\nphrases = ["title"]\nfields = ["price"]
[queries]\nas_json = '{"prefix": {"sku": "{{query}}"}}'\nas_toml.term.brand = "{{query}}"\n"""
    definitions = read_definitions(written("signals.toml", text))
    assert definitions.names == ["title_match", "title_phrase", "as_json", "as_toml", "price"]
    odd = '"}}, "size": {{query}} \\'
    assert filled(definitions.queries["as_json"], odd) == {"prefix": {"sku": odd}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no signals"),
        ("text = [", "neither TOML nor JSON"),
        ('txet = ["title"]', "'txet'"),
        ('text = "title"', "text should be a list"),
        ('{"fields": ["a", "a"]}', "defines 'a' more than once"),
        ("queries.a = '[1]'", "a should be one query"),
        ('fields = ["label"]', "taken for an id or the label"),
        ("queries.'^a$'.match_all = {}", "named like a pattern"),
    ],
)
def test_a_mistake_is_named_before_the_engine_is_asked(written, text, message):
    with pytest.raises(UpwellError, match=message):
        relevance.collect(pl.DataFrame(), engine="", definitions=written("signals.toml", text))
