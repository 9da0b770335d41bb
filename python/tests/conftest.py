import random

import pyarrow as pa
import pytest

SYLLABLES = ["an", "bel", "cor", "dan", "el", "fri", "gus", "hal", "is", "jo", "kar", "lo", "mi", "nor", "ot", "pe"]


def people(rows, seed):
    draw = random.Random(seed)

    def name():
        return "".join(draw.choices(SYLLABLES, k=3))

    return pa.table(
        {
            "id": range(rows),
            "surname": [name() for _ in range(rows)],
            "forename": [name() for _ in range(rows)],
            "born": [draw.randrange(1920, 2020) for _ in range(rows)],
        }
    )


@pytest.fixture(scope="session")
def registry():
    return people(2000, seed=1)


@pytest.fixture(scope="session")
def reports(registry):
    """Row i is registry row i, for the first 300, and every fifth has a typing error."""
    rows = registry.slice(0, 300).to_pylist()
    for row in rows[::5]:
        row["surname"] += "e"
    return pa.Table.from_pylist(rows)


@pytest.fixture(scope="session")
def crowd():
    return people(200_000, seed=2)
