"""The report: one page that holds all that it needs."""

from upwell.actions.gaps.results import Judges
from upwell.errors import NoMatchError, TooEarlyError
from upwell.pipeline.overview import overview
from upwell.pipeline.topics import Analysis
from upwell.pipeline.trust import trust
from upwell.web.assets import chart_library
from upwell.web.pages import Page, render
from upwell.web.topics import MOST_TOPICS, Board
from upwell.web.trust import checks

_MOST_BYTES = 4_900_000


def report(analysis: Analysis, judges: Judges, title: str) -> Page:
    chart_library()
    try:
        found = overview(analysis, judges)
    except NoMatchError:
        raise
    except TooEarlyError as reason:
        return render("waiting.html", name=title, reason=str(reason))
    checked, most = checks(trust(analysis, found.horizon)), MOST_TOPICS
    while True:
        page = render("overview.html", name=title, board=Board(found, most), checks=checked)
        if len(page.html.encode()) <= _MOST_BYTES or not most:
            return page
        most //= 2
