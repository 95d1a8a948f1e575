//! From a log to a first model: its symbols, its `log` block, and the simplest net that could have written it.

mod names;
mod roles;
mod text;

use crate::diagnostic::quoted_list;
use crate::trace::{self, Source, Survey, SurveyedColumn};
pub(crate) use names::Names;
use roles::TimeKind;
pub(crate) use roles::{Roles, TimeLayout, other_columns};
pub(crate) use text::{comment, formatted, log_block, number, string};

/// More spellings than this are left to a symbol declared as `else`.
const MOST_SYMBOLS: usize = 60;

pub struct Draft {
    pub text: String,
    /// Whether the log must be read with `--start first`.
    pub begins_late: bool,
}

/// A model that reads `log`. `options` may name the columns of the time, the symbol and the trace.
pub fn draft(log: Source, options: &trace::Options) -> Result<Draft, trace::Error> {
    let (file, survey) = (log.name.clone(), Survey::of(log)?);
    let roles = Roles::guess(&survey, options).map_err(|message| {
        let headers = quoted_list(survey.columns.iter().map(|column| &column.header), "and");
        let help = survey
            .has_header
            .then(|| format!("name the time with `--column time=HEADER`; the headers are {headers}"));
        trace::Error { location: trace::Location { file: file.clone(), line: None }, message, help }
    })?;
    let time = roles.time_layout(&survey);
    let text = Drafter::new(&survey, roles).text(&file, &time);
    Ok(Draft { text: formatted(text), begins_late: time.begins_late })
}

struct Drafter<'a> {
    survey: &'a Survey,
    roles: Roles<'a>,
    names: Names,
    /// The lines of the `log` block.
    layout: Vec<String>,
}

impl<'a> Drafter<'a> {
    fn new(survey: &'a Survey, roles: Roles<'a>) -> Drafter<'a> {
        let mut names = Names::for_log();
        ["gap", "event", "events"].into_iter().for_each(|own| _ = names.like(own));
        Drafter { survey, roles, names, layout: Vec::new() }
    }

    fn text(mut self, file: &str, time: &TimeLayout) -> String {
        let mut parts = vec![heading(file, time.begins_late)];
        parts.extend(time.unit.map(|_| time.unit_line()));
        self.layout.extend(time.line.clone());
        if let Some(by) = self.roles.by {
            self.layout.push(format!("by {}", string(&by.header)));
        }
        let has_events = self.roles.symbol.is_some()
            || self.roles.measured.is_empty()
            || self.roles.kind == TimeKind::Gaps;
        if has_events {
            parts.extend(self.events(time.gap));
        }
        parts.extend(self.measurements(has_events));
        if !self.layout.is_empty() {
            parts.push(log_block(self.layout));
        }
        parts.join("\n\n") + "\n"
    }

    /// The symbols, and one transition that emits them as often as the log has them.
    fn events(&mut self, gap: f64) -> [String; 4] {
        let (declarations, emission) =
            self.roles.symbol.and_then(|column| self.symbols(column)).unwrap_or_else(|| {
                self.layout.push("every row Event".into());
                ("symbol Event".into(), "Event".into())
            });
        [
            declarations,
            format!("param gap: duration = {}", number(gap)),
            format!("transition event\n  after exponential(mean: gap)\n  emit {emission}"),
            "sensor events = count(event)".into(),
        ]
    }

    fn symbols(&mut self, column: &SurveyedColumn) -> Option<(String, String)> {
        let (timed, untimed) = self.roles.spellings(column);
        let mut symbols: Vec<(String, String, usize)> = Vec::new();
        for &(spelling, count) in timed.iter().take(MOST_SYMBOLS) {
            let name = self.names.for_symbol(spelling);
            let declaration =
                if name == spelling { name.clone() } else { format!("{name} = {}", string(spelling)) };
            symbols.push((name, declaration, count));
        }
        if timed.len() > MOST_SYMBOLS || self.survey.is_cut {
            let name = self.names.for_symbol("Other");
            let count = timed.iter().skip(MOST_SYMBOLS).map(|rare| rare.1).sum::<usize>().max(1);
            symbols.push((name.clone(), format!("{name} = else"), count));
        }
        let declarations: Vec<String> = symbols.iter().map(|symbol| format!("symbol {}", symbol.1)).collect();
        let total: usize = symbols.iter().map(|symbol| symbol.2).sum();
        let ((commonest, ..), others) = symbols.split_first()?;
        if self.survey.has_header && column.header != "symbol" {
            self.layout.push(format!("symbol {}", string(&column.header)));
        }
        self.layout
            .extend(untimed.iter().take(MOST_SYMBOLS).map(|spelling| format!("ignore {}", string(spelling))));
        let shares = others
            .iter()
            .map(|(name, _, count)| format!("{name}: {}, ", number(*count as f64 / total as f64)));
        let emission = if others.is_empty() {
            commonest.clone()
        } else {
            format!("{{ {}{commonest}: else }}", shares.collect::<String>())
        };
        Some((declarations.join("\n"), emission))
    }

    /// A line for each column of numbers. Beside events they are only offered, as comments.
    fn measurements(&mut self, are_offered: bool) -> Option<String> {
        let are_offered = are_offered && self.survey.has_header;
        let prefix = if are_offered { "// " } else { "" };
        let mut lines = Vec::from_iter(
            are_offered.then(|| "// Columns of numbers that the model could explain too:".to_string()),
        );
        for column in self.roles.measured.clone() {
            let name = self.names.for_value(&column.header);
            let (mean, sd) = moments(column, self.roles.time);
            lines.push(format!("{prefix}observe {name} ~ normal({}, {})", number(mean), number(sd)));
            if self.survey.has_header && name != column.header.to_lowercase().replace(' ', "_") {
                self.layout.push(format!("{prefix}{name} = {}", string(&column.header)));
            }
        }
        (!self.roles.measured.is_empty()).then(|| lines.join("\n"))
    }
}

fn heading(file: &str, begins_late: bool) -> String {
    let advice = "\n//! The log does not begin near time 0, so read it with `--start first`.";
    let advice = if begins_late { advice } else { "" };
    format!(
        "//! Drafted from {}. It has no hidden state yet: add places and transitions.{advice}",
        comment(file)
    )
}

/// The mean and a spread above zero, over the rows that have a time.
fn moments(column: &SurveyedColumn, time: &SurveyedColumn) -> (f64, f64) {
    let timed = || column.values.iter().flatten().zip(&time.cells).filter(|(_, time)| time.is_some());
    let values = || timed().map(|(value, _)| value).filter(|value| !value.is_nan());
    let count = values().count().max(1) as f64;
    let mean = values().sum::<f64>() / count;
    let sd = (values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    (mean, if sd > 0.0 { sd } else { 1.0 })
}
