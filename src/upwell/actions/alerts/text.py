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
        *[f"Queries: {', '.join(map(quote, alert.queries))}"] * bool(alert.queries),
        *[f"Most clicked: {', '.join(map(quote, alert.products))}"] * bool(alert.products),
        *[f"Catalog: {alert.catalog}."] * bool(alert.catalog),
        f"Topic {alert.topic_id}",
    ]
    return Message(f"{alert.kind.capitalize()} search topic{where}: {quote(alert.label)}", "\n".join(lines))
