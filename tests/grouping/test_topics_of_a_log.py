import pytest
from grouping_days import key_of, shop

from upwell.grouping import candidates


@pytest.mark.parametrize(
    ("known", "typed", "reason"),
    [
        ("rocksmith", "Rock Smith", "joined or split words"),
        ("dark souls", "darksouls", "joined or split words"),
        ("nba 2k12", "NBA2K12", "joined or split words"),
        ("xbox 360", "x-box 360", "joined or split words"),
        ("dragon ball z", "dragonball z", "joined or split words"),
        ("gears of war", "gearsofwar", "joined or split words"),
        ("battlefield 3", "battlefeild 3", "typo"),
        ("assassin creed", "assasins creed", "typo"),
        ("coronavirus", "carona virus", "typo"),
        ("modern warfare 3", "mw3", "acronym"),
        ("grand theft auto", "gta", "acronym"),
        ("madden 12", "madden 2012", "same number"),
        ("fable 3", "fable iii", "same number"),
    ],
)
def test_other_ways_to_type_a_known_query_are_variants(known, typed, reason):
    row = shop({known: 400}).day(20, {typed: 10}).row(typed)
    assert (row["topic"], row["via"], row["reason"], row["variant"]) == (key_of(known), key_of(known), reason, True)


def test_word_order_and_articles_do_not_part_a_topic():
    row = shop({"flu symptoms": 50}).day(20, {"symptoms of the flu": 30}).row("symptoms of the flu")
    assert (row["topic"], row["reason"], row["variant"]) == (key_of("flu symptoms"), "same words", False)


@pytest.mark.parametrize("users", [1, 30])
@pytest.mark.parametrize(
    ("known", "other"),
    [
        ("iphone 14", "iphone 15"),
        ("iphone", "iphone 15"),
        ("galaxy s23", "galaxy a23"),
        ("vitamin", "vitamin a"),
        ("henry vii", "henry viii"),
        ("gears of war 3", "star wars"),
        ("dead island", "red dead redemption"),
        ("measles symptoms", "measles map"),
        ("2017", "17"),
        ("北京暴雨", "上海地铁"),
    ],
)
def test_different_things_stay_apart(known, other, users):
    assert shop({known: 100}).day(20, {other: users}).apart(known, other)


def test_one_topic_holds_one_model_number():
    phones = [f"pixel {number} tempered glass screen protector" for number in (7, 8)]
    assert shop({"tempered glass screen protector": 50}).day(1, dict.fromkeys(phones, 1)).apart(*phones)


def test_a_rare_query_leaves_its_topic_once_many_type_it():
    log = shop({"halcyon quartet": 200}).day(20, {"halcyon quartet tickets": 1})
    assert log.together("halcyon quartet", "halcyon quartet tickets")
    log.day(21, {"halcyon quartet tickets": 20})
    assert log.row("halcyon quartet tickets")["topic"] == key_of("halcyon quartet tickets")


def test_early_queries_about_a_new_thing_find_each_other():
    log = shop().day(20, {"zorblax price": 1, "zorblax review": 1}).day(21, {"buy zorblax": 1})
    assert log.together("zorblax price", "zorblax review", "buy zorblax")
    assert log.row("buy zorblax")["topic"] == key_of("zorblax price")


@pytest.mark.parametrize("day", [1, 20])
def test_a_shared_brand_does_not_join_different_products(day):
    products = ["zorblax kettle", "zorblax ladder", "zorblax desk lamp"]
    assert shop({"kettle": 9, "ladder": 9, "desk lamp": 9}).day(day, dict.fromkeys(products, 1)).apart(*products)


def test_a_query_does_not_join_the_lesser_of_two_things_that_it_names():
    log = shop({"madden": 300, "madden guide": 2, "madden cover": 2, "preorder": 6}).day(1, {"madden preorder": 1})
    assert log.apart("madden preorder", "preorder")


def test_a_short_form_is_no_bridge_to_another_thing():
    users = {"sonic generations": 90, "sonic": 30, "sonic riders": 2}
    clicks = [("sonic generations", 1, 90), ("sonic", 1, 19), ("sonic", 2, 11), ("sonic riders", 2, 2)]
    log = shop().day(1, users, clicks=clicks)
    assert log.together("sonic generations", "sonic")
    assert log.apart("sonic generations", "sonic riders")


def test_a_few_clicks_join_two_names_only_if_somebody_typed_both():
    users, clicks = {"space marine": 90, "warhammer": 8}, [("space marine", 1, 90), ("warhammer", 1, 8)]
    assert shop().day(1, users, clicks=clicks).apart(*users)
    assert shop().day(1, users | {"warhammer space marine": 1}, clicks=clicks).together(*users)


