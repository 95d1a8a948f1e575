//! Where results go: standard output, or a file that is replaced only by a complete one.

use super::error::{Error, Result};
use crate::report::Format;
use atomic_write_file::AtomicWriteFile;
use clap::ValueEnum;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// How to write the result [default: by the ending of FILE, or text]
    #[arg(long)]
    format: Option<Format>,
    /// Write the result to FILE
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputOptions {
    pub fn format(&self) -> Format {
        let by_ending = || Format::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        self.format.or_else(by_ending).unwrap_or_default()
    }

    pub fn is_file(&self) -> bool {
        self.output.as_deref().is_some_and(|path| path != Path::new("-"))
    }

    /// Call this before the work, so that a path that cannot be written costs no time.
    pub fn open(&self) -> Result<Output> {
        Output::open(self.output.as_deref())
    }
}

/// Dropped without [`Output::commit`], it leaves an old file as it was.
pub struct Output(BufWriter<Sink>);

enum Sink {
    /// Standard output, or a device or pipe by name.
    Stream(Box<dyn Write>),
    File(AtomicWriteFile),
}

impl Output {
    /// Without a path, or with `-`, it is standard output.
    pub fn open(path: Option<&Path>) -> Result<Output> {
        let sink = match path.filter(|path| *path != Path::new("-")) {
            Some(path) => Sink::open(path).map_err(|error| Error::file("write", path, error))?,
            None => Sink::Stream(Box::new(io::stdout().lock())),
        };
        Ok(Output(BufWriter::with_capacity(1 << 16, sink)))
    }

    /// Writes `contents` as the whole output.
    pub fn put(mut self, contents: impl AsRef<[u8]>) -> Result {
        self.write_all(contents.as_ref())?;
        self.commit()
    }

    pub fn commit(self) -> Result {
        match self.0.into_inner().map_err(io::IntoInnerError::into_error)? {
            Sink::Stream(mut stream) => Ok(stream.flush()?),
            Sink::File(file) => Ok(file.commit()?),
        }
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Sink> {
        match std::fs::metadata(path) {
            // Replacing what a link points to keeps the link.
            Ok(old) if old.is_file() => AtomicWriteFile::open(path.canonicalize()?).map(Sink::File),
            Ok(_) => Ok(Sink::Stream(Box::new(File::create(path)?))),
            Err(_) => AtomicWriteFile::open(path).map(Sink::File),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Sink::Stream(stream) => stream,
            Sink::File(file) => file,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
