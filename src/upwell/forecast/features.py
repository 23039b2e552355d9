"""What `auto` knows of a case. Most features are logarithms of ratios, so small and large topics teach each other."""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases
from upwell.forecast.counts import decayed, share


def features(cases: Cases) -> dict[str, Array]:
    """NaN stands for what the log cannot tell."""
    named = _volume(cases) | _people(cases) | _age(cases)
    return named if cases.axis.period.counted else named | _excitement(cases)


def circumstances(cases: Cases, horizon: int) -> dict[str, Array]:
    """The site's traffic, its rhythm and the year before: 0 where they are as usual or unknown.

    The first three are the same for all topics at one moment, so lessons say little of them. They are kept small,
    which makes a model slow to lean on them.
    """
    site = np.log1p(decayed(cases.site, 2))
    then = np.log1p(cases.last_year[horizon] * cases.axis.step / horizon)
    named = {
        "site now": (np.log1p(decayed(cases.site, 0.5)) - site) / 5,
        "site before": (np.log1p(decayed(cases.site, 14)) - site) / 5,
        "rhythm": (np.log1p(cases.outlook[horizon] * cases.axis.step / horizon) - site) / 5,
        "last year": then / 2,
        "last year against now": np.minimum(then, np.log1p(decayed(cases.searches, 7))) / 2,
        "last year's change": (then - np.log1p(cases.year_ago / cases.axis.week)) / 2,
        "last year's season": np.maximum(then - np.log1p(cases.year_rate), 0) / 2,
    }
    return {name: np.nan_to_num(values) for name, values in named.items()}


def _volume(cases: Cases) -> dict[str, Array]:
    searches, base = cases.searches, _log(decayed(cases.searches, 2))
    active, site = searches > 0, decayed(cases.site, 2)
    return {
        "level": base / 2,
        **{f"rate {life}": _log(share(cases, life) * site) - base for life in (0.5, 7, 28)},
        "latest": np.log1p(searches[:, 0]) - np.log1p(np.exp(base)),
        "before": np.log1p(searches[:, 1]) - np.log1p(np.exp(base)),
        "typical": _log(np.expm1(decayed(np.log1p(searches), 4))) - base,
        **{f"spells {life}": _log(decayed(cases.spells, life)) - _log(decayed(searches, life)) for life in (2, 14)},
        "active lately": 2 * active[:, :7].mean(axis=1),
        "active": np.log(active.sum(axis=1) + 0.5),
        "peak": 2 * searches.max(axis=1) / (searches.sum(axis=1) + 1),
        "silence": np.log1p(np.where(active.any(axis=1), active.argmax(axis=1), active.shape[1])),
    }


def _people(cases: Cases) -> dict[str, Array]:
    searches, week = cases.searches.sum(axis=1), cases.people[:, : cases.axis.week].sum(axis=1)
    return {
        "people": np.log1p(cases.people.sum(axis=1)) - np.log1p(searches),
        "wordings": (np.log1p(cases.wordings.sum(axis=1)) - np.log1p((cases.searches > 0).sum(axis=1))),
        "new users": np.log1p(cases.new_users) - np.log1p(week),
        "repeat users": np.log1p(cases.repeat_users) - np.log1p(week / 20),
    }


def _age(cases: Cases) -> dict[str, Array]:
    return {"age": np.log(np.minimum(cases.age, 28) + 0.2), "lateness": 2 * cases.lateness}


def _excitement(cases: Cases) -> dict[str, Array]:
    """Searches beget searches. The last hours are set against the site's, so night and outages are no lull."""
    day = cases.hours[:, :24].sum(axis=1) / np.maximum(cases.site_hours.sum(axis=1), 1e-9)
    due = day[:, None] * cases.site_hours[:, :12].cumsum(axis=1)
    came = cases.hours[:, :12].cumsum(axis=1)
    named = {f"last {hours}h": _log(came[:, hours - 1] + 0.5) - _log(due[:, hours - 1] + 0.5) for hours in (1, 4, 12)}
    since = (cases.site_hours * (cases.hours[:, :24].cumsum(axis=1) == 0)).sum(axis=1)
    named["quiet"] = np.log1p(24 * (since + 1e-9) / (cases.site_hours.sum(axis=1) + 1e-9)) / 2
    return named | {"last 15m": np.log1p(cases.minutes[:, :3].sum(axis=1)) - np.log1p(came[:, 0] / 4)}


def _log(rate: Array) -> Array:
    return np.log(rate + 0.05)
