"""Turns the checks of a workspace into what their template shows."""

from typing import Any

import polars as pl

from upwell.pipeline.trust import Trust

_LEAST_FORECASTS, _LEAST_STEPS, _LEAST_QUERIES = 10, 10, 10
_MODELS = {"auto": "Upwell", "last": "Same as the last period", "zero": "Always zero", "linear": "Linear regression"}


def checks(trust: Trust) -> dict[str, Any]:
    """Whatever rests on too little is None or empty."""
    status, scores = trust.status, trust.scores
    tested = scores is not None and trust.forecasts is not None and len(trust.forecasts) >= _LEAST_FORECASTS
    by_model = {row["model"]: row for row in scores.to_dicts()} if tested and scores is not None else {}
    reasons = {name.removeprefix("aside_").replace("_", " "): rows for name, rows in status.items() if "aside_" in name}
    return {
        "own": by_model.get(trust.model),
        "last": by_model.get("last"),
        "scores": scores.with_columns(pl.col("model").replace(_MODELS)) if tested and scores is not None else None,
        "forecasts": trust.forecasts,
        "first_window": trust.first_window,
        "repeats": {by: _repeats(trust.repeats, by) for by in ("searches", "users")},
        "transitions": _transitions(trust.transitions),
        "status": status,
        "set_aside": {name: rows for name, rows in reasons.items() if rows and name != "set aside rows"},
    }


def _repeats(table: pl.DataFrame | None, by: str) -> pl.DataFrame | None:
    if table is None or (table := table.filter(pl.col("queries") >= _LEAST_QUERIES, by=by)).is_empty():
        return None
    return table.pivot("window", index="bucket", values="probability")


def _transitions(table: pl.DataFrame | None) -> pl.DataFrame | None:
    if table is None:
        return None
    table = table.filter(pl.col("steps").sum().over("from_state") >= _LEAST_STEPS)
    table = table.filter(pl.col("steps").sum().over("to_state") > 0).with_columns(
        pl.col("from_state", "to_state").str.replace("i$", "+ ↑").str.replace("d$", "+ ↓")
    )
    if table["from_state"].n_unique() < 3:
        return None
    return table.pivot("to_state", index="from_state", values="probability")
