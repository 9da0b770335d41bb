//! Goes between the names of objects and their oids, for `regclass` and its kin.

use arrow::array::{Array, AsArray, StringArray};
use arrow::datatypes::Int32Type;
use postgres_types::Type;

use crate::identifiers::identifiers;
use crate::identity::{DATABASE, USER, USER_OID};
use crate::scope::Scope;
use crate::values::{NO_MODIFIER, parse_type, type_name};

impl Scope {
    /// Returns the first schema of the search path that has a relation by this name.
    pub(crate) fn schema_of(&self, relation: &str) -> Option<&str> {
        self.searched_schemas().find(|schema| self.catalog.has_relation(schema, relation))
    }

    /// Returns whether the relation is the one that its name means without a schema.
    pub(crate) fn is_visible(&self, oid: i32) -> Option<bool> {
        let relation = self.catalog.relation(oid)?;
        Some(self.schema_of(&relation.name) == Some(&relation.schema))
    }

    /// `kind` is `regclass`, `regtype` or the like. A number stands for itself.
    pub(crate) fn oid_of(&self, kind: &Type, text: &str) -> Option<i32> {
        if let Ok(oid) = if text == "-" { Ok(0) } else { text.parse() } {
            return Some(oid);
        }
        let (catalog, without_arguments) = (&self.catalog, text.split('(').next()?);
        let names = identifiers(if *kind == Type::REGPROCEDURE { without_arguments } else { text }, '.');
        match (kind, &names.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
            (&Type::REGTYPE, _) => parse_type(text).map(|(pg_type, _)| pg_type.oid() as i32),
            (&Type::REGCLASS, [name]) => Some(catalog.relation_named(self.schema_of(name)?, name)?.oid),
            (&Type::REGCLASS, [schema, name] | [DATABASE, schema, name]) => {
                Some(catalog.relation_named(schema, name)?.oid)
            }
            (&Type::REGPROC | &Type::REGPROCEDURE, [name] | ["pg_catalog", name]) => {
                catalog.function_oids.get(*name).copied()
            }
            (&Type::REGNAMESPACE, [name]) => catalog.schemas.get(*name).copied(),
            (&Type::REGROLE, [USER]) => Some(USER_OID),
            _ => None,
        }
    }

    /// Writes oids as names. One that names nothing is written as its number.
    pub(crate) fn names_of(&self, kind: &Type, oids: &dyn Array) -> StringArray {
        let name = |oid: i32| {
            self.name_of(kind, oid).unwrap_or_else(|| if oid == 0 { "-".to_owned() } else { oid.to_string() })
        };
        oids.as_primitive::<Int32Type>().iter().map(|oid| oid.map(name)).collect()
    }

    fn name_of(&self, kind: &Type, oid: i32) -> Option<String> {
        let catalog = &self.catalog;
        match *kind {
            Type::REGTYPE => Some(type_name(&Type::from_oid(oid as u32)?, NO_MODIFIER)),
            Type::REGCLASS => {
                let relation = catalog.relation(oid)?;
                let [schema, name] = [&relation.schema, &relation.name].map(|name| catalog.quote(name));
                Some(if self.is_visible(oid)? { name } else { format!("{schema}.{name}") })
            }
            Type::REGNAMESPACE => {
                catalog.schemas.iter().find(|(_, known)| **known == oid).map(|(name, _)| catalog.quote(name))
            }
            Type::REGROLE => (oid == USER_OID).then(|| USER.to_owned()),
            _ => catalog.functions.get(&oid).cloned(),
        }
    }
}
