//! No setting changes a result. The engine's own tests hold the result itself to a nested loop.

use fastrand::Rng;

use crate::random_inputs::{QUERY_KINDS, add_tables, pick, random_query};
use crate::support::{BACKENDS, Session, assert_same_rows};

#[test]
fn every_backend_gives_the_same_rows_in_any_batches_and_partitions() {
    for seed in 0..28 {
        let random = &mut Rng::with_seed(seed);
        let (session, sql) = (Session::new(), random_query(random, seed as usize % QUERY_KINDS));
        add_tables(&session, seed, [random.usize(1..80), random.usize(100..600)]);
        let expected = session.sorted_rows(&sql);
        for backend in BACKENDS {
            session.use_backend(backend);
            session.rows(&format!("SET datafusion.execution.batch_size = {}", pick(random, &[1, 7, 100, 8192])));
            session.rows(&format!("SET datafusion.execution.target_partitions = {}", pick(random, &[1, 2, 5])));
            session.rows(&format!("SET linkage.device_memory = '{}'", pick(random, &["auto", "1M"])));
            assert_same_rows(&session.sorted_rows(&sql), &expected, &format!("seed {seed}, {backend:?}: {sql}"));
        }
    }
}
