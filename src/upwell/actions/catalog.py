"""Names the products behind topics, and finds the topics that have none to sell."""

from dataclasses import dataclass

import polars as pl

from upwell.engines.results import TITLE_NAMES
from upwell.errors import UpwellError
from upwell.feedback import warn
from upwell.files.columns import listing, match_column
from upwell.files.numbers import is_missing, parse_numbers
from upwell.files.sources import Source
from upwell.files.tables import read_table
from upwell.text.keys import key_texts

NO_PRODUCT, OUT_OF_STOCK = FLAGS = ("no matching product", "out of stock")

_ID_NAMES = ("id", "sku", "product id", "item id", "doc id", "document id", "article number", "gtin", "ean", "url")
_STOCK_NAMES = ("stock", "in stock", "availability", "available", "inventory", "quantity", "qty", "stock quantity")
_SOLD_OUT = (
    r"^(?:false|f|n|no|nein|non|nee|nej|nie|não|0+\b.*)$|^(?:no|not|nicht|none)\b|\bout ?of ?stock|\bsold ?out"
    r"|unavailable|discontinued|back ?order|ausverkauft|épuisé|agotado|esaurito"
)
_IN_STOCK = (
    r"^(?:true|t|y|yes|ja|oui|si|sí|sim|x)$|^[<>]? ?[1-9]\d*\b|\bin ?stock|^(?:low|limited)|^available|pre ?order"
    r"|^(?:auf lager|lieferbar|verfügbar|en stock|disponibl?e)"
)
_NAMED, _QUERIES_MATCHED = 3, 3
_STANDS_FOR = 0.25
"""A product that gets this share of a topic's searches as clicks matches it, whatever its title."""


@dataclass(frozen=True)
class Catalog:
    products: pl.DataFrame
    """`document, title, in_stock`. Stock is null where it is not given."""

    @classmethod
    def read(cls, source: Source) -> "Catalog":
        table = read_table(source, expected=(*_ID_NAMES, *TITLE_NAMES))
        id, title, stock = (match_column(table.columns, names) for names in (_ID_NAMES, TITLE_NAMES, _STOCK_NAMES))
        if id is None or title is None:
            raise UpwellError(f"A catalog needs columns named id and title; this has {listing(table.columns)}.")
        texts = pl.DataFrame({"document": table[id], "title": table[title]})
        in_stock = _in_stock(table[stock].alias("stock")) if stock else pl.lit(None, pl.Boolean)
        products = texts.with_columns(pl.all().cast(pl.String).str.strip_chars().fill_null(""), in_stock=in_stock)
        # A product that stands on several rows, one for each size or store, is in stock if any is.
        merged = products.group_by("document", maintain_order=True)
        return cls(merged.agg(pl.col("title").first(), pl.col("in_stock").any(ignore_nulls=False)))

    def describe(self, topics: pl.DataFrame, clicked: pl.DataFrame, language: str) -> pl.DataFrame:
        """`products` and `catalog` for topics with `label, queries, searches`, given their `most_clicked`."""
        clicked = clicked.join(self.products, on="document", maintain_order="left")
        favourites = clicked.filter(pl.col("clicks") >= _STANDS_FOR * topics["searches"].gather(clicked["row"]))
        matches = pl.concat(
            table.select("row", "title", "in_stock") for table in (favourites, self._by_words(topics, language))
        )
        in_stock = pl.col("in_stock").any(ignore_nulls=False)
        state = pl.when(in_stock).then(pl.lit("in stock")).when(~in_stock).then(pl.lit(OUT_OF_STOCK))
        states = matches.group_by("row").agg(catalog=state.otherwise(pl.lit("listed")))
        names = clicked.group_by("row").agg(products=pl.col("title").unique(maintain_order=True).head(_NAMED))
        table = pl.select(row=pl.int_range(len(topics), dtype=pl.Int64))
        for facts in (names, states):
            table = table.join(facts, on="row", how="left", maintain_order="left")
        return table.select(pl.col("products").fill_null([]), pl.col("catalog").fill_null(NO_PRODUCT))

    def _by_words(self, topics: pl.DataFrame, language: str) -> pl.DataFrame:
        """The products whose title has every word of a topic's label, or of one of its top queries."""
        wordings = pl.concat_list("label", pl.col("queries").list.head(_QUERIES_MATCHED))
        asked = topics.select(row=pl.int_range(pl.len(), dtype=pl.Int64), text=wordings).explode("text")
        asked = asked.with_columns(words=_words(asked["text"], language)).with_row_index("asked")
        titles = self.products.with_columns(title_words=_words(self.products["title"], language))
        index = titles.select(word="title_words").with_row_index("product").explode("word")
        # Only the titles with a wording's rarest word need a closer look.
        words = asked.select("asked", word="words").explode("word").join(index["word"].value_counts(), on="word")
        rarest = words.sort("count").unique("asked", keep="first").join(index, on="word")
        pairs = asked[rarest["asked"]].select("row", "words").hstack(titles[rarest["product"]])
        return pairs.filter(pl.col("words").list.set_difference("title_words").list.len() == 0)


def _words(texts: pl.Series, language: str) -> pl.Series:
    """In scripts without spaces each character stands for a word."""
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
    return key_texts(texts, language).str.extract_all(rf"[{unspaced}]|[^\s{unspaced}]+").list.unique()


def _in_stock(cells: pl.Series) -> pl.Series:
    texts = cells.cast(pl.String).str.strip_chars()
    words = texts.str.to_lowercase().str.replace(r"^https?://schema.org/", "").str.replace_all(r"[_-]", " ")
    said = pl.when(words.str.contains(_SOLD_OUT)).then(False).when(words.str.contains(_IN_STOCK)).then(True)
    in_stock = pl.select(pl.coalesce(parse_numbers(texts) > 0, said)).to_series()
    if len(unknown := texts.filter(in_stock.is_null() & ~is_missing(texts)).unique(maintain_order=True)):
        warn(f"The catalog's stock counts as unknown where it reads {listing(unknown.head(3).to_list())}.")
    return in_stock
