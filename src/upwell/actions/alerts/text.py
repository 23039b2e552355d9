"""An alert in words."""

from collections.abc import Callable

from upwell.actions.alerts.alert import Alert
from upwell.actions.messages import Message, forecast_text
from upwell.feedback import counted


def alert_message(alert: Alert, quote: Callable[[str], str]) -> Message:
    """`quote` makes strangers' text safe for where the message goes."""
    where = f" in {quote(alert.segment)}" if alert.segment else ""
    demand = counted(alert.searches, "search", "searches")
    lines = [
        alert.why,
        f"Last 28 days: {demand}" + (f" by {counted(alert.users, 'user')}." if alert.users else "."),
        f"Forecast for the next {alert.horizon}: {forecast_text(alert.forecast, alert.low, alert.high)} searches.",
    ]
    for heading, texts in (("Queries", alert.queries), ("Most clicked", alert.products)):
        if texts:
            lines.append(f"{heading}: {', '.join(map(quote, texts))}")
    if alert.catalog:
        lines.append(f"Catalog: {alert.catalog}.")
    lines.append(f"Topic {alert.topic_id}")
    return Message(f"{alert.kind.capitalize()} search topic{where}: {quote(alert.label)}", "\n".join(lines))
