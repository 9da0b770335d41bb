"""Times both operators beside their peers on generated data, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from program import Program, Result, measure

HERE = Path(__file__).parent
THREADS = os.cpu_count() or 1
REGISTRY_ROWS = 5_400_000
RESIDENTS = 1_000_000
DEVICES = ["native", "opencl", "hybrid"]
EXHAUSTIVE = "linkage.search = 'exhaustive'"


def on(device: str) -> str:
    return f"linkage.device = '{device}'"


def link_query(sample: Path, arguments: str = "", reports: int | None = None) -> str:
    left = f"'{sample}/reports.parquet'"
    if reports:
        left = f"(SELECT * FROM {left} LIMIT {reports})"
    call = f"PRL_LINK({left}, '{sample}/registry.parquet', {arguments})"
    return f"SELECT a_id, b_id, weight FROM {call} WHERE b_id IS NOT NULL"


def match_query(sample: Path, threshold: float, concepts: int | None = None) -> str:
    left = f"'{sample}/mouse_anatomy.parquet'"
    if concepts:
        left = f"(SELECT * FROM {left} LIMIT {concepts})"
    inputs = f"{left}, '{sample}/human_anatomy.parquet'"
    call = f"NGRAM_MATCH({inputs}, on => label, measure => 'cosine', threshold => {threshold})"
    return f"SELECT a_id, b_id, similarity FROM {call} WHERE b_id IS NOT NULL"


def peer(function: str, sample: Path, arguments: str, module: str = "peers", python: str = sys.executable) -> Result:
    """The better of two runs, each in a process of its own. The time leaves out the imports."""
    script = f"""import pathlib, time, {module} as peers
start = time.perf_counter()
print(peers.{function}(pathlib.Path({str(sample)!r}), {arguments}), time.perf_counter() - start)"""
    results = []
    for _ in range(2):
        result = measure([python, "-c", script], {**os.environ, "PYTHONPATH": str(HERE)})
        rows, seconds = result.last_line.split()
        results.append(Result(float(seconds), result.gigabytes, rows))
    return min(results, key=lambda result: result.seconds)


def header(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n|{' --- |' * len(cells)}")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def timing(name: str, result: Result, baseline: Result, *further: str) -> None:
    figures = f"{result.seconds:.1f} s", f"{result.gigabytes:.2f} GB", f"{int(result.last_line):,}"
    row(name, *figures, f"{baseline.seconds / result.seconds:.1f}×", *further)


def f1(program: Program, sample: Path, links: Path | None = None) -> str:
    """Of these links, or else of the program's last result."""
    quality = f"MATCH_QUALITY('{links or program.folder / 'result.parquet'}', '{sample}/true_links.parquet')"
    return f"{float(program.run(f'SELECT f1 FROM {quality} ORDER BY threshold LIMIT 1').last_line):.4f}"


def link(program: Program) -> None:
    sample = program.sample(REGISTRY_ROWS)
    header("Linkage", "Time", "Memory", "Matches", "Speed")
    duckdb = peer("duckdb_link", sample, "peers.TIGHT_RULES")
    timing("DuckDB, four tight rules", duckdb, duckdb)
    for name, arguments in (("all pairs", "model => 'ekr', block => []"), ("seven rules", "model => 'ekr'")):
        for device in DEVICES:
            timing(f"`'ekr'`, {name}, {device}", program.copy(link_query(sample, arguments), on(device)), duckdb)


def learn(program: Program) -> None:
    """No arguments, beside the given model at a threshold that suits the sample."""
    sample = program.sample(REGISTRY_ROWS)
    header("Model", "Time", "Memory", "F1")
    for name, arguments in (
        ("learned, training included", ""),
        ("`'ekr'`, `upper` 25", ", model => 'ekr', upper => 25"),
    ):
        call = f"PRL_LINK('{sample}/reports.parquet', '{sample}/registry.parquet'{arguments})"
        result = program.copy(f"SELECT a_id, b_id, weight FROM {call} WHERE status = 'link'")
        row(name, f"{result.seconds:.1f} s", f"{result.gigabytes:.2f} GB", f1(program, sample))


