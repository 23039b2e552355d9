"""Why a topic is listed, in plain words."""

from collections.abc import Mapping
from typing import Any

from upwell.clock import format_time
from upwell.feedback import counted


def why_listed(topic: Mapping[str, Any]) -> str:
    """`topic` is a row of the topics table, with times in microseconds."""
    doubt = "Chance does not explain that." if topic["significant"] else "Chance could still explain that."
    bursts = " Its searches come in short bursts, as from a script or a mailing." if topic["bursty"] else ""
    return f"{_evidence(topic)} {doubt}{bursts}"


def _evidence(topic: Mapping[str, Any]) -> str:
    times = topic["times_usual"] or 0
    if topic["kind"] == "new":
        demand = counted(topic["users"], "user") if topic["users"] else counted(topic["searches"], "search", "searches")
        return f"It was first searched for on {format_time(topic['first_seen'])} UTC, and has had {demand} since."
    if topic["kind"] == "falling":
        return f"It is down to {times:.0%} of its usual share of all searches."
    if times < 1.5:
        return "It is young, and still growing from week to week."
    return f"It has {times:,.{int(times < 10)}f} times its usual share of all searches."
