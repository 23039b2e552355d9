"""What an alert holds, and when a topic gets one."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, get_type_hints

import polars as pl

from upwell.clock import DAY, format_time, to_datetime
from upwell.topics.explanation import why_listed

_EXAMPLES = 5
_QUIET_DAYS, _QUIET_PERIODS = 90, 6
"""An alert this old no longer stops another, so that next year's Halloween is news again."""


@dataclass(frozen=True)
class Alert:
    id: str
    """The same for the same topic, segment and occasion, however often it is raised or sent."""
    as_of: int
    segment: str
    topic_id: str
    kind: str
    label: str
    queries: list[str]
    users: int | None
    searches: int
    last_7d: int
    horizon: str
    forecast: float
    low: float
    high: float
    why: str
    products: list[str] = field(default_factory=list)
    catalog: str | None = None

    def fields(self) -> dict[str, Any]:
        return vars(self) | {"as_of": to_datetime(self.as_of).isoformat().replace("+00:00", "Z")}


def alert_table(alerts: Iterable[Alert]) -> pl.DataFrame:
    schema = get_type_hints(Alert) | {"users": int, "catalog": str}
    return pl.DataFrame([vars(alert) for alert in alerts], schema)


def last_alert(earlier: Iterable[Alert], kind: str, now: int, period_days: int) -> Alert | None:
    """Of a topic's earlier alerts, the one that a rise or a fall must be measured against."""
    since = now - max(_QUIET_DAYS, _QUIET_PERIODS * period_days) * DAY
    alike = [alert for alert in earlier if alert.as_of >= since and (alert.kind == "falling") == (kind == "falling")]
    return max(alike, key=lambda alert: alert.last_7d, default=None)


def is_due(last: Alert | None, last_7d: float, again_at: float) -> bool:
    return last is None or (last.kind != "falling" and last_7d >= again_at * max(last.last_7d, 1))


def compose(
    topic: Mapping[str, Any], *, horizon: str, now: int, segment: str, last: Alert | None, occasion: int, salt: str
) -> Alert:
    """`topic` is a row of the topics table, and `occasion` the number of alerts that it has had."""
    identity = hashlib.sha256(f"{salt}|{segment}|{topic['topic_id']}|{occasion}".encode())
    return Alert(
        id=f"alert_{identity.hexdigest()[:24]}",
        as_of=now,
        segment=segment,
        queries=topic["queries"][:_EXAMPLES],
        horizon=horizon,
        why=_why(topic, last),
        **{name: topic[name] for name in ("products", "catalog") if name in topic},
        **{name: topic[name] for name in ("topic_id", "kind", "label", "users", "searches", "last_7d")},
        **{name: topic[f"{name}_{horizon}"] for name in ("forecast", "low", "high")},
    )


def _why(topic: Mapping[str, Any], last: Alert | None) -> str:
    if last is not None:
        growth = topic["last_7d"] / max(last.last_7d, 1)
        return f"It has grown {growth:.0f}-fold since the alert of {format_time(last.as_of)} UTC."
    return why_listed(topic)
