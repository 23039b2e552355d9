"""Vega-Lite specifications. Colours name the page's variables, so that charts follow light and dark."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, parse_duration

Spec = dict[str, Any]

_ACCENT, _SECOND, _QUIET = "var(--accent)", "var(--second)", "var(--quiet)"
_PALETTE = [_ACCENT, _SECOND, "var(--third)", "var(--fourth)", _QUIET]
_PERIOD_DAYS = {"day": 1, "week": 7, "month": 30}
_MOST_POINTS = 1200


def sparkline(values: Sequence[float], width: int = 112, height: int = 32) -> str:
    """An SVG path of bars. A table has too many of these to give each to the chart library."""
    step, top = width / len(values), max(*values, 1)
    return "".join(
        f"M{(index + 0.5) * step:.3g} {height}v{-max(1, value / top * height):.3g}"
        for index, value in enumerate(values)
        if value
    )


def demand(series: Mapping[str, Sequence[Any]], topic: Mapping[str, Any], period: str) -> Spec:
    """Searches by period, and ahead of them the average that each horizon's forecast and range amount to."""
    days, last = _PERIOD_DAYS[period], date.fromisoformat(series["start"][-1])
    ahead: dict[str, list[Any]] = {"start": [], "forecast": [], "low": [], "high": []}
    for horizon in (name.removeprefix("forecast_") for name in topic if name.startswith("forecast_")):
        length = parse_duration(horizon) / DAY
        ahead["start"].append(str(last + timedelta(max(1, round(length)))))
        for name in ("forecast", "low", "high"):
            ahead[name].append(round(topic[f"{name}_{horizon}"] * days / length, 1))
    x, y = _dates(period), _amount("searches", f"Searches a {period}")
    line = {"type": "line", "color": _SECOND, "strokeDash": [5, 3], "point": {"color": _SECOND}}
    fan = [
        {
            "mark": {"type": "area", "color": _SECOND, "opacity": 0.18},
            "encoding": {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}},
        },
        {"mark": line, "encoding": {"x": x, "y": y | {"field": "forecast"}, "tooltip": _tips(x, *list(ahead)[1:])}},
    ]
    history = {
        **_columns({name: series[name] for name in ("start", "searches")}),
        "mark": {"type": "area", "color": _ACCENT, "opacity": 0.25, "line": {"color": _ACCENT}},
        "encoding": {"x": x, "y": y, "tooltip": _tips(x, "searches")},
    }
    return {"height": 220, "layer": [history, {**_columns(ahead), "layer": fan}]}


def visitors(series: Mapping[str, Sequence[Any]], period: str) -> Spec | None:
    known = [index for index, users in enumerate(series["new_users"]) if users is not None]
    if len(known) < 2:
        return None
    names = {"start": "start", "New": "new_users", "Returning": "repeat_users"}
    data = _columns({title: [series[name][index] for index in known] for title, name in names.items()})
    data["transform"].append({"fold": ["New", "Returning"], "as": ["who", "users"]})
    x = _dates(period)
    encoding = {"x": x, "y": _amount("users", "Users"), "color": _colours("who"), "order": {"field": "who"}}
    return {**data, "height": 140, "mark": {"type": "bar", "tooltip": True}, "encoding": encoding}


def predicted_against_actual(forecasts: pl.DataFrame) -> Spec:
    points = forecasts.select("forecast", "actual").sample(min(len(forecasts), _MOST_POINTS), seed=0)
    top = max(10.0, *points.max().row(0))
    ticks = [0, *(10**power for power in range(int(np.log10(top)) + 1))]
    axis = {
        "scale": {"type": "symlog", "domain": [0, top]},
        "axis": {"values": ticks, "format": ",d", "labelOverlap": False},
    }
    encoding = {"x": _amount("actual", "Actual searches") | axis, "y": _amount("forecast", "Forecast") | axis}
    dots = {"type": "circle", "color": _ACCENT, "opacity": 0.45, "tooltip": True, "aria": False}
    return _over_diagonal({**_table(points), "mark": dots}, encoding, top)


def calibration(bins: pl.DataFrame) -> Spec:
    axis = {"scale": {"domain": [0, 1]}, "axis": {"format": "%"}}
    encoding = {
        "x": _amount("predicted", "Predicted chance of being relevant") | axis,
        "y": _amount("observed", "Share that was") | axis,
    }
    mark = {"type": "line", "color": _ACCENT, "point": {"color": _ACCENT}, "tooltip": True}
    return _over_diagonal({**_table(bins.select("predicted", "observed")), "mark": mark}, encoding, 1)


