//! Fills the catalog's tables when the server starts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, Int32Array, ListBuilder, RecordBatch, StringArray, StringBuilder, new_null_array,
};
use arrow::compute::kernels::cmp::lt;
use arrow::compute::{concat_batches, filter_record_batch};
use arrow::datatypes::{DataType, Int32Type};
use datafusion::common::ScalarValue;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::sqlparser::ast::Statement;
use datafusion_pg_catalog::pg_catalog::{ArrowTable, PgCatalogStaticTables};
use linkage_syntax::fragment_parser;
use postgres_types::Type;

use super::batch::batch_of;
use super::objects::Catalog;
use super::relation::Relation;
use super::table::CatalogTable;
use crate::identity::{DATABASE, DATABASE_OID, USER, USER_OID};
use crate::values::{NO_MODIFIER, element_of, type_name};

/// Built-in objects from this oid on depend on the system that the export was made on.
const FIRST_UNPINNED_OID: i32 = 12_000;

pub async fn fill(
    catalog: &Catalog,
    built_in: &PgCatalogStaticTables,
    served: &SessionState,
) -> Result<Vec<Arc<CatalogTable>>> {
    let exports = HashMap::from([
        ("pg_aggregate", &built_in.pg_aggregate),
        ("pg_am", &built_in.pg_am),
        ("pg_cast", &built_in.pg_cast),
        ("pg_collation", &built_in.pg_collation),
        ("pg_language", &built_in.pg_language),
        ("pg_opclass", &built_in.pg_opclass),
        ("pg_operator", &built_in.pg_operator),
        ("pg_opfamily", &built_in.pg_opfamily),
        ("pg_proc", &built_in.pg_proc),
        ("pg_range", &built_in.pg_range),
        ("pg_tablespace", &built_in.pg_tablespace),
        ("pg_type", &built_in.pg_type),
        ("pg_get_keywords()", &built_in.pg_get_keywords),
    ]);
    let context = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(1));
    register_sources(&context, catalog, served)?;
    context.register_batch("types", whole(&built_in.pg_type)?)?;
    let mut queried = HashMap::new();
    for statement in fragment_parser(include_str!("contents.sql"))?.parse_statements()? {
        let Statement::Insert(insert) = statement else { continue };
        let Some(query) = insert.source else { continue };
        let frame = context.sql(&query.to_string()).await?;
        let (schema, batches) = (Arc::clone(frame.schema().inner()), frame.collect().await?);
        let rows = concat_batches(&batches.first().map_or(schema, RecordBatch::schema), &batches)?;
        context.register_batch(insert.table.to_string(), rows.clone())?;
        queried.insert(insert.table.to_string(), rows);
    }
    let table = |relation: &Relation| {
        let exported =
            exports.get(relation.name.as_str()).map(|export| imported(export, relation, catalog)).transpose()?;
        CatalogTable::new(relation, exported.as_ref().or(queried.get(&relation.name))).map(Arc::new)
    };
    catalog.relations.iter().filter(|relation| relation.oid < DATABASE_OID).map(table).collect()
}

/// Registers the tables that `contents.sql` reads.
fn register_sources(context: &SessionContext, catalog: &Catalog, served: &SessionState) -> Result<()> {
    let relations = || catalog.relations.iter().filter(|relation| relation.kind != "f");
    let server = batch_of(["database_oid", "database_name", "user_oid", "user_name"], [()], |()| {
        [DATABASE_OID.into(), DATABASE.into(), USER_OID.into(), USER.into()]
    });
    let schemas =
        batch_of(["schema_oid", "schema_name"], &catalog.schemas, |(name, &oid)| [oid.into(), name.as_str().into()]);
    let names = ["relation_oid", "schema_name", "relation_name", "kind", "width", "definition"];
    let described = batch_of(names, relations(), |Relation { oid, schema, name, kind, columns, definition }| {
        let (schema, name) = (schema.as_str().into(), name.as_str().into());
        [
            (*oid).into(),
            schema,
            name,
            (*kind).into(),
            (columns.len() as i32).into(),
            ScalarValue::Utf8(definition.clone()),
        ]
    });
    let columns = relations().flat_map(|relation| (1..).zip(&relation.columns).map(|column| (relation.oid, column)));
    let names = ["relation_oid", "place", "column_name", "type_oid", "type_name", "modifier", "is_required"];
    let columns = batch_of(names, columns, |(oid, (place, column)): (i32, (i32, _))| {
        let (name, type_oid) = (column.name.as_str().into(), (column.pg_type.oid() as i32).into());
        let type_name = type_name(&column.pg_type, NO_MODIFIER).into();
        [oid.into(), place.into(), name, type_oid, type_name, column.modifier.into(), column.is_required.into()]
    });
    let functions = served.scalar_functions().keys().chain(served.aggregate_functions().keys());
    let functions = batch_of(["function_name"], functions, |name| [name.as_str().into()]);
    for (name, rows) in [
        ("server", server),
        ("schemas", schemas),
        ("relations", described),
        ("attributes", columns),
        ("functions", functions),
    ] {
        context.register_batch(name, rows?)?;
    }
    Ok(())
}

