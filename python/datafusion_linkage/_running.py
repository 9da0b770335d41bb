"""Waits for a query, and passes on its warnings and its progress."""

import logging
import os
import sys
import time
import warnings
from typing import Any

import pyarrow as pa
from tqdm.std import tqdm

from ._native import Query
from ._types import Report

_STEP_SECONDS = 0.1
# Quick queries show no bar.
_QUIET_SECONDS = 0.5


class LinkageWarning(UserWarning):
    """Something in the data or the model that may spoil a result. Its `code` lasts, where its text may change."""

    __module__ = "datafusion_linkage"
    code = ""


def run(
    sql: str, holes: list[tuple[str, str]], tables: list[tuple[str, str | pa.Table]], report: Report | None = None
) -> pa.Table:
    query, display = Query(sql, holes, tables, report), _Display()
    try:
        while (result := query.wait(_STEP_SECONDS)) is None:
            display.tell(query.take_messages())
            display.show(query.progress())
        return result.read_all()
    finally:
        query.cancel()
        display.close()
        display.tell(query.take_messages())


class _Display:
    def __init__(self) -> None:
        is_notebook = "ipykernel" in sys.modules
        self._is_watched = is_notebook or (sys.stderr is not None and sys.stderr.isatty())
        self._start = time.monotonic()
        self._said: set[str] = set()
        self._bar: Any = None

    def tell(self, messages: list[tuple[bool, str, str]]) -> None:
        for is_warning, code, message in messages:
            if message in self._said:
                continue
            self._said.add(message)
            self.close()
            if is_warning:
                warning = LinkageWarning(message)
                warning.code = code
                warnings.warn(warning, stacklevel=_callers_level())
            elif self._is_watched:
                print(message, file=sys.stderr)
            else:
                logging.getLogger("datafusion_linkage").info(message)

    def show(self, progress: tuple[str, int, int | None] | None) -> None:
        if progress is None or not self._is_watched or time.monotonic() - self._start < _QUIET_SECONDS:
            return
        step, done, total = progress
        if self._bar is None or (self._bar.desc, self._bar.total) != (step, total) or done < self._bar.n:
            self.close()
            # The text bar needs no widgets, so it works in every notebook.
            self._bar = tqdm(desc=step, total=total, initial=done, unit=" rows", unit_scale=True, leave=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _callers_level() -> int:
    """A warning should point at the user's line."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    return level
