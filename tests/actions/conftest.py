import base64

import polars as pl
import pytest
from receiver import receiving
from small_logs import csv_text, demand, grocery


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def key(monkeypatch):
    """The bytes that webhooks are signed with."""
    secret = bytes(range(40, 72))
    monkeypatch.setenv("UPWELL_WEBHOOK_SECRET", "whsec_" + base64.b64encode(secret).decode())
    return secret


@pytest.fixture
def write_log(tmp_path):
    """Writes 30 quiet days and the given demand, in time order."""

    def write(*planted, days=30):
        path = tmp_path / "searches.csv"
        path.write_text(csv_text(pl.concat([grocery(days, rate=4), *planted]).sort("time", "user")), "utf-8")
        return path

    return write


@pytest.fixture
def news(write_log):
    return write_log(demand("kombucha", [3, 6, 12], first_day=27))
