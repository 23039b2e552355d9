"""Every forecast model, by name."""

from upwell.forecast.counts import expected_searches
from upwell.forecast.models.auto import Auto
from upwell.forecast.models.baselines import Rule, SzaboHuberman, last, last_year, zero
from upwell.forecast.models.linear import Arma, Linear, Logistic
from upwell.forecast.models.markov import Markov
from upwell.forecast.models.svr import SupportVectors
from upwell.forecast.protocol import Model

MODELS: dict[str, Model] = {
    "auto": Auto(),
    "count": Rule(expected_searches),
    "zero": Rule(zero),
    "last": Rule(last),
    "last-year": Rule(last_year),
    "szabo-huberman": SzaboHuberman(),
    "linear": Linear(),
    "logistic": Logistic(),
    "svr": SupportVectors(),
    "markov": Markov(),
    "markov-2": Markov(second_order=True),
    "markov-weekday": Markov(by_weekday=True),
    "arma": Arma(),
}
