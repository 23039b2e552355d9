"""Tells searches, and clicks on their results, from the other requests that a web server answers.

Requests have a `row`, `time`, `target` (path and parameters), `method`, `status`, `referer`, `agent` and `user`.
"""

from urllib.parse import quote

import polars as pl

from upwell.logs.formats.reading import NO_IDS, NO_TEXT, flag
from upwell.logs.formats.signs import from_crawler, later_page
from upwell.logs.searches import Action, Flag

_QUERY_PARAMS = (
    r"(?i)^(?:q|query|search|keywords?|kw|ntt|suche|(?:search|query)[_-]?(?:q|query|term|text|string|keywords?|word|for)"
    r"|search(?:\[|%5B)(?:q|query|term|keywords?)(?:\]|%5D))$"
)
_LIKELY_PARAMS = ["s", "k", "term", "terms", "text", "w", "st", "key", "phrase"]
_SEARCH_PATH = r"(?i)search|such|find|result|recherch|busca|busqueda|cerca|zoek|szuka|query|^/s/?$|^/sch/"
_SUGGESTION_PATH = r"(?i)suggest|autocomplet|auto-complet|/complete\b|typeahead|predictive"
_ASSET_PATH = (
    r"(?i)\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf|eot|mp4|webm|webmanifest)$"
    r"|^/(?:_next|static|assets|images?|img|cdn-cgi)\b"
)
_NO_DOCUMENT = (
    r"(?i)^/?$|/search/?$|\.(?:json|xml|txt)$|ajax|graphql|/(?:api|track|collect|beacon|analytics|events?|metrics|pixel|log"
    r"|login|logout|sign-?in|account|cart|basket|checkout|wishlist)(?:[/.]|$)"
)
_WEB_SEARCH = r"^\w+://(?:[^/]*\.)?(?:google|bing|duckduckgo|yahoo|yandex|baidu|ecosia)\.[a-z.]+/"
_DOCUMENT_PARAM = r"(?i)[?&]((?:id|pid|sku|p|(?:product|item|doc|article)s?_?(?:id)?)=[^&]+)"


def path_of(address: pl.Expr) -> pl.Expr:
    return address.str.split_exact("?", 1).struct[0].str.replace(r"^\w+://[^/]*", "")


def likeliest_param(addresses: pl.Series, search_path: str | None) -> str | None:
    """The parameter that holds queries, by its name, its path and the number of different words in it."""
    path, name, value = pl.col("path"), pl.col("name"), pl.col("value")
    pairs = (
        addresses.filter(~addresses.str.contains(_WEB_SEARCH))
        .to_frame("address")
        .select(path=path_of(pl.col("address")), pair=pl.col("address").str.extract(r"\?(.*)").str.split("&"))
        .filter(path.str.starts_with(search_path or ""), ~path.str.contains(_ASSET_PATH))
        .explode("pair")
        .select(path, pl.col("pair").str.splitn("=", 2).struct.rename_fields(["name", "value"]).struct.unnest())
        .filter(value.str.contains(r"[^\d.,-]"), name != "")
    )
    on_search_page = path.str.contains(_SEARCH_PATH) | bool(search_path)
    rank = (
        pl.when(name.str.contains(_QUERY_PARAMS))
        .then(3)
        .when(name.is_in(_LIKELY_PARAMS) & (on_search_page | path.str.contains(r"^(?:/\w\w)?/(?:index\.php)?$")))
        .then(2)
        .when(on_search_page & value.str.contains(r"\+|%20") & ~name.str.starts_with("utm_"))
        .then(1)
    )
    scores = (
        pairs.filter(~path.str.contains(_SUGGESTION_PATH) | path.str.contains(_SUGGESTION_PATH).all())
        .with_columns(rank=rank)
        .group_by("name")
        .agg(score=pl.col("rank").max() ** 3 * value.n_unique())
        .drop_nulls()
        .sort("score", "name")
    )
    return scores["name"][-1] if len(scores) else None


def spellings(param: str) -> list[str]:
    """Browsers differ in whether they encode the brackets of a name like `search[q]`."""
    return list(dict.fromkeys([param, quote(param, safe="%"), param.replace("%5B", "[").replace("%5D", "]")]))


def searches_and_clicks(requests: pl.DataFrame, param: str, search_path: str | None, escaped: bool) -> pl.DataFrame:
    from upwell.logs.formats.scanning import parameter

    def query_in(addresses: pl.Series) -> pl.Expr:
        return pl.coalesce(parameter(addresses, name, escaped=escaped) for name in spellings(param))

    path, status, method = pl.col("path"), pl.col("status"), pl.col("method")
    visits = requests.with_columns(
        query=query_in(requests["target"]),
        earlier=query_in(requests["referer"]),
        path=path_of(pl.col("target")),
        status=status.cast(pl.Int16, strict=False).fill_null(200),
    ).filter(~path.str.contains(_ASSET_PATH), method.is_in(["GET", "POST", "HEAD"]))
    on_search_page = path.str.starts_with(search_path) if search_path else path.str.contains(_SEARCH_PATH)
    visits = visits.with_columns(
        suggestion=path.str.contains(_SUGGESTION_PATH) & (not search_path),
        from_results=(pl.col("earlier") != "") & ~pl.col("referer").str.contains(_WEB_SEARCH),
        on_search_page=on_search_page,
    )
    elsewhere = pl.col("from_results") & ~(pl.col("on_search_page") & pl.col("query").is_not_null())
    elsewhere &= ~pl.col("suggestion")
    visits = visits.with_columns(elsewhere=(elsewhere & (path != path_of(pl.col("referer")))).fill_null(False))
    # A link to a result may carry the query along, to highlight it.
    carried = pl.col("elsewhere") & (pl.col("query") == pl.col("earlier"))
    search = pl.col("query").is_not_null() & (pl.col("on_search_page") if search_path else ~carried)
    visits = visits.with_columns(search=search.fill_null(False))
    opened = pl.col("elsewhere") & (method == "GET") & (status < 400) & ~path.str.contains(_NO_DOCUMENT)
    visits = visits.filter(pl.col("search") | opened)
    click = ~pl.col("search")
    clicked = pl.when(click).then("target")
    return visits.select(
        "row",
        "time",
        "user",
        query=pl.when(click).then("earlier").otherwise("query"),
        flags=flag(Flag.EVENT, click)
        | flag(Flag.CRAWLER, pl.lit(from_crawler(visits["agent"])) | (method == "HEAD"))
        | flag(Flag.PAGING, later_page(pl.col("target")))
        | flag(Flag.REDIRECT, status.is_between(300, 399) & (status != 304))
        | flag(Flag.FAILED, (status >= 400) & (status != 499))
        | flag(Flag.SUGGESTION, pl.col("suggestion")),
        action=pl.when(click).then(pl.lit(int(Action.CLICK), pl.UInt8)),
        document=pl.when(click)
        .then(path + ("?" + clicked.str.extract(_DOCUMENT_PARAM)).fill_null(""))
        .otherwise(NO_TEXT),
        clicks=NO_IDS,
    )
