//! The `log` block: how to read the model's logs.

use super::{Stroke, SymbolId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The header of the time column, if it is not `time`.
    pub time: Option<String>,
    pub time_form: TimeForm,
    pub symbol: Option<SymbolSource>,
    /// The header of the column that tells traces apart.
    pub by: Option<String>,
    /// The name of a column or input in the model, and its header in the log.
    pub headers: Vec<(String, String)>,
    /// Rows are read if they meet all of these.
    pub conditions: Vec<Condition>,
    /// Spellings of symbols whose rows are skipped.
    pub ignored: Vec<String>,
    pub stroke: Option<Stroke>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TimeForm {
    /// Numbers in the model's unit, or calendar stamps.
    #[default]
    Plain,
    /// Time since 1970 in this unit.
    Epoch(super::TimeUnit),
    /// Time since the row before.
    Gaps,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SymbolSource {
    Header(String),
    EveryRow(SymbolId),
}

/// `where "header" == "text"`, or `!=`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub header: String,
    pub text: String,
    pub equal: bool,
}
