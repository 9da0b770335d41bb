//! The settings of one connection, which transactions commit and roll back.

mod known;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result};

use self::known::{KNOWN, parse_timeout};
use crate::error::sql_error;
use crate::identifiers::identifiers;
use crate::values::Zone;

/// The values by their names in lower case. Snapshots share one map until a value changes.
type Values = Arc<BTreeMap<String, String>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Session,
    Transaction,
}

#[derive(Clone, Debug)]
struct State {
    current: Values,
    /// The values that remain if the transaction commits.
    lasting: Values,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// DataFusion's options as the server's scripts left them. A client can change only those of extensions.
    options: Arc<ConfigOptions>,
    initial: Values,
    committed: Values,
    state: State,
    savepoints: Vec<(String, State)>,
}

impl Settings {
    pub fn new(options: Arc<ConfigOptions>) -> Self {
        let own = options.entries().into_iter().filter(|entry| !entry.key.starts_with("datafusion."));
        let usual = include_str!("defaults.txt").lines().filter_map(|line| line.split_once('='));
        let postgres = usual.chain(KNOWN.iter().map(|known| (known.name, known.default)));
        let postgres = postgres.map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let values: Values =
            Arc::new(own.filter_map(|entry| Some((entry.key, entry.value?))).chain(postgres).collect());
        let state = State { current: Arc::clone(&values), lasting: Arc::clone(&values) };
        Self { options, initial: Arc::clone(&values), committed: values, state, savepoints: Vec::new() }
    }

    /// Sets a value that came with the login. RESET returns to it.
    pub fn set_initial(&mut self, name: &str, value: &str) -> Result<()> {
        self.set(name, Some(value), Lifetime::Session)?;
        self.commit();
        self.initial = Arc::clone(&self.committed);
        Ok(())
    }

    /// `None` resets the setting. A name that the server does not know is stored, and has no effect.
    pub fn set(&mut self, name: &str, value: Option<&str>, lifetime: Lifetime) -> Result<()> {
        let name = name.to_lowercase();
        let value = match value {
            Some(value) => Some(self.check(&name, value)?),
            None => self.initial.get(&name).cloned(),
        };
        let State { current, lasting } = &mut self.state;
        for values in [Some(current), (lifetime == Lifetime::Session).then_some(lasting)].into_iter().flatten() {
            match &value {
                Some(value) => Arc::make_mut(values).insert(name.clone(), value.clone()),
                None => Arc::make_mut(values).remove(&name),
            };
        }
        Ok(())
    }

    fn check(&self, name: &str, value: &str) -> Result<String> {
        // DataFusion's settings reach the memory, threads and folders that all clients share.
        if name.starts_with("datafusion.") {
            return Err(sql_error(
                "42501",
                format!("{name} can be set only in the script that the server starts with"),
            ));
        }
        if self.is_of_extension(name) {
            ConfigOptions::clone(&self.options).set(name, value)?;
        }
        known::find(name).map_or_else(|| Ok(value.to_owned()), |known| known.check(value))
    }

    fn is_of_extension(&self, name: &str) -> bool {
        name.split_once('.').is_some_and(|(prefix, _)| self.options.extensions.iter().any(|(known, _)| known == prefix))
    }

    pub fn reset_all(&mut self) {
        self.state = State { current: Arc::clone(&self.initial), lasting: Arc::clone(&self.initial) };
    }

    pub fn commit(&mut self) {
        self.committed = Arc::clone(&self.state.lasting);
        self.roll_back();
    }

    pub fn roll_back(&mut self) {
        self.state = State { current: Arc::clone(&self.committed), lasting: Arc::clone(&self.committed) };
        self.savepoints.clear();
    }

    pub fn add_savepoint(&mut self, name: &str) -> Result<()> {
        self.savepoints.push((name.to_owned(), self.state.clone()));
        Ok(())
    }

    pub fn release_savepoint(&mut self, name: &str) -> Result<()> {
        self.savepoints.truncate(self.savepoint(name)?);
        Ok(())
    }

    pub fn roll_back_to(&mut self, name: &str) -> Result<()> {
        let index = self.savepoint(name)?;
        self.state = self.savepoints[index].1.clone();
        self.savepoints.truncate(index + 1);
        Ok(())
    }

    fn savepoint(&self, name: &str) -> Result<usize> {
        let index = self.savepoints.iter().rposition(|(known, _)| known == name);
        index.ok_or_else(|| sql_error("3B001", format!("there is no savepoint {name}")))
    }

    /// Returns the name as clients spell it, and the value.
    pub fn get<'a>(&'a self, name: &str) -> Result<(&'a str, &'a str)> {
        let (name, value) = self.state.current.get_key_value(&name.to_lowercase()).ok_or_else(|| unknown(name))?;
        Ok((spelling(name), value))
    }

    pub(crate) fn value(&self, name: &str) -> &str {
        self.state.current.get(name).map_or("", String::as_str)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.state.current.iter().map(|(name, value)| (spelling(name), value.as_str()))
    }

    /// The settings of which a client is told at login, and at each change.
    pub fn reported(&self) -> BTreeMap<String, String> {
        let names = KNOWN.iter().filter(|known| known.is_reported).map(|known| known.name);
        names.map(|name| (name.to_owned(), self.value(&name.to_lowercase()).to_owned())).collect()
    }

    pub fn timeout(&self) -> Option<Duration> {
        parse_timeout(self.value("statement_timeout")).filter(|timeout| !timeout.is_zero())
    }

    pub(crate) fn zone(&self) -> Zone {
        Zone::of_setting(self.value("timezone")).map_or_else(Zone::utc, |(zone, _)| zone)
    }

    pub(crate) fn search_path(&self) -> Vec<String> {
        identifiers(self.value("search_path"), ',')
    }

    pub(crate) fn options(&self) -> Result<ConfigOptions> {
        let mut options = ConfigOptions::clone(&self.options);
        for (name, value) in self.state.current.iter().filter(|(name, _)| self.is_of_extension(name)) {
            options.set(name, value)?;
        }
        options.execution.time_zone = Some(self.zone().name().to_string());
        Ok(options)
    }
}

fn spelling(name: &str) -> &str {
    known::find(name).map_or(name, |known| known.name)
}

fn unknown(name: &str) -> DataFusionError {
    sql_error("42704", format!("there is no setting {name}"))
}
