//! Runs SQL over a small table `t`. It may fail, but not by a panic.

use std::sync::LazyLock;

use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::internal::{Root, fuzzing, parse_statements};
use tokio::runtime::Runtime;

const TABLE: &str = "CREATE TABLE t (id INT, name TEXT, born DATE, size DOUBLE) AS VALUES
    (1, 'Strauß', '1970-03-02', 1.5), (2, 'strauss jr', '1970-02-03', -2), (3, '', NULL, NULL), (4, NULL, '2000-01-01', 0)";

static SESSION: LazyLock<(Runtime, SessionContext)> = LazyLock::new(|| {
    // A path that the fuzzer makes up must not reach a real file.
    let no_files = Root::Confined(std::path::Path::new("/nonexistent").into());
    let config = SessionConfig::new().with_target_partitions(1).with_extension(no_files.into());
    let (runtime, context) = (Runtime::new().unwrap(), SessionContext::new_with_config(config));
    datafusion_linkage::register(&context).unwrap();
    runtime.block_on(context.sql(TABLE)).unwrap();
    (runtime, context)
});

pub fn select_from(call: &str) {
    let (runtime, context) = &*SESSION;
    let Ok(statements) = parse_statements(&format!("SELECT * FROM {call}"), context.copied_config().options()) else {
        return;
    };
    let [query] = &statements[..] else { return };
    let _ = runtime.block_on(async {
        let plan = context.state().statement_to_plan(query.clone()).await?;
        datafusion::dataframe::DataFrame::new(context.state(), plan).collect().await
    });
}

pub fn link_with(model: &str) {
    // Most inputs end here, which is far quicker than planning a query.
    if !fuzzing::is_model(model) {
        return;
    }
    select_from(&format!("PRL_LINK(t, t, model => '{}', details => true)", model.replace('\'', "''")));
}
