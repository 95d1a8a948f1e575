//! The layout of a household's logs.

use super::Unlearnable;
use crate::diagnostic::quoted_list;
use crate::draft::{Roles, TimeLayout, log_block, other_columns, string};
use crate::net::Net;
use crate::trace::{Options, Survey, fold};

pub(super) const MOST_CIRCUITS: usize = 500;

pub struct Sheet {
    /// The headers of the total and of each circuit.
    pub(super) total: String,
    pub(super) circuits: Vec<String>,
    pub(super) time: TimeLayout,
}

impl Sheet {
    /// Every column of numbers but the time and the `total` is a circuit.
    pub fn new(survey: &Survey, options: &Options, total: &str) -> Result<Sheet, Unlearnable> {
        let roles = Roles::guess(survey, options).map_err(Unlearnable::NoTime)?;
        let columns = other_columns(survey, [Some(roles.time), roles.by.filter(|_| options.by.is_some())]);
        let numeric = columns.filter(|column| column.values.is_some() && !column.has_stamps);
        let headers = numeric.map(|column| column.header.clone());
        let (mut totals, circuits): (Vec<_>, Vec<_>) =
            headers.filter(|header| !header.is_empty()).partition(|header| fold(header) == fold(total));
        let others = || if circuits.is_empty() { "none".into() } else { quoted_list(&circuits, "and") };
        let total =
            totals.pop().ok_or_else(|| Unlearnable::NoTotal { total: total.into(), others: others() })?;
        match circuits.len() {
            0 => Err(Unlearnable::NoCircuits(total)),
            1..=MOST_CIRCUITS => Ok(Sheet { total, circuits, time: roles.time_layout(survey) }),
            count => Err(Unlearnable::TooManyCircuits(count)),
        }
    }

    /// A net that only reads the columns: the total, and then the circuits. Its input is the hour, if there is one.
    pub fn reader(&self) -> Net {
        let centre = if self.time.unit.is_some() { "hour" } else { "0" };
        let columns = || self.headers().enumerate();
        let observes: String =
            columns().map(|(at, _)| format!("observe c{at} ~ normal({centre}, 1)\n")).collect();
        let log = self.log_block(columns().map(|(at, header)| format!("c{at} = {}", string(header))));
        let text = format!("{}\n{observes}{log}", self.time.unit_line());
        crate::check::from_text(&text).expect("headers are quoted, and all else is fixed text")
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = &str> {
        [&self.total].into_iter().chain(&self.circuits).map(String::as_str)
    }

    pub(super) fn log_block(&self, lines: impl IntoIterator<Item = String>) -> String {
        log_block(self.time.line.iter().cloned().chain(lines))
    }
}
