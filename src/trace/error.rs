//! What the reader says about a log.

use super::Files;
use std::fmt;

/// Why a log cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{location}: {message}")]
pub struct Error {
    pub location: Location,
    pub message: String,
    pub help: Option<String>,
}

/// Something that the reader did to a log, which its owner should know.
#[derive(Clone, Debug)]
pub struct Note {
    pub location: Location,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// An [`Error`] on its way out to where the line and the file are known. Boxed, to keep the results of the
/// functions that run for each cell small.
#[derive(Clone, Debug)]
pub(super) struct Fault(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    line: u32,
    message: String,
    help: Option<String>,
}

impl Fault {
    #[cold]
    pub fn new(message: impl Into<String>) -> Fault {
        Fault(Box::new(Details { line: 0, message: message.into(), help: None }))
    }

    pub fn help(mut self, help: impl Into<String>) -> Fault {
        self.0.help = Some(help.into());
        self
    }

    pub fn help_if_none(self, help: &str) -> Fault {
        if self.0.help.is_none() { self.help(help) } else { self }
    }

    /// Sets the line, unless it has one.
    pub fn at(mut self, line: u32) -> Fault {
        if self.0.line == 0 {
            self.0.line = line;
        }
        self
    }

    /// Says which column or option holds the text at fault.
    pub fn within(mut self, what: &str) -> Fault {
        self.0.message = format!("in {what}, {}", self.0.message);
        self
    }

    pub fn locate(self, files: &Files) -> Error {
        let Details { line, message, help } = *self.0;
        Error { location: files.locate(line), message, help }
    }
}

/// A cell as a message shows it: short, in backticks, and with control characters made visible.
pub(super) fn quote(cell: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(cell.as_ref());
    let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    let shown: String = text.chars().take(LONGEST).map(visible).collect();
    format!("`{shown}{}`", if text.chars().nth(LONGEST).is_some() { "..." } else { "" })
}

/// The first few items, with commas between them.
pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 20;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(MOST).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
