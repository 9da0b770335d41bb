//! The tuner's winners on disk: one file for each device, driver and kernel source.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;

use super::constants::{Constants, KernelSource};
use super::discover::Device;

pub fn folder() -> Option<PathBuf> {
    match std::env::var_os("LINKAGE_CACHE_DIR") {
        Some(folder) => Some(folder.into()),
        None => Some(dirs::cache_dir()?.join("datafusion-linkage")),
    }
}

/// A file from another driver or source has another name, and so is never read.
fn file_name(device: &Device, kernel: &KernelSource) -> String {
    let mut hasher = DefaultHasher::new();
    (&device.name, &device.driver, device.compute_units, kernel.source).hash(&mut hasher);
    format!("{}-{:016x}.json", kernel.name, hasher.finish())
}

/// Returns `None` if the file is missing or damaged.
pub fn load(device: &Device, kernel: &KernelSource) -> Option<Constants> {
    let content = std::fs::read(folder()?.join(file_name(device, kernel))).ok()?;
    serde_json::from_slice(&content).ok().filter(|constants| kernel.allows(constants, device))
}

pub fn store(device: &Device, kernel: &KernelSource, constants: &Constants) -> io::Result<()> {
    let folder = folder().ok_or_else(|| io::Error::other("there is no cache folder; set LINKAGE_CACHE_DIR"))?;
    std::fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(&serde_json::to_vec_pretty(constants)?)?;
    file.persist(folder.join(file_name(device, kernel)))?;
    Ok(())
}
