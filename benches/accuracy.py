"""Runs PRL_LINK and PRL_CLUSTER on labelled sets, alone and taught, beside two methods that see the labels.

A set is a folder, in which every table has the key `id`. A set to link holds left.parquet, right.parquet and
truth.parquet, whose columns are `left_id` and `right_id`. A set to cluster holds records.parquet, whose column
`entity` is the truth. Each FOLDER is a set, or has sets within it.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from yardsticks import yardsticks

# Both queries give the pairs that are right, all that were found and all true ones. Then come the share of the links
# that are right, and their mean probability.
LINK = """
SELECT count(left_id), count(*), (SELECT count(*) FROM 'truth.parquet') AS true_pairs,
       avg(CAST(left_id IS NOT NULL AS INT)) FILTER (WHERE status = 'link'),
       avg(probability) FILTER (WHERE status = 'link')
FROM PRL_LINK({arguments}) LEFT JOIN 'truth.parquet' ON a_id = left_id AND b_id = right_id
WHERE probability >= 0.5"""

CLUSTER = """
SELECT sum(in_both - 1) / 2, sum(cluster_size - 1) / 2, sum(in_entity - 1) / 2, NULL AS precision, NULL AS mean
FROM (SELECT cluster_size,
             count(*) OVER (PARTITION BY cluster_id, entity) AS in_both,
             count(*) OVER (PARTITION BY entity) AS in_entity
      FROM PRL_CLUSTER({arguments}))"""

# For each task: the inputs, the query above, and the true answers to the questions in `asked`.
TASKS = {
    "link": (
        "'left.parquet', 'right.parquet'",
        LINK,
        "SELECT a_id, b_id, left_id IS NOT NULL AS is_match "
        "FROM asked LEFT JOIN 'truth.parquet' ON a_id = left_id AND b_id = right_id",
    ),
    "cluster": (
        "'records.parquet', ignore => [entity]",
        CLUSTER,
        "SELECT a_id, b_id, a_entity = b_entity AS is_match FROM asked",
    ),
}
ROUNDS = 4

HEADINGS = ["Data", "Task", "F1", "Taught", "TF-IDF", "Trees", "Links that are true", "Their mean probability", "Time"]


def last_row(program: Path, folder: Path, sql: str) -> list[str]:
    words = [str(program), "--format=csv", "-c", sql]
    return (
        subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split(",")
    )


def f1_of(row: list[str]) -> str:
    correct, found, true = map(int, row[:3])
    return f"{2 * correct / max(found + true, 1):.3f}"


def taught_f1(program: Path, folder: Path, task: str) -> str:
    """After some rounds of questions, which the truth answers."""
    inputs, quality, answers = TASKS[task]
    with tempfile.TemporaryDirectory() as decisions:
        arguments = f"{inputs}, decisions => '{decisions}/'"
        for number in range(ROUNDS):
            asked = f"WITH asked AS (SELECT * FROM PRL_QUESTIONS({arguments}))"
            last_row(program, folder, f"COPY ({asked} {answers}) TO '{decisions}/{number}.parquet'")
        return f1_of(last_row(program, folder, quality.format(arguments=arguments)))


def table_row(program: Path, folder: Path) -> list[str]:
    task = "cluster" if (folder / "records.parquet").exists() else "link"
    inputs, quality, _ = TASKS[task]
    try:
        start = time.perf_counter()
        row = last_row(program, folder, quality.format(arguments=inputs))
        seconds = f"{time.perf_counter() - start:.1f} s"
        taught = taught_f1(program, folder, task)
    except subprocess.CalledProcessError as failure:
        error = next((line for line in failure.stderr.splitlines() if line.startswith("Error")), "no message")
        return [folder.name, task, error, *[""] * (len(HEADINGS) - 3)]
    peers = [f"{own:.3f}" for own in yardsticks(folder)] or ["", ""]
    of_links = (share and f"{float(share):.3f}" for share in row[3:])
    return [folder.name, task, f1_of(row), taught, *peers, *of_links, seconds]


def sets_in(folder: Path) -> list[Path]:
    return sorted({file.parent for name in ("left", "records") for file in folder.glob(f"**/{name}.parquet")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path(__file__).parent / "../target/release/linkage")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"there is no program {arguments.program}; build it with cargo build --release")
    if missing := [str(folder) for folder in arguments.folders if not sets_in(folder)]:
        parser.error(f"there is no labelled set in {', '.join(missing)}")
    print(f"| {' | '.join(HEADINGS)} |\n|{' --- |' * len(HEADINGS)}")
    for folder in (own for given in arguments.folders for own in sets_in(given)):
        print(f"| {' | '.join(table_row(arguments.program.resolve(), folder.resolve()))} |", flush=True)


if __name__ == "__main__":
    main()
