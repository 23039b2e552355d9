"""A workspace, with all that can be asked of it."""

from upwell.api.ads import AdCalls
from upwell.api.alerts import AlertCalls
from upwell.api.forecasts import ForecastCalls
from upwell.api.gaps import GapCalls
from upwell.api.intake import IntakeCalls
from upwell.api.novelty import NoveltyCalls
from upwell.api.pages import PageCalls
from upwell.api.topics import TopicCalls
from upwell.api.upkeep import UpkeepCalls


class Workspace(
    IntakeCalls, TopicCalls, GapCalls, PageCalls, ForecastCalls, AlertCalls, AdCalls, NoveltyCalls, UpkeepCalls
):
    """A folder of searches, history and state. `ingest` or `add_history` creates it.

    Every call that reads searches takes `as_of`, `timezone`, `keep`, `segment` and `config`.
    """
