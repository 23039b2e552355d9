"""Calls that test forecasts."""

from upwell.api.base import Calls


class ForecastCalls(Calls):
    pass
