"""`watch` runs for weeks, so each pass must let go of the one before without waiting for the garbage collector."""

import gc

import polars as pl
from small_logs import demand, grocery

from upwell.topics.timeline import Timeline


def test_an_alert_leaves_no_timeline_behind(ingested):
    workspace = ingested(pl.concat([grocery(30), demand("kombucha", [30], 29)]))

    def timelines():
        return sum(type(thing) is Timeline for thing in gc.get_objects())

    gc.collect()
    before = timelines()
    gc.disable()
    try:
        assert workspace.watch(once=True)["label"].to_list() == ["kombucha"]
        assert timelines() <= before
    finally:
        gc.enable()
