//! The settings of `SET linkage.*`. They decide how a result is computed, never what it is.

use std::any::Any;

use datafusion::common::config::{ConfigEntry, ConfigExtension, ExtensionOptions};
use datafusion::common::{config_datafusion_err, config_err};
use datafusion::error::Result;
use linkage_engine::context::SearchStrategy;
use linkage_engine::device::DeviceChoice;

/// A device needs at least this many bytes, so that one tile of the widest model fits.
const MIN_DEVICE_MEMORY: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub device: DeviceChoice,
    pub search: SearchStrategy,
    pub device_memory: Option<usize>,
    pub keeps_prepared: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: DeviceChoice::default(),
            search: SearchStrategy::default(),
            device_memory: None,
            keeps_prepared: true,
        }
    }
}

impl ConfigExtension for Settings {
    const PREFIX: &'static str = "linkage";
}

impl ExtensionOptions for Settings {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn cloned(&self) -> Box<dyn ExtensionOptions> {
        Box::new(*self)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let word = value.trim().to_lowercase();
        let refuse = |valid: &str| config_datafusion_err!("linkage.{key} cannot be '{value}'. It takes {valid}");
        match key.to_lowercase().as_str() {
            "device" => {
                self.device =
                    parse_device(&word).ok_or_else(|| refuse("'auto', 'native', 'opencl', 'opencl:N' or 'hybrid'"))?;
            }
            "search" => {
                let search =
                    [SearchStrategy::Auto, SearchStrategy::Exhaustive].into_iter().find(|search| search.name() == word);
                self.search = search.ok_or_else(|| refuse("'auto' or 'exhaustive'"))?;
            }
            "device_memory" if word == "auto" => self.device_memory = None,
            "device_memory" => {
                let bytes = parse_bytes(&word).filter(|&bytes| bytes >= MIN_DEVICE_MEMORY);
                self.device_memory =
                    Some(bytes.ok_or_else(|| refuse("a size of at least '1M', such as '64M' or '2G', or 'auto'"))?);
            }
            "cache" => self.keeps_prepared = word.parse().map_err(|_| refuse("true or false"))?,
            _ => {
                return config_err!(
                    "there is no setting linkage.{key}. The settings are linkage.device, linkage.search, linkage.device_memory and linkage.cache"
                );
            }
        }
        Ok(())
    }

    fn entries(&self) -> Vec<ConfigEntry> {
        let entry = |key: &str, value: String, description| ConfigEntry {
            key: format!("linkage.{key}"),
            value: Some(value),
            description,
        };
        let memory = self.device_memory.map_or("auto".to_owned(), |bytes| bytes.to_string());
        vec![
            entry(
                "device",
                self.device.to_string(),
                "Where pairs are scored: auto, native, opencl, opencl:N or hybrid",
            ),
            entry(
                "search",
                self.search.name().to_owned(),
                "auto skips pairs that cannot change the answer; exhaustive scores all",
            ),
            entry("device_memory", memory, "The most to hold on a device; larger inputs go in partitions"),
            entry("cache", self.keeps_prepared.to_string(), "Whether a prepared right side is kept for later queries"),
        ]
    }
}

fn parse_device(word: &str) -> Option<DeviceChoice> {
    Some(match word {
        "auto" => DeviceChoice::Auto,
        "native" => DeviceChoice::Native,
        "hybrid" => DeviceChoice::Hybrid,
        "opencl" => DeviceChoice::OpenCl(None),
        _ => DeviceChoice::OpenCl(Some(word.strip_prefix("opencl:")?.parse().ok()?)),
    })
}

/// Parses a size such as `64m`, `1.5 gb` or `2gib`, in powers of 1024.
pub fn parse_bytes(text: &str) -> Option<usize> {
    let word = text.trim().to_lowercase();
    let (number, unit) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit)?;
    Some((number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32)) as usize)
}
