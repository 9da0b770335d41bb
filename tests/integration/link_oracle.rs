//! `PRL_LINK` on random inputs, against a nested loop that follows the manual.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use fastrand::Rng;

use crate::support::{BACKENDS, Pair, Program, Session, assert_same_rows, pick, random_keys, rank};

type Table = Vec<Vec<Option<i64>>>;

struct Case {
    sides: [Table; 2],
    keys: [Vec<i64>; 2],
    /// One for each compared column. One more column is there only to be blocked on.
    m: Vec<f64>,
    rules: Vec<Vec<usize>>,
    stop_at_link: bool,
    min_weight: f64,
    top_k: usize,
    one_to_one: bool,
    /// `only_if` keeps the pairs whose positions add up to a multiple of this.
    modulus: usize,
}

const LOWER: f64 = 2.0;
const UPPER: f64 = 6.0;

impl Case {
    fn random(random: &mut Rng) -> Self {
        let fields = pick(random, &[1, 2, 3, 4, 5, 6, 7, 9, 18]);
        let shapes: Vec<_> = (0..=fields)
            .map(|_| (pick(random, &[2.0, 5.0, 30.0, 400.0]), pick(random, &[0.0, 0.0, 0.1, 0.7])))
            .collect();
        let value = |random: &mut Rng, &(values, gaps): &(f64, f64)| {
            (random.f64() >= gaps).then(|| (values * random.f64().powi(2)) as i64)
        };
        let right: Table = (0..pick(random, &[1, 40, 300, 300, 1400]))
            .map(|_| shapes.iter().map(|shape| value(random, shape)).collect())
            .collect();
        let left: Table = (0..pick(random, &[5, 60, 60, 120]))
            .map(|_| {
                let (source, change) = (&right[random.usize(..right.len())], pick(random, &[0.0, 0.3, 1.0]));
                let copy = |(&old, &(values, _)): (_, &(f64, f64))| {
                    if random.f64() < change { value(random, &(values + 1.0, 0.2)) } else { old }
                };
                source.iter().zip(&shapes).map(copy).collect()
            })
            .collect();
        let one_to_one = random.u8(..5) == 0;
        Self {
            keys: [random_keys(random, left.len()), random_keys(random, right.len())],
            sides: [left, right],
            m: (0..fields).map(|_| pick(random, &[0.3, 0.9, 0.9, 0.999])).collect(),
            rules: (0..pick(random, &[0, 0, 1, 3]))
                .map(|_| (0..random.usize(1..3)).map(|_| random.usize(..=fields)).collect())
                .collect(),
            stop_at_link: random.bool(),
            min_weight: pick(random, &[-100.0, -3.0, 0.0, 2.0, 5.0, 9.0]),
            top_k: if one_to_one { 1 } else { pick(random, &[1, 1, 1, 2, 3, 20, usize::MAX]) },
            one_to_one,
            modulus: pick(random, &[1, 1, 1, 2, 23]),
        }
    }

    fn session(&self) -> Session {
        let session = Session::new();
        for (name, (rows, keys)) in ["a", "b"].into_iter().zip(self.sides.iter().zip(&self.keys)) {
            let mut columns: Vec<(String, ArrayRef)> = vec![
                ("id".to_owned(), Arc::new(Int64Array::from(keys.clone()))),
                ("n".to_owned(), Arc::new(Int64Array::from_iter_values(0..rows.len() as i64))),
            ];
            let column = |field: usize| Arc::new(rows.iter().map(|row| row[field]).collect::<Int64Array>()) as ArrayRef;
            columns.extend((0..=self.m.len()).map(|field| (format!("c{field}"), column(field))));
            session.table(name, columns);
        }
        session
    }

    fn sql(&self) -> String {
        let Self { stop_at_link, min_weight, one_to_one, modulus, .. } = self;
        let compare: Vec<_> =
            self.m.iter().enumerate().map(|(field, m)| format!("exact(c{field}, m => {m})")).collect();
        let rule = |rule: &Vec<usize>| {
            format!("({})", rule.iter().map(|field| format!("c{field}")).collect::<Vec<_>>().join(", "))
        };
        let top_k = if self.top_k == usize::MAX { "'all'".to_owned() } else { self.top_k.to_string() };
        let only_if = if *modulus > 1 { format!(", only_if => (a_n + b_n) % {modulus} = 0") } else { String::new() };
        format!(
            "SELECT a_n, b_n, CAST(weight * 65536 AS BIGINT), status, match_rank, tied, stage
             FROM PRL_LINK(a, (SELECT * FROM b WHERE n >= 0), compare => [{}], block => [{}], stop_at_link => {stop_at_link},
                 lower => {LOWER}, upper => {UPPER}, min_weight => {min_weight}, top_k => {top_k}, one_to_one => {one_to_one}{only_if})",
            compare.join(", "),
            self.rules.iter().map(rule).collect::<Vec<_>>().join(", "),
        )
    }

    fn stage(&self, left: usize, right: usize) -> Option<usize> {
        let (x, y) = (&self.sides[0][left], &self.sides[1][right]);
        self.rules
            .iter()
            .position(|rule| rule.iter().all(|&field| x[field].is_some() && x[field] == y[field]))
            .map(|index| index + 1)
    }

