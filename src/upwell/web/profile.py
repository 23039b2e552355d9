"""The page of `relevance describe --report`."""

from pathlib import Path

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.relevance.features.scaling import fit_scaling, is_mostly_zero, is_skewed, parse_steps
from upwell.relevance.profile import Profile
from upwell.web.boxplot import BoxPlot, box_plot
from upwell.web.pages import write_page

_MOST_DRAWN = 24
_SCALINGS = {
    "none": "As given",
    "z-score": "Z-scores",
    "log": "Logarithms of skewed signals",
    "log,zero-indicator": "Logarithms, with zeros set apart",
    "log,max": "Logarithms, divided by the maximum",
    "log,z-score": "Logarithms, as z-scores",
}


def write_profile(profile: Profile, table: pl.DataFrame, path: Path) -> None:
    numeric = table.filter(pl.col("mean").is_not_null(), dataset="training")
    signals = numeric.filter(role="signal")
    strongest = signals.sort(
        pl.col("label_correlation").abs(), descending=True, nulls_last=True, maintain_order=True
    )
    hidden = strongest["attribute"][_MOST_DRAWN:].to_list()
    drawn = {
        name: profile.training[name].drop_nulls().to_numpy()
        for name in signals["attribute"]
        if name not in hidden
    }
    matrix = profile.correlations().drop(hidden)
    write_page(
        path,
        "profile.html",
        source=Path(profile.source).name,
        profile=profile,
        rows=table.to_dicts(),
        signals=list(profile.roles.values()).count("signal"),
        strongest=strongest.drop_nulls("label_correlation").head(1).to_dicts(),
        hidden=len(hidden),
        correlations=[row for row in matrix.rows() if row[0] not in hidden],
        plots={title: (name, _plot(drawn, name)) for name, title in _SCALINGS.items()} if drawn else {},
    )


def _plot(signals: dict[str, Array], scaling: str) -> BoxPlot:
    steps, scaled = parse_steps(scaling), {}
    for name, values in signals.items():
        apart = "zero-indicator" in steps and is_skewed(values) and is_mostly_zero(values)
        shown = np.extract(values > 0, values) if apart else values
        scaled[f"{name} > 0" if apart else name] = fit_scaling(values, steps).apply(shown)
    return box_plot(scaled)
