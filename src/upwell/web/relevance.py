"""The pages of `relevance describe`, `compare` and `train`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.relevance.features.scaling import fit_scaling, is_mostly_zero, is_skewed, parse_steps
from upwell.web import charts
from upwell.web.pages import Page, render

if TYPE_CHECKING:
    from upwell.relevance.model import Model
    from upwell.relevance.profile import Profile
    from upwell.relevance.standings import Standings

_MOST_DRAWN, _MOST_QUERIES, _MOST_ATTRIBUTES = 24, 10, 2000
_SCALINGS = {
    "none": "As given",
    "z-score": "Z-scores",
    "log": "Logarithms of skewed signals",
    "log,zero-indicator": "Logarithms, with zeros set apart",
    "log,max": "Logarithms, divided by the maximum",
    "log,z-score": "Logarithms, as z-scores",
}


def profile_page(profile: "Profile", table: pl.DataFrame) -> Page:
    signals = table.filter(pl.col("mean").is_not_null(), dataset="training", role="signal")
    strongest = signals.sort(pl.col("label_correlation").abs(), descending=True, nulls_last=True, maintain_order=True)
    hidden = strongest["attribute"][_MOST_DRAWN:].to_list()
    drawn = {
        name: profile.training[name].drop_nulls().to_numpy() for name in signals["attribute"] if name not in hidden
    }
    matrix = profile.correlations().drop(hidden)
    return render(
        "profile.html",
        source=Path(profile.source).name,
        profile=profile,
        rows=table.head(_MOST_ATTRIBUTES).to_dicts(),
        signals=list(profile.roles.values()).count("signal"),
        strongest=strongest.drop_nulls("label_correlation").head(1).to_dicts(),
        hidden=len(hidden),
        correlations=matrix.filter(~pl.nth(0).is_in(hidden)),
        plots={title: (name, _box_plot(drawn, name)) for name, title in _SCALINGS.items()} if drawn else {},
    )


def comparison_page(standings: "Standings", sources: Sequence[object]) -> Page:
    table = standings.table()

    def of_the_best(make: Callable[[], pl.DataFrame]) -> pl.DataFrame | None:
        """None under a protocol that does not give this table."""
        try:
            return make().filter(model=table["model"][0])
        except UpwellError:
            return None

    queries = of_the_best(standings.queries)
    return render(
        "comparison.html",
        source=_named(sources),
        table=table,
        ranking=table.sort("ndcg@10", descending=True).rename({"ndcg@10": "ndcg"}),
        calibration=of_the_best(standings.calibration),
        worst=[] if queries is None else queries.filter(pl.col("relevant") > 0).head(_MOST_QUERIES).to_dicts(),
    )


def sweep_page(standings: "Standings", sources: Sequence[object]) -> Page:
    by_model = standings.curves().sort("value", maintain_order=True).partition_by("model")
    return render("sweeps.html", source=_named(sources), curves=[table for table in by_model if len(table) > 1])


def model_page(model: "Model", sources: Sequence[object]) -> Page:
    return render("model.html", source=_named(sources), model=model, importances=model.importances.head(_MOST_DRAWN))


def _named(sources: Sequence[object]) -> str:
    return ", ".join(Path(source).name if isinstance(source, str | Path) else "A frame" for source in sources)


def _box_plot(signals: dict[str, Array], scaling: str) -> charts.Spec:
    steps, scaled = parse_steps(scaling), {}
    for name, values in signals.items():
        apart = "zero-indicator" in steps and is_skewed(values) and is_mostly_zero(values)
        shown = np.extract(values > 0, values) if apart else values
        scaled[f"{name} > 0" if apart else name] = fit_scaling(values, steps).apply(shown)
    return charts.box_plot(scaled)
