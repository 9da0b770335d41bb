//! The schemas, relations and functions that have names.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::relation::Relation;

/// The served relations are fixed when the server starts, and so are their oids.
#[derive(Debug)]
pub struct Catalog {
    pub(crate) schemas: BTreeMap<String, i32>,
    pub(crate) relations: Vec<Relation>,
    pub(crate) functions: BTreeMap<i32, String>,
    /// The oid of the first function with each name.
    pub(crate) function_oids: HashMap<String, i32>,
    /// The keywords that must be quoted to serve as names.
    pub(crate) reserved_words: HashSet<String>,
}

impl Catalog {
    /// Quotes a name if SQL needs that.
    pub(crate) fn quote(&self, name: &str) -> String {
        let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '_'));
        if is_plain && !self.reserved_words.contains(name) {
            name.to_owned()
        } else {
            format!("\"{}\"", name.replace('"', "\"\""))
        }
    }

    pub(crate) fn has_schema(&self, name: &str) -> bool {
        self.schemas.contains_key(name)
    }

    pub(crate) fn has_relation(&self, schema: &str, name: &str) -> bool {
        self.relation_named(schema, name).is_some()
    }

    pub(crate) fn view_definition(&self, oid: i32) -> Option<&str> {
        self.relation(oid)?.definition.as_deref()
    }

    pub(crate) fn relation(&self, oid: i32) -> Option<&Relation> {
        self.relations.iter().find(|relation| relation.oid == oid)
    }

    pub(crate) fn relation_named(&self, schema: &str, name: &str) -> Option<&Relation> {
        self.relations.iter().find(|relation| relation.name == name && relation.schema == schema)
    }
}
