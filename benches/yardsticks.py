"""Two methods that are allowed to see the truth, to hold the result without labels against.

TF-IDF scores a pair by the cosine of its rows' trigrams. The trees are gradient boosting on each column's similarities,
trained on the labels of the other entities. Both get the decision rule and the threshold that the truth likes best.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pair_confusion_matrix
from sklearn.model_selection import GroupKFold, cross_val_predict
from sp_matmul_rs import sp_matmul_topn

Scores: TypeAlias = NDArray[np.float64]

# Each row is paired with this many of its nearest ones, by trigrams and again by words.
LINK_CANDIDATES = 10
CLUSTER_CANDIDATES = 100
# Clustering holds a distance for every pair of rows.
MAX_CLUSTERED_ROWS = 20_000
PAIRS_PER_STEP = 200_000


@dataclass
class Candidates:
    # The rows of both sides, as lower-case text. A gap is empty.
    rows: pd.DataFrame
    # It has the positions `a` and `b` in `rows`, and `is_true`.
    pairs: pd.DataFrame
    # A set to cluster has each row's entity, and a set to link has the number of its true pairs.
    truth: NDArray[np.int64] | int


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(str).where(table.notna(), "").apply(lambda column: column.str.casefold())


def token_vectors(texts: pd.Series) -> list[Any]:
    """The texts as unit vectors of their trigrams, and of their words."""
    words = texts.str.findall(r"[^\W_]+").str.join(" ")
    if (words == "").all():
        # A vectorizer refuses to be left without any token.
        words += "-"
    kinds: list[dict[str, object]] = [{"analyzer": "char_wb", "ngram_range": (3, 3)}, {"analyzer": str.split}]
    return [TfidfVectorizer(binary=True, **kind).fit_transform(words) for kind in kinds]


def whole_rows(rows: pd.DataFrame) -> pd.Series:
    return rows.agg(" ".join, axis=1)


def nearest_pairs(rows: pd.DataFrame, left: range, right: range, count: int) -> pd.DataFrame:
    found = []
    for vectors in token_vectors(whole_rows(rows)):
        best = sp_matmul_topn(vectors[left], vectors[right].T.tocsr(), top_n=count).tocoo()
        a, b = best.row + left.start, best.col + right.start
        found.append(pd.DataFrame({"a": np.minimum(a, b), "b": np.maximum(a, b)}))
    return pd.concat(found).query("a < b").drop_duplicates(ignore_index=True)


def to_link(folder: Path) -> Candidates:
    left, right, truth = (pd.read_parquet(folder / f"{name}.parquet") for name in ("left", "right", "truth"))
    both = pd.concat([as_text(left), as_text(right)], join="inner", ignore_index=True).drop(columns="id")
    pairs = nearest_pairs(both, range(len(left)), range(len(left), len(both)), LINK_CANDIDATES)
    keys = pd.MultiIndex.from_arrays([left["id"].iloc[pairs["a"]], right["id"].iloc[pairs["b"] - len(left)]])
    return Candidates(both, pairs.assign(is_true=keys.isin(pd.MultiIndex.from_frame(truth))), len(truth))


def to_cluster(records: pd.DataFrame) -> Candidates:
    rows, entities = as_text(records.drop(columns=["id", "entity"])), records["entity"].factorize()[0]
    pairs = nearest_pairs(rows, range(len(rows)), range(len(rows)), CLUSTER_CANDIDATES)
    return Candidates(rows, pairs.assign(is_true=entities[pairs["a"]] == entities[pairs["b"]]), entities)


def cosines(texts: pd.Series, pairs: pd.DataFrame) -> list[Scores]:
    steps = [pairs[start : start + PAIRS_PER_STEP] for start in range(0, len(pairs), PAIRS_PER_STEP)]
    return [
        np.concatenate([vectors[step["a"]].multiply(vectors[step["b"]]).sum(axis=1).A1 for step in steps])
        for vectors in token_vectors(texts)
    ]


def column_features(column: pd.Series, pairs: pd.DataFrame) -> list[Scores]:
    a, b = (column.iloc[pairs[end]].reset_index(drop=True) for end in "ab")
    rows_with_value = a.map(column.value_counts()).where(a == b, 0)
    difference = (pd.to_numeric(a, errors="coerce") - pd.to_numeric(b, errors="coerce")).abs().fillna(-1)
    return [np.where((a == "") | (b == ""), -1, own) for own in [rows_with_value, difference, *cosines(column, pairs)]]


def leads(scores: Scores, pairs: pd.DataFrame) -> list[Scores]:
    """How far a pair is behind each of its rows' best pair, and ahead of that row's second best."""
    of_rows = [pd.Series(scores).groupby(pairs[end]) for end in "ab"]
    return [
        scores
        - pd.Series(scores)
        .where(rows.rank("first", ascending=False) >= place, 0)
        .groupby(rows.ngroup())
        .transform("max")
        for rows in of_rows
        for place in (1, 2)
    ]


def tree_scores(found: Candidates, of_whole_rows: list[Scores]) -> Scores:
    features = of_whole_rows + [lead for scores in of_whole_rows for lead in leads(scores, found.pairs)]
    features += [own for _, column in found.rows.items() for own in column_features(column, found.pairs)]
    groups = found.pairs["a"] if isinstance(found.truth, int) else found.truth[found.pairs["a"]]
    trees = HistGradientBoostingClassifier(l2_regularization=1.0, random_state=0)
    table, labels = np.column_stack(features), found.pairs["is_true"]
    chances: Scores = cross_val_predict(trees, table, labels, groups=groups, cv=GroupKFold(3), method="predict_proba")
    return chances[:, 1]


def best_link_f1(pairs: pd.DataFrame, true_pairs: int) -> float:
    """Tries each left row's best pair and the one-to-one pairs, at every threshold."""
    ranked = pairs.sort_values("score", ascending=False, kind="stable")
    taken: set[int] = set()
    is_free = []
    for a, b in zip(ranked["a"], ranked["b"], strict=True):
        is_free.append(a not in taken and b not in taken)
        taken.update((a, b) if is_free[-1] else ())
    choices = [ranked.drop_duplicates("a")["is_true"], ranked["is_true"][is_free]]
    return max(float((2 * kept.cumsum() / (np.arange(1, len(kept) + 1) + true_pairs)).max()) for kept in choices)


