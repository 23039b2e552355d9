"""The same searches, written as each format of log writes them."""

import json
from datetime import timedelta, timezone
from urllib.parse import quote_plus

from small_logs import at

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
AWKWARD = ["café crème", 'tv 55" stand', "salt & pepper", "c++ 100% a=b", "東京 地図", "back\\slash", "{curly} it's"]


def searches(count=60):
    """(time, user, query), far enough apart that no noise rule applies."""
    queries = [*AWKWARD, "oat milk", "tent", "null"]
    return [(at(n // 15, 40_000 + 97 * n), f"10.1.{n % 7}.9", queries[n % len(queries)]) for n in range(count)]


def lines(records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)


def clf_time(time):
    return time.astimezone(timezone(timedelta(hours=-7))).strftime("%d/%b/%Y:%H:%M:%S %z")


def request(time, target, address="192.0.2.1", status=200, referer="-", agent=BROWSER, method="GET", rest=""):
    return f'{address} - - [{clf_time(time)}] "{method} {target} HTTP/1.1" {status} 512 "{referer}" "{agent}"{rest}'


def access(time, user, query):
    return request(time, f"/search?sort=new&q={quote_plus(query)}&page=1", user)


def solr(time, user, query, params="", end="hits=12 status=0 QTime=3", path="/select"):
    for mark in "%&=+":
        query = query.replace(mark, f"%{ord(mark):02x}")
    return (
        f"{time:%Y-%m-%d %H:%M:%S}.000 INFO  (qtp1-4) [c:shop s:shard1 x:shop_n1] o.a.s.c.S.Request "
        f"webapp=/solr path={path} params={{fq=stock:1&q={query.replace(' ', '+')}{params}}} {end}"
    )


def ubi(time, user, query, **fields):
    stamp = f"{time:%Y-%m-%dT%H:%M:%S}.{time.microsecond // 1000:03}+0000"
    return {"query_id": f"q{time.timestamp()}", "client_id": user, "user_query": query, "timestamp": stamp} | fields


def ubi_event(time, query_id, action, document, ordinal=None, **fields):
    attributes = {"object": {"object_id": document}, "position": {"ordinal": ordinal}}
    stamp = int(time.timestamp() * 1000)
    return {"action_name": action, "query_id": query_id, "timestamp": stamp, "event_attributes": attributes} | fields


def ga4(time, user, query, name="view_search_results", hours=0, **parameters):
    slots = dict.fromkeys(["string_value", "int_value"])
    values = {"page_title": "Search", "search_term": query} | parameters
    return {
        "event_date": f"{time + timedelta(hours=hours):%Y%m%d}",
        "event_timestamp": str(int(time.timestamp()) * 10**6),
        "event_name": name,
        "event_params": [
            {"key": key, "value": slots | {"int_value" if isinstance(value, int) else "string_value": str(value)}}
            for key, value in values.items()
        ],
        "user_pseudo_id": user,
        "geo": {"country": "Germany"},
    }


def nested(time, user, query):
    return {"@timestamp": time.isoformat(), "ctx": {"user": {"id": user}}, "request": {"params": {"q": query}}}


def json_access(time, user, query):
    return {
        "time_local": clf_time(time),
        "remote_addr": "10.0.0.1",
        "http_x_forwarded_for": f"{user}, 10.0.0.2",
        "request": f"GET /search?q={quote_plus(query)} HTTP/2.0",
        "status": 200,
        "http_user_agent": BROWSER,
    }


WRITERS = {writer.__name__: writer for writer in (access, solr, ubi, ga4, nested, json_access)}


def written(name, rows=None):
    return lines(WRITERS[name](*row) for row in (searches() if rows is None else rows))


def console(rows, site="sc-domain:example.com"):
    """From (date, query, impressions)."""
    header = "data_date,site_url,query,is_anonymized_query,country,search_type,impressions,clicks,sum_top_position"
    cells = (f"{day},{site},{query},{str(not query).lower()},deu,WEB,{count},1,9" for day, query, count in rows)
    return lines([header, *cells])


def stored(workspace, *extra, **viewing):
    """The searches that count, with these stored columns."""
    import polars as pl

    def read(view):
        return pl.concat([view.read(span, extra).searches for span in view.spans()], how="diagonal")

    return workspace._view(read, viewing)


def aside(workspace, **viewing):
    status = workspace.status(**viewing).row(0, named=True)
    assert status["rejected_rows"] == 0
    return {name[6:]: rows for name, rows in status.items() if name.startswith("aside_") and rows}
