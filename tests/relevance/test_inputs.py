import numpy as np
import polars as pl
import pytest
from sklearn.datasets import dump_svmlight_file

from upwell import relevance
from upwell.errors import UpwellError
from upwell.relevance.inputs.labelled import read_labelled
from upwell.relevance.inputs.reading import Reading
from upwell.relevance.inputs.signals import choose_signals, parse_signals


def read(*sources, **options):
    pairs = read_labelled(sources, Reading(**options))
    signals = parse_signals(pairs, choose_signals(pairs, options.get("categorical", ())))
    return pairs.keys().with_columns(label=pairs.labels).hstack(signals)


def test_letor_lines_keep_their_documents_and_scattered_queries(written):
    text = "# qid:7: oat milk*1\r\n2 qid:7 1:0.25 3:1 # d9 oat milk\r\n"
    text += "0\tqid:b\t2:NULL # d1 x\r\n\r\n1 qid:7 2:13 # d2\r\n"
    assert read(written("a.txt", text)).rows() == [
        ("7", "d9", 2, 0.25, 0, 1),
        ("b", "d1", 0, 0, None, 0),
        ("7", "d2", 1, 0, 13, 0),
    ]


@pytest.mark.parametrize("side_file", [False, True])
def test_svmlight_as_scikit_learn_writes_it(tmp_path, side_file):
    random = np.random.default_rng(0)
    signals = (random.normal(size=(12, 4)) * (random.random((12, 4)) < 0.6)).astype(np.float32)
    queries, labels = np.repeat([1, 2, 3], [5, 3, 4]), random.integers(3, size=12)
    dump_svmlight_file(signals, labels, str(tmp_path / "rank.train"), query_id=None if side_file else queries)
    (tmp_path / "rank.train.query").write_text("5\n3\n4\n" if side_file else "")
    table = read(tmp_path / "rank.train")
    assert table["query_id"].cast(int).to_list() == queries.tolist()
    assert table["label"].to_list() == labels.tolist()
    assert np.array_equal(table.select("^f\\d$").to_numpy(), signals)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("quepid.csv", "query,docid,rating\n -5% off,11,3.0\nunrated,,\nmilk,12,0"),
        ("pandas.csv", "query,docid,rating\n-5% off,11.0,3.0\nunrated,,\nmilk,12.0,0.0\n"),
        ("book.csv", "query,docid,Ann,Anonymous\n -5% off,11,3,\nmilk,12,0,0\n"),
        ("qrels", "8 0 11 3\n9 0 12 0\n9 0 13 -1\n"),
    ],
)
def test_ratings_join_a_table_of_signals(written, name, text):
    signals = written("signals.csv", "qid,query,doc_id,bm25,grade\n9,milk,12,1.5,0\n8,'-5% off,11,4,3\n")
    assert read(written(name, text), signals=signals).drop("query_id").rows() == [("11", 3, 4), ("12", 0, 1.5)]


def test_signals_may_describe_documents_alone_and_absent_ones_are_counted(written, notes):
    ratings = written("r.csv", "query,docid,rating\na,1,1\nb,1,0\nb,2,1\n")
    assert read(ratings, signals=pl.DataFrame({"sku": [1], "price": [9]}))["price"].to_list() == [9, 9]
    assert "no signals for 1 of the 3" in notes.text


def test_only_real_signals_are_learned_from(judged):
    table = judged.with_row_index("index").with_columns(
        url="https://shop.example/" + pl.col("doc_id"),
        notes="about " + pl.col("doc_id"),
        seller_id=pl.col("sales") % 3,
        blank=None,
    )
    assert choose_signals(read_labelled([table], Reading(ignore="price"))) == {
        **dict.fromkeys(["title_score", "sales", "stars", "in_stock"], "number"),
        **dict.fromkeys(["brand", "seller_id"], "category"),
    }