def bars(table: pl.DataFrame, name: str, value: str, title: str, form: str = ".2f") -> Spec:
    """With whiskers, if the table has `VALUE_low` and `VALUE_high`."""
    x, y = _amount(value, title) | {"axis": {"format": form}}, _names(name)
    mark = {"type": "bar", "color": _ACCENT, "opacity": 0.75, "tooltip": True}
    layers, ends = [{"mark": mark, "encoding": {"x": x}}], [f"{value}_low", f"{value}_high"]
    if ends := [end for end in ends if end in table.columns]:
        whiskers = {"x": x | {"field": ends[0]}, "x2": {"field": ends[1]}}
        layers.append({"mark": {"type": "rule", "color": "var(--ink)"}, "encoding": whiskers})
    data = _table(table.select(name, value, *ends))
    return {**data, "height": max(26 * len(table) + 40, 280), "encoding": {"y": y}, "layer": layers}


def curves(table: pl.DataFrame, parameter: str) -> Spec:
    """Training and test error against a parameter's `value`."""
    data = _table(table.select("value", Training="training_error", Test="error"))
    data["transform"].append({"fold": ["Test", "Training"], "as": ["rows", "error"]})
    wide = table["value"].to_numpy().max() > 50 * table["value"].to_numpy().min() > 0
    encoding = {
        "x": _amount("value", parameter) | {"scale": {"type": "log" if wide else "linear"}},
        "y": _amount("error", "Error") | {"axis": {"format": ".0%"}, "scale": {"zero": False}},
        "color": _colours("rows"),
    }
    return {**data, "height": 220, "mark": {"type": "line", "point": True, "tooltip": True}, "encoding": encoding}


def box_plot(columns: Mapping[str, Array]) -> Spec:
    """Tukey's. Outliers that would overlap are drawn once, so that the page does not grow with the rows."""
    grain = float(np.ptp([end(values) for values in columns.values() for end in (np.min, np.max)])) / 200 or 1.0
    boxes, outliers = [], []
    for name, values in columns.items():
        first, median, third = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
        inside = (values >= first - 1.5 * (third - first)) & (values <= third + 1.5 * (third - first))
        boxes.append((name, float(values[inside].min()), first, median, third, float(values[inside].max())))
        outliers += [(name, value) for value in (np.unique((values[~inside] / grain).round()) * grain).tolist()]

    def between(mark: Spec, start: str, end: str | None = None) -> Spec:
        return {"mark": mark, "encoding": {"x": _amount(start, None)} | ({"x2": {"field": end}} if end else {})}

    dots = _table(pl.DataFrame(outliers, {"signal": pl.String, "value": pl.Float64}, orient="row"))
    box = [
        between({"type": "rule", "color": _ACCENT}, "low", "high"),
        between({"type": "bar", "color": _ACCENT, "opacity": 0.5, "size": 12}, "first", "third"),
        between({"type": "tick", "color": "var(--ink)", "size": 12}, "median"),
    ]
    quartiles = _table(pl.DataFrame(boxes, ["signal", "low", "first", "median", "third", "high"], orient="row"))
    beyond = between({"type": "circle", "color": _ACCENT, "opacity": 0.4, "size": 12, "aria": False}, "value")
    layers = [quartiles | {"layer": box}, dots | beyond]
    return {"height": 22 * len(columns) + 30, "encoding": {"y": _names("signal")}, "layer": layers}


def _over_diagonal(layer: Spec, encoding: Spec, top: float) -> Spec:
    ends = _columns({axis["field"]: [0, top] for axis in encoding.values()})
    diagonal = ends | {"mark": {"type": "line", "color": _QUIET, "strokeDash": [4, 4], "strokeWidth": 1}}
    return {"height": 280, "encoding": encoding, "layer": [diagonal, layer]}


def _table(table: pl.DataFrame) -> Spec:
    return _columns(table.with_columns(pl.selectors.float().fill_nan(None).round_sig_figs(4)).to_dict(as_series=False))


def _columns(columns: Mapping[str, Sequence[Any]]) -> Spec:
    """Data as one list for each column, which is several times shorter than an object for each row."""
    dates = [{"calculate": "toDate(datum.start)", "as": "start"}] * ("start" in columns)
    data = {"values": [dict(columns)], "format": {"parse": None}}
    return {"data": data, "transform": [{"flatten": list(columns)}, *dates]}


def _dates(period: str) -> Spec:
    axis = {"format": "%-d %b" if period == "day" else "%b %Y", "grid": False}
    return {"field": "start", "type": "temporal", "timeUnit": "utcyearmonthdate", "title": None, "axis": axis}


def _amount(field: str, title: str | None) -> Spec:
    return {"field": field, "type": "quantitative", "title": title}


def _names(field: str) -> Spec:
    return {"field": field, "type": "nominal", "title": None, "sort": None}


def _colours(field: str) -> Spec:
    return {"field": field, "type": "nominal", "title": None, "scale": {"range": _PALETTE}}


def _tips(x: Spec, *fields: str) -> list[Spec]:
    return [{"field": "start", "timeUnit": x["timeUnit"], "title": "date"}, *({"field": field} for field in fields)]
