from urllib.parse import quote_plus, unquote_to_bytes

import polars as pl
import pytest
from format_logs import BROWSER, aside, clf_time, lines, request, searches, stored, written
from hypothesis import given
from hypothesis import strategies as st
from small_logs import at

from upwell import UpwellError
from upwell.logs.formats.scanning import parameter

RESULTS = "https://shop.example/search?q=oat+milk"


def queries(workspace, **viewing):
    return stored(workspace, **viewing)["query"].to_list()


def users(workspace):
    return stored(workspace)["user"].n_unique()


@given(st.lists(st.lists(st.sampled_from([*"aé+%=?4Cf", "%C3", "%a9", "%E2%82", "%ED%A0%80", "%F0%9F%98%80", "%26"]))))
def test_parameters_are_decoded_as_the_standard_library_does(values):
    def decoded(value):
        raw = unquote_to_bytes(value.replace("+", " "))
        try:
            return raw.decode()
        except UnicodeDecodeError:
            return raw.decode("latin-1")

    values = ["".join(value) for value in values]
    addresses = pl.Series([*(f"/q=no?xq=no&q={value}&q=second" for value in values), "/none?a=q="])
    assert parameter(addresses, "q").to_list() == [*map(decoded, values), None]


def test_the_escapes_of_both_servers_are_undone(ingested, write):
    typed = [r"\x22caf\xC3\xA9\x22", r"\"tea\"+\\+pot", "caf%E9+latin", "50%25%32%30+off", "raw space"]
    log = lines(request(at(0, 60 * n), f"/search?q={text}") for n, text in enumerate(typed))
    assert queries(ingested(write(log))) == ['"café"', '"tea" \\ pot', "café latin", "50%20 off", "raw space"]


def test_other_lines_are_set_aside_and_never_rejected(ingested, write):
    others = [
        request(at(0), "/"),
        request(at(0), "/logo.png?q=80", referer=RESULTS),
        request(at(0), "/_next/image?url=a&q=75"),
        request(at(0), "/search?q=tent", method="OPTIONS"),
        request(at(0), "/item/1", referer="https://www.google.de/search?q=tent"),
        f'192.0.2.1 - - [{clf_time(at(0))}] "\\x16\\x03\\x01" 400 0 "-" "-"',
        f'192.0.2.1 - - [{clf_time(at(0))}] "-" 408 - "-" "-"',
        "nginx: reloading",
    ]
    workspace = ingested(write(lines(others * 20) + written("access")))
    assert (aside(workspace), len(queries(workspace))) == ({"not_search": 160}, 60)


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("crawler", {"agent": "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)"}),
        ("crawler", {"agent": "Pingdom.com_bot_version_1.4"}),
        ("crawler", {"method": "HEAD"}),
        ("paging", {"target": "/search?q=stove&page=2"}),
        ("paging", {"target": "/search?start=20&q=stove"}),
        ("redirect", {"status": 301}),
        ("failed", {"status": 503}),
        ("fragment", {"target": "/api/suggest?q=stove"}),
    ],
)
def test_noise_is_stored_and_can_be_switched_on(ingested, write, rule, line):
    workspace = ingested(write(written("access") + request(at(1), **{"target": "/search?q=stove"} | line)))
    assert aside(workspace) == {rule: 1}
    assert "stove" in queries(workspace, keep=rule)


@pytest.mark.parametrize(
    "target", ["/?s={}&lang=en", "/find?cat=all&Ntt={}", "/suche?ref=top&begriff={}", "/x?search%5Bquery%5D={}"]
)
def test_the_parameter_is_found(ingested, write, target):
    log = [request(time, target.format(quote_plus(query)), user) for time, user, query in searches()]
    log += [request(at(0, n), f"/list?sort=price{n}&s=xl&utm_term=a+{n}") for n in range(100) if "s=" not in target]
    assert queries(ingested(write(lines(log)))) == [row[2] for row in searches()]


def test_the_parameter_and_path_can_be_named(ingested, write):
    log = write(lines([request(at(0), "/a?zz=tent"), request(at(1), "/b?zz=blue")]))
    with pytest.raises(UpwellError, match="--query-param"):
        ingested(log)
    assert queries(ingested(log, query_param="zz", search_path="/a")) == ["tent"]


def test_a_growing_log_keeps_its_parameter(ingested, write):
    start = [request(at(0), "/search?term=tent")]
    workspace = ingested(write(lines(start)))
    workspace.ingest(write(lines([*start, request(at(1), "/admin?q=jo"), request(at(2), "/search?term=stove")])))
    assert queries(workspace) == ["tent", "stove"]