def best_cluster_f1(pairs: pd.DataFrame, entities: NDArray[np.int64]) -> float:
    """Tries average and single linkage, at twenty thresholds."""
    rows, a, b = len(entities), pairs["a"].astype("int64"), pairs["b"].astype("int64")
    distances = np.ones(rows * (rows - 1) // 2)
    distances[rows * a - a * (a + 1) // 2 + b - a - 1] = (1 - pairs["score"]).clip(lower=0)
    best = 0.0
    for method in ("average", "single"):
        tree = hierarchy.linkage(distances, method)
        for height in np.linspace(0.025, 0.975, 20):
            (_, false), (missed, true) = pair_confusion_matrix(entities, hierarchy.fcluster(tree, height, "distance"))
            best = max(best, 2 * true / (2 * true + false + missed))
    return best


def yardsticks(folder: Path) -> list[float]:
    """The F1 of TF-IDF and of the trees. A table that is too large for them gives none."""
    if not (folder / "records.parquet").exists():
        found = to_link(folder)
    elif len(records := pd.read_parquet(folder / "records.parquet")) <= MAX_CLUSTERED_ROWS:
        found = to_cluster(records)
    else:
        return []
    of_whole_rows = cosines(whole_rows(found.rows), found.pairs)
    scored = [found.pairs.assign(score=scores) for scores in (of_whole_rows[0], tree_scores(found, of_whole_rows))]
    truth = found.truth
    return [best_link_f1(pairs, truth) if isinstance(truth, int) else best_cluster_f1(pairs, truth) for pairs in scored]
