//! `pg_catalog` and `information_schema`: every table and view that PostgreSQL 16 has there, with its columns' types.
//!
//! `relations.txt` declares them. Their rows come from three places: PostgreSQL's built-in objects from
//! datafusion-pg-catalog, the served tables from `contents.sql`, and what changes with the connection from `live`.
//! All others are empty, because the server has no keys, indexes, triggers and so on.

mod batch;
mod contents;
mod live;
mod objects;
mod relation;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::catalog::{MemorySchemaProvider, SchemaProvider};
use datafusion::error::{DataFusionError, Result};
use datafusion::prelude::SessionContext;
use datafusion_pg_catalog::pg_catalog::PgCatalogStaticTables;

pub use self::objects::Catalog;
use self::relation::Relation;
pub use self::table::CatalogTable;
use crate::identity::{DATABASE, DATABASE_OID};

/// Clients tell users' objects from the system's by an oid of at least 16384.
const FIRST_SERVED_OID: i32 = DATABASE_OID + 1;
const FIXED_SCHEMAS: [(&str, i32); 3] = [("pg_catalog", 11), ("public", 2200), ("information_schema", 12_404)];

/// Adds both schemas to the context's default database, and the functions that PostgreSQL has and DataFusion lacks.
pub async fn install_catalog(context: &SessionContext) -> Result<Arc<Catalog>> {
    let database = context.catalog(DATABASE).ok_or_else(|| DataFusionError::Internal("no database".to_owned()))?;
    let (mut oids, mut relations) = (FIRST_SERVED_OID.., Relation::of_system());
    let mut schemas: BTreeMap<_, _> = FIXED_SCHEMAS.map(|(name, oid)| (name.to_owned(), oid)).into();
    let mut served = database.schema_names();
    served.sort();
    for name in served {
        let Some(schema) = database.schema(&name) else { continue };
        relations.extend(Relation::of_schema(&name, &*schema, &mut oids).await?);
        schemas.entry(name).or_insert_with(|| oids.next().unwrap_or_default());
    }

    let built_in = PgCatalogStaticTables::try_new()?;
    let functions = contents::function_names(&built_in)?;
    let function_oids = functions.iter().rev().map(|(&oid, name)| (name.clone(), oid)).collect();
    let catalog =
        Catalog { schemas, relations, functions, function_oids, reserved_words: contents::reserved_words(&built_in)? };

    let tables = contents::fill(&catalog, &built_in, &context.state()).await?;
    for name in ["pg_catalog", "information_schema"] {
        let schema = MemorySchemaProvider::new();
        for table in tables.iter().filter(|table| table.relation.schema == name) {
            schema.register_table(table.relation.name.clone(), table.clone())?;
        }
        database.register_schema(name, Arc::new(schema))?;
    }
    datafusion_pg_functions::register_all(&mut *context.state_ref().write());
    Ok(Arc::new(catalog))
}
