//! The expressions of Splink's models, against what `tests/models/record_duckdb.py` recorded from DuckDB.

use serde_json::json;

use crate::support::Session;

/// The left value, the right value, and the result as text.
type Case = (String, String, Option<String>);

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

#[test]
fn every_expression_has_the_value_that_duckdb_gives() {
    let (session, mut wrong) = (Session::new(), Vec::new());
    for line in include_str!("../models/duckdb-values.jsonl").lines() {
        let (expression, cases): (String, Vec<Case>) = serde_json::from_str(line).unwrap();
        assert!(!cases.is_empty(), "DuckDB refused {expression} for all values");
        for (left, right, value) in cases {
            let condition = match &value {
                Some(value) => format!("CAST({expression} AS VARCHAR) = {}", quoted(value)),
                None => format!("({expression}) IS NULL"),
            };
            let model = json!({"comparisons": [{"comparison_levels": [{"sql_condition": condition}, {"sql_condition": "ELSE"}]}]});
            // In nanoseconds, DataFusion's default, a timestamp cannot lie before 1677.
            let [a, b] = [&left, &right].map(|value| value.replace("AS TIMESTAMP", "AS TIMESTAMP(6)"));
            let [a, b] = [a, b].map(|value| format!("(SELECT {value} AS x)"));
            let sql = format!(
                "SELECT weight FROM PRL_LINK({a}, {b}, model => {}, min_weight => -99)",
                quoted(&model.to_string())
            );
            if session.rows(&sql) != ["10.0"] {
                wrong.push(format!("{expression} is {value:?} for {left} and {right}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
