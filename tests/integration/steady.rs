//! Harmless changes to an input must not change how well it is linked or clustered without arguments.

use fastrand::Rng;

use crate::made_up::{Row, common_word, households, movers, some_with_errors, with_errors, word};
use crate::quality::{clustered, clusters_f1, linked, links_f1, number};

const MAX_LOSS: f64 = 0.03;

type Change = fn(&mut Rng, &[Row]) -> Vec<Row>;

const CHANGES: [(&str, Change); 4] = [
    ("idle columns", with_idle_columns),
    ("other names", |_, rows| {
        rows.iter().map(|(entity, cells)| (*entity, cells.iter().rev().cloned().collect())).collect()
    }),
    ("a tenth loaded twice", |random, rows| [rows, &some_with_errors(random, rows, 0.1, [0.0; 2])].concat()),
    ("fewer rows", |random, rows| some_with_errors(random, rows, 0.95, [0.0; 2])),
];

/// Adds an import's number, file and date, which agree together, and a clerk and a fee.
fn with_idle_columns(random: &mut Rng, rows: &[Row]) -> Vec<Row> {
    let extended = |(entity, cells): &Row| {
        let (import, clerk, fee) = (random.usize(1..10), word(random.usize(..5)), 500.0 * random.f64().powi(2));
        let idle = [
            import.to_string(),
            format!("part-{import}.xlsx"),
            format!("2024-0{import}-15"),
            clerk,
            format!("{fee:.2}"),
        ];
        (*entity, [&cells[..], &idle].concat())
    };
    rows.iter().map(extended).collect()
}

#[track_caller]
fn assert_clusters_steadily(rows: &[Row], min_f1: f64) {
    let plain = clusters_f1(&clustered(rows));
    assert!(plain >= min_f1, "F1 is {plain}");
    for (name, change) in CHANGES {
        let changed = clusters_f1(&clustered(&change(&mut Rng::with_seed(0), rows)));
        assert!(changed >= plain - MAX_LOSS, "with {name}, F1 falls from {plain} to {changed}");
    }
}

#[test]
fn households_are_clustered_by_person() {
    let random = &mut Rng::with_seed(1);
    let mut rows = households(random, 1500, 3);
    rows.extend(some_with_errors(random, &rows, 0.3, [0.08, 0.05]));
    assert_clusters_steadily(&rows, 0.96);
}

#[test]
fn people_who_move_are_clustered_with_those_who_stay() {
    assert_clusters_steadily(&movers(&mut Rng::with_seed(2), 800), 0.95);
}

/// The key implies the names, as a postcode implies a town.
#[test]
fn the_key_of_a_person_with_many_rows_is_no_place() {
    let random = &mut Rng::with_seed(7);
    let mut people = households(random, 150, 2);
    people.iter_mut().for_each(|(_, cells)| cells.push(random.u32(10_000_000..99_999_999).to_string()));
    let rows = Vec::from_iter((0..25).flat_map(|_| some_with_errors(random, &people, 0.8, [0.03, 0.1])));
    let f1 = clusters_f1(&clustered(&rows));
    assert!(f1 >= 0.97, "F1 is {f1}");
}

/// Each source has its own way to write a firm, and the first repeats its rows almost unchanged.
#[test]
fn stacked_sources_are_clustered_across_the_sources() {
    let (random, mut rows) = (&mut Rng::with_seed(3), Vec::new());
    for entity in 0..600 {
        let name = format!("{} {}", word(20_000 + entity), common_word(random, 30_000, 200));
        let (house, street, phone) =
            (random.u16(1..900), common_word(random, 5000, 400), random.u32(2_000_000..9_999_999));
        let sources =
            [("state", "Limited", "Street"), ("state", "Limited", "Street"), ("city", "Ltd", "St"), ("fund", "", "")];
        for (source, form, kind) in sources {
            let cells = vec![format!("{name} {form}"), format!("{house} {street} {kind}"), phone.to_string()];
            let (_, cells) =
                with_errors(random, &(entity, cells), if source == "state" { [0.02, 0.0] } else { [0.15, 0.1] });
            rows.extend((random.f64() < 0.7).then(|| (entity, [cells, vec![source.to_owned()]].concat())));
        }
    }
    assert_clusters_steadily(&rows, 0.95);
}

#[test]
fn households_are_linked_by_person_and_also_when_both_sides_are_stacked() {
    let random = &mut Rng::with_seed(4);
    let people = households(random, 2400, 2);
    let sides = [0.5, 0.6].map(|share| some_with_errors(random, &people, share, [0.06, 0.05]));
    let plain = links_f1(&linked(&sides[0], &sides[1]));
    assert!(plain >= 0.97, "F1 is {plain}");
    for (name, change) in CHANGES {
        let [left, right] = sides.each_ref().map(|rows| change(random, rows));
        let changed = links_f1(&linked(&left, &right));
        assert!(changed >= plain - MAX_LOSS, "with {name}, F1 falls from {plain} to {changed}");
    }
    let labelled =
        |side: usize| sides[side].iter().map(move |(entity, cells)| (*entity, [&cells[..], &[word(side)]].concat()));
    let stacked = clusters_f1(&clustered(&labelled(0).chain(labelled(1)).collect::<Vec<_>>()));
    assert!(stacked >= plain - MAX_LOSS, "in one table, F1 falls from {plain} to {stacked}");
}

/// A row's best partner is often a copy from its own source. That must not count for two strangers of one source.
#[test]
fn the_source_of_a_row_gets_no_weight() {
    let random = &mut Rng::with_seed(5);
    let people = households(random, 3000, 2);
    let of_source = |source: usize| {
        let mut rows = some_with_errors(random, &people, 0.7, [0.06, 0.05]);
        rows.extend(some_with_errors(random, &rows, 0.15, [0.01, 0.0]));
        rows.into_iter().map(move |(entity, cells)| (entity, [cells, vec![word(source)]].concat()))
    };
    let session = clustered(&Vec::from_iter((0..2).flat_map(of_source)));
    let parts = "SELECT unnest(details) AS part FROM PRL_DEDUPE(t, ignore => [entity], details => true)";
    let most = number(&session, &format!("SELECT max(abs(part.weight)) FROM ({parts}) WHERE part.field = 'c5'"));
    assert!(most < 1.0, "the source weighs {most}");
}