    fn expected(&self) -> Vec<String> {
        let [left, right] = &self.sides;
        let mut counts: HashMap<(usize, Option<i64>), f64> = HashMap::new();
        right
            .iter()
            .flat_map(|row| row.iter().copied().enumerate())
            .for_each(|cell| *counts.entry(cell).or_default() += 1.0);
        // Each comparison's weight is rounded to 1/65536.
        let weight = |field: usize, x: Option<i64>, y: Option<i64>| {
            let (m, present) = (self.m[field], right.len() as f64 - counts.get(&(field, None)).unwrap_or(&0.0));
            let u = counts.get(&(field, x)).map_or(1.0 / (present + 1.0), |count| count / present).min(m);
            let ratio = if x? == y? { m / u } else { (1.0 - m) / (1.0 - u) };
            Some((ratio.log2() * 65536.0).round() / 65536.0)
        };
        let mut pairs = Vec::new();
        for (l, x) in left.iter().enumerate() {
            let mut found: Vec<Pair<f64>> = (0..right.len())
                .filter(|&r| (l + r) % self.modulus == 0 && (self.rules.is_empty() || self.stage(l, r).is_some()))
                .map(|r| Pair {
                    left: l,
                    right: r,
                    score: (0..self.m.len()).filter_map(|field| weight(field, x[field], right[r][field])).sum(),
                })
                .filter(|pair| pair.score >= self.min_weight)
                .collect();
            let first_link =
                found.iter().filter(|pair| pair.score > UPPER).filter_map(|pair| self.stage(l, pair.right)).min();
            found.retain(|pair| !self.stop_at_link || first_link.is_none() || self.stage(l, pair.right) <= first_link);
            pairs.extend(found);
        }

        let mut unmatched: Vec<Option<&str>> = vec![Some("non_link"); left.len()];
        pairs.iter().for_each(|pair| unmatched[pair.left] = Some("displaced"));
        let mut rows = Vec::new();
        for (Pair { left, right, score }, rank, tied) in
            rank(pairs, [&self.keys[0], &self.keys[1]], self.top_k, self.one_to_one)
        {
            let status = [(score > UPPER, "link"), (score >= LOWER, "possible_link"), (true, "non_link")]
                .into_iter()
                .find(|case| case.0)
                .unwrap()
                .1;
            let stage = self.stage(left, right).map_or("-".to_owned(), |stage| stage.to_string());
            rows.push(format!("{left} {right} {} {status} {rank} {tied} {stage}", (score * 65536.0) as i64));
            unmatched[left] = None;
        }
        rows.extend(
            unmatched.iter().enumerate().filter_map(|(left, status)| Some(format!("{left} - - {} - - -", (*status)?))),
        );
        rows.sort();
        rows
    }
}

#[test]
fn every_backend_equals_a_nested_loop() {
    for seed in 0..120 {
        let random = &mut Rng::with_seed(seed);
        let case = Case::random(random);
        let (session, sql, expected) = (case.session(), case.sql(), case.expected());
        session.expect_on_every_backend(&sql, &expected, seed, random);
    }
}

fn pairs_scored(session: &Session, sql: &str) -> f64 {
    let plan = session.plan(&format!("EXPLAIN ANALYZE {sql}"));
    let figure = plan.split_once("pairs_scored=").unwrap().1.split([',', ']']).next().unwrap();
    let (number, unit) = figure.split_once(' ').unwrap_or((figure, ""));
    number.parse::<f64>().unwrap()
        * 1000f64.powi(["", "K", "M", "B"].iter().position(|&known| known == unit).unwrap() as i32)
}

/// At this size keys of several attributes are chosen, large buckets go in pieces, and some rows are scanned.
#[test]
fn pruning_skips_most_pairs_of_a_registry_and_loses_none() {
    let program = Program::with_sample(40_000);
    let session = Session::new();
    let folder = program.folder().display();
    let link = |arguments: &str| {
        format!(
            "SELECT a_id, b_id, weight, match_rank, tied, stage FROM PRL_LINK('{folder}/sample/reports.parquet', '{folder}/sample/registry.parquet', model => 'ekr'{arguments})"
        )
    };
    for arguments in [
        "",
        ", block => []",
        ", block => [], min_weight => -20, top_k => 3",
        ", block => [gender], min_weight => 0, one_to_one => true",
    ] {
        session.use_backend(("native", "exhaustive"));
        let expected = session.sorted_rows(&link(arguments));
        for (backend, memory) in BACKENDS.into_iter().filter(|backend| backend.1 == "auto").zip(["auto", "1M", "auto"])
        {
            session.use_backend(backend);
            session.rows(&format!("SET linkage.device_memory = '{memory}'"));
            assert_same_rows(&session.sorted_rows(&link(arguments)), &expected, &format!("{backend:?}{arguments}"));
        }
    }

    let all_pairs = 8000.0 * 40_000.0;
    session.use_backend(("native", "auto"));
    assert!(pairs_scored(&session, &link(", block => []")) < all_pairs / 200.0);
    session.use_backend(("opencl", "exhaustive"));
    assert_eq!(pairs_scored(&session, &link(", block => []")), all_pairs);
    assert!(pairs_scored(&session, &link(", block => [(birth_day, birth_month, birth_year)]")) < all_pairs / 5000.0);
}

#[test]
fn identical_rows_are_not_all_compared() {
    let session = Session::after(
        "CREATE TABLE t AS SELECT value AS id, CASE WHEN value % 2 = 0 THEN 0 ELSE value END AS name FROM range(60000)",
    );
    let sql = "SELECT count(DISTINCT b_id), count(*) FILTER (WHERE tied) FROM PRL_LINK(t, t, compare => [exact(name, m => 0.9)], lower => 0.5, upper => 5)";
    session.expect(sql, &["30001 30000"]);
    assert!(pairs_scored(&session, sql) < 30_000.0 * 30_000.0 / 20.0);
}