@pytest.mark.parametrize(("known", "other"), [("karten", "garten"), ("start", "stats"), ("aldo moro", "am")])
def test_a_word_of_its_own_is_no_variant(known, other):
    assert shop({known: 200}).day(20, {other: 10}).apart(known, other)


def test_the_long_tail_of_a_large_day_is_grouped_too(monkeypatch):
    monkeypatch.setattr(candidates, "_SEARCHED_THOROUGHLY", 1)
    log = shop({"halcyon quartet": 200}).day(20, {"lamp": 9, "halcyon qaurtet tickets": 1})
    assert log.together("halcyon quartet", "halcyon qaurtet tickets")


def test_an_old_query_does_not_age_a_new_topic():
    log = shop({"dark souls forum": 1}).day(20, {"dark souls": 40}).day(21, {"dark souls forum": 1})
    assert log.row("dark souls")["topic"] == key_of("dark souls")


def test_similar_queries_form_no_chain():
    words = "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima".split()  # noqa: SIM905
    links = [" ".join(words[start : start + 6]) for start in range(7)]
    log = shop().day(1, dict.fromkeys(links, 1))
    assert log.together(links[0], links[1])
    assert log.apart(links[0], links[-1])


def test_a_short_form_joins_what_most_people_mean_by_it():
    assert shop({"red dead redemption": 90, "red dead": 30}).together("red dead", "red dead redemption")


def test_text_without_spaces_is_grouped():
    log = shop().day(20, {"乌克兰外长访华": 2, "乌克兰外长将访华": 1, "乌龙茶": 1})
    assert log.together("乌克兰外长访华", "乌克兰外长将访华")
    assert log.apart("乌克兰外长访华", "乌龙茶")


@pytest.mark.parametrize("other", ["forza", "forza motorsport 4", "racer"])
def test_the_same_clicks_join_anchors(other):
    users = {"forza 4": 100, other: 50}
    assert shop().day(1, users).apart("forza 4", other)
    clicked = shop().day(1, users, clicks=[("forza 4", 7, 90), (other, 7, 40)])
    assert (clicked.row(other)["via"], clicked.row(other)["reason"]) == (key_of("forza 4"), "same clicks")


def test_the_same_clicks_do_not_join_different_numbers_or_siblings():
    users = {"halo 3": 90, "halo 4": 50, "star wars": 90, "guild wars": 50}
    clicks = [(query, 1 + ("wars" in query), 40) for query in users]
    assert shop().day(1, users, clicks=clicks).apart(*users)


def test_a_page_that_everything_leads_to_joins_nothing():
    users = dict.fromkeys(["refund", "parking", "jobs", "menu", "delivery", "vouchers", "hours", "login"], 20)
    assert shop().day(1, users, clicks=[(query, 1, 20) for query in users]).apart(*users)


def test_a_new_thing_stays_new_when_an_old_query_starts_leading_to_it():
    log = shop().day(1, {"batman": 50}, clicks=[("batman", 1, 5)])
    users = {"batman": 200, "batman arkham city": 100}
    assert log.day(20, users, clicks=[(query, 2, 90) for query in users]).apart(*users)


def test_different_clicks_overrule_a_likely_typo():
    users = {"protector": 300, "projector": 8}
    assert shop().day(1, users).together(*users)
    assert shop().day(1, users, clicks=[("protector", 1, 200), ("projector", 2, 8)]).apart(*users)


def test_rewording_confirms_an_abbreviation():
    users = {"playstation 5": 100, "ps5": 10}
    assert shop().day(1, users).apart(*users)
    assert shop().day(1, users, rewordings=[("ps5", "playstation 5", 5)]).together(*users)


def test_rewording_alone_joins_nothing():
    users = {"playstation": 100, "nintendo": 10}
    assert shop().day(1, users, rewordings=[("nintendo", "playstation", 9)]).apart(*users)


def test_a_topic_keeps_its_id_when_a_later_spelling_overtakes():
    log = shop().day(20, {"rock smith": 3}).day(21, {"rocksmith": 50})
    assert log.row("rocksmith")["topic"] == log.row("rock smith")["topic"] == key_of("rock smith")
    assert log.row("rock smith")["via"] == key_of("rocksmith")
    assert not log.row("rock smith")["variant"]


def test_the_papers_method_joins_a_query_to_a_label():
    log = shop(method="jaccard").day(20, {"saddam hussein execution": 3, "videotape of saddam hussein execution": 1})
    log.day(21, {"saddam hussein execution full coverage": 1, "full moon calendar for gardeners": 1})
    row = log.row("saddam hussein execution full coverage")
    assert (row["topic"], row["reason"]) == (key_of("saddam hussein execution"), "matches the label")
    assert log.row("full moon calendar for gardeners")["reason"] == "founder"
