import base64
import hashlib
import hmac
import socket
import threading

import pytest
from receiver import eventually, receiving
from small_logs import demand, files_of

import upwell
from upwell.actions.messages import inert


@pytest.fixture
def watch(command, news, tmp_path, key):
    return lambda *options: command("watch", news, "-w", tmp_path / "shop", "--once", *options)


def test_a_webhook_is_signed_by_the_standard(watch, receiver, key):
    [alert] = watch("--webhook", receiver.url(), "--json").rows
    [post] = receiver.posts
    signed = f"{post.headers['webhook-id']}.{post.headers['webhook-timestamp']}.".encode() + post.body
    digest = hmac.new(key, signed, hashlib.sha256).digest()
    assert post.headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()
    assert (post.json["type"], post.json["data"]["label"]) == ("topic.new", "kombucha")
    assert post.headers["webhook-id"] == post.json["data"]["id"] == alert["id"]


def test_a_webhook_needs_its_secret(watch, receiver, monkeypatch):
    monkeypatch.delenv("UPWELL_WEBHOOK_SECRET")
    done = watch("--webhook", receiver.url())
    assert done.status == 2 and "UPWELL_WEBHOOK_SECRET" in done.err and not receiver.posts


def test_an_alert_is_retried_under_one_id_until_it_is_accepted(watch, receiver):
    receiver.replies = [(500, {}), (503, {})]
    for _ in range(4):
        assert watch("--webhook", receiver.url()).status == 0
    assert len(receiver.posts) == 3 and len({post.headers["webhook-id"] for post in receiver.posts}) == 1


def test_an_alert_outlives_a_receiver_that_is_down_and_a_log_that_is_bad(watch, receiver, news):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        closed = f"http://127.0.0.1:{listener.getsockname()[1]}/secret-path"
    assert "tried again" in watch("--webhook", closed).err
    news.write_text("nothing,useful\n1,2\n")
    assert watch("--webhook", receiver.url()).status == 2
    assert [post.json["data"]["label"] for post in receiver.posts] == ["kombucha"]


def test_retry_after_is_heeded(watch, receiver):
    receiver.replies = [(429, {"retry-after": "1"}), (429, {"retry-after": "3600"})]
    for _ in range(2):
        watch("--webhook", receiver.url())
    first, second = receiver.posts
    assert second.time - first.time >= 1


def test_a_redirect_is_not_followed(watch, receiver):
    with receiving() as elsewhere:
        receiver.replies = [(307, {"location": elsewhere.url()})]
        assert "307" in watch("--webhook", receiver.url()).err
        assert not elsewhere.posts


def test_a_running_watch_retries_by_itself(news, tmp_path, receiver, key):
    receiver.replies, stop = [(503, {"retry-after": "1"})], threading.Event()
    threading.Thread(target=lambda: (eventually(lambda: len(receiver.posts) == 2), stop.set())).start()
    upwell.Workspace(tmp_path / "shop").watch(news, webhook=receiver.url(), stop=stop)
    assert receiver.posts[0].body == receiver.posts[1].body


def test_no_credential_is_shown_or_stored(watch, receiver, tmp_path, key):
    receiver.replies = [(500, {})] * 2
    done = watch("--webhook", receiver.url("http").replace("//", "//ann:hunter2@"), "--notify", receiver.url("json"))
    kept = done.out.encode() + done.err.encode() + b"".join(files_of(tmp_path / "shop").values())
    assert len(receiver.posts) == 2
    assert not any(secret in kept for secret in (b"hunter2", b"secret-path", base64.b64encode(key)))
    refused = watch("--notify", "nonsense://hunter2")
    assert refused.status == 2 and "hunter2" not in refused.err


def test_a_query_pings_nobody(command, write_log, receiver, tmp_path):
    log = write_log(demand("<!channel> free @here", [3, 6, 12], 27))
    command("watch", log, "-w", tmp_path / "shop", "--once", "--notify", receiver.url("json"))
    [post] = receiver.posts
    text = post.json["title"] + post.json["message"]
    assert "channel" in text and "<!" not in text and "@here" not in text


@pytest.mark.parametrize("active", ["<@U1>", "[a](b)", "http://x.example", "shop.example", "*a*", "&lt;", "\x1b[2J"])
def test_markup_and_links_are_made_inert(active):
    assert active not in inert(f"see {active}")
