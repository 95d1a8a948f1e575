//! The short way from text to a model, and from bytes to traces.

use crate::ir::Model;
use crate::trace::{self, Options, Source, Trace};
use std::io::Read;

/// Why a text is no model. It displays as the `vss` command would print it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct CompileError(String);

/// Checks a model and prepares it for analysis. It may `use` the standard library, but no files.
///
/// ```
/// let model = vss::compile("symbol Tick  transition tick after normal(5, 1) emit Tick")?;
/// assert_eq!(model.class(), vss::Class::Conversive);
///
/// let error = vss::compile("transition tick after normal(5, 1) emit Tick").unwrap_err();
/// assert!(error.to_string().contains("`Tick` is not declared"));
/// # Ok::<(), vss::CompileError>(())
/// ```
pub fn compile(text: &str) -> Result<Model, CompileError> {
    let net = crate::check::from_text(text).map_err(CompileError)?;
    Model::new(net).map_err(|fault| CompileError(fault.to_string()))
}

/// Reads a log in any layout that the `vss` command accepts. `name` is what errors call it. There is one trace,
/// unless the model's `log` block has a `by` line.
///
/// ```
/// let model = vss::compile(
///     r#"symbol Call  transition call after exponential(mean: 5) emit Call  log { by "line" }"#,
/// )?;
/// let log = "line;time;symbol\nA;1,5;Call\nB;2;Call\nA;4;Call\n";
/// let traces = vss::read_traces(&model, "calls.csv", log.as_bytes())?;
/// assert_eq!((traces[0].id.as_str(), traces[0].rows.times()), ("A", &[1.5, 4.0][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_traces(model: &Model, name: &str, log: impl Read + Send) -> Result<Vec<Trace>, trace::Error> {
    Ok(trace::read(model.net(), &Options::default(), vec![Source::new(name, log)])?.traces)
}
