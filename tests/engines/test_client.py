import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from upwell import UpwellError
from upwell.engines import client as engines
from upwell.engines.client import Client


@pytest.fixture
def server(monkeypatch):
    """Gives its `answers` in turn, and keeps the path and authorization of what it was `asked`."""
    monkeypatch.setattr(engines, "_PAUSES", (0, 0))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append((self.path, self.headers["Authorization"]))
            status, body = served.answers.pop(0)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.answers, served.url = [], [], f"http://127.0.0.1:{served.server_port}/logs"
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({}, None),
        ({"USER": "jo", "PASSWORD": "pä:ss"}, "Basic " + base64.b64encode("jo:pä:ss".encode()).decode()),
        ({"API_KEY": "k3y\n"}, "ApiKey k3y"),
        ({"TOKEN": "t0ken"}, "Bearer t0ken"),
    ],
)
def test_credentials_come_from_the_environment_and_a_busy_engine_is_asked_again(server, monkeypatch, variables, header):
    for name, value in variables.items():
        monkeypatch.setenv(f"UPWELL_ENGINE_{name}", value)
    server.answers += [(429, ""), (200, '{"ok": 1}')]
    with Client(server.url + "/") as client:
        assert client.call("GET", "_settings") == {"ok": 1}
    assert server.asked == [("/logs/_settings", header)] * 2


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((302, ""), "does not follow"),
        ((401, "hunter2"), "check UPWELL_ENGINE_USER"),
        ((400, json.dumps({"error": {"root_cause": [{"reason": "bad\nhunter2"}]}})), r"400: bad \*\*\*\.$"),
        ((400, json.dumps({"error": {"msg": "undefined field"}})), "undefined field"),
        ((200, "<html>"), "did not answer in JSON"),
        ((200, "[1]"), "is not an OpenSearch or Elasticsearch index"),
    ],
)
def test_a_failure_is_one_sentence_without_secrets(server, monkeypatch, ingested, answer, message):
    monkeypatch.setenv("UPWELL_ENGINE_PASSWORD", "hunter2")
    server.answers.append(answer)
    with pytest.raises(UpwellError, match=message) as raised:
        ingested(server.url)
    assert "hunter2" not in str(raised.value)
    assert len(server.asked) == 1


@pytest.mark.parametrize("secret", ["//jo:hunter2@", "//jo:hunter2/x@"])
def test_a_password_in_the_url_is_refused_and_not_repeated(server, command, secret):
    done = command("inspect", server.url.replace("//", secret))
    assert (done.status, server.asked) == (2, [])
    assert "UPWELL_ENGINE_PASSWORD" in done.err
    assert "hunter2" not in done.err
