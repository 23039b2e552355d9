"""The scripts and styles of every page."""

import base64
import hashlib
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from platformdirs import user_cache_path

from upwell.files.output import replacing

_BUNDLE = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


@cache
def chart_library() -> Future[str]:
    """Vega-Lite, as one script. Call this early: the first bundling takes seconds, and runs beside other work."""
    return ThreadPoolExecutor(1).submit(_bundled)


def _bundled() -> str:
    path = user_cache_path("upwell") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return path.read_text("utf-8")
    # The bundler holds the interpreter's lock throughout, so it gets a process of its own.
    script = subprocess.run([sys.executable, "-P", "-c", _BUNDLE], capture_output=True, check=True).stdout
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(script)
    return script.decode()


@cache
def own(name: str) -> str:
    return files("upwell.web").joinpath("static", name).read_text("utf-8")


@cache
def scripts() -> dict[str, str]:
    return {"charts.js": chart_library().result(), "page.js": own("page.js")}


@cache
def script_hashes() -> str:
    """For a policy under which these scripts run and no other does."""
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in scripts().values())
    return " ".join(f"'sha256-{digest}'" for digest in digests)
