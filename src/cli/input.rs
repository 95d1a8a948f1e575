//! Files that are read: text, and logs that may be read more than once.

use super::error::{Error, Result};
use crate::trace::Source;
use encoding_rs_io::DecodeReaderBytes;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

const STANDARD_INPUT: &str = "-";
/// Of a file that is read whole.
const LARGEST: u64 = 1 << 28;

/// The text of a file, or of standard input for `-`.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    within_limit(DecodeReaderBytes::new(open(path)?).take(LARGEST).read_to_string(&mut text)?).map(|()| text)
}

/// The same for a file that the command cannot do without.
pub fn required_text(path: &Path) -> Result<String> {
    read_text(path).map_err(|error| Error::file("read", path, error))
}

/// For a format that states its own encoding.
pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    within_limit(open(path)?.take(LARGEST).read_to_end(&mut bytes)?).map(|()| bytes)
}

fn within_limit(size: usize) -> io::Result<()> {
    if (size as u64) < LARGEST {
        Ok(())
    } else {
        Err(io::Error::other(format!("it is larger than {} MB", LARGEST >> 20)))
    }
}

/// What messages call a file.
pub fn name(path: &Path) -> String {
    if path == Path::new(STANDARD_INPUT) { "stdin".into() } else { path.display().to_string() }
}

/// Whether the bytes at `path` come only once.
pub fn is_pipe(path: &Path) -> bool {
    path == Path::new(STANDARD_INPUT)
        || std::fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// A log that is read once, as it arrives.
pub fn live(path: &Path) -> Source<'_> {
    Source::new(name(path), Deferred(None, move || open(path)))
}

fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if path == Path::new(STANDARD_INPUT) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// A log that can be read again and again. A pipe is copied to a nameless file for that.
pub struct Input {
    path: PathBuf,
    copy: Option<Mutex<File>>,
}

impl Input {
    pub fn new(path: &Path) -> Result<Input> {
        let copy = || {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut open(path)?, &mut copy).map(|_| Some(Mutex::new(copy)))
        };
        let copy = if is_pipe(path) { copy() } else { File::open(path).map(|_| None) };
        Ok(Input { path: path.into(), copy: copy.map_err(|error| Error::file("read", path, error))? })
    }

    pub fn source(&self) -> Source<'_> {
        let Some(file) = self.copy.as_ref() else { return live(&self.path) };
        Source::new(name(&self.path), Shared { file, position: 0 })
    }
}

/// One of several readers of an open file.
struct Shared<'a> {
    file: &'a Mutex<File>,
    position: u64,
}

impl Read for Shared<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|count| self.position += *count as u64)
    }
}

/// Opens its reader at the first read, so that a thousand joined files are not all open at once.
struct Deferred<R, F>(Option<R>, F);

impl<R: Read, F: FnMut() -> io::Result<R>> Read for Deferred<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Some(reader) => reader.read(buffer),
            None => self.0.insert((self.1)()?).read(buffer),
        }
    }
}
