"""Runs PRL_LINK and PRL_CLUSTER without arguments on labelled sets, beside two methods that see the labels.

A set is a folder, in which every table has the key `id`. A set to link holds left.parquet, right.parquet and
truth.parquet, whose columns are `left_id` and `right_id`. A set to cluster holds records.parquet, whose column
`entity` is the truth. Each FOLDER is a set, or has sets within it.
"""

import argparse
import subprocess
import time
from pathlib import Path

from yardsticks import yardsticks

# Both queries give the pairs that are right, all that were found and all true ones. Then come the share of the links
# that are right, and their mean probability.
LINK = """
SELECT count(left_id), count(*), (SELECT count(*) FROM 'truth.parquet') AS true_pairs,
       avg(CAST(left_id IS NOT NULL AS INT)) FILTER (WHERE status = 'link'),
       avg(probability) FILTER (WHERE status = 'link')
FROM PRL_LINK('left.parquet', 'right.parquet') LEFT JOIN 'truth.parquet' ON a_id = left_id AND b_id = right_id
WHERE probability >= 0.5"""

CLUSTER = """
SELECT sum(in_both - 1) / 2, sum(cluster_size - 1) / 2, sum(in_entity - 1) / 2, NULL AS precision, NULL AS mean
FROM (SELECT cluster_size,
             count(*) OVER (PARTITION BY cluster_id, entity) AS in_both,
             count(*) OVER (PARTITION BY entity) AS in_entity
      FROM PRL_CLUSTER('records.parquet', ignore => [entity]))"""

HEADINGS = ["Data", "Task", "F1", "TF-IDF", "Trees", "Links that are true", "Their mean probability", "Time"]


def table_row(program: Path, folder: Path) -> list[str]:
    task, sql = ("cluster", CLUSTER) if (folder / "records.parquet").exists() else ("link", LINK)
    start = time.perf_counter()
    result = subprocess.run([program, "--format=csv", "-c", sql], cwd=folder, capture_output=True, text=True)
    seconds = f"{time.perf_counter() - start:.1f} s"
    if result.returncode != 0:
        error = next((line for line in result.stderr.splitlines() if line.startswith("Error")), "no message")
        return [folder.name, task, error, "", "", "", "", seconds]
    correct, found, true, *of_links = result.stdout.splitlines()[-1].split(",")
    f1 = 2 * int(correct) / max(int(found) + int(true), 1)
    peers = [f"{own:.3f}" for own in yardsticks(folder)] or ["", ""]
    return [folder.name, task, f"{f1:.3f}", *peers, *(share and f"{float(share):.3f}" for share in of_links), seconds]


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
