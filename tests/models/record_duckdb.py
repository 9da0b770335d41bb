"""Records what DuckDB makes of the expressions that a Splink model may hold.

Run it in this folder to write duckdb-values.jsonl again. Each line has an expression, and for each pair of values
`x_l` and `x_r` its result as text. Pairs that DuckDB refuses are left out.
"""

import json

import duckdb


def texts(*values):
    return [f"'{value}'" for value in values]


def typed(name, *values):
    return [f"CAST('{value}' AS {name})" for value in values]


def alone(values):
    return [(value, value) for value in values]


def neighbours(values):
    return [*zip(values, values[1:], strict=False), (values[0], values[0])]


def strptime(*formats):
    return [f"try_strptime(x_l, '{text}')" for text in formats]


DATES = typed("DATE", "1970-03-02", "1969-12-25", "2000-02-29")
TIMES = typed("TIMESTAMP", "2020-01-02 10:30:00.25", "2020-01-02 10:30:00.75", "2020-01-02", "1650-06-15 01:02:03.5")
INTEGERS = ["7", "-2", "0", "9007199254740993", "9007199254740992"]
DOUBLES = typed("DOUBLE", "2.5", "3.5", "-0.5", "0", "1e20", "1e-7", "0.1")
DECIMALS = typed("DECIMAL(9, 2)", "2.5", "1.1", "1", "-0.5")
LISTS = ["['a', NULL]", "['a', NULL]", "['a', '']", "['a']", "['b', NULL, 'b']", "[NULL, 'b']"]
WORDS = texts("martha", "marhta", "ca", "abc", "", "Straße ", "strasse")
ORDER = ["x_l = x_r", "x_l < x_r", "x_l <> x_r"]
ARITHMETIC = ["x_l + x_r", "x_l - x_r", "x_l / x_r", "-x_l", "abs(x_l - x_r) <= 0.1", "x_l / x_r > 1"]
CASTS = ["x_l", "TRY_CAST(x_l AS INT)", "TRY_CAST(x_l AS BIGINT)", "TRY_CAST(x_l AS DOUBLE)"]
GROUPS = [
    (strptime("%Y", "%y", "%Y-%m", "%Y%m%d"), alone(texts("1970", "68", "69", "7", "1970-3", "1970-13", "19700302"))),
    (
        strptime("%Y-%m-%d", "%d/%m/%Y", "%-d/%-m/%y", "%d %b %Y", "%B %-d, %Y"),
        alone(texts(" 1970-3-2 ", "1970-02-30", "70-03-02", "1970-03-02 x", "2/3/70", "22/03/1970", "2  MAR 1970"))
        + alone(texts("2 March 1970", "2Mar 1970", "March 2, 1970", "Mar 2, 1970", "")),
    ),
    (
        strptime("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d %H:%M:%S.%g"),
        alone(texts("2020-01-02T10:30:00Z", "2020-01-02 24:00", "2020-01-02 9:5", "2020-01-02 10:30:00.5"))
        + alone(texts("2020-01-02 10:30:00.123456", "2020-01-02 10:30:60.0")),
    ),
    (strptime("%H:%M", "%I:%M %p"), alone(texts("10:30", "12:15 AM", "12:15 pm", "01:15 PM", "13:15 PM"))),
    (
        ["TRY_CAST(x_l AS DATE)", "TRY_CAST(x_l AS TIMESTAMP)"],
        alone(texts("1970-3-2", "1970/03/02", "1970-03-02 10:30", "1970-03-02T10:30:00.5Z", "02.03.1970", "1970")),
    ),
    ([*ORDER, "x_l", "x_l - x_r", "abs(x_l - x_r) <= 67", "x_l + 30", "epoch(x_l)", "year(x_l)"], neighbours(DATES)),
    (["x_l = '1970-03-02'", "CAST(x_l AS TIMESTAMP)", "month(x_l) * 100 + day(x_l)"], alone(DATES)),
    ([*ORDER, "x_l", "epoch(x_l)", "epoch(x_l - x_r)", "CAST(x_l AS DATE)"], neighbours(TIMES)),
    (["x_l = x_r"], [(TIMES[2], "DATE '2020-01-02'"), (TIMES[0], "DATE '2020-01-02'"), ("7", "'7'"), ("7", "7.0")]),
    (ORDER + CASTS, neighbours(INTEGERS)),
    (
        [*ARITHMETIC, "x_l * 0.5", "CAST(x_l * 0.5 AS INT)", "x_l * x_r"],
        [*neighbours(INTEGERS[:3]), ("0", "0"), ("5", "2")],
    ),
    (ORDER + ARITHMETIC + CASTS, neighbours(DOUBLES)),
    ([*ORDER, *ARITHMETIC, *CASTS, "x_l * x_r"], neighbours(DECIMALS)),
    (CASTS, alone(texts("2.5", "-2.5", " 7 ", "007", "1e3", "x", "99999999999") + ["true", "false"])),
    (["x_l = true", "NOT x_l", "x_l = 1"], alone(["true", "false"])),
    (
        [*ORDER, "len(x_l)", "x_l[2]", "x_l[-1]", "x_l[0]", "list_max(x_l)", "array_length(list_intersect(x_l, x_r))"]
        + ["list_min(list_transform(x_l, y -> levenshtein(y, 'b')))"],
        neighbours(LISTS),
    ),
    (["list_cosine_similarity(x_l, x_r) > 0.9"], [("[0.0, 0.0]", "[1.0, 0.0]"), ("[2.0, 0.0]", "[1.0, 0.0]")]),
    (
        ["levenshtein(x_l, x_r)", "damerau_levenshtein(x_l, x_r)", "jaro_winkler_similarity(x_l, x_r) > 0.95"],
        neighbours(WORDS[:5]),
    ),
    (
        ["substr(x_l, 0, 2)", "substr(x_l, -3, 2)", "substr(x_l, -9, 5)", "substr(x_l, 3, -2)", "substr(x_l, 2)"]
        + ["upper(x_l)", "trim(x_l) || x_r", "regexp_extract(x_l, '^\\w+')", "len(x_l)", "nullif(x_l, '')"],
        neighbours(WORDS[2:]),
    ),
]

database = duckdb.connect()
database.execute("SET lambda_syntax = 'ENABLE_SINGLE_ARROW'")
with open("duckdb-values.jsonl", "w", encoding="utf-8") as file:
    for expressions, pairs in GROUPS:
        for expression in expressions:
            cases = []
            for left, right in pairs:
                try:
                    sql = f"SELECT CAST({expression} AS VARCHAR) FROM (SELECT {left} AS x_l, {right} AS x_r)"
                    value = database.execute(sql).fetchone()[0]
                    # The sign of NaN depends on the processor.
                    cases.append([left, right, "nan" if value == "-nan" else value])
                except (duckdb.ConversionException, duckdb.BinderException, duckdb.OutOfRangeException):
                    continue
            file.write(json.dumps([expression, cases], ensure_ascii=False) + "\n")
