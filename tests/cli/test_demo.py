"""The demo tells its whole story, and says that it is simulated."""

import re


def test_the_demo_finds_the_planted_topics_their_gaps_and_a_better_ranking(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = command("demo")
    assert done.status == 0 and "simulated" in done.out and "simulated" in done.err
    assert "umbrella" in done.out and "no matching product" in done.out and "out of stock" in done.out
    before, after = map(float, re.search(r"from (0\.\d+) to (0\.\d+)", done.out).groups())
    assert after > before + 0.2
    assert "A simulated shop" in (tmp_path / "upwell-demo.html").read_text("utf-8")


def test_as_json_it_gives_only_the_topics(command, tmp_path):
    rows = command("demo", "--json", "--report", tmp_path / "demo.html").rows
    assert {row["kind"] for row in rows} == {"new", "surging"} and (tmp_path / "demo.html").exists()
