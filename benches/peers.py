"""The same jobs in the tools that people use today. Each returns the number of matches."""

import logging
import re
import unicodedata
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
import splink
import splink.comparison_library as comparisons
import symscan
from rapidfuzz import distance, process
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
FUZZY_RULES = [
    ["forename", "surname"],
    *(["born", other] for other in ("surname", "forename", "postcode")),
    *(["postcode", other] for other in ("address", "surname")),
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


def trained_splink(database: duckdb.DuckDBPyConnection, sample: Path, tables: list[str]) -> splink.Linker:
    """Trains a model as Splink's tutorial does. It will predict under six rules."""
    for table in tables:
        database.execute(f"CREATE TABLE {table} AS FROM '{sample}/{table}.parquet'")
    settings = splink.SettingsCreator(
        link_type="link_only" if len(tables) > 1 else "dedupe_only",
        unique_id_column_name="id",
        comparisons=[
            comparisons.NameComparison("forename"),
            comparisons.NameComparison("surname"),
            comparisons.DateOfBirthComparison("born", input_is_string=False),
            comparisons.ExactMatch("sex"),
            comparisons.JaroWinklerAtThresholds("address", [0.92, 0.8]),
            comparisons.ExactMatch("postcode").configure(term_frequency_adjustments=True),
        ],
        blocking_rules_to_generate_predictions=[splink.block_on(*rule) for rule in FUZZY_RULES],
    )
    api = splink.DuckDBAPI(database)
    linker = splink.Linker([api.register(table) for table in tables], settings, log_level=logging.ERROR)
    linker.training.estimate_probability_two_random_records_match(
        [splink.block_on("forename", "surname", "born")], 0.65
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=5e6, seed=1)
    for rule in (["forename", "surname"], ["born", "postcode"]):
        linker.training.estimate_parameters_using_expectation_maximisation(
            splink.block_on(*rule), estimate_without_term_frequencies=True
        )
    return linker


def splink_link(sample: Path) -> int:
    """Saves the model and the links."""
    database = duckdb.connect()
    linker = trained_splink(database, sample, ["applicants", "residents"])
    linker.misc.save_model_to_json(str(sample / "splink.json"), overwrite=True)
    pairs = linker.inference.predict(threshold_match_probability=0.5).physical_name
    best = (
        f"SELECT id_l AS a_id, arg_max(id_r, match_weight) AS b_id, max(match_weight) AS weight FROM {pairs} GROUP BY 1"
    )
    return int(database.execute(f"COPY ({best}) TO '{sample}/peer.parquet'").fetchall()[0][0])


def splink_cluster(sample: Path) -> int:
    database = duckdb.connect()
    linker = trained_splink(database, sample, ["everyone"])
    pairs = linker.inference.predict(threshold_match_probability=0.5)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, 0.5).physical_name
    return int(
        database.execute(f"COPY (SELECT id, cluster_id FROM {clusters}) TO '{sample}/peer.parquet'").fetchall()[0][0]
    )


def full_names(sample: Path) -> list[list[str]]:
    return [pq.read_table(sample / f"{side}_names.parquet")["name"].to_pylist() for side in ("applicants", "residents")]


def symscan_join(sample: Path) -> int:
    left, right = full_names(sample)
    return len(symscan.get_neighbors_across(left, right, max_distance=1)[0])


def rapidfuzz_join(sample: Path, left_rows: int) -> int:
    left, right = full_names(sample)
    scorer = distance.JaroWinkler.similarity
    return int(np.count_nonzero(process.cdist(left[:left_rows], right, scorer=scorer, score_cutoff=0.95, workers=-1)))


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
