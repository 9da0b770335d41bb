//! Moves a staged result to its target on the local disk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub fn files_below(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(path.exists().then(|| path.to_owned()).into_iter().collect());
    }
    Ok(path.read_dir()?.map(|entry| files_below(&entry?.path())).collect::<io::Result<Vec<_>>>()?.concat())
}

/// A full disk may show only now, and after a power cut the target must not be an empty file.
pub fn sync_all(files: &[PathBuf]) -> io::Result<()> {
    files.iter().try_for_each(|file| File::options().write(true).open(file)?.sync_all())
}

/// `files` are those of `staged`. The `old` files of a folder go beside `staged`, where they are deleted with it.
pub fn move_into_place(staged: &Path, files: &[PathBuf], target: &Path, old: &[PathBuf]) -> io::Result<()> {
    if target.is_dir() {
        let away = old.iter().zip(0..).map(|(file, number)| [file.clone(), staged.with_file_name(format!("{number}"))]);
        let place = |file: &PathBuf| [file.clone(), target.join(file.strip_prefix(staged).unwrap_or(file))];
        rename_all(&Vec::from_iter(away.chain(files.iter().map(place))))?;
        // Only the folders that are empty now can be removed, such as those of partitions that no longer exist.
        let folders = old.iter().flat_map(|file| file.ancestors().skip(1).take_while(|&folder| folder != target));
        folders.for_each(|folder| _ = fs::remove_dir(folder));
        return Ok(());
    }
    if files.is_empty() {
        return Ok(());
    }
    // The result holds personal records, so a target that was private must stay private.
    if let Ok(previous) = target.metadata() {
        fs::set_permissions(staged, previous.permissions())?;
    }
    fs::rename(staged, target)
}

/// If one rename fails, the earlier ones are undone.
fn rename_all(renames: &[[PathBuf; 2]]) -> io::Result<()> {
    for (done, [from, to]) in renames.iter().enumerate() {
        if let Err(error) = fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::rename(from, to)) {
            renames[..done].iter().rev().for_each(|[from, to]| _ = fs::rename(to, from));
            return Err(error);
        }
    }
    Ok(())
}
