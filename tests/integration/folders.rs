//! Folders whose files differ, and those that are no plain table.

use crate::files::Folder;

/// Writes one file for each query, and returns the quoted folder.
fn write(folder: &Folder, name: &str, ending: &str, queries: &[&str]) -> String {
    for (index, query) in queries.iter().enumerate() {
        folder.session.rows(&format!("COPY ({query}) TO {}", folder.quoted(&format!("{name}/{index}.{ending}"))));
    }
    folder.quoted(name)
}

#[test]
fn columns_are_found_by_their_names() {
    let folder = Folder::new();
    let queries = [
        "SELECT 1 AS id, 'Anna' AS forename, 'Roth' AS surname",
        "SELECT 'Meier' AS surname, 2 AS id, 'Bert' AS forename",
        "SELECT 3 AS id, 'Ulm' AS town, 'Wolf' AS surname",
    ];
    for ending in ["arrow", "parquet"] {
        let table = write(&folder, ending, ending, &queries);
        folder.session.expect(&format!("SELECT * FROM {table}"), &["1 Anna Roth -", "2 Bert Meier -", "3 - Wolf Ulm"]);
        folder
            .session
            .expect(&format!("SELECT id FROM {table} WHERE forename IS NULL OR surname = 'Meier'"), &["2", "3"]);
        folder.session.expect(&format!("SELECT count(*), count(town), min(forename) FROM {table}"), &["3 1 Anna"]);
    }
}

#[test]
fn differing_types_become_one_that_holds_every_value() {
    let folder = Folder::new();
    let cases = [
        (["arrow_cast(7, 'Int8')", "5000000000"], ["5000000000", "7"]),
        (["arrow_cast(-7, 'Int32')", "18446744073709551615"], ["-7", "18446744073709551615"]),
        (["arrow_cast(7, 'Int32')", "1.5"], ["1.5", "7.0"]),
        (["1.5::DECIMAL(2, 1)", "123.25::DECIMAL(5, 2)"], ["1.50", "123.25"]),
        (["arrow_cast('a', 'LargeUtf8')", "arrow_cast('b', 'Dictionary(Int8, Utf8)')"], ["a", "b"]),
        (["10115", "'01067'"], ["01067", "10115"]),
        (["NULL", "DATE '1970-03-02'"], ["-", "1970-03-02"]),
        (["DATE '1970-03-02'", "TIMESTAMP '1970-03-02 10:30:00'"], ["1970-03-02T00:00:00", "1970-03-02T10:30:00"]),
        (
            ["arrow_cast(1500, 'Timestamp(ms)')", "arrow_cast(1, 'Timestamp(µs)')"],
            ["1970-01-01T00:00:00.000001", "1970-01-01T00:00:01.500"],
        ),
        (["[arrow_cast(1, 'Int32')]", "[5000000000]"], ["[1]", "[5000000000]"]),
        (["{a: arrow_cast(1, 'Int32')}", "{b: 'x', a: 2}"], ["{a: 1, b: -}", "{a: 2, b: x}"]),
    ];
    for ending in ["arrow", "parquet"] {
        for (index, (values, expected)) in cases.iter().enumerate() {
            let queries = values.map(|value| format!("SELECT {value} AS x"));
            let table = write(&folder, &format!("{ending}{index}"), ending, &queries.each_ref().map(String::as_str));
            folder.session.expect(&format!("SELECT x FROM {table}"), expected);
            // Both of these may be answered from the files' statistics.
            let by_rows = folder.session.rows(&format!("SELECT x FROM {table} WHERE x IS NOT NULL ORDER BY x LIMIT 1"));
            assert_eq!(folder.session.rows(&format!("SELECT min(x) FROM {table}")), by_rows, "{values:?}");
        }
    }
    assert!(folder.warnings().contains("x was read as text, because some files have it so. In 0.parquet it is Int64"));

    let with_gaps = write(&folder, "pandas", "parquet", &["SELECT 7 AS id", "SELECT 8.0 AS id"]);
    folder.session.expect(&format!("SELECT id FROM {with_gaps} WHERE id < 7.5"), &["7.0"]);
    for (name, values, file) in
        [("list", ["1", "[1]"], "1.parquet"), ("long", ["9007199254740993", "1.5"], "0.parquet")]
    {
        let queries = values.map(|value| format!("SELECT {value} AS zip"));
        let table = write(&folder, name, "parquet", &queries.each_ref().map(String::as_str));
        folder.session.refuses(&format!("SELECT * FROM {table}"), &[file, "column zip"]);
    }
}