fn whole(export: &ArrowTable) -> Result<RecordBatch> {
    Ok(concat_batches(&export.schema(), export.data())?)
}

fn column<'a>(rows: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    rows.column_by_name(name).ok_or_else(|| DataFusionError::Internal(format!("the catalog's export lacks {name}")))
}

/// The exports hold functions by their names, and arrays as text. This gives both the types that they are declared with.
fn imported(export: &ArrowTable, relation: &Relation, catalog: &Catalog) -> Result<RecordBatch> {
    let mut rows = whole(export)?;
    if let Some(oids) = rows.column_by_name("oid") {
        rows = filter_record_batch(&rows, &lt(oids, &Int32Array::new_scalar(FIRST_UNPINNED_OID))?)?;
    }
    let columns = relation.columns.iter().filter_map(|declared| {
        let values = rows.column_by_name(&declared.name)?;
        let typed = match (values.as_string_opt::<i32>(), &declared.pg_type) {
            // The privileges name roles that this server does not have.
            (_, &Type::ACLITEM_ARRAY) => new_null_array(&DataType::Null, values.len()),
            (Some(names), &Type::REGPROC) => {
                let oid = |name: &str| {
                    catalog.function_oids.get(name.trim_start_matches("pg_catalog.")).map_or(0, |&oid| oid)
                };
                Arc::new(names.iter().map(|name| name.map(oid)).collect::<Int32Array>())
            }
            (Some(texts), array) if element_of(array).is_some() => lists(texts),
            _ => Arc::clone(values),
        };
        Some((&declared.name, typed))
    });
    Ok(RecordBatch::try_from_iter(columns)?)
}

/// Reads texts such as `23 25` and `['a', 'b']`.
fn lists(texts: &StringArray) -> ArrayRef {
    let mut lists = ListBuilder::new(StringBuilder::new());
    for text in texts {
        let items = text.map(|text| text.split(['[', ']', ',', ' ']).filter(|item| !item.is_empty()));
        lists.append_option(items.map(|items| items.map(|item| Some(item.trim_matches('\'')))));
    }
    Arc::new(lists.finish())
}

pub fn function_names(built_in: &PgCatalogStaticTables) -> Result<BTreeMap<i32, String>> {
    let rows = whole(&built_in.pg_proc)?;
    let (oids, names) =
        (column(&rows, "oid")?.as_primitive::<Int32Type>(), column(&rows, "proname")?.as_string::<i32>());
    Ok(oids.iter().zip(names).filter_map(|(oid, name)| Some((oid?, name?.to_owned()))).collect())
}

pub fn reserved_words(built_in: &PgCatalogStaticTables) -> Result<HashSet<String>> {
    let rows = whole(&built_in.pg_get_keywords)?;
    let (words, kinds) = (column(&rows, "word")?.as_string::<i32>(), column(&rows, "catdesc")?.as_string::<i32>());
    let reserved = words.iter().zip(kinds).filter(|(_, kind)| *kind != Some("unreserved"));
    Ok(reserved.filter_map(|(word, _)| Some(word?.to_owned())).collect())
}
