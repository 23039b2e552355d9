import pytest
from small_logs import demand, grocery

from upwell import UpwellError

SEARCHED = {"ginger kombucha": 12, "kombucha ginger": 5, "settee": 8, "couch": 6}


@pytest.fixture
def edited(ingested, tmp_path):
    workspace = ingested(grocery(30), *(demand(query, [count], 29) for query, count in SEARCHED.items()))

    def topics(setting):
        (tmp_path / "workspace0" / "upwell.toml").write_text(f"[topics]\n{setting}\n")
        return dict(workspace.topics().select("label", "searches").rows())

    return topics


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("", {"ginger kombucha": 17, "settee": 8, "couch": 6}),
        ('mute = ["Kombucha Ginger", "never searched"]', {"settee": 8, "couch": 6}),
        ('rename = { "couches" = "Sofas" }', {"ginger kombucha": 17, "settee": 8, "Sofas": 6}),
        ('merge = [["couch", "settee"]]', {"ginger kombucha": 17, "settee": 14}),
        ('split = [["kombucha ginger"]]', SEARCHED),
        ('split = ["ginger kombucha"]', SEARCHED),
    ],
)
def test_edits(edited, setting, expected):
    assert edited(setting) == expected


@pytest.mark.parametrize("setting", ['mute = "couch"', 'merge = ["couch"]', "rename = 3", "silence = []", "mute = ["])
def test_a_malformed_edit_is_refused(edited, setting):
    with pytest.raises(UpwellError):
        edited(setting)
