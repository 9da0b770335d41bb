"""Writes a Splink model with every level of its library, a table, and Splink's own probabilities for it.

Run it in this folder, with splink 5 installed, to record the three files again.
"""

import json
import random

import duckdb
import splink
import splink.comparison_level_library as level
import splink.comparison_library as comparison

NAMES = ["anna", "Anna", "ana", "annä", "hanna", "roth", "rot", "", None]
random.seed(1)
ROWS = [
    {
        "id": number,
        "first": random.choice(NAMES),
        "last": random.choice(NAMES),
        "born": random.choice(
            ["1970-03-02", "1970-03-03", "1970-04-01", "1971-02-30", "1978-01-01", "1999-12-31", None]
        ),
        "email": random.choice(["ann@a.example", "ann@b.example", "anne@a.example", "bob@c.test", None]),
        "postcode": random.choice(["AB1 2CD", "AB1 2XY", "AB1 9ZZ", "AB7 7AA", "ZZ1 1AA", "?"]),
        "lat": 50.5 + random.randrange(4) ** 3 / 100,
        "lon": 8.25,
        "size": random.choice([100, 101, 108, 200, None]),
        "tags": random.choice([["red", "green"], ["green", "red", "blue"], ["reed"], [], None]),
    }
    for number in range(22)
]
SIZE_LEVELS = [
    level.NullLevel("size"),
    level.LiteralMatchLevel("size", "200", "int"),
    level.AbsoluteDifferenceLevel("size", 1),
    level.PercentageDifferenceLevel("size", 0.1),
    level.And(level.ArraySubsetLevel("tags"), level.Not(level.ExactMatchLevel("last"))),
    level.ElseLevel(),
]
NEAR_LEVELS = [
    level.NullLevel("last"),
    level.ExactMatchLevel("last", term_frequency_adjustments=True).configure(tf_minimum_u_value=0.1),
    level.DamerauLevenshteinLevel("last", 1).configure(tf_adjustment_column="last", tf_adjustment_weight=0.5),
    level.Or(level.JaroLevel("last", 0.8), level.LevenshteinLevel("last", 2)),
    level.ElseLevel(),
]
SETTINGS = splink.SettingsCreator(
    link_type="link_only",
    unique_id_column_name="id",
    probability_two_random_records_match=0.01,
    blocking_rules_to_generate_predictions=[
        splink.block_on("substr(born, 1, 4)"),
        "l.first = r.last OR l.size = r.size",
    ],
    comparisons=[
        comparison.ForenameSurnameComparison("first", "last"),
        comparison.DateOfBirthComparison("born", input_is_string=True),
        comparison.EmailComparison("email"),
        comparison.PostcodeComparison("postcode", invalid_postcodes_as_null=True),
        comparison.JaccardAtThresholds("email", [0.8]),
        comparison.DistanceInKMAtThresholds("lat", "lon", [2, 10]),
        comparison.PairwiseStringDistanceFunctionAtThresholds("tags", "jaro_winkler", [0.9]),
        comparison.CustomComparison(SIZE_LEVELS, "size"),
        comparison.CustomComparison(NEAR_LEVELS, "near"),
    ],
)

with open("splink-rows.json", "w", encoding="utf-8") as file:
    file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
database = duckdb.connect()
database.execute("SET lambda_syntax = 'ENABLE_SINGLE_ARROW'")
database.execute("CREATE TABLE t AS FROM read_json('splink-rows.json', dateformat = 'none', timestampformat = 'none')")
database.execute("CREATE TABLE a AS FROM t WHERE id < 10; CREATE TABLE b AS FROM t WHERE id >= 10")
api = splink.DuckDBAPI(database)
model = SETTINGS.get_settings("duckdb").as_dict()
for index, entry in enumerate(model["comparisons"]):
    entry["output_column_name"] += str(index)
linker = splink.Linker([api.register("a"), api.register("b")], model)
linker.misc.save_model_to_json("splink.json", overwrite=True)
pairs = f"SELECT id_l, id_r, match_weight FROM {linker.inference.predict().physical_name} ORDER BY 1, 2"
database.execute(f"COPY ({pairs}) TO 'splink-weights.csv'")
