"""Record linkage and fuzzy text matching for pandas, Polars, DuckDB and PyArrow.

Each function runs the SQL function that it names, takes its arguments as keywords, and returns a
`pyarrow.Table`. An input is a path, or anything with the Arrow PyCapsule interface.

- `id`, `on` and `ignore` take names of columns, or `("left", "right")` where they differ. `id=False` is no key.
- `compare`, `block` and `only_if` take SQL expressions as text. A rule of several parts is a tuple.
- `model` takes `"ekr"`, a path, JSON text, a dict, or the result of `train`.
- `settings` takes what `SET` does, such as `{"linkage.device": "native"}`.

A query that fails raises `LinkageError`. Doubts about the data come as `LinkageWarning`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _call, _native, _running, _types
from ._native import LinkageError
from ._running import LinkageWarning

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "LinkageError",
    "LinkageWarning",
    "audit",
    "blocks",
    "cluster",
    "dedupe",
    "encode",
    "link",
    "match_quality",
    "model_levels",
    "ngram_match",
    "questions",
    "report",
    "review",
    "sql",
    "train",
    "union",
]
__version__: str = _native.VERSION


def link(a: _types.Input, b: _types.Input, **arguments: Unpack[_types.Link]) -> pa.Table:
    """For each row of `a`, the rows of `b` that most likely describe the same person (`PRL_LINK`).

    Without `model` or `compare`, it chooses comparisons and learns their weights. The result has the columns
    of both inputs as `a_*` and `b_*`, and `weight`, `probability`, `status`, `match_rank`, `tied` and `stage`.

    Keywords: model, compare, ignore, block, stop_at_link, upper, lower, min_weight, min_probability, prior,
    frequencies, decisions, details, pairs, id, only_if, top_k, one_to_one, entity, settings.

        link(patients, "deaths.csv", compare=["name(surname)", "date(born)"], block=[("surname", "born")])
    """
    return _call.call("PRL_LINK", {"a": a, "b": b}, arguments)


def ngram_match(
    a: _types.Input, b: _types.Input, *, on: _types.Column, **arguments: Unpack[_types.NgramMatch]
) -> pa.Table:
    """For each row of `a`, the rows of `b` with the most similar text in the column `on` (`NGRAM_MATCH`).

    The result has `a_*`, `b_*`, `similarity`, `match_rank`, `tied`, `matched_a` and `matched_b`.

    Keywords: threshold, n, measure, weighting, aggregate, padding, normalize, encoded, id, only_if, top_k,
    one_to_one, settings.

        ngram_match(shops, vendors, on=("name", "title"), threshold=0.7)
    """
    return _call.call("NGRAM_MATCH", {"a": a, "b": b}, {"on": on, **arguments})


def dedupe(t: _types.Input, **arguments: Unpack[_types.Dedupe]) -> pa.Table:
    """Every pair of rows within `t` that may describe the same person, once (`PRL_DEDUPE`).

    `t` needs a unique key. Keywords and result are those of `link`, without `one_to_one`.
    """
    return _call.call("PRL_DEDUPE", {"t": t}, arguments)


def cluster(t: _types.Input, **arguments: Unpack[_types.Cluster]) -> pa.Table:
    """Each row of `t` with `cluster_id` and `cluster_size`; a cluster is one person (`PRL_CLUSTER`).

    Keywords are those of `dedupe`. With `pairs`, it joins those pairs and compares nothing. `unique_in` names a
    column in which a cluster's rows must differ, and `agree_in` those in which they must not. With `previous`, an
    earlier result, `t` is a delivery, and old rows keep their `cluster_id`. Then `remove` is a table of keys to leave
    out, and `recheck=True` clusters all rows anew.
    """
    return _call.call("PRL_CLUSTER", {"t": t}, arguments)


def union(sources: Mapping[str, _types.Input], **arguments: Unpack[_types.Union]) -> pa.Table:
    """The rows of several named sources as one table, with their columns paired by their values (`PRL_UNION`).

    The result starts with `record_id` and `source`. Keywords: id, which is one key's name or a list of all; settings.

        cluster(union({"crm": customers, "shop": "orders.jsonl"}))
    """
    return _call.union(sources, arguments)


def encode(t: _types.Input, *, secret: str, **arguments: Unpack[_types.Encode]) -> pa.Table:
    """The key of `t`, and Bloom filters in place of its values, for linking without names (`PRL_ENCODE`).

    `secret` is a name. The secret "study" is read from the environment variable LINKAGE_SECRET_STUDY.

    Keywords: level, columns, ignore, id, settings.
    """
    return _call.call("PRL_ENCODE", {"t": t}, {"secret": secret, **arguments})


def train(a: _types.Input, b: _types.Input | None = None, **arguments: Unpack[_types.Train]) -> pa.Table:
    """Learns a model, with no need for labels, between two tables or within one (`PRL_TRAIN`).

    The result has one row. Pass it as `model`, or save `json.dumps(result.to_pylist()[0])` as a model file.

    Keywords: compare, ignore, block, decisions, entity, agree_in, id, settings.
    """
    return _call.call("PRL_TRAIN", {"a": a} if b is None else {"a": a, "b": b}, arguments)


def questions(a: _types.Input, b: _types.Input | None = None, **arguments: Unpack[_types.Questions]) -> pa.Table:
    """The undecided pairs whose answers would teach the model most, with an empty `is_match` (`PRL_QUESTIONS`).

    Keywords: rows, details, and those of `train`. Filled in, the result is a valid `decisions`.

        sql("COPY pairs TO 'answers/2.xlsx'", pairs=questions(products, decisions="answers/"))
    """
    return _call.call("PRL_QUESTIONS", {"a": a} if b is None else {"a": a, "b": b}, arguments)


def model_levels(model: _types.Model) -> pa.Table:
    """One row for each level of a model's comparisons, with its `m`, `u` and `weight` (`PRL_MODEL`).

    model_levels(train(patients, "deaths.csv"))
    """
    return _call.model_levels(model)


def blocks(a: _types.Input, b: _types.Input, **arguments: Unpack[_types.Blocks]) -> pa.Table:
    """For each blocking rule, the pairs that it compares and the links that the rules lose (`PRL_BLOCKS`).

    Keywords: block, model, compare, ignore, upper, lower, min_weight, min_probability, prior, frequencies, id,
    settings.

        blocks(patients, "deaths.csv", block=["surname", ("forename", "born")])
    """
    return _call.call("PRL_BLOCKS", {"a": a, "b": b}, arguments)


def match_quality(matches: _types.Input, truth: _types.Input, **arguments: Unpack[_types.MatchQuality]) -> pa.Table:
    """Precision, recall and F1 of a result at each threshold, given the true pairs (`MATCH_QUALITY`).

    The first two columns of `truth` are the left and the right key. It may be an answered `audit` instead. For the
    result of `cluster`, it has the key and the true entity. Keywords: id, complete, by, settings.
    """
    return _call.call("MATCH_QUALITY", {"matches": matches, "truth": truth}, arguments)


def review(matches: _types.Input, **arguments: Unpack[_types.Review]) -> pa.Table:
    """The pairs of a result that a person should look at, with an empty `is_match` (`PRL_REVIEW`).

    Keywords: rows, id, settings. Filled in, the result is a valid `decisions`.

        sql("COPY pairs TO 'review.xlsx'", pairs=review(links, rows=100))
    """
    return _call.call("PRL_REVIEW", {"matches": matches}, arguments)


def audit(matches: _types.Input, **arguments: Unpack[_types.Audit]) -> pa.Table:
    """A stratified random sample of a result's pairs, with an empty `is_match` (`PRL_AUDIT`).

    Keywords: rows, seed, by, id, settings. Filled in, it gives error rates as the truth of `match_quality`.
    """
    return _call.call("PRL_AUDIT", {"matches": matches}, arguments)


def report(
    call: str,
    path: str | os.PathLike[str],
    /,
    *,
    script: str = "",
    truth: str | os.PathLike[str] | None = None,
    audit: str | os.PathLike[str] | None = None,
    examples: bool = True,
    **tables: _types.Input,
) -> None:
    """Writes a page about a call of `PRL_LINK`, `PRL_DEDUPE` or `PRL_CLUSTER`, in which each other keyword is a table.

    `script` runs first, `truth` is a file of true pairs, and `audit` an answered audit. `examples=False` leaves out
    all values of rows.

        report("PRL_LINK(a, b, decisions => d)", "report.html", a=patients, b="deaths.csv", d="review.xlsx")
    """
    truth_path, audit_path = (None if file is None else _call.as_path(file) for file in (truth, audit))
    request = _types.Report(call, _call.as_path(path), truth_path, audit_path, examples)
    _running.run(script, [], _call.as_inputs(tables), request)


def sql(query: str, /, **tables: _types.Input) -> pa.Table:
    """Runs SQL in which each keyword is a table. Of several statements, the last gives the result.

    sql("SELECT status, count(*) FROM PRL_LINK(a, b) GROUP BY status", a=patients, b="deaths.csv")
    """
    return _running.run(query, [], _call.as_inputs(tables))
