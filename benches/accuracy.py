"""Runs PRL_LINK and PRL_CLUSTER without arguments on labelled sets, and prints how right they are.

Each folder is one set, in which every table has the key `id`. A set to link holds left.parquet, right.parquet and
truth.parquet, whose columns are `left_id` and `right_id`. A set to cluster holds records.parquet, whose column
`entity` is the truth.
"""

import argparse
import subprocess
import time
from pathlib import Path

# Both queries give the pairs that are right, all that were found, all true ones, and the links' mean probability.
LINK = """
SELECT count(left_id), count(*), (SELECT count(*) FROM 'truth.parquet') AS true_pairs, avg(probability)
FROM PRL_LINK('left.parquet', 'right.parquet') LEFT JOIN 'truth.parquet' ON a_id = left_id AND b_id = right_id
WHERE status = 'link'"""

CLUSTER = """
SELECT sum(in_both - 1) / 2, sum(cluster_size - 1) / 2, sum(in_entity - 1) / 2, NULL
FROM (SELECT cluster_size,
             count(*) OVER (PARTITION BY cluster_id, entity) AS in_both,
             count(*) OVER (PARTITION BY entity) AS in_entity
      FROM PRL_CLUSTER('records.parquet', ignore => [entity]))"""


def ratio(part: int, whole: int) -> str:
    return f"{part / whole:.3f}" if whole else ""


def table_row(program: Path, folder: Path) -> list[str]:
    task, sql = ("cluster", CLUSTER) if (folder / "records.parquet").exists() else ("link", LINK)
    start = time.perf_counter()
    result = subprocess.run([program, "--format=csv", "-c", sql], cwd=folder, capture_output=True, text=True)
    seconds = f"{time.perf_counter() - start:.1f} s"
    if result.returncode != 0:
        error = next((line for line in result.stderr.splitlines() if line.startswith("Error")), "no message")
        return [folder.name, task, error, "", "", "", seconds]
    *counts, probability = result.stdout.splitlines()[-1].split(",")
    correct, found, true = map(int, counts)
    quality = ratio(2 * correct, found + true), ratio(correct, true), ratio(correct, found)
    return [folder.name, task, *quality, f"{float(probability):.3f}" if probability else "", seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path(__file__).parent / "../target/release/linkage")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"there is no program {arguments.program}; build it with cargo build --release")
    if missing := [str(folder) for folder in arguments.folders if not folder.is_dir()]:
        parser.error(f"there is no folder {', '.join(missing)}")
    print(f"| Data | Task | F1 | Recall | Precision | Mean probability | Time |\n|{' --- |' * 7}")
    for folder in arguments.folders:
        print(f"| {' | '.join(table_row(arguments.program.resolve(), folder.resolve()))} |", flush=True)


if __name__ == "__main__":
    main()
