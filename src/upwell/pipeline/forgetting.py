"""Removes a person's searches, and keeps them out from then on."""

from dataclasses import replace

import polars as pl

from upwell.errors import UpwellError
from upwell.feedback import counted, note, warn
from upwell.logs.lists import plain_ids
from upwell.logs.searches import UNKNOWN_USER, Encoder
from upwell.workspace.erasure import Verdict, drop_copies, without_rows
from upwell.workspace.manifest import FORGOTTEN, Manifest, Part
from upwell.workspace.parts import read_part, stored_columns
from upwell.workspace.store import Store


def forget(store: Store, users: list[str]) -> pl.DataFrame:
    """One row: the `users` named, and the `rows` removed."""
    store.manifest()
    with store.writing():
        manifest = store.manifest()
        hashes = _hashes(manifest, users)
        theirs = pl.col("user").is_in(hashes.implode())
        linked = [part for source in manifest.sources for part in source.parts if "link" in stored_columns(store, part)]
        # An event may name only the search that it followed.
        links = [pl.DataFrame(read_part(store, part, ["link"])).filter(theirs)["link"].drop_nulls() for part in linked]
        files = {part.file for part in linked}

        def verdict(part: Part) -> Verdict:
            return theirs | pl.col("link").is_in(pl.concat(links).implode()) if part.file in files else theirs

        forgotten = sorted({*manifest.forgotten, *(f"{number:016x}" for number in hashes)})
        after = replace(without_rows(store, manifest, FORGOTTEN, verdict), forgotten=forgotten)
        store.commit(after)
        drop_copies(store)
    rows = _stored_rows(manifest) - _stored_rows(after)
    _tell(after, rows)
    return pl.DataFrame({"users": [len(hashes)], "rows": [rows]})


def _hashes(manifest: Manifest, users: list[str]) -> pl.Series:
    named = pl.Series([user.strip() for user in users], dtype=pl.String).to_arrow()
    ids = pl.DataFrame({"user": plain_ids(named)}).unique()
    hashes = Encoder(manifest.language, bytes.fromhex(manifest.salt)).user_hashes(ids.to_arrow())
    if not len(ids) or (hashes == UNKNOWN_USER).any():
        raise UpwellError("Name a user by their id in the log; a placeholder such as - or anonymous is nobody's.")
    return pl.Series(hashes)


def _stored_rows(manifest: Manifest) -> int:
    return sum(part.rows for source in manifest.sources for part in source.parts)


def _tell(manifest: Manifest, rows: int) -> None:
    if rows:
        note(f"Removed {counted(rows, 'row')}. Later ingests will leave out the same.")
    else:
        in_access_logs = any(source.format == "access" for source in manifest.sources)
        hint = ' In an access log, a user is "ADDRESS USER-AGENT", or the cookie\'s value.' * in_access_logs
        warn(f"No stored row has that id; later ingests will leave it out all the same.{hint}")
    beyond = ["the logs themselves", "backups", "alerts and reports already made", "searches under another id or none"]
    beyond += ["the history's filter, which holds no text or users"] * (manifest.history is not None)
    beyond += ["compacted days, which keep queries without their users"] * (manifest.compacted is not None)
    warn(f"Out of reach: {'; '.join(beyond)}.")
