"""Calls for advertisers."""

from upwell.api.base import Calls


class AdCalls(Calls):
    pass