#[test]
fn a_partition_key_comes_from_the_files_or_else_from_their_folders() {
    let folder = Folder::new();
    for ending in ["arrow", "parquet"] {
        let part = |name: &str, query: &str| write(&folder, &format!("{ending}/{name}"), ending, &[query]);
        let table = folder.quoted(ending);
        part("year=2020/town=Bad%20Ems", "SELECT 1 AS id, 2020 AS year");
        part("year=2021/town=__HIVE_DEFAULT_PARTITION__", "SELECT 2 AS id, 2021 AS year");
        folder.session.expect(&format!("SELECT id, year + 1, town FROM {table}"), &["1 2021 Bad Ems", "2 2022 -"]);
        part("year=2022/town=Ulm", "SELECT 3 AS id");
        folder.session.expect(&format!("SELECT id, year FROM {table}"), &["1 2020", "2 2021", "3 2022"]);
        folder.session.expect(&format!("SELECT id FROM {table} WHERE year > '2020' AND town IS NULL"), &["2"]);
        folder.session.expect(&format!("SELECT count(*) FROM {table} WHERE town = 'Rome'"), &["0"]);
        let glob = folder.quoted(&format!("{ending}/*/town=U*/*"));
        folder.session.expect(&format!("SELECT * FROM {glob}"), &["3 2022 Ulm"]);
    }
}

#[test]
fn parts_without_rows_are_passed_over() {
    let folder = Folder::new();
    for (ending, blank) in [("csv", "\n"), ("json", "[]"), ("parquet", "")] {
        folder.save(&format!("{ending}/-a.{ending}"), "");
        folder.save(&format!("{ending}/-b.{ending}"), blank);
        let table = write(&folder, ending, ending, &["SELECT 1 AS id, 'Wolf' AS name"]);
        folder.session.expect(&format!("SELECT * FROM {table}"), &["1 Wolf"]);
        assert!(folder.warnings().contains(&format!("empty files were left out: -a.{ending}")));
    }
    folder.session.refuses(&format!("SELECT * FROM {}", folder.quoted("csv/-*")), &["empty"]);
}

#[test]
fn tables_with_a_log_of_deleted_rows_are_refused() {
    let folder = Folder::new();
    for (name, log, data) in [
        ("Delta", "_delta_log/0.json", "year=2020"),
        ("Hudi", ".hoodie/hoodie.properties", "2020/01"),
        ("Iceberg", "metadata/v1.metadata.json", "data"),
    ] {
        folder.save(&format!("lake/{name}/{log}"), "{}");
        let part = format!("lake/{name}/{data}");
        write(&folder, &part, "parquet", &["SELECT 1 AS id"]);
        for path in
            [format!("lake/{name}"), part.clone(), format!("{part}/*.parquet"), format!("lake/{name}*/**/*.parquet")]
        {
            folder
                .session
                .refuses(&format!("SELECT * FROM {}", folder.quoted(&path)), &[name, "save its rows as Parquet"]);
        }
        folder.session.expect(&format!("SELECT * FROM {}", folder.quoted(&format!("{part}/0.parquet"))), &["1"]);
    }
    write(&folder, "lake/plain", "parquet", &["SELECT 2 AS id"]);
    folder.session.expect(&format!("SELECT * FROM {}", folder.quoted("lake/p*/*.parquet")), &["2"]);
}

#[test]
fn a_folder_whose_name_looks_like_a_pattern_takes_a_glob() {
    let folder = Folder::new();
    folder.save("Study [2024]/a.csv", "id\n1\n");
    folder.session.expect(&format!("SELECT * FROM {}", folder.quoted("Study [2024]/*.csv")), &["1"]);
}

#[test]
fn a_folder_of_decisions_may_be_empty_or_hold_any_reviews() {
    let folder = Folder::new();
    let (session, reviews) = (&folder.session, folder.quoted("reviews"));
    folder.save("reviews/.keep", "");
    session.rows("CREATE TABLE t AS SELECT value AS id, 'name ' || value AS name FROM range(1, 7)");
    let call = format!("PRL_CLUSTER(t, compare => [exact(name, m => 0.9)], decisions => {reviews})");
    session.rows(&format!("CREATE VIEW clusters AS SELECT array_agg(cluster_id ORDER BY id) FROM {call}"));
    session.expect("SELECT * FROM clusters", &["[1, 2, 3, 4, 5, 6]"]);

    folder.save("reviews/1.csv", "Is Match;A_ID;B_ID;weight\nyes;1;2;3,5\nUnsure;2;3;1,0\n");
    folder.save("reviews/2.json", "");
    write(&folder, "reviews", "xlsx", &["SELECT 3 AS a_id, 4 AS b_id, 'new' AS change, 'yes' AS is_match"]);
    write(&folder, "reviews", "parquet", &["SELECT true AS is_match, 5.0 AS a_id, '6' AS b_id, [1] AS weight"]);
    session.expect("SELECT * FROM clusters", &["[1, 1, 3, 3, 5, 5]"]);
    let matches = "(SELECT 1 AS a_id, 2 AS b_id, 9.0 AS weight)";
    session
        .expect(&format!("SELECT precision, round(recall, 2) FROM MATCH_QUALITY({matches}, {reviews})"), &["1.0 0.33"]);

    folder.save("reviews/3.csv", "a_id,b_id,verdict\n1,3,yes\n");
    session.refuses("SELECT * FROM clusters", &["3.csv", "no column is_match"]);
    session.refuses(&format!("SELECT * FROM {}", call.replace("reviews", "mistyped")), &["no such file"]);
}
