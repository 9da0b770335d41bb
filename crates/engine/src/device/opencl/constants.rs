//! A kernel's source, and the constants that tune it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::discover::Device;

pub struct KernelSource {
    pub name: &'static str,
    pub source: &'static str,
    /// The product of the constants whose names start with `GROUP` is the size of a work-group.
    pub constants: &'static [Constant],
    /// Rules out combinations that the kernel does not support.
    pub supports: fn(&Constants) -> bool,
}

pub struct Constant {
    pub name: &'static str,
    pub on_cpu: usize,
    pub on_gpu: usize,
    pub choices: &'static [usize],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Constants(BTreeMap<String, usize>);

/// Every GPU in use runs groups of this size.
const MAX_GROUP_ITEMS: usize = 256;

impl KernelSource {
    pub fn shaped_for(&self, cpu: bool) -> Constants {
        let value = |constant: &Constant| if cpu { constant.on_cpu } else { constant.on_gpu };
        Constants(self.constants.iter().map(|constant| (constant.name.to_owned(), value(constant))).collect())
    }

    /// Falls back to the CPU's shape, whose groups of one item any device can run.
    pub fn defaults(&self, device: &Device) -> Constants {
        Some(self.shaped_for(device.is_cpu))
            .filter(|shape| self.allows(shape, device))
            .unwrap_or_else(|| self.shaped_for(true))
    }

    /// Lists the settings that differ from `centre` in one constant, the smallest changes first.
    pub fn neighbours(&self, centre: &Constants) -> Vec<Constants> {
        let mut changes = Vec::new();
        for constant in self.constants {
            let place = constant.choices.iter().position(|&choice| choice == centre.get(constant.name)).unwrap_or(0);
            changes.extend(
                constant
                    .choices
                    .iter()
                    .enumerate()
                    .map(|(index, &choice)| (index.abs_diff(place), constant.name, choice)),
            );
        }
        changes.sort_by_key(|&(distance, ..)| distance);
        changes.into_iter().map(|(_, name, choice)| centre.clone().with(name, choice)).collect()
    }

    pub fn allows(&self, constants: &Constants, device: &Device) -> bool {
        let is_a_choice =
            |constant: &Constant| constants.0.get(constant.name).is_some_and(|value| constant.choices.contains(value));
        constants.0.len() == self.constants.len()
            && self.constants.iter().all(is_a_choice)
            && constants.group_items() <= device.max_group.min(MAX_GROUP_ITEMS)
            && (self.supports)(constants)
    }
}

impl Constants {
    pub fn get(&self, name: &str) -> usize {
        self.0[name]
    }

    pub fn with(mut self, name: &str, value: usize) -> Self {
        self.0.insert(name.to_owned(), value);
        self
    }

    pub(super) fn group_items(&self) -> usize {
        self.0.iter().filter(|(name, _)| name.starts_with("GROUP")).map(|(_, value)| value).product()
    }

    pub(super) fn with_half_the_group(mut self) -> Self {
        let sizes = self.0.iter_mut().filter(|(name, _)| name.starts_with("GROUP")).map(|(_, value)| value);
        sizes.max().into_iter().for_each(|largest| *largest /= 2);
        self
    }

    pub(super) fn compiler_options(&self) -> String {
        self.0.iter().map(|(name, value)| format!(" -D {name}={value}")).collect()
    }
}

impl fmt::Display for Constants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings: Vec<String> = self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&settings.join(" "))
    }
}
