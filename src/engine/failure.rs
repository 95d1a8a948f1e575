//! Why an analysis has no answer.

use crate::diagnostic::Code;
use crate::ir::Fault;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The model cannot have produced the trace.
    Impossible(Box<Impossible>),
    Fault(Box<Fault>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Impossible {
    /// The index of the first row that no path explains.
    pub row: usize,
    pub line: u32,
    pub time: f64,
    pub cause: String,
    /// What the model could have done there.
    pub could: Vec<String>,
    /// What would allow the row.
    pub help: String,
    /// Whether every path was followed. Otherwise all were but those of vanishing weight.
    pub proven: bool,
    /// Whether stamps are taken as exact, and the net could have changed had there been more time.
    pub(crate) may_lack_time: bool,
}

pub(super) const RESOLUTION_HELP: &str =
    "declare what the log's stamps are rounded to, as in `resolution 1 s`";

/// For a row that cannot follow the one before in no time.
pub(super) fn tie() -> Fault {
    Fault::new(Code::Value, "this row has the same stamp as the one before, which no delay allows")
        .help(RESOLUTION_HELP)
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        Failure::Fault(Box::new(fault))
    }
}

impl From<Impossible> for Failure {
    fn from(impossible: Impossible) -> Failure {
        Failure::Impossible(Box::new(impossible))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Impossible(impossible) => {
                write!(f, "row {} is impossible: {}", impossible.row + 1, impossible.cause)?;
                impossible.could.iter().try_for_each(|could| write!(f, "\n  {could}"))?;
                write!(f, "\nhelp: {}", impossible.help)
            }
            Failure::Fault(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for Failure {}
