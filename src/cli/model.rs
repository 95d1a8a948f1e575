//! From a path to a checked model, and from a model's faults to messages.

use super::error::{Error, Result};
use super::input;
use super::memory::Stage;
use crate::check::{self, Checked, Overrides};
use crate::diagnostic::{Diagnostic, Files, Style};
use crate::ir::{Fault, Model};
use crate::net::Net;
use crate::report::{Message, Selection, fault_text};
use crate::trace::Trace;
use anstream::{AutoStream, ColorChoice};
use std::io;
use std::path::Path;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// Give a const or a param another value
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Apply one of the model's scenarios
    #[arg(long, value_name = "NAME")]
    pub scenario: Option<String>,
}

/// A model without errors, and the text that it came from.
pub struct Loaded {
    /// What messages call it.
    pub name: String,
    pub model: Model,
    pub files: Files,
}

impl ModelOptions {
    /// The checker's findings, whatever they are.
    pub fn check(&self, path: &Path) -> Result<Checked> {
        let text = input::required_text(path)?;
        let overrides = Overrides { settings: self.set.clone(), scenario: self.scenario.clone() };
        Ok(check::check(&input::name(path), &text, &input::read_text, &overrides))
    }

    pub fn load(&self, path: &Path) -> Result<Loaded> {
        self.load_showing(path, &[]).map(|(loaded, _)| loaded)
    }

    /// Loads a model that keeps track of all that the patterns of `--show` name.
    pub fn load_showing(&self, path: &Path, patterns: &[String]) -> Result<(Loaded, Selection)> {
        let Checked { net, files, mut diagnostics, .. } = self.check(path)?;
        diagnostics.retain(Diagnostic::is_error);
        let net = net.ok_or_else(|| refusal(&files, &diagnostics, style()))?;
        let selection = Selection::new(&net, patterns).map_err(Error::usage)?;
        let model = Model::showing(net, &selection.lets)
            .map_err(|fault| Error::Failed(fault_text(&files, &fault, style())))?;
        Stage::Analysis.enter();
        Ok((Loaded { name: input::name(path), model, files }, selection))
    }
}

impl Loaded {
    pub fn net(&self) -> &Net {
        self.model.net()
    }

    pub fn fault(&self, fault: &Fault) -> Error {
        Error::Failed(fault_text(&self.files, fault, style()))
    }

    /// The same for a fault that was met on a trace.
    pub fn fault_on(&self, trace: &Trace, fault: &Fault) -> Error {
        let Some(location) = fault.line.map(|line| trace.files.locate(line)) else {
            return self.fault(fault);
        };
        let message = format!("{location}: {}", fault.message);
        match fault.span {
            Some(_) => self.fault(&Fault { message, ..fault.clone() }),
            None => Message::error(message).help_if_any(fault.help.as_ref()).into(),
        }
    }

    pub fn diagnosis(&self, diagnostic: Diagnostic) -> Error {
        refusal(&self.files, &[diagnostic], style())
    }
}

/// Errors in `--set` and `--scenario` alone make a bad command line, not a bad model.
pub fn refusal(files: &Files, diagnostics: &[Diagnostic], style: Style) -> Error {
    let text = files.render(diagnostics, style);
    let mut errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    if errors.all(|error| ["--set", "--scenario"].contains(&files.name(error.span.file))) {
        Error::Usage(text)
    } else {
        Error::Failed(text)
    }
}

/// How diagnostics go to standard error.
pub fn style() -> Style {
    if AutoStream::choice(&io::stderr()) == ColorChoice::Never { Style::Plain } else { Style::Color }
}