def lookup(program: Program) -> None:
    """One report at a time in one session. Only the first prepares the registry."""
    sample, further = program.sample(REGISTRY_ROWS), 200

    def look_up(count: int) -> float:
        reports = (f"(SELECT * FROM '{sample}/few_reports.parquet' LIMIT 1 OFFSET {at})" for at in range(count))
        calls = (f"PRL_LINK({report}, '{sample}/registry.parquet', model => 'ekr', block => [])" for report in reports)
        return program.run(";".join(f"SELECT b_id FROM {call}" for call in calls)).seconds

    program.run(
        f"COPY (SELECT * FROM '{sample}/reports.parquet' LIMIT {further + 1}) TO '{sample}/few_reports.parquet'"
    )
    first = look_up(1)
    header("First look-up", f"Mean of {further} more")
    row(f"{first:.1f} s", f"{(look_up(further + 1) - first) / further * 1000:.0f} ms")


def people(program: Program) -> None:
    """Names, a birth date and an address, beside Splink. Both train a model, and keep links from probability 0.5."""
    sample = program.sample(RESIDENTS)
    header("Linkage", "Time", "Memory", "Matches", "Speed", "F1")
    splink = peer("splink_link", sample, "")
    timing("Splink, six rules", splink, splink, f1(program, sample, sample / "peer.parquet"))
    for name, arguments, device in (
        ("no arguments, native", "", "native"),
        ("no arguments, opencl", "", "opencl"),
        ("Splink's model, all pairs, native", f", model => '{sample}/splink.json', block => []", "native"),
    ):
        call = f"PRL_LINK('{sample}/applicants.parquet', '{sample}/residents.parquet'{arguments})"
        result = program.copy(f"SELECT a_id, b_id, weight FROM {call} WHERE probability >= 0.5", on(device))
        timing(name, result, splink, f1(program, sample))


def clustering_query(program: Program, sample: Path) -> str:
    """Writes the residents and the applicants into one table, in which the applicants' ids are negative."""
    applicants = f"SELECT * REPLACE (-1 - id AS id) FROM '{sample}/applicants.parquet'"
    program.run(
        f"COPY (SELECT * FROM '{sample}/residents.parquet' UNION ALL {applicants}) TO '{sample}/everyone.parquet'"
    )
    return f"SELECT id, cluster_id FROM PRL_CLUSTER('{sample}/everyone.parquet')"


