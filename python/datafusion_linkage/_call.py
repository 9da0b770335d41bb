"""Turns a function's arguments into a statement with holes, and the values that fill them."""

import json
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyarrow as pa

from ._running import run


def as_path(path: str | os.PathLike[str]) -> str:
    return os.path.expanduser(os.fsdecode(path))


def as_inputs(tables: Mapping[str, Any]) -> list[tuple[str, str | pa.Table]]:
    return [(name, as_input(table, name)) for name, table in tables.items()]


def as_input(value: Any, role: str) -> str | pa.Table:
    if isinstance(value, str | os.PathLike):
        return as_path(value)
    # A stream can be read only once, and a query may read its input twice.
    if hasattr(value, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(value).read_all()
    if hasattr(value, "__arrow_c_array__"):
        return pa.Table.from_batches([pa.record_batch(value)])
    raise TypeError(f"{role} must be a path or a table with the Arrow PyCapsule interface, not {type(value).__name__}")


def call(function: str, inputs: Mapping[str, Any], arguments: Mapping[str, Any]) -> pa.Table:
    statement = _Statement()
    return statement.run(function, [statement.table(role, value) for role, value in inputs.items()], arguments)


def union(sources: Mapping[str, Any], arguments: Mapping[str, Any]) -> pa.Table:
    if not isinstance(sources, Mapping):
        raise TypeError(f"sources takes a dict from each source's name to its table, not {type(sources).__name__}")
    statement = _Statement()
    return statement.run("PRL_UNION", [statement.source(name, value) for name, value in sources.items()], arguments)


def model_levels(model: Any) -> pa.Table:
    return run("SELECT * FROM PRL_MODEL($1)", [("text", _model_text(model))], [])


class _Statement:
    def __init__(self) -> None:
        self.holes: list[tuple[str, str]] = []
        self.tables: list[tuple[str, str | pa.Table]] = []

    def run(self, function: str, inputs: list[str], arguments: Mapping[str, Any]) -> pa.Table:
        named = dict(arguments)
        script = [self.setting(key, value) for key, value in (named.pop("settings", None) or {}).items()]
        parts = inputs + [self.argument(name, value) for name, value in named.items() if value is not None]
        script.append(f"SELECT * FROM {function}({', '.join(parts)})")
        return run("; ".join(script), self.holes, self.tables)

    def source(self, name: str, value: Any) -> str:
        """A table that goes by this name, even if it is a file."""
        self.tables.append((name, as_input(value, name)))
        return self._hole("name", name)

    def setting(self, key: str, value: object) -> str:
        if not re.fullmatch(r"[a-z_]+(\.[a-z_]+)+", key):
            raise ValueError(f"{key!r} is no name of a setting, such as 'linkage.device'")
        return f"SET {key} = {self._hole('text', str(value).lower() if isinstance(value, bool) else str(value))}"

    def table(self, role: str, value: Any) -> str:
        source = as_input(value, role)
        if isinstance(source, str):
            return self._hole("text", source)
        self.tables.append((role, source))
        return role

    def argument(self, name: str, value: Any) -> str:
        if not re.fullmatch(r"[a-z_]+", name):
            raise TypeError(f"there is no argument {name!r}")
        match name:
            case "frequencies" | "pairs" | "decisions" | "previous" | "remove":
                written = self.table(name, value)
            case "id" | "by" if value is False:
                written = "NULL"
            case "id" if isinstance(value, list):
                written = f"[{self._each(name, value, self._column)}]"
            case "id" | "on" | "unique_in" | "entity" | "by":
                written = self._column(name, value)
            case "ignore" | "agree_in":
                written = f"[{self._each(name, value, self._column)}]"
            case "compare" | "columns":
                written = f"[{self._each(name, value, self._expression)}]"
            case "block":
                written = f"[{self._each(name, value, self._rule)}]"
            case "only_if":
                written = self._expression(name, value)
            case "model":
                written = self._hole("text", _model_text(value))
            case _:
                written = self._literal(name, value)
        return f'"{name}" => {written}'

    def _hole(self, kind: str, text: str) -> str:
        self.holes.append((kind, text))
        return f"${len(self.holes)}"

    def _each(self, name: str, values: Any, write: Callable[[str, Any], str]) -> str:
        items = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        return ", ".join(write(name, item) for item in items)

    def _column(self, name: str, value: Any) -> str:
        match value:
            case str():
                return self._hole("name", value)
            case tuple((str() as left, str() as right)):
                return f"{self._hole('name', left)} = {self._hole('name', right)}"
        raise TypeError(f"{name} takes a column's name, or a tuple of the left and the right name, not {value!r}")

    def _expression(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(f"{name} takes SQL expressions as text, not {value!r}")
        return self._hole("sql", value)

    def _rule(self, name: str, value: Any) -> str:
        parts = self._each(name, value, self._expression)
        return parts if isinstance(value, str) else f"({parts})"

    def _literal(self, name: str, value: Any) -> str:
        # NumPy's scalars.
        match value.item() if hasattr(value, "item") else value:
            case bool() as flag:
                return "true" if flag else "false"
            case numbers.Integral() as number:
                return self._hole("number", str(int(number)))
            case numbers.Real() as number:
                return self._hole("number", repr(float(number)))
            case str() as text:
                return self._hole("text", text)
        raise TypeError(f"{name} takes a number, text, True or False, not {value!r}")


def _model_text(model: Any) -> str:
    if isinstance(model, pa.Table) and model.num_rows == 1:
        model = model.to_pylist()[0]
    if isinstance(model, Mapping):
        return json.dumps(dict(model))
    if isinstance(model, str | os.PathLike):
        return as_path(model)
    raise TypeError(f"model takes 'ekr', a path, JSON text, a dict or the result of train, not {type(model).__name__}")
