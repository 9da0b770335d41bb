//! What all connections share: the served folder as tables, the views, the settings, the memory, and the
//! prepared right sides.

use std::path::Path;
use std::sync::Arc;

use datafusion::common::TableReference;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::prelude::{SessionConfig, SessionContext};
use linkage_io::error::message_of;
use linkage_io::files::{FileTable, Root, is_hidden, table_name};
use linkage_postgres::{Backends, Catalog, DATABASE, Settings, install_catalog};

use super::args::ServeArgs;
use super::function_limits;
use crate::program::context::base_context;
use crate::program::failure::Failure;
use crate::program::output::OutputFormat;
use crate::program::runner::Runner;
use crate::program::script::read_script;
use crate::sql::{WithoutSecrets, install_cache};

pub struct SharedState {
    /// The session without the linkage functions, which each connection registers for itself.
    base: SessionState,
    /// The settings as the start-up scripts left them.
    pub settings: Settings,
    pub catalog: Arc<Catalog>,
    pub backends: Arc<Backends>,
}

impl SharedState {
    pub async fn open(args: &ServeArgs) -> Result<Self, Failure> {
        let folder = args.data.canonicalize().map_err(|error| Failure::cannot_read(&args.data, &error))?;
        let root = Root::Confined(folder.as_path().into());
        let config = SessionConfig::new()
            .with_default_catalog_and_schema(DATABASE, "public")
            .with_extension(Arc::new(root.clone()));
        let context = base_context(config, args.memory_limit)?;
        function_limits::install(&context);
        let base = context.state();

        add_files(&context, &folder, &root).await.map_err(|error| Failure::cannot_read(&args.data, &error))?;
        let runner = Runner::new(context, OutputFormat::Table, Arc::default(), Default::default())?;
        for path in &args.file {
            runner.run(&read_script(path)?, None).await?;
        }
        // A script may have set a memory limit, which replaces the runtime.
        let base = datafusion::execution::SessionStateBuilder::new_from_existing(base)
            .with_runtime_env(runner.context.runtime_env())
            .build();
        let shared = SessionContext::new_with_state(base);
        install_cache(&shared, None);
        let catalog = install_catalog(&shared).await?;
        let settings = Settings::new(Arc::clone(runner.context.copied_config().options()));
        Ok(Self { base: shared.state(), settings, catalog, backends: Arc::default() })
    }

    /// Creates the context for one connection. It shares the tables.
    pub fn new_context(&self) -> Result<SessionContext> {
        let mut state = self.base.clone();
        state.config_mut().set_extension(Arc::new(WithoutSecrets));
        let context = SessionContext::new_with_state(state);
        crate::register(&context)?;
        Ok(context)
    }
}

/// Registers each data file and subfolder as a table. An unreadable one gives only a warning, so that the others
/// are still served.
async fn add_files(context: &SessionContext, folder: &Path, root: &Root) -> std::io::Result<()> {
    let mut entries = folder
        .read_dir()?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<std::io::Result<Vec<_>>>()?;
    entries.sort();
    for entry in entries.iter().filter(|entry| !is_hidden(entry)) {
        let stem = table_name(entry).or(folder.join(entry).is_dir().then_some(entry));
        let Some(mut name) = stem.map(str::to_lowercase) else { continue };
        if context.table_exist(TableReference::bare(&*name)).unwrap_or(false) {
            name = entry.to_lowercase().replace('.', "_");
        }
        let added = async {
            let table = FileTable::open(entry, root.clone(), &context.state()).await?;
            table.warnings().for_each(|warning| eprintln!("Warning: {}", warning.text));
            context.register_table(TableReference::bare(name), Arc::new(table))
        };
        if let Err(error) = added.await {
            eprintln!("Warning: {}. It is not served", message_of(&error));
        }
    }
    Ok(())
}
