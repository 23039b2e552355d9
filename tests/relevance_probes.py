"""Rows that probe a portable model's thresholds, for checking what it was exported to."""

import numpy as np
import polars as pl


def around_thresholds(model, rows, count=150):
    """Rows with one signal on a threshold or one float32 to either side of it, then the rows themselves."""
    forest, features = model.scorer, model.design.features
    rows = rows.with_columns(
        pl.col(name).cast(pl.Float32) for name, kind in model.design.kinds.items() if kind == "number"
    )
    splits = [node for node, test in enumerate(forest.features) if test >= 0 and features[test].kind == "value"]
    probes = []
    for index, node in enumerate(np.random.default_rng(0).choice(splits, count)):
        at = forest.values[node]
        for value in (np.nextafter(at, np.float32(-np.inf)), at, np.nextafter(at, np.float32(np.inf))):
            probes.append(rows.row(index, named=True) | {features[forest.features[node]].signal: float(value)})
    table = pl.concat([pl.DataFrame(probes, rows.schema), rows.head(count)])
    return table.with_columns(doc_id=pl.int_range(pl.len()).cast(pl.String))
