//! Results as text, JSON and CSV. Everything is written as it is produced, so a long log's answer is never
//! held a second time as text.

mod adequacy;
mod amendment;
mod assessment;
mod comparison;
mod decoding;
pub mod drawing;
mod evaluation;
pub mod figure;
mod finding;
mod fit;
mod histogram;
pub mod html;
pub mod json;
mod listing;
mod message;
mod selection;
mod sensing;
pub mod simulation;
mod summary;
mod table;
mod timeline;

use crate::analysis::Impossible;
use crate::ir::Model;
use crate::trace::Trace;
pub use amendment::amend;
pub use finding::{Classification, Finding, findings};
pub use histogram::bars;
pub use listing::listing;
pub use message::{Message, fault_text};
pub use selection::{Selection, alternatives, fits};
use std::io::Write;
pub use summary::Evaluated;
pub use timeline::Lines;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

/// Where results about one model go. It has a method for each kind of result.
pub struct Report<'a> {
    pub out: &'a mut dyn Write,
    pub format: Format,
    pub model: &'a Model,
}

/// What an analysis made of one trace.
pub struct Answer<'a, T> {
    pub trace: &'a Trace,
    pub result: Result<T, Box<Impossible>>,
}

impl<T> Answer<'_, T> {
    /// The result, unless the trace is impossible.
    pub fn found(&self) -> Option<&T> {
        self.result.as_ref().ok()
    }
}