@pytest.mark.parametrize("rest", [' "{}, 10.0.0.7"', ' 0.003 "10.2.2.2:8080" "{}"', " {}", " rt=0.1 xff={}"])
def test_behind_a_load_balancer_the_user_is_the_forwarded_client_and_its_agent(ingested, write, rest):
    clients = [("203.0.113.5", BROWSER), ("203.0.113.5", "Safari"), ("2001:db8::1", BROWSER)] * 2
    log = [
        request(at(0, 60 * n), "/search?q=tent", f"10.0.0.{n}", agent=agent, rest=rest.format(client))
        for n, (client, agent) in enumerate(clients)
    ]
    assert users(ingested(write(lines(log)))) == 3


@pytest.mark.parametrize("before", ["shop.example:443 ", "Jan  5 10:00:{n:02} web1 nginx: ", "web_1  | "])
def test_a_host_or_a_prefix_may_come_first(ingested, write, before):
    log = [before.format(n=n) + line for n, line in enumerate(written("access").splitlines())]
    assert users(ingested(write(lines(log)))) == 7


def test_the_common_format_has_no_referer_or_agent(ingested, write):
    log = [line[: line.index(' "-"')] for line in written("access").splitlines()]
    workspace = ingested(write(lines(log)))
    assert (len(queries(workspace)), users(workspace)) == (60, 7)


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        (
            "log_format own '$time_iso8601|$remote_addr|' '$request_method|$uri$is_args$args|$status|$cookie_sid';",
            "{iso}|10.0.0.1|GET|/search?q={query}|200|{user}",
        ),
        (
            r"%{X-Forwarded-For}i %t \"%r\" %>s \"%{Cookie}i\"",
            '1.2.3.4, 10.0.0.1 [{clf}] "GET /search?q={query} HTTP/1.1" 200 "a=1; sid={user}; b=2"',
        ),
        ("[$time_local]\t$msec\t${uri}\t$args\t$http_cookie", "[{clf}]\t1.5\t/search\tq={query}\txsid=1; sid={user}"),
        ('$time_local "$request" $cookie_sid', '{clf} "GET /search?q={query} HTTP/1.1" {user}'),
    ],
)
def test_a_custom_format_with_a_cookie(ingested, write, log_format, line):
    log = lines(
        line.format(iso=time.isoformat(), clf=clf_time(time), query=quote_plus(query), user=user)
        for time, user, query in searches()
    )
    found = stored(ingested(write(log), log_format=log_format, user_cookie="sid"))
    assert found["query"].to_list() == [row[2] for row in searches()]
    assert (found["user"].n_unique(), found["time"][0]) == (7, searches()[0][0].timestamp() * 1e6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log_format": "$time_iso8601|$request"}, "do not fit --log-format"),
        ({"log_format": "$remote_addr $status"}, "needs a time and a request"),
        ({"log_format": " - [] "}, "in single quotes"),
        ({"user_cookie": "sid"}, "does not log a cookie 'sid'"),
    ],
)
def test_options_that_do_not_fit_are_refused(ingested, write, options, message):
    with pytest.raises(UpwellError, match=message):
        ingested(write(written("access")), **options)


def test_a_page_reached_from_results_is_a_click_in_whichever_file(ingested, write):
    searched = [request(at(0, seconds), "/search?q=oat+milk") for seconds in (100, 900)]
    followed = [
        request(at(0, 110), "/item/4?utm=x", referer=RESULTS),
        request(at(0, 120), "/search?q=oat+milk&page=2", referer=RESULTS),
        request(at(0, 130), "/item.php?token=secret&id=9", referer=RESULTS + "&page=2"),
        request(at(0, 135), "/pathfinder-kit", referer=RESULTS),
        request(at(0, 140), "/cart", referer=RESULTS),
        request(at(0, 150), "/item/6", "192.0.2.99", referer=RESULTS),
        request(at(0, 910), "/item/5?q=oat+milk", referer=RESULTS),
    ]
    workspace = ingested(write(lines(followed), "later"))
    workspace.ingest(write(lines(searched), "earlier"))
    assert stored(workspace)["clicks"].to_list() == [["/item.php?id=9", "/item/4", "/pathfinder-kit"], ["/item/5"]]
    assert stored(workspace, as_of=at(0, 115))["clicks"].to_list() == [["/item/4"]]


def test_a_table_of_urls_is_an_access_log(ingested):
    log = pl.DataFrame({"time": [at(0), at(1)], "ip": "a", "url": ["https://a.example/s?q=oat+milk", "/"]})
    assert queries(ingested(log)) == ["oat milk"]
    assert queries(ingested(log.rename({"url": "href"}), query_column="href", query_param="q")) == ["oat milk"]
