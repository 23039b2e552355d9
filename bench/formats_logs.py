"""One simulated log, written in each format. Every writer maps `time, user, query, n` to lines."""

from pathlib import Path

import polars as pl

_SLICE_ROWS = 500_000
_AGENT = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0 Safari/537.36"

time, user, query, n = pl.col("time"), pl.col("user"), pl.col("query"), pl.col("n")
number = user.str.strip_prefix("u").cast(pl.Int64)
address = pl.format("10.{}.{}.{}", number // 65536 % 256, number // 256 % 256, number % 256)
agent = pl.format(_AGENT, 100 + number % 40)
encoded = query.str.replace_all(" ", "+", literal=True)
day = time.dt.date().cast(pl.String)
stamp = time.dt.to_string("%Y-%m-%d %H:%M:%S")
iso = time.dt.to_string("%Y-%m-%dT%H:%M:%S.000+0000")


def _filled(template: str, *values: pl.Expr) -> pl.Expr:
    """As `polars.format`, with `@@` for a value, since these lines are full of braces."""
    pieces = template.split("@@")
    return pl.concat_str(
        *(part for piece, value in zip(pieces, values, strict=False) for part in (pl.lit(piece), value)),
        pl.lit(pieces[-1]),
    )


def _request(target: pl.Expr, referer: pl.Expr) -> pl.Expr:
    clock = time.dt.to_string("%d/%b/%Y:%H:%M:%S +0000")
    return _filled(
        '@@ - - [@@] "GET @@ HTTP/1.1" 200 5120 "https://shop.example@@" "@@"', address, clock, target, referer, agent
    )


_results = "/search?q=" + encoded
_search = _request(_results, pl.lit("/"))
_ubi_query = _filled(
    '{"application":"shop","query_id":"@@-query","client_id":"@@","user_query":"@@","timestamp":"@@",'
    '"query_response_hit_ids":["d@@","d4","d9","d12","d27","d31","d58","d64","d77","d90"]}',
    n, user, query, iso, n % 5000,
)  # fmt: skip
_ubi_event = _filled(
    '{"application":"shop","action_name":"@@","query_id":"@@-query","client_id":"@@","timestamp":"@@",'
    '"event_attributes":{"object":{"object_id":"d9"},"position":{"ordinal":3}}}',
    pl.when(n % 4 == 3).then(pl.lit("click")).otherwise(pl.lit("impression")), n // 4 * 4, user, iso,
)  # fmt: skip

WRITERS: dict[str, tuple[str, pl.Expr]] = {
    "access, all searches": ("", _search),
    "access, mixed": (
        "",
        pl.when(n % 4 == 0)
        .then(_search)
        .when(n % 4 == 1)
        .then(_request(pl.format("/item/{}", n % 5000), _results))
        .otherwise(_request(pl.lit("/static/logo.png"), _results)),
    ),
    "access as JSON": (
        "",
        _filled(
            '{"time_iso8601":"@@","remote_addr":"@@","request":"GET @@ HTTP/1.1","status":200,'
            '"http_referer":"https://shop.example/","http_user_agent":"@@"}',
            iso, address, _results, agent,
        ),
    ),
    "nested JSON": (
        "",
        _filled('{"@timestamp":"@@","user":{"id":"@@"},"request":{"params":{"q":"@@"}}}', iso, user, query),
    ),
    "solr": (
        "",
        _filled(
            "@@.120 INFO  (qtp11-42) [c:shop s:shard1 r:core_node2 x:shop_shard1_replica_n1] o.a.s.c.S.Request "
            "webapp=/solr path=/select params={q=@@&rows=10&wt=json} hits=@@ status=0 QTime=3",
            stamp, encoded, n % 90,
        ),
    ),
    "ubi, queries": ("", _ubi_query),
    "ubi, with events": ("", pl.when(n % 4 == 0).then(_ubi_query).otherwise(_ubi_event)),
    "ga4": (
        "",
        _filled(
            '{"event_date":"@@","event_timestamp":"@@","event_name":"view_search_results","user_pseudo_id":"@@",'
            '"event_params":[{"key":"ga_session_id","value":{"int_value":"1772355600"}},'
            '{"key":"search_term","value":{"string_value":"@@"}}],"geo":{"country":"Germany"}}',
            day.str.replace_all("-", "", literal=True), time.dt.epoch("us"), user, query,
        ),
    ),
    "search console": (
        "data_date,site_url,query,is_anonymized_query,country,search_type,device,"
        "impressions,clicks,sum_top_position\n",
        _filled("@@,sc-domain:shop.example,@@,false,deu,WEB,MOBILE,@@,0,12", day, query, 1 + n % 9),
    ),
    "google ads": (
        "Search terms report\nAll time\n"
        "Day,Search term,Match type,Added/Excluded,Campaign,Ad group,Clicks,Impr.,Cost\n",
        _filled("@@,@@,Phrase match,None,Campaign @@,Group,0,@@,0.00", day, query, n % 12, 1 + n % 9),
    ),
}  # fmt: skip


def write_log(name: str, plain: Path, path: Path) -> Path:
    header, line = WRITERS[name]
    log = pl.read_csv(plain, infer_schema=False).with_row_index("n")
    log = log.with_columns(time.str.to_datetime("%Y-%m-%d %H:%M:%S"))
    with path.open("wb") as file:
        file.write(header.encode())
        file.flush()
        for rows in log.iter_slices(_SLICE_ROWS):
            rows.select(line).write_csv(file, include_header=False, quote_style="never")
    return path
