"""Says so when a result's time is not what a person would assume."""

from itertools import pairwise
from statistics import median

from upwell.clock import DAY
from upwell.feedback import counted, note, warn
from upwell.pipeline.view import View

_LONG_SILENCE_DAYS = {1: 7, 7: 21, 30: 92}
_STRAY_SHARE = 0.2
"""Of a usual day's rows."""


def warn_of_silence(view: View) -> None:
    """Long after its last searches nothing is live, and one row with a wrong date is enough to put T there."""
    days, silence = view.days, _LONG_SILENCE_DAYS[view.period.days]
    if not days:
        return
    later_rows, usual = 0, median(day.rows for day in days)
    for later, earlier in pairwise(reversed(days)):
        if (later_rows := later_rows + later.rows) > _STRAY_SHARE * usual:
            break
        if later.day - earlier.day > silence:
            end = view.describe(view.period.end(earlier.last_time) // DAY * DAY + DAY * (not view.period.counted))
            warn(
                f"The log falls silent on {view.describe(earlier.last_time)}, but for {counted(later_rows, 'row')} up "
                f"to {view.describe(days[-1].last_time)}. If those dates are wrong, use --as-of '{end}'."
            )
            return
    if view.settings.as_of is not None and view.settings.as_of // DAY - days[-1].day > silence:
        warn(f"The last search before --as-of is on {view.describe(days[-1].last_time)}, so little can be live.")


def note_whole_periods(view: View) -> None:
    period, as_of = view.period, view.settings.as_of
    if as_of is not None and view.now > as_of:
        note(f"The log counts by {period.name}, so this counts the whole {period.name} to {view.describe(view.now)}.")
    if period.name == "month":
        note("In monthly counts, figures for the last 7 or 28 days are those of the last month.")
