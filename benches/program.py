"""Runs the `linkage` program, and reads its time, memory and metrics."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

COUNT_UNITS = {"": 1.0, "K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}
TIME_UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass
class Result:
    seconds: float
    gigabytes: float
    last_line: str


@dataclass
class Program:
    path: Path
    folder: Path
    flags: tuple[str, ...] = ()

    def sample(self, rows: int) -> Path:
        sample = self.folder / f"sample-{rows}"
        if not (sample / "shops.parquet").exists():
            subprocess.run([self.path, "sample", sample, f"--rows={rows}"], check=True, capture_output=True)
        return sample

    def run(self, sql: str, *settings: str) -> Result:
        """The better of two runs, because the first may compile kernels and fill the file cache."""
        statements = [*(f"SET {setting}" for setting in settings), sql]
        words = [str(self.path), "--format=csv", *self.flags, *(f"--command={statement}" for statement in statements)]
        # No tuned constants are there, so the figures are those of the defaults.
        environment = {**os.environ, "LINKAGE_CACHE_DIR": str(self.folder / "untuned")}
        return min((measure(words, environment) for _ in range(2)), key=lambda result: result.seconds)

    def copy(self, query: str, *settings: str) -> Result:
        """From Parquet to Parquet. The last line is the number of rows written."""
        return self.run(f"COPY ({query}) TO '{self.folder}/result.parquet'", *settings)

    def pairs_per_second(self, query: str, *settings: str) -> float:
        """While searching. With one partition, the search's time is wall time."""
        plan = self.run(f"EXPLAIN ANALYZE {query}", "datafusion.execution.target_partitions = 1", *settings).last_line
        pairs = re.search(r"pairs_scored=([\d.]+) ?(\w?)", plan)
        seconds = re.search(r"search_time=([\d.]+)(\w+)", plan)
        assert pairs and seconds, plan
        return float(pairs[1]) * COUNT_UNITS[pairs[2]] / (float(seconds[1]) * TIME_UNITS[seconds[2]])

    @contextmanager
    def on_cluster(self, executors: int) -> Iterator["Program"]:
        """The same program as a client. The executors share this machine's cores evenly."""
        environment = {**os.environ, "RAYON_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // executors))}
        with ExitStack() as services:

            def start(*words: str) -> str:
                process = subprocess.Popen([self.path, *words], env=environment, stderr=subprocess.PIPE, text=True)
                services.enter_context(process)
                services.callback(process.terminate)
                assert process.stderr
                return process.stderr.readline().split()[-1]

            url = start("scheduler", "--port=0")
            for _ in range(executors):
                start("executor", f"--scheduler={url}")
            yield replace(self, flags=(f"--cluster={url}",))

    def tune(self) -> str:
        environment = {**os.environ, "LINKAGE_CACHE_DIR": str(self.folder / "tuned")}
        return subprocess.run([self.path, "tune"], env=environment, check=True, capture_output=True, text=True).stdout


def measure(words: list[str], environment: dict[str, str] | None = None) -> Result:
    start = time.perf_counter()
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        lines = process.stdout.read().splitlines()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    with_metrics = [line for line in lines if "pairs_scored" in line]
    return Result(time.perf_counter() - start, usage.ru_maxrss / 1e6, (with_metrics or lines)[-1])