def test_every_kind_of_table_reads_alike(judged, tmp_path):
    judged.write_parquet(tmp_path / "a.parquet")
    judged.write_ndjson(tmp_path / "a.jsonl")
    judged.write_csv(tmp_path / "a.csv", separator=";", decimal_comma=True, null_value="n/a", line_terminator="\r")
    for source in (*tmp_path.iterdir(), judged.to_pandas(), judged.to_arrow()):
        assert read(source).equals(read(judged))


def test_options_name_a_column_like_a_pattern_as_the_file_does(written):
    source = written("a.csv", "^q$,*,^($,^a$,a,^n$\nx,d1,1,5,7,2\ny,d2,0,6,9,3\n")
    roles = {"query_column": "^q$", "doc_column": "*", "label_column": "^($"}
    table = read(source, **roles, ignore="^a$", categorical=["(^n$)"])
    assert table.columns == ["query_id", "doc_id", "label", "a", "(^n$)"]
    assert table.rows() == [("x", "d1", 1, 7, "2"), ("y", "d2", 0, 9, "3")]


@pytest.mark.parametrize("kind", ["csv", "ndjson", "parquet"])
@pytest.mark.parametrize(
    ("last", "is_total"),
    [
        (("Total", None, 450), True),
        (("Grand total:", None, 1.5), True),
        (("total", "300", 450), True),
        (("Total", "d1", 3), False),
        (("total recall", "d1", 450), False),
    ],
)
def test_a_last_row_of_totals_is_no_query_but_a_search_for_total_is(tmp_path, kind, last, is_total):
    rows = [(f"q{row // 4}", f"d{row}", row % 4) for row in range(300)]
    table = pl.DataFrame([*rows, last], {"query": str, "docid": str, "rating": float}, orient="row")
    getattr(table, f"write_{kind}")(tmp_path / "ratings")
    assert len(read_labelled([tmp_path / "ratings"], Reading())) == (300 if is_total else 301)


@pytest.mark.parametrize(("labels", "lowest"), [((0, 1), 1), ((1, 5), 5), ((-1, 1), 1), (("No", "yes"), 1)])
def test_the_lowest_label_of_any_scale_is_the_irrelevant_one(judged, notes, labels, lowest):
    table = judged.with_columns(grade=pl.Series(labels).gather((judged["grade"] > 0).cast(int)))
    relevance.train(table, model="naive-bayes")
    assert f"{(judged['grade'] > 0).mean():.1%} are relevant (grade {lowest} or more)" in notes.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qid,doc,x,label\na,1,1,1\nb,1,2,0\na,1,3,0\n", "duplicate pair: query 'a' lists document '1'"),
        ("qid,doc,x,label\na,1,1,1\nb,1,2,1\n", "single class: every label is 1"),
        ("qid,doc,x,label\na,1,1,1\na,2,2,0\n", "only one query"),
        ("qid,doc,x,label\na,1,1,1\n,2,2,0\n", "'qid' is empty in row 2"),
        ("qid,doc,x,label\na,1,1,good\nb,2,2,0\n", "'good'"),
        ("qid,doc,*,(*),label\na,1,1,1,1\n", "columns named both"),
        ("qid,doc,x\na,1,1\n", "--label-column"),
        ("query,docid,rating\na,1,1\nb,1,0\n", "--signals"),
        ("1 qid:1 1:2\n0 qid:1 1:2 1:3\n", "line 2: expected each feature once"),
        ("1 qid:1 1:2\n0 qid:1 1=2\n", "line 2: expected INDEX:NUMBER"),
        ("1 qid:1 99999999:2\n", "feature number up to"),
        ("1 1:2 2:1\n0 1:3 2:1\n", "no qid: on its lines"),
        ("7 Q0 d9 1 3.25 run\n", "is a TREC run"),
    ],
)
def test_a_mistake_is_named(written, text, message):
    with pytest.raises(UpwellError, match=message):
        relevance.train(written("bad.txt", text))
