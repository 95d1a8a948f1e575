//! Finding the model files in folders.

use super::error::{Error, Result};
use std::path::{Path, PathBuf};

/// The named files, and those with this ending in or below the named folders, in order. No path means the
/// current folder.
pub fn files(paths: &[PathBuf], ending: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if paths.is_empty() {
        collect(Path::new("."), ending, &mut found)?;
    }
    for path in paths {
        match path.is_dir() {
            true => collect(path, ending, &mut found)?,
            false => found.push(path.clone()),
        }
    }
    let mut found: Vec<PathBuf> =
        found.iter().map(|path| path.strip_prefix(".").unwrap_or(path).into()).collect();
    found.sort();
    found.dedup();
    Ok(found)
}

/// Hidden entries are skipped, and links to folders are not followed.
fn collect(folder: &Path, ending: &str, found: &mut Vec<PathBuf>) -> Result {
    let unreadable = |error| Error::file("read", folder, error);
    for entry in std::fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        match entry.file_name().to_string_lossy() {
            name if name.starts_with('.') => {}
            _ if entry.file_type().map_err(unreadable)?.is_dir() => collect(&entry.path(), ending, found)?,
            name => found.extend(name.ends_with(ending).then(|| entry.path())),
        }
    }
    Ok(())
}
