//! A table or view, as the catalog describes it.

use std::ops::RangeFrom;

use datafusion::catalog::SchemaProvider;
use datafusion::datasource::TableType;
use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::Statement;
use linkage_syntax::fragment_parser;
use postgres_types::Type;

use crate::values::{NO_MODIFIER, built_in, pg_type_of, type_modifier};

/// DataFusion's information schema has this view, and PostgreSQL's has not.
const DF_SETTINGS: &str = "information_schema df_settings 16383 v name:text value:text description:text";

#[derive(Clone, Debug)]
pub struct Relation {
    pub oid: i32,
    pub schema: String,
    pub name: String,
    /// As in `pg_class`: `r` for a table and `v` for a view. `f` is the result of a function, which is not listed there.
    pub kind: &'static str,
    pub columns: Vec<Attribute>,
    /// The query of a served view.
    pub definition: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub pg_type: Type,
    pub modifier: i32,
    pub is_required: bool,
}

impl Relation {
    pub fn of_system() -> Vec<Self> {
        let lines = include_str!("relations.txt").lines().chain([DF_SETTINGS]);
        lines.map(|line| Self::declared(line).expect("relations.sql prints whole lines")).collect()
    }

    fn declared(line: &'static str) -> Option<Self> {
        let mut words = line.split(' ');
        let (schema, name, oid, kind) = (words.next()?, words.next()?, words.next()?, words.next()?);
        let column = |word: &str| {
            let (name, pg_type) = word.trim_end_matches('!').split_once(':')?;
            // Two columns of statistics have a type that is not built in.
            let pg_type = built_in(pg_type).unwrap_or(Type::TEXT);
            Some(Attribute { name: name.to_owned(), pg_type, modifier: NO_MODIFIER, is_required: word.ends_with('!') })
        };
        let columns = words.map(column).collect::<Option<_>>()?;
        Some(Self {
            oid: oid.parse().ok()?,
            schema: schema.to_owned(),
            name: name.to_owned(),
            kind,
            columns,
            definition: None,
        })
    }

    pub async fn of_schema(name: &str, schema: &dyn SchemaProvider, oids: &mut RangeFrom<i32>) -> Result<Vec<Self>> {
        let (mut tables, mut relations) = (schema.table_names(), Vec::new());
        tables.sort();
        for (table_name, oid) in tables.into_iter().zip(oids) {
            let Some(table) = schema.table(&table_name).await? else { continue };
            let columns = table
                .schema()
                .fields()
                .iter()
                .map(|field| Attribute {
                    name: field.name().clone(),
                    pg_type: pg_type_of(field.data_type()),
                    modifier: type_modifier(field.data_type()),
                    is_required: !field.is_nullable(),
                })
                .collect();
            let kind = if table.table_type() == TableType::View { "v" } else { "r" };
            let definition = table.get_table_definition().and_then(query_of_view);
            relations.push(Self { oid, schema: name.to_owned(), name: table_name, kind, columns, definition });
        }
        Ok(relations)
    }
}

fn query_of_view(create_view: &str) -> Option<String> {
    match fragment_parser(create_view).ok()?.parse_statement().ok()? {
        Statement::CreateView(view) => Some(format!("{};", view.query)),
        _ => None,
    }
}