def dedupe(program: Program) -> None:
    """The same people in one table, beside Splink. F1 counts the pairs of rows that share a cluster."""

    def with_f1(name: str, result: Result, splink: Result, sample: Path, clusters: Path) -> None:
        pairs = f"'{clusters}' a JOIN '{clusters}' b ON a.cluster_id = b.cluster_id AND a.id < b.id"
        program.run(
            f"COPY (SELECT -1 - a.id AS a_id, b.id AS b_id, 1.0 AS weight FROM {pairs}) TO '{sample}/pairs.parquet'"
        )
        timing(name, result, splink, f1(program, sample, sample / "pairs.parquet"))

    header("Clustering", "Time", "Memory", "Rows", "Speed", "F1")
    for sample in map(program.sample, (RESIDENTS, RESIDENTS // 10)):
        query = clustering_query(program, sample)
        splink = peer("splink_cluster", sample, "")
        with_f1("Splink, six rules", splink, splink, sample, sample / "peer.parquet")
        with_f1("no arguments", program.copy(query), splink, sample, program.folder / "result.parquet")


def join(program: Program) -> None:
    """Distinct full names. They are in ASCII, because symscan takes nothing else."""
    sample, peer_rows = program.sample(RESIDENTS), 1000

    def write_names(table: str) -> int:
        all_names = f"SELECT DISTINCT lower(forename || ' ' || surname) AS name FROM '{sample}/{table}.parquet'"
        names = f"SELECT name FROM ({all_names}) WHERE octet_length(name) = length(name) ORDER BY md5(name)"
        return int(program.run(f"COPY ({names}) TO '{sample}/{table}_names.parquet'").last_line)

    left_rows, right_rows = map(write_names, ("applicants", "residents"))
    tables = f"'{sample}/applicants_names.parquet' a JOIN '{sample}/residents_names.parquet' b"
    header(f"Join of {left_rows:,} × {right_rows:,} names", "Time", "Memory", "Matches", "Speed")
    symscan = peer("symscan_join", sample, "")
    timing("symscan, one edit", symscan, symscan)
    edits = program.run(f"SELECT count(*) FROM {tables} ON levenshtein(a.name, b.name) <= 1")
    timing("`levenshtein <= 1`", edits, symscan)
    rapidfuzz = peer("rapidfuzz_join", sample, str(peer_rows))
    rapidfuzz = replace(rapidfuzz, seconds=rapidfuzz.seconds * left_rows / peer_rows)
    row(
        f"RapidFuzz, Jaro-Winkler 0.95, scaled from {peer_rows:,} left names",
        f"{rapidfuzz.seconds:.0f} s",
        "",
        "",
        "1.0×",
    )
    similar = program.run(f"SELECT count(*) FROM {tables} ON jaro_winkler(a.name, b.name) >= 0.95")
    timing("`jaro_winkler >= 0.95`", similar, rapidfuzz)


def growth(program: Program) -> None:
    header("Reports × registry", "Time", "Memory")
    for rows in (REGISTRY_ROWS // 100, REGISTRY_ROWS // 10, REGISTRY_ROWS, REGISTRY_ROWS * 2):
        result = program.copy(link_query(program.sample(rows), "model => 'ekr', block => []"))
        row(f"{rows // 5:,} × {rows:,}", f"{result.seconds:.2f} s", f"{result.gigabytes:.2f} GB")


def memory(program: Program) -> None:
    def with_and_without(name: str, query: str, limit: str) -> None:
        usual, limited = (replace(program, flags=flags).copy(query) for flags in ((), ("-m", limit)))
        assert limited.last_line == usual.last_line
        figures = (f"{result.seconds:.1f} s, {result.gigabytes:.2f} GB" for result in (usual, limited))
        row(name, f"`-m {limit}`", *figures)

    header("Job", "Limit", "Without it", "With it")
    link = link_query(program.sample(REGISTRY_ROWS), "model => 'ekr', block => []")
    with_and_without("`'ekr'`, 1,080,000 × 5,400,000", link, "1g")
    sample = program.sample(RESIDENTS)
    call = f"PRL_LINK('{sample}/applicants.parquet', '{sample}/residents.parquet')"
    with_and_without(
        "no arguments, 200,000 × 1,000,000", f"SELECT a_id, b_id FROM {call} WHERE status = 'link'", "300m"
    )
    with_and_without("`PRL_CLUSTER`, 1,200,000", clustering_query(program, sample), "300m")


def cluster(program: Program) -> None:
    """All on one machine, so it shows what a cluster costs and not what it gains."""
    ekr = "model => 'ekr', block => []"
    queries = [link_query(program.sample(rows), ekr) for rows in (REGISTRY_ROWS // 100, REGISTRY_ROWS)]
    queries.append(match_query(program.sample(1_500_000), 0.5))
    header("Processes", "Link 10,800 × 54,000", "Link 1,080,000 × 5,400,000", "Match 150,000 × 150,000")
    row("One", *(f"{program.copy(query).seconds:.2f} s" for query in queries))
    for name, executors in (("Scheduler and one executor", 1), ("Scheduler and two executors", 2)):
        with program.on_cluster(executors) as client:
            row(name, *(f"{client.copy(query).seconds:.2f} s" for query in queries))


def match(program: Program) -> None:
    sample = program.sample(1_500_000)
    header("Text matching", "Time", "Memory", "Matches", "Speed")
    for threshold in (0.8, 0.5):
        sparse = peer("sparse_match", sample, f"{threshold}, {THREADS}")
        timing(f"sp_matmul_rs, {threshold}", sparse, sparse)
        for device in DEVICES:
            timing(
                f"`NGRAM_MATCH`, {threshold}, {device}",
                program.copy(match_query(sample, threshold), on(device)),
                sparse,
            )


def private(program: Program) -> None:
    """Both tools make and match the same filters, of 1,024 bits."""
    sample, python = program.sample(100_000), str(program.folder / "private-venv/bin/python")
    os.environ["LINKAGE_SECRET_BENCH"] = "the secret of this benchmark"
    bits = {"forename": 150, "surname": 150, "born": 200, "sex": 20, "address": 100, "postcode": 60}

    def feature(name: str) -> dict[str, object]:
        has_digits = name in ("born", "postcode")
        tokens = {"type": "ngram", "n": 1 if has_digits else 2, "positional": has_digits}
        hashing = {"comparison": tokens, "strategy": {"bitsPerFeature": bits[name]}}
        return {"identifier": name, "format": {"type": "string"}, "hashing": hashing}

    schema = {"version": 3, "clkConfig": {"l": 1024, "kdf": {"type": "HKDF"}}, "features": list(map(feature, bits))}
    (sample / "schema.json").write_text(json.dumps(schema))
    header("Bloom filters", "Time", "Memory", "Rows", "Speed")
    peer("clkhash_encode", sample, "'applicants'", "private_peer", python)
    clkhash = peer("clkhash_encode", sample, "'residents'", "private_peer", python)
    timing("clkhash", clkhash, clkhash)
    filters = f"SELECT clk('{sample}/schema.json', 'bench', {', '.join(bits)}) FROM '{sample}/residents.parquet'"
    timing("`clk`", program.copy(filters), clkhash)
    anonlink = peer("anonlink_match", sample, "0.8", "private_peer", python)
    timing("anonlink", anonlink, anonlink)
    sides = f"'{sample}/applicants_clks.parquet', '{sample}/residents_clks.parquet'"
    pairs = f"SELECT similarity FROM NGRAM_MATCH({sides}, on => clk, encoded => true, top_k => 'all')"
    for device in ("native", "opencl"):
        timing(f"`NGRAM_MATCH`, {device}", program.copy(f"{pairs} WHERE similarity > 0", on(device)), anonlink)


def kernel(program: Program) -> None:
    """Every pair, with reading and encoding included on both sides."""
    rows, peer_reports = 250_000, 2000
    sample = program.sample(rows)
    header("Scoring every pair", "Million pairs a second", "Speed")
    duckdb = rows * peer_reports / peer("duckdb_link", sample, f"peers.ALL_PAIRS, {peer_reports}").seconds
    row("DuckDB", f"{duckdb / 1e6:,.0f}", "1×")
    for device in DEVICES:
        ours = (
            rows
            * (rows // 5)
            / program.copy(link_query(sample, "model => 'ekr', block => []"), on(device), EXHAUSTIVE).seconds
        )
        row(device, f"{ours / 1e6:,.0f}", f"{ours / duckdb:.0f}×")


def limits(program: Program) -> None:
    """Each kernel's rate, against all cores doing nothing but its innermost step."""
    subprocess.run(["cc", "-O3", "-march=native", "-o", program.folder / "limits", HERE / "limits.c"], check=True)
    lines = subprocess.run([program.folder / "limits"], check=True, capture_output=True, text=True).stdout.splitlines()
    steps = {name: THREADS * float(rate) for name, rate in map(str.split, lines)}
    registry, names = program.sample(REGISTRY_ROWS), program.sample(1_500_000)
    # A report of the sample has about 9 terms, and a merge of two labels takes about 60 steps.
    cases = [
        (
            "prl_scan",
            link_query(registry, "model => 'ekr', block => []", 4000),
            [EXHAUSTIVE],
            steps["compare_and_add"] * 16 / 9,
        ),
        ("prl_candidates", link_query(registry, "model => 'ekr'", 50_000), [EXHAUSTIVE], steps["line_from_memory"]),
        ("ngram_merge", match_query(names, 0.8, 500), [EXHAUSTIVE], steps["merge_step"] / 60),
    ]
    header("Million pairs a second", "Bare loop", "native", "opencl")
    for name, query, settings, limit in cases:
        rates = (program.pairs_per_second(query, on(device), *settings) for device in ("native", "opencl"))
        row(f"`{name}`", f"{limit / 1e6:,.0f}", *(f"{rate / 1e6:,.0f} ({rate / limit:.0%})" for rate in rates))


def tune(program: Program) -> None:
    print(f"\n```\n{program.tune()}```")


BENCHMARKS: dict[str, Callable[[Program], None]] = {
    benchmark.__name__: benchmark
    for benchmark in (
        people,
        dedupe,
        link,
        learn,
        lookup,
        growth,
        memory,
        cluster,
        match,
        join,
        private,
        kernel,
        limits,
        tune,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for generated data and results")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    program = Program(arguments.program.resolve(), arguments.folder.resolve())
    subprocess.run([program.path, "devices"], check=True)
    for name in arguments.names or BENCHMARKS:
        BENCHMARKS[name](program)


if __name__ == "__main__":
    main()
