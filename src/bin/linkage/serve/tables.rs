//! What all connections share: the served folder as tables, the views, the settings and the memory.

use std::path::Path;
use std::sync::Arc;

use datafusion::common::TableReference;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::internal::{FileTable, Root, is_hidden, message_of, table_name};

use super::{Options, guards, pg_catalog};
use crate::engine::plain_context;
use crate::failure::Failure;
use crate::format::Format;
use crate::runner::Runner;

pub const CATALOG: &str = "linkage";

pub struct Tables {
    /// Before our functions are registered, since they belong to one connection.
    plain: SessionState,
    /// As the start-up scripts left them.
    options: Arc<ConfigOptions>,
}

impl Tables {
    pub async fn open(options: &Options) -> Result<Self, Failure> {
        let folder = options.data.canonicalize().map_err(|error| Failure::cannot_read(&options.data, &error))?;
        let root = Root::Confined(folder.as_path().into());
        let config = SessionConfig::new()
            .with_default_catalog_and_schema(CATALOG, "public")
            .with_extension(Arc::new(root.clone()));
        let context = plain_context(config, options.memory_limit)?;
        pg_catalog::install(&context)?;
        guards::install(&context);
        let plain = context.state();

        add_files(&context, &folder, &root).await.map_err(|error| Failure::cannot_read(&options.data, &error))?;
        let runner = Runner::new(context, Format::Table)?;
        for path in &options.file {
            runner.run(&crate::read_script(path)?, false).await?;
        }
        // A script may have set a memory limit, which replaces the runtime.
        let plain = datafusion::execution::SessionStateBuilder::new_from_existing(plain)
            .with_runtime_env(runner.context.runtime_env())
            .build();
        Ok(Self { plain, options: Arc::clone(runner.context.copied_config().options()) })
    }

    /// One with settings of its own.
    pub fn new_context(&self) -> Result<SessionContext> {
        let context = SessionContext::new_with_state(self.plain.clone());
        datafusion_linkage::register(&context)?;
        *context.state_ref().write().config_mut().options_mut() = ConfigOptions::clone(&self.options);
        Ok(context)
    }
}

/// One unreadable file must not keep the others from being served.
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
            table.warnings().for_each(|warning| eprintln!("Warning: {warning}"));
            context.register_table(TableReference::bare(name), Arc::new(table))
        };
        if let Err(error) = added.await {
            eprintln!("Warning: {}. It is not served", message_of(&error));
        }
    }
    Ok(())
}
