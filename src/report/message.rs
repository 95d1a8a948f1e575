//! Errors and notes that point at a log rather than into a model.

use super::table::printable;
use crate::analysis::Impossible;
use crate::diagnostic::{Files, Style};
use crate::ir::Fault;
use crate::trace::{self, Trace};
use std::fmt;

/// A headline, with lines of detail under it.
#[derive(Clone, Debug)]
pub struct Message {
    severity: &'static str,
    text: String,
    details: Vec<String>,
}

impl Message {
    pub fn error(text: impl Into<String>) -> Message {
        Message { severity: "error", text: text.into(), details: Vec::new() }
    }

    pub fn note(text: impl Into<String>) -> Message {
        Message { severity: "note", ..Message::error(text) }
    }

    pub fn help(mut self, help: impl fmt::Display) -> Message {
        self.details.push(format!("help: {help}"));
        self
    }

    pub fn help_if_any(self, help: Option<impl fmt::Display>) -> Message {
        help.into_iter().fold(self, Message::help)
    }

    /// Says where `model` parts from a trace, what it could have done there, and what would allow it.
    pub fn impossible(model: &str, trace: &Trace, impossible: &Impossible) -> Message {
        let location = trace.files.locate(impossible.line);
        let what =
            if trace.id == trace.files.name() { "this log".into() } else { format!("trace `{}`", trace.id) };
        let claim = if impossible.proven { "cannot have produced" } else { "has no known way to produce" };
        let mut message = Message::error(format!("{location}: {model} {claim} {what}"));
        message.details.push(format!("at {}, {}", trace.clock.show(impossible.time), impossible.cause));
        message.details.extend(impossible.could.iter().map(|could| format!("- {could}")));
        message.help(&impossible.help)
    }
}

/// A fault of a model, with the lines that it points at if there are any.
pub fn fault_text(files: &Files, fault: &Fault, style: Style) -> String {
    match fault.diagnostic() {
        Some(diagnostic) => files.render(&[diagnostic], style),
        None => Message::error(format!("{}: {}", files.name(0), fault.message))
            .help_if_any(fault.help.as_ref())
            .to_string(),
    }
}

impl From<trace::Error> for Message {
    fn from(error: trace::Error) -> Message {
        Message::error(error.to_string()).help_if_any(error.help)
    }
}

impl From<&trace::Note> for Message {
    fn from(note: &trace::Note) -> Message {
        Message::note(format!("{}: {}", note.location, note.message))
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.severity, printable(&self.text))?;
        self.details.iter().try_for_each(|detail| writeln!(f, "  {}", printable(detail)))
    }
}
