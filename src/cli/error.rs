//! How a command ends early, and the exit status that goes with it.

use crate::report::Message;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// The texts are ready to print.
#[derive(Debug)]
pub enum Error {
    /// A bad model or log, a limit, a failed test.
    Failed(String),
    Usage(String),
    /// The model cannot have produced a trace.
    Impossible(String),
    /// Whoever read the output has gone.
    ClosedPipe,
}

impl Error {
    pub fn usage(message: Message) -> Error {
        Error::Usage(message.to_string())
    }

    /// `action` is a verb, such as "read".
    pub fn file(action: &str, path: &Path, error: io::Error) -> Error {
        Message::error(format!("cannot {action} {}: {error}", path.display())).into()
    }

    /// Prints the text now, and keeps the status for later.
    pub fn said(mut self) -> Error {
        if let Error::Failed(text) | Error::Usage(text) | Error::Impossible(text) = &mut self {
            say(std::mem::take(text));
        }
        self
    }

    pub fn report(self) -> ExitCode {
        ExitCode::from(match self.said() {
            Error::ClosedPipe => 0,
            Error::Failed(_) => 1,
            Error::Usage(_) => 2,
            Error::Impossible(_) => 3,
        })
    }
}

/// Writes to standard error, which may be closed.
pub fn say(text: impl Display) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}

impl From<Message> for Error {
    fn from(message: Message) -> Error {
        Error::Failed(message.to_string())
    }
}

impl From<crate::trace::Error> for Error {
    fn from(error: crate::trace::Error) -> Error {
        Message::from(error).into()
    }
}

/// For errors in writing results; reading goes through [`Error::file`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::ClosedPipe,
            _ => Message::error(format!("cannot write the output: {error}")).into(),
        }
    }
}
