"""Every forecast model, by name."""

from upwell.forecast.auto import auto
from upwell.forecast.baselines import count, last, last_year, szabo_huberman, zero
from upwell.forecast.protocol import Model

MODELS: dict[str, Model] = {
    "auto": auto,
    "count": count,
    "zero": zero,
    "last": last,
    "last-year": last_year,
    "szabo-huberman": szabo_huberman,
}

FIXED_RULES = ("count", "zero", "last", "last-year")
"""These learn nothing, so they answer for any horizon directly."""
