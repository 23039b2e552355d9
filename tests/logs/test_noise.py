import polars as pl
import pytest
from small_logs import at, grocery, log_of

from upwell import UpwellError

NOISE = {
    "empty": ([(at(1, 5), "a", " ?! "), (at(1, 50), "a", None)], 2),
    "navigational": ([(at(1, 5), "a", "www.example.com")], 1),
    "machine-made": ([(at(1, 5), "a", "1234567 7654321")], 1),
    "probe": ([(at(1, 5), "a", "<script>alert(1)</script>")], 1),
    "fragment": ([(at(1, 5 + n / 2), "a", typed) for n, typed in enumerate(["t", "te", "teb", "te", "tent"])], 4),
    "repeating": ([(at(1, 600 * n), "a", "tent") for n in range(25)], 5),
    "flooding": ([(at(1, n), "a", f"{n:03} catalogue") for n in range(70)], 70),
    "stray-time": ([(at(-20_000), "a", "tent"), (at(20_000), "a", "tent")], 2),
}


@pytest.mark.parametrize("rule", NOISE)
def test_each_rule_sets_its_noise_aside_and_can_be_switched_off(ingested, rule):
    rows, expected = NOISE[rule]
    ordinary = grocery(3)
    workspace = ingested(ordinary, log_of(rows))
    status = workspace.status().row(0, named=True)
    assert status["set_aside_rows"] == status[f"aside_{rule.replace('-', '_')}"] == expected
    assert status["rows"] == len(ordinary) + len(rows) == status["searches"] + expected
    assert (status["first_time"], status["last_time"]) == (ordinary["time"].min(), ordinary["time"].max())
    assert workspace.status(keep=[rule])["searches"][0] == len(ordinary) + len(rows)


def test_rules_can_be_switched_off_in_the_settings_file(ingested, tmp_path):
    workspace = ingested(log_of([(at(1, 5), "a", "8801643")]))
    (tmp_path / "workspace0" / "upwell.toml").write_text('[noise]\nkeep = ["machine-made"]\n')
    assert workspace.status()["searches"][0] == 1
    with pytest.raises(UpwellError, match="no noise rule 'typos'"):
        workspace.status(keep="typos")


def test_a_later_search_does_not_change_an_earlier_answer(ingested):
    workspace = ingested(log_of([(at(0, 1), "a", "te"), (at(0, 2), "a", "tent")]), warm_up="0")
    assert workspace.novel()["query"].to_list() == ["tent"]
    assert workspace.novel(as_of=at(0, 2))["query"].to_list() == ["te"]


def test_an_id_behind_most_searches_is_unknown_and_not_a_flood(ingested):
    log = grocery(3, rate=40)
    behind_proxy = log.with_columns(
        user=pl.when(pl.int_range(len(log)) % 10 > 0).then(pl.lit("proxy")).otherwise("user")
    )
    workspace = ingested(behind_proxy.unique(), warm_up="0")
    assert workspace.status()["set_aside_rows"][0] == 0
    assert workspace.novel()["users"].sum() == (behind_proxy["user"] != "proxy").sum()


def test_a_segment_narrows_results(ingested):
    log = grocery(2).with_columns(Country=pl.when(pl.col("query") == "milk").then(pl.lit("DE")).otherwise(pl.lit("FR")))
    workspace = ingested(log, warm_up="0")
    assert workspace.novel(segment="country=de")["query"].to_list() == ["milk"]
    with pytest.raises(UpwellError, match="the log has country"):
        workspace.novel(segment="shop=1")
