import subprocess
import sys

import fastexcel
import polars as pl
import pytest
from small_logs import at, csv_text, demand, grocery

HOSTILE = ["=cmd|'/c calc'!A1", "[bold red]kombucha[/]\x1b[2J", "o'brien\"; drop table topics; --x"]


@pytest.fixture
def log(tmp_path):
    planted = [demand(query, [5], 29) for query in ["saffron", *HOSTILE]]
    (tmp_path / "log.csv").write_text(csv_text(pl.concat([grocery(30), *planted])))
    return tmp_path / "log.csv"


def test_scan_gives_the_promised_columns_as_json(command, log):
    done = command("scan", log, "--json", "--horizon", "6h", "7d")
    promised = {"topic_id", "kind", "label", "queries", "first_seen", "searches", "users", "last_7d", "previous_7d"}
    promised |= {"significant", "model", "forecast_6h", "low_7d", "high_7d"}
    assert promised <= set(done.rows[0])
    assert {row["label"] for row in done.rows} == {"saffron", *HOSTILE}
    assert "time = time" in done.err


def test_queries_stay_text_in_a_terminal_and_a_spreadsheet(command, log, tmp_path):
    printed = command("scan", log).out
    assert "[bold red]kombucha[/]\\x1b[2J" in printed
    assert "\x1b" not in printed
    command("scan", log, "-o", tmp_path / "topics.csv")
    assert "'" + HOSTILE[0] in pl.read_csv(tmp_path / "topics.csv")["label"]
    command("scan", log, "-o", tmp_path / "topics.xlsx")
    assert HOSTILE[0] in fastexcel.read_excel(tmp_path / "topics.xlsx").load_sheet(0).to_polars()["label"]


def test_every_table_prints_for_a_person(command, log, tmp_path):
    workspace = ["-w", tmp_path / "w"]
    assert command("ingest", log, *workspace).status == 0
    for arguments, expected in [
        (["status"], "rejected_rows"),
        (["sources"], "log.csv"),
        (["novel"], "saffron"),
        (["series", "saffron", "--step", "1d"], "new_users"),
        (["repeats"], "not seen again"),
        (["topics", "--kind", "new", "falling"], "saffron"),
        (["topic", "saffron"], "founder"),
    ]:
        assert expected in command(*arguments, *workspace).out


def test_times_are_read_and_shown_in_the_time_zone(command, tmp_path):
    (tmp_path / "log.csv").write_text("time,query\n2026-07-01 00:30:00,mug\n")
    command("ingest", tmp_path / "log.csv", "-w", tmp_path / "w", "--timezone", "Europe/Berlin")
    status = ["status", "-w", tmp_path / "w", "--json"]
    assert command(*status).rows[0]["first_time"] == "2026-06-30T22:30:00Z"
    assert command(*status, "--timezone", "Europe/Berlin").rows[0]["first_time"] == "2026-07-01T00:30:00+02:00"


def test_scan_shortens_the_warm_up_of_a_short_log_and_says_so(command, log):
    assert "the warm-up is 4d" in command("scan", log, "--as-of", at(9).date()).err


@pytest.mark.parametrize(
    ("content", "options", "cause", "fix"),
    [
        ("", [], "empty", "name a file"),
        ("time,query\n", [], "no searches", "name a log"),
        ("time,words\n2026-01-01,mug\n", [], "no query column", "--query-column"),
        (
            "time,query\n2026-01-01 09:00:01,mug\n2026-01-03 09:00:01,tent\n",
            ["--warm-up", "9d"],
            "warm-up",
            "more days",
        ),
        ("time,query\n2026-01-01,mug\n", ["--as-of", "2025-01-01"], "starts on", "later time"),
        ("time,query\n2026-01-01,mug\n", ["--as-of", "soon"], "not a time", "write it like"),
        ("time,query\n2026-01-01,mug\n", ["--kind", "hot"], "no kind", "choose from"),
        ("time,query\n2026-01-01,mug\n", ["-o", "topics.doc"], "no output format", ".csv"),
    ],
)
def test_a_mistake_gets_one_sentence_with_its_cause_and_fix(command, tmp_path, content, options, cause, fix):
    (tmp_path / "log.csv").write_text(content)
    done = command("scan", tmp_path / "log.csv", *options)
    message = done.err.splitlines()[-1]
    assert (done.status, done.out) == (2, "")
    assert cause in message
    assert fix in message


def test_an_input_is_never_overwritten(command, log):
    before = log.read_bytes()
    assert command("scan", log, "-o", log).status == 2
    assert log.read_bytes() == before


def test_help_loads_no_heavy_library():
    code = "import sys; from upwell.cli.main import run; run(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr.split()
    assert not {"numpy", "polars", "pyarrow", "numba", "duckdb"} & set(loaded)


@pytest.mark.parametrize("call", ["topics -o", "novel -o", "report -o", "backtest --forecasts", "export synonyms -o"])
@pytest.mark.parametrize("name", ["log.csv", "shop/manifest.json"])
def test_no_output_replaces_a_workspace_or_its_logs(command, tmp_path, call, name):
    (tmp_path / "log.csv").write_text("time,query\n2026-01-01 09:00,milk\n")
    command("ingest", tmp_path / "log.csv", "-w", tmp_path / "shop")
    before = (tmp_path / name).read_bytes()
    done = command(*call.split(), tmp_path / name, "-w", tmp_path / "shop")
    assert done.status == 2 and "is an input" in done.err and (tmp_path / name).read_bytes() == before
