"""A workspace folder. Files never change once written; a commit adds files and then replaces the manifest."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.workspace.manifest import Manifest

MANIFEST, LOCK, SETTINGS = "manifest.json", "lock", "upwell.toml"
SEARCHES, HISTORY, REJECTS, DERIVED = "searches", "history", "rejects", "derived"
RETIRED = "retired"

_LINGER_SECONDS = 600
_OWN_NAME = re.compile(r"[0-9a-f]{24}\.(?:parquet|bloom|csv|json)")


class MissingFileError(UpwellError):
    """A file that the manifest names is gone: a writer has replaced it, or the workspace is damaged."""


@dataclass(frozen=True)
class Store:
    root: Path
    durable: bool = True
    """False for a temporary workspace, which need not outlive a power cut."""

    def __reduce__(self) -> tuple[type["Store"], tuple[Path, bool]]:
        """Another process has another current folder."""
        return Store, (self.root.absolute(), self.durable)

    def find_manifest(self) -> Manifest | None:
        path = self.root / MANIFEST
        try:
            return Manifest.from_json(path.read_bytes(), str(path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def manifest(self) -> Manifest:
        manifest = self.find_manifest()
        if manifest is None:
            self._refuse_lost_manifest()
            raise UpwellError(f"There is no workspace at {self.root}; make one with: upwell ingest LOG -w {self.root}")
        return manifest

    def originals(self) -> list[str | Path]:
        """The files and folders that nothing could make again."""
        own = [self.root / name for name in (MANIFEST, SETTINGS, SEARCHES, HISTORY, REJECTS)]
        manifest = self.find_manifest()
        return [*own, *{source.name for source in (manifest.sources if manifest else ())}]

    def new_file(self, folder: str, suffix: str) -> str:
        """A fresh name, relative to the workspace. It counts for nothing until a manifest names it."""
        (self.root / folder).mkdir(exist_ok=True)
        return f"{folder}/{secrets.token_hex(12)}{suffix}"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the writer's lock, and clear away whatever the manifest does not name, before and after."""
        from filelock import FileLock, Timeout

        if self.root.exists() and not self.root.is_dir():
            raise UpwellError(f"{self.root} is a file; -w takes a folder.")
        is_new = not self.root.exists()
        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            note(f"Waiting for another command that is writing to {self.root}.")
            lock.acquire()
        try:
            self._refuse_lost_manifest()
            try:
                yield
            finally:
                self._sweep(remove_all=is_new)
        finally:
            lock.release()

    def commit(self, manifest: Manifest, linger: bool = False) -> None:
        """Make the manifest, and so the files it names, the workspace's state.

        With `linger`, files that it no longer names can be read a while longer. A writer that commits every few
        seconds would otherwise never let a slow reader finish.
        """
        before = self.find_manifest()
        added = [self.root / file for file in manifest.files - (before.files if before else set())]
        draft = self.root / self.new_file(".", ".json")
        draft.write_text(manifest.to_json(), encoding="utf-8")
        for path in (*added, *{path.parent for path in added}, draft):
            self.sync(path)
        draft.replace(self.root / MANIFEST)
        self.sync(self.root)
        for file in before.files - manifest.files if before and linger else ():
            (self.root / RETIRED).mkdir(exist_ok=True)
            (self.root / file).replace(self.root / RETIRED / Path(file).name).touch()

    def sync(self, path: Path) -> None:
        if not self.durable or (os.name == "nt" and path.is_dir()):
            return
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    @contextmanager
    def reading(self, file: str) -> Iterator[Path]:
        """Names the file in any failure to read it."""
        path = self.root / file
        if not path.exists() and (retired := self.root / RETIRED / path.name).exists():
            path = retired
        try:
            yield path
        except FileNotFoundError as error:
            raise MissingFileError(f"{path} is missing from the workspace; restore it from a backup.") from error
        except (OSError, ValueError) as error:
            raise UpwellError(f"{path} is damaged; restore it from a backup.") from error

    def _refuse_lost_manifest(self) -> None:
        """Without this, losing the manifest would make the next writer sweep away all the searches."""
        if (self.root / "created").exists() and self.find_manifest() is None:
            raise UpwellError(f"{self.root / MANIFEST} is missing; restore it from a backup, or use a new folder.")

    def _sweep(self, remove_all: bool) -> None:
        manifest = self.find_manifest()
        live = {self.root / file for file in manifest.files} if manifest else set()
        for folder in (self.root / name for name in (SEARCHES, HISTORY, REJECTS, ".")):
            for path in folder.glob("*"):
                if _OWN_NAME.fullmatch(path.name) and path not in live:
                    path.unlink()
            with suppress(OSError):
                folder.rmdir()
        for path in (self.root / RETIRED).glob("*"):
            if time.time() - path.stat().st_mtime > _LINGER_SECONDS:
                path.unlink()
        if manifest is not None:
            (self.root / "created").touch()
        elif remove_all:
            shutil.rmtree(self.root, ignore_errors=True)
