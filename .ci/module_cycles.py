#!/usr/bin/env python3
"""Fails if Rust modules import each other in a circle. Each argument is the root file of a crate.

The modules of one folder are compared with each other, each with everything below it. A re-export is
followed to the module that defines the item, so a `mod.rs` that only re-exports is in no circle.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

RustPath = tuple[str, ...]

USE = re.compile(r"^\s*(pub(?:\([\w ]+\))? )?use ([^;]+);", re.MULTILINE)
TEXT_OR_COMMENT = re.compile(r"""//[^\n]*|'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*\"""", re.DOTALL)


@dataclass
class Module:
    imports: list[RustPath] = field(default_factory=list)
    reexports: dict[str, RustPath] = field(default_factory=dict)


def expand(tree: str) -> Iterator[RustPath]:
    """The paths of a `use` tree, such as `a::b` and `a::c` for `a::{b, c}`."""
    innermost = re.compile(r"([\w:]*)\{([^{}]*)\}")
    while group := innermost.search(tree):
        paths = ",".join(group[1] + item.strip() for item in group[2].split(",") if item.strip())
        tree = tree[: group.start()] + paths + tree[group.end() :]
    for path in tree.split(","):
        yield tuple(path.split(" as ")[0].strip().split("::"))


def read(file: Path, name: RustPath, modules: dict[RustPath, Module]) -> None:
    """Adds the module in this file, and those below it."""
    code = TEXT_OR_COMMENT.sub("", file.read_text().split("#[cfg(test)]\nmod tests {")[0])
    module = modules[name] = Module()
    for visibility, tree in USE.findall(code):
        if visibility:
            module.reexports.update({path[-1]: path for path in expand(tree) if len(path) > 1})
        else:
            module.imports.extend(expand(tree))
    module.imports.extend(tuple(path.split("::")) for path in re.findall(r"\w+(?:::\w+)+", USE.sub("", code)))
    folder = file.parent if not name or file.name == "mod.rs" else file.with_suffix("")
    for child in re.findall(r"\bmod (?!tests;)(\w+);", code):
        flat = folder / f"{child}.rs"
        read(flat if flat.exists() else folder / child / "mod.rs", (*name, child), modules)


def resolve(path: RustPath, place: RustPath, modules: dict[RustPath, Module]) -> RustPath:
    """The module that defines what the path names. A path into another crate stays at `place`."""
    for segment in path:
        if segment == "crate":
            place = ()
        elif segment == "super":
            place = place[:-1]
        elif (*place, segment) in modules:
            place = (*place, segment)
        elif segment in modules[place].reexports:
            return resolve(modules[place].reexports[segment], place, modules)
        elif segment != "self":
            break
    return place


def circles(root: Path) -> Iterator[str]:
    modules: dict[RustPath, Module] = {}
    read(root, (), modules)
    graphs: dict[RustPath, dict[RustPath, set[RustPath]]] = defaultdict(lambda: defaultdict(set))
    for name, module in modules.items():
        for target in {resolve(path, name, modules) for path in module.imports} - {name}:
            shared = max(length for length in range(len(name) + 1) if name[:length] == target[:length])
            graphs[name[:shared]][target[: shared + 1]].add(name[: shared + 1])
    for graph in graphs.values():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield f"{root}: " + " imports ".join("::".join(name) or "the root" for name in error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(circle for root in sys.argv[1:] for circle in circles(Path(root))) or None)
