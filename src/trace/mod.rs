//! Logs: a reader turns a table into rows bound to a model.

mod rows;

pub use rows::{Row, Rows};

/// One run of the system, as it was logged.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Its value in the `by` column, or else its file's name.
    pub id: String,
    pub opening: Opening,
    /// In order of time. `--end` adds a last row that holds only a time.
    pub rows: Rows,
}

/// Where model time 0 lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Opening {
    /// At a known instant, no later than the first row.
    #[default]
    AtZero,
    /// At the first row, whose event is taken as given and not scored.
    AtFirstRow,
}
