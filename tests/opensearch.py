"""A real OpenSearch on loopback, from the conda-forge package that `make test-engine` installs."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

INSTALLED = Path(__file__).parents[1] / ".cache" / "opensearch"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(prefix, port):
    home = prefix / "libexec" / "opensearch"
    # The package leaves out this empty folder, and OpenSearch refuses to run as root.
    (home / "plugins").mkdir(exist_ok=True)
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name:
        folder = Path(name)
        _configure(home, folder, port)
        for path in (folder, *folder.rglob("*")) if user else ():
            shutil.chown(path, user)
        variables = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": name,
        }
        with (folder / "output").open("w") as output:
            server = subprocess.Popen(
                [home / "bin" / "opensearch"], cwd=folder, env=variables, user=user, stdout=output, stderr=output
            )
        try:
            yield _when_ready(f"http://127.0.0.1:{port}", server, folder / "output")
        finally:
            server.kill()
            server.wait()


def _configure(home, folder, port):
    config = shutil.copytree(home / "config", folder / "config")
    # The stock options write a log into the installation.
    options = [line for line in (config / "jvm.options").read_text().splitlines() if "gc.log" not in line]
    (config / "jvm.options").write_text("\n".join([*options, "-XX:TieredStopAtLevel=1"]))
    settings = {
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "discovery.type": "single-node",
        "path.data": folder / "data",
        "path.logs": folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    (config / "opensearch.yml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))


def _when_ready(url, server, output):
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if requests.get(f"{url}/_cluster/health?wait_for_status=yellow", timeout=60).ok:
                return url
        time.sleep(0.5)
    raise RuntimeError(f"OpenSearch did not start:\n{output.read_text()[-3000:]}")


@pytest.fixture(scope="session")
def opensearch():
    """The server's base URL. UPWELL_TEST_OPENSEARCH names one that is already running."""
    if url := os.environ.get("UPWELL_TEST_OPENSEARCH"):
        yield url
    else:
        with running(INSTALLED, free_port()) as url:
            yield url
