"""clkhash and anonlink on all cores. They need an environment of their own, so this stands apart from peers.py."""

import json
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from anonlink.candidate_generation import find_candidate_pairs
from anonlink.similarities import dice_coefficient_accelerated
from clkhash.clk import generate_clks
from clkhash.schema import from_json_dict
from clkhash.serialization import deserialize_bitarray, serialize_bitarray

CORES = os.cpu_count() or 1


def clkhash_encode(sample: Path, table: str) -> int:
    schema = from_json_dict(json.loads((sample / "schema.json").read_text()))
    rows = pq.read_table(sample / f"{table}.parquet")
    columns = [rows[field.identifier].cast(pa.string()).fill_null("").to_pylist() for field in schema.fields]
    secret = os.environ["LINKAGE_SECRET_BENCH"]
    filters = generate_clks(list(zip(*columns, strict=True)), schema, secret, validate=False, max_workers=CORES)
    pq.write_table(pa.table({"clk": list(map(serialize_bitarray, filters))}), sample / f"{table}_clks.parquet")
    return len(filters)


def count_similar(right: list[Any], threshold: float, left: list[Any]) -> int:
    similarities, *_ = find_candidate_pairs([left, right], dice_coefficient_accelerated, threshold)
    return len(similarities)


def anonlink_match(sample: Path, threshold: float) -> int:
    left, right = (
        list(map(deserialize_bitarray, pq.read_table(sample / f"{table}_clks.parquet")["clk"].to_pylist()))
        for table in ("applicants", "residents")
    )
    with ProcessPoolExecutor(CORES) as pool:
        return sum(pool.map(partial(count_similar, right, threshold), [left[core::CORES] for core in range(CORES)]))
