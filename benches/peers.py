"""The same jobs in the tools that people use today. Each returns the number of matched left rows."""

import re
import unicodedata
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sp_matmul_rs import sp_matmul_topn

NAME_COLUMNS = [name + part for name in ("surname", "forename", "birth_name") for part in "123"]
BIRTH_DATE = ["birth_day", "birth_month", "birth_year"]
EKR = {**dict.fromkeys(NAME_COLUMNS, 0.975), **dict.fromkeys(BIRTH_DATE, 0.99), "gender": 0.999, "municipality": 0.9}
EKR_LOWER = 15
# What an analyst picks for speed. A pair that breaks all four rules is lost.
TIGHT_RULES = [
    ["surname1", "forename1"],
    *([*BIRTH_DATE, other] for other in ("surname1", "forename1", "municipality")),
]
ALL_PAIRS: list[list[str]] = [[]]


def duckdb_link(sample: Path, rules: list[list[str]], reports: int | None = None) -> int:
    """The model 'ekr' in SQL. Values become hashes and weights are looked up once, so a pair costs only its sum."""
    database = duckdb.connect()
    hashes = ", ".join(
        f"if({column} IS NULL, NULL, hash(replace(lower(trim({column}::TEXT)), 'ß', 'ss'))) AS {column}"
        for column in EKR
    )
    database.execute(f"CREATE TABLE patient AS SELECT id, {hashes} FROM '{sample}/registry.parquet'")
    database.execute(
        f"CREATE TABLE raw AS SELECT id, {hashes} FROM '{sample}/reports.parquet' LIMIT {reports or 2**40}"
    )

    weights, lookups, terms = [], [], []
    for column, m in EKR.items():
        total = f"(SELECT count({column}) FROM patient)"
        u = f"least({m}, coalesce({column}_count.n / {total}, 1 / ({total} + 1)))"
        weights.append(f"log2({m} / {u}) AS {column}_same, log2({1 - m} / (1 - {u})) AS {column}_other")
        lookups.append(
            f"LEFT JOIN (SELECT {column}, count(*) AS n FROM patient GROUP BY 1) {column}_count USING ({column})"
        )
        agrees = f"report.{column} = patient.{column}"
        terms.append(f"CASE {agrees} WHEN true THEN {column}_same WHEN false THEN {column}_other ELSE 0 END")
    database.execute(f"CREATE TABLE report AS SELECT raw.*, {', '.join(weights)} FROM raw {' '.join(lookups)}")

    def candidates(rule: list[str]) -> str:
        condition = " AND ".join(["true", *(f"report.{column} = patient.{column}" for column in rule)])
        weight = " + ".join(terms)
        return f"SELECT report.id AS a, patient.id AS b, {weight} AS weight FROM report JOIN patient ON {condition}"

    pairs = " UNION ALL ".join(map(candidates, rules))
    best = f"SELECT a, arg_max(b, weight), max(weight) FROM ({pairs}) WHERE weight >= {EKR_LOWER} GROUP BY a"
    return int(database.execute(f"COPY ({best}) TO '{sample}/peer.parquet'").fetchall()[0][0])


def marked_words(text: str) -> str:
    """The vectorizer puts one space before a word. A mark stands in for the second, which gives our grams."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()
    return " ".join(f"^{word}" for word in re.findall(r"[^\W_]+", plain))


def sparse_match(sample: Path, threshold: float, threads: int) -> int:
    """Trigram cosine of the labels as a sparse matrix product."""
    mouse, human = (
        pq.read_table(sample / f"{name}_anatomy.parquet")["label"].to_pylist() for name in ("mouse", "human")
    )
    trigrams = CountVectorizer(
        analyzer="char_wb", ngram_range=(3, 3), preprocessor=marked_words, binary=True, dtype=np.float32
    )
    vectors = normalize(trigrams.fit_transform(mouse + human))
    left, right = vectors[: len(mouse)], vectors[len(mouse) :]
    return int(sp_matmul_topn(left, right.T.tocsr(), top_n=1, threshold=threshold, n_threads=threads).nnz)
