"""The types of the arguments."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypedDict

import pyarrow as pa


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowBatch(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


Input: TypeAlias = str | os.PathLike[str] | ArrowStream | ArrowBatch
# One name for both sides, or the left and the right name.
Column: TypeAlias = str | tuple[str, str]
Model: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | pa.Table


class Common(TypedDict, total=False):
    id: Column | Literal[False] | None
    settings: Mapping[str, object] | None


class Comparing(Common, total=False):
    compare: str | Sequence[str] | None
    ignore: str | Sequence[str] | None
    block: str | Sequence[str | Sequence[str]] | None


class Deciding(Comparing, total=False):
    decisions: Input | None


class Train(Deciding, total=False):
    agree_in: str | Sequence[str] | None
    entity: str | None


class Questions(Train, total=False):
    rows: int | None
    details: bool | None


class Ranking(TypedDict, total=False):
    only_if: str | None
    top_k: int | Literal["all"] | None


class Blocks(Comparing, total=False):
    model: Model | None
    upper: float | None
    lower: float | None
    min_weight: float | None
    min_probability: float | None
    prior: float | None
    frequencies: Input | None


class Weighing(Blocks, Deciding, Ranking, total=False):
    stop_at_link: bool | None


class Dedupe(Weighing, total=False):
    details: bool | None
    pairs: Input | None


class Link(Dedupe, total=False):
    one_to_one: bool | None
    entity: str | None


class Union(TypedDict, total=False):
    id: str | list[str] | None
    settings: Mapping[str, object] | None


class Cluster(Dedupe, total=False):
    unique_in: str | None
    agree_in: str | Sequence[str] | None
    previous: Input | None
    remove: Input | None
    recheck: bool | None


class Encode(Common, total=False):
    level: Literal["record", "field"] | None
    columns: str | Sequence[str] | None
    ignore: str | Sequence[str] | None


class Review(Common, total=False):
    rows: int | None


class Audit(Review, total=False):
    seed: int | None
    by: str | None


class MatchQuality(Common, total=False):
    complete: bool | None
    by: str | Literal[False] | None


class Report(NamedTuple):
    call: str
    path: str
    truth: str | None
    audit: str | None
    has_examples: bool


class NgramMatch(Common, Ranking, total=False):
    threshold: float | None
    n: int | None
    measure: Literal["dice", "jaccard", "cosine"] | None
    weighting: Literal["none", "idf"] | None
    aggregate: Literal["max", "avg"] | None
    padding: Literal["words", "ends", "none"] | None
    encoded: bool | None
    normalize: bool | Literal["ascii"] | None
    one_to_one: bool | None
