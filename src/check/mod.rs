//! Names, types, units and components: from source text to a flat [`Net`].
//!
//! Checking is evaluation. A declaration is evaluated when it is first needed, so order does not matter, and
//! what cannot be known before a run stays behind as an [`Expr`](crate::expr::Expr).

mod annotation;
mod arguments;
mod call;
mod checker;
mod choice;
mod define;
mod demand;
mod distribution;
mod emission;
mod evaluate;
mod expansion;
mod expectation;
mod index;
mod initial;
mod instance;
mod layout;
mod lower;
mod measurement;
mod operator;
mod param;
mod resolve;
mod scenario;
mod scope;
mod sensor;
mod setting;
mod signature;
mod sources;
mod stroke;
mod test;
mod transition;
mod unit;
mod value;

use crate::diagnostic::{Diagnostic, Files, Style};
use crate::net::Net;
pub use annotation::TYPES;
pub use call::FUNCTIONS;
use checker::Checker;
pub use expectation::{Expectation, Quantity, STATISTICS, Statistic};
pub use index::{Index, Kind, Named, Summary};
pub use signature::SIGNATURES;
use sources::Sources;
pub use sources::{LIBRARY, imports};
use std::io;
use std::path::Path;
pub use test::{Analysis, Run, Snapshot, Subject, Test, TestTrace};

/// Gives the text of an imported file. The path is already joined to that of the importing file.
pub type Loader<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

/// Values that replace those written in the model.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Each as `name=value`. They take precedence over the scenario's.
    pub settings: Vec<String>,
    pub scenario: Option<String>,
}

#[derive(Debug)]
pub struct Checked {
    /// `None` if any diagnostic is an error.
    pub net: Option<Net>,
    pub files: Files,
    /// In the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// The main file's `test` blocks.
    pub tests: Vec<Test>,
    pub index: Index,
}

/// Checks the model in `text`, whose path is `name`.
pub fn check(name: &str, text: &str, load: Loader, overrides: &Overrides) -> Checked {
    let sources = Sources::load(name, text, load, overrides);
    let (mut index, unresolved) = resolve::resolve(&sources);
    let mut checker = Checker::new(&sources);
    checker.lower();
    index.values = checker.summaries;
    let (net, tests) = (checker.net, checker.tests);
    let mut diagnostics = sources.sift(unresolved.into_iter().chain(checker.diagnostics));
    let net = diagnostics.is_empty().then_some(net);
    if net.as_ref().is_some_and(|net| !net.transitions.is_empty()) {
        diagnostics = index.unused();
    }
    Checked { net, files: sources.files, diagnostics, tests, index }
}

/// Checks a model that imports no files. The error holds the rendered diagnostics.
///
/// ```
/// let net = vss::check::from_text("symbol Tick  transition tick after normal(5, 1) emit Tick")?;
/// assert_eq!(net.transitions[0].name.text, "tick");
/// # Ok::<(), String>(())
/// ```
pub fn from_text(text: &str) -> Result<Net, String> {
    let checked = check("model.vss", text, &|_| Err(io::ErrorKind::NotFound.into()), &Overrides::default());
    checked.net.ok_or_else(|| checked.files.render(&checked.diagnostics, Style::Plain))
}
