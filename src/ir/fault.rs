//! What can go wrong with a model only once it runs.

use crate::diagnostic::{Code, Diagnostic, Span};
use std::fmt;

/// A mistake in the model, or a limit, met in some marking or on some row.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub code: Code,
    pub message: String,
    pub help: Option<String>,
    pub span: Option<Span>,
    /// The line of the log that brought it about.
    pub line: Option<u32>,
}

impl Fault {
    pub fn new(code: Code, message: impl Into<String>) -> Fault {
        Fault { code, message: message.into(), help: None, span: None, line: None }
    }

    pub fn at(self, span: Span) -> Fault {
        Fault { span: Some(span), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Fault {
        Fault { help: Some(help.into()), ..self }
    }

    /// The same as a diagnostic, if it points at a place in the source.
    pub fn diagnostic(&self) -> Option<Diagnostic> {
        let diagnostic = Diagnostic::new(self.code, self.span?, self.message.clone());
        Some(Diagnostic { help: self.help.clone(), ..diagnostic })
    }
}

impl From<Box<Diagnostic>> for Fault {
    fn from(diagnostic: Box<Diagnostic>) -> Fault {
        let Diagnostic { code, message, help, span, .. } = *diagnostic;
        Fault { help, ..Fault::new(code, message).at(span) }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Fault {}
