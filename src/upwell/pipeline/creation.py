"""The settings that a workspace keeps for life: language, sample and warm-up."""

from dataclasses import replace

from upwell.clock import DAY, Duration, format_duration, parse_duration
from upwell.errors import UpwellError
from upwell.feedback import note, warn
from upwell.pipeline.view import Span, View
from upwell.settings import Settings
from upwell.text.keys import KEY_VERSION
from upwell.text.words import STEMMER_VERSION, check_language
from upwell.workspace.manifest import Manifest
from upwell.workspace.store import Store

_WARM_UP_DAYS, _WARM_UP_PERIODS = 14, 3
_AMPLE_HISTORY = 7
"""A history with this many times the first day's keys does the warm-up's work."""


def open_or_create(
    store: Store, *, language: str | None = None, sample: str | float | None = None, warm_up: Duration | None = None
) -> Manifest:
    """The workspace's manifest, or a new one. A setting that is already fixed cannot be given another value."""
    language = language and check_language(language)
    manifest = store.find_manifest() or Manifest(language or "english", KEY_VERSION, STEMMER_VERSION)
    _require_same(store, "--language", manifest.language, language)
    if manifest.language != "none" and manifest.stemmer_version.split(".")[:2] != STEMMER_VERSION.split(".")[:2]:
        warn(
            f"{store.root} was made with PyStemmer {manifest.stemmer_version}, and this is {STEMMER_VERSION}. Words "
            "whose stems have changed will look new; install that version, or ingest into a new workspace."
        )
    if sample is not None:
        share = _parse_share(sample)
        if manifest.sources:
            _require_same(store, "--sample", f"{100 * manifest.sample:g}%", f"{100 * share:g}%")
        manifest = replace(manifest, sample=share)
    if warm_up is not None:
        length = parse_duration(warm_up, may_be_zero=True)
        if manifest.warm_up is not None and manifest.sources:
            _require_same(store, "--warm-up", format_duration(manifest.warm_up), format_duration(length))
        manifest = replace(manifest, warm_up=length)
    return manifest


def settle_warm_up(store: Store, manifest: Manifest) -> Manifest:
    """Fix the warm-up once the searches allow: one date alone could be of daily, weekly or monthly counts."""
    if manifest.warm_up is not None:
        return manifest
    return replace(manifest, warm_up=usual_warm_up(View(store, manifest, Settings())))


def usual_warm_up(view: View) -> int | None:
    if view.days and (history := view.manifest.history):
        first = view.days[0]
        rows = view.read(Span(first.day, first.day + 1, first.rows)).searches
        keys = rows.filter(rows["time"] < first.first_time + DAY)["key"].n_unique()
        if history.count >= _AMPLE_HISTORY * keys:
            return 0
        note(f"The history's {history.count:,} keys are too few to do without a warm-up.")
    if not view.days or (view.period.counted and len(view.days) == 1):
        return None
    if view.period.days == 1:
        return _WARM_UP_DAYS * DAY
    # A clock change can bring a period's start an hour forward, so the warm-up ends a day before it.
    start = view.days[0].first_time
    return view.period.after(start, _WARM_UP_PERIODS) - start - DAY * (view.period.days > 7 or start % DAY != 0)


def _require_same(store: Store, option: str, fixed: str, asked: str | None) -> None:
    if asked is not None and asked != fixed:
        raise UpwellError(f"{store.root} was created with {option} {fixed}; for {asked}, start a new workspace.")


def _parse_share(sample: str | float) -> float:
    text = str(sample).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise UpwellError(f"--sample takes a share of users like 2.5% or 0.025, not {text!r}.")
    return share
