import itertools
import json
import logging
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from opensearch import opensearch  # noqa: F401

import upwell
from upwell.cli.main import run

settings.register_profile(
    "upwell", deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("upwell")


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    """Runs `upwell ...` in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return call


@pytest.fixture
def ingested(tmp_path):
    """Makes a fresh workspace from logs."""
    numbers = itertools.count()

    def make(*logs, **options):
        workspace = upwell.Workspace(tmp_path / f"workspace{next(numbers)}")
        workspace.ingest(*logs, **options)
        return workspace

    return make


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "upwell")
    return caplog


@pytest.fixture(scope="session")
def shop():
    """A small simulated log and its truth."""
    return upwell.simulate(12_000, days=40, topics=8, seed=1)
