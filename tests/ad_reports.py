"""Writes simulated search-terms reports."""

import csv
import io
from itertools import product

import numpy as np

HEADER = [
    "Search term",
    "Match type",
    "Added/Excluded",
    "Keyword",
    "Impr.",
    "Clicks",
    "Currency code",
    "Cost",
    "Conversions",
]
THINGS = [
    "kettle", "hammock", "ladder", "blender", "trampoline", "wardrobe", "scooter", "mattress", "telescope", "piano",
    "canoe", "barbecue", "printer", "helmet", "aquarium", "tractor", "violin", "freezer", "lantern", "snorkel",
]  # fmt: skip
WAYS = ["buy {}", "{} price", "{} manual", "{} history", "red {}", "old {}", "{} repair", "{} drawing"]


def row(term, status="None", cost=0.0, conversions=0.0, impressions=10, clicks=1, keyword='"things"', currency="USD"):
    match = "Exact match" if status == "Added" else "Broad match"
    return [term, match, status, keyword, f"{impressions:,}", clicks, currency, f"{cost:.2f}", f"{conversions:.2f}"]


def report_text(rows, dates="March 1, 2026 - March 7, 2026", withheld=50.0, header=HEADER, **dialect):
    totals = [["Total: Search terms", "", "", "", " --", " --", "USD", "1.00", "0.00"]]
    totals += [["Total: Other search terms", "", "", "", "0", "1,204", "USD", f"{withheld:.2f}", "2.00"]]
    totals += [["Total: Account", "", "", "", "9", "9", "USD", "99999.00", "9.00"]]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(
        [["Search terms report"], [dates], header, *rows, *totals]
    )
    return text.getvalue()


def account(is_added, seed=0):
    """A row for each way to ask for each thing, with impressions that say nothing."""
    rng = np.random.default_rng(seed)
    terms = [way.format(thing) for thing, way in product(THINGS, WAYS)]
    return [row(term, "Added" if is_added(term) else "None", impressions=rng.integers(1, 99)) for term in terms]
