//! Which column of a table is the time, which the symbol, and which tells the traces apart.

use crate::net::TimeUnit;
use crate::trace::{Options, Survey, SurveyedColumn, epoch_unit, fold};
use foldhash::HashMap;

const TRACE_HEADERS: &[&str] =
    &["case id", "case", "case:concept:name", "trace", "id", "patient", "subject", "session", "run"];
const SYMBOL_HEADERS: &[&str] = &["symbol", "activity", "concept:name", "event", "event type", "action"];
/// Parts of headers, the most telling first.
const TIME_WORDS: &[&str] = &["complete", "end", "time", "date"];
const GAP_WORDS: &[&str] = &["wait", "gap", "interval", "interarrival"];

pub struct Roles<'a> {
    pub time: &'a SurveyedColumn,
    pub kind: TimeKind,
    pub by: Option<&'a SurveyedColumn>,
    pub symbol: Option<&'a SurveyedColumn>,
    /// The other columns of numbers.
    pub measured: Vec<&'a SurveyedColumn>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TimeKind {
    Numbers { begins_late: bool },
    Gaps,
    Stamps,
    Epoch(TimeUnit),
}

/// What a model has to say about a log's times.
pub struct TimeLayout {
    /// The model's unit, if the log has a calendar.
    pub unit: Option<TimeUnit>,
    /// The mean gap between rows, in that unit.
    pub gap: f64,
    /// The line of the `log` block, if one is needed.
    pub line: Option<String>,
    /// Whether the log must be read with `--start first`.
    pub begins_late: bool,
}

impl TimeLayout {
    /// Empty if there is no unit.
    pub fn unit_line(&self) -> String {
        self.unit.map(|unit| format!("time in {}", unit.name())).unwrap_or_default()
    }
}

impl<'a> Roles<'a> {
    pub fn guess(survey: &'a Survey, options: &Options) -> Result<Roles<'a>, String> {
        let mut named = options.by.iter().chain(options.headers.iter().map(|(_, header)| header));
        if let Some(header) = named.find(|header| headed(survey, header).is_none()) {
            return Err(format!("no column is headed `{header}`"));
        }
        let told = |name: &str| headed(survey, &options.headers.iter().find(|it| it.0 == name)?.1);
        let by = options
            .by
            .as_deref()
            .and_then(|header| headed(survey, header))
            .or_else(|| find_by_header(survey));
        let time = told("time")
            .or_else(|| headed(survey, "time"))
            .filter(|it| it.values.is_some())
            .or_else(|| find_time(survey, by))
            .ok_or("no column looks like a time")?;
        let by = by.or_else(|| find_by_order(survey, time));
        let symbol = told("symbol").or_else(|| find_symbol(survey, [Some(time), by]));
        let measured = other_columns(survey, [Some(time), by, symbol])
            .filter(|column| column.values.is_some() && !column.has_stamps && !counts_rows(column));
        let roles = Roles { time, kind: TimeKind::Stamps, by, symbol, measured: measured.collect() };
        Ok(Roles { kind: roles.time_kind(), ..roles })
    }

    pub fn time_layout(&self, survey: &Survey) -> TimeLayout {
        let (form, counted_in) = match self.kind {
            TimeKind::Numbers { .. } => (String::new(), None),
            TimeKind::Gaps => (" gaps".into(), None),
            TimeKind::Stamps => (String::new(), Some(TimeUnit::Seconds)),
            TimeKind::Epoch(unit) => (format!(" epoch {}", unit.name()), Some(unit)),
        };
        let header = if survey.has_header { &self.time.header } else { "time" };
        let gap = counted_in.map_or(1.0, TimeUnit::seconds) * self.mean_gap();
        let unit = counted_in.map(|_| unit_for(gap));
        TimeLayout {
            unit,
            gap: gap / unit.map_or(1.0, TimeUnit::seconds),
            line: (header != "time" || !form.is_empty())
                .then(|| format!("time {}{form}", super::string(header))),
            begins_late: self.kind == TimeKind::Numbers { begins_late: true },
        }
    }

    fn time_kind(&self) -> TimeKind {
        let first = values(self.time).fold(f64::INFINITY, f64::min);
        match epoch_unit(first) {
            _ if self.time.has_stamps => TimeKind::Stamps,
            _ if mentions(self.time, GAP_WORDS).is_some() && !is_ordered(self.time, self.by) => {
                TimeKind::Gaps
            }
            Some(unit) => TimeKind::Epoch(unit),
            None => TimeKind::Numbers { begins_late: !(0.0..20.0 * self.mean_gap()).contains(&first) },
        }
    }

    /// The mean time from a row to the next of its trace, or 1 if there is none.
    fn mean_gap(&self) -> f64 {
        let gaps: Vec<f64> = match self.kind {
            TimeKind::Gaps => values(self.time).collect(),
            _ => traces(self.time, self.by)
                .into_iter()
                .flat_map(|mut times| {
                    times.sort_by(f64::total_cmp);
                    (1..times.len()).map(move |index| times[index] - times[index - 1])
                })
                .collect(),
        };
        Some(gaps.iter().sum::<f64>() / gaps.len() as f64)
            .filter(|mean| mean.is_normal() && *mean > 0.0)
            .unwrap_or(1.0)
    }

    /// The spellings on rows with a time, the commonest first and with their counts; and those on no such row.
    pub fn spellings<'c>(&self, column: &'c SurveyedColumn) -> (Vec<(&'c str, usize)>, Vec<&'c str>) {
        let mut counts: HashMap<String, (&str, usize)> = HashMap::default();
        for (cell, time) in column.cells.iter().zip(&self.time.cells) {
            if let Some(cell) = cell {
                counts.entry(fold(cell)).or_insert((cell, 0)).1 += usize::from(time.is_some());
            }
        }
        let mut timed: Vec<_> = counts.into_values().collect();
        timed.sort_by_key(|&(spelling, count)| (std::cmp::Reverse(count), spelling));
        let untimed = timed.split_off(timed.partition_point(|it| it.1 > 0));
        (timed, untimed.into_iter().map(|it| it.0).collect())
    }
}

fn headed<'a>(survey: &'a Survey, header: &str) -> Option<&'a SurveyedColumn> {
    survey.columns.iter().find(|column| key(&column.header) == key(header))
}

/// The columns but for those that are `taken`.
pub fn other_columns<'a, const N: usize>(
    survey: &'a Survey,
    taken: [Option<&'a SurveyedColumn>; N],
) -> impl Iterator<Item = &'a SurveyedColumn> {
    survey.columns.iter().filter(move |column| !taken.iter().flatten().any(|it| std::ptr::eq(*column, *it)))
}

/// A column whose header speaks of cases, and whose values repeat.
fn find_by_header(survey: &Survey) -> Option<&SurveyedColumn> {
    TRACE_HEADERS.iter().filter_map(|header| headed(survey, header)).find(|column| has_groups(column))
}

/// If the times are out of order, a column within each of whose values they are in order.
fn find_by_order<'a>(survey: &'a Survey, time: &'a SurveyedColumn) -> Option<&'a SurveyedColumn> {
    if is_ordered(time, None) {
        return None;
    }
    other_columns(survey, [Some(time)])
        .find(|column| has_groups(column) && comes_in_runs(column) && is_ordered(time, Some(column)))
}

/// A column whose header speaks of events, or else one of text that repeats.
fn find_symbol<'a>(survey: &'a Survey, taken: [Option<&'a SurveyedColumn>; 2]) -> Option<&'a SurveyedColumn> {
    let is_text =
        |column: &&SurveyedColumn| column.values.is_none() && (has_groups(column) || !survey.has_header);
    SYMBOL_HEADERS
        .iter()
        .find_map(|header| headed(survey, header))
        .or_else(|| other_columns(survey, taken).find(is_text))
}

/// Stamps, or else numbers that only grow or only fall, or else numbers whose header speaks of time.
fn find_time<'a>(survey: &'a Survey, by: Option<&'a SurveyedColumn>) -> Option<&'a SurveyedColumn> {
    let rank = |column: &&SurveyedColumn| mentions(column, TIME_WORDS).unwrap_or(TIME_WORDS.len());
    let stamps = survey.columns.iter().filter(|column| column.has_stamps);
    let numbers = || other_columns(survey, [by]).filter(|it| it.values.is_some());
    let ordered = || {
        numbers().filter(|it| is_ordered(it, by) && !(survey.has_header && counts_rows(it))).min_by_key(rank)
    };
    let named =
        || numbers().find(|column| mentions(column, GAP_WORDS).or(mentions(column, TIME_WORDS)).is_some());
    stamps.min_by_key(rank).or_else(ordered).or_else(named)
}

/// The longest everyday unit that fits into a gap.
fn unit_for(seconds: f64) -> TimeUnit {
    let units = [TimeUnit::Days, TimeUnit::Hours, TimeUnit::Minutes];
    units.into_iter().find(|unit| seconds >= unit.seconds()).unwrap_or(TimeUnit::Seconds)
}

fn key(header: &str) -> String {
    fold(&header.replace('_', " "))
}

/// The position of the first of `words` that the header holds.
fn mentions(column: &SurveyedColumn, words: &[&str]) -> Option<usize> {
    words.iter().position(|word| key(&column.header).contains(word))
}

fn values(column: &SurveyedColumn) -> impl Iterator<Item = f64> {
    column.values.iter().flatten().copied().filter(|value| !value.is_nan())
}

/// Whether the column has more than one value, and its values repeat.
fn has_groups(column: &SurveyedColumn) -> bool {
    let distinct = column.cells.iter().flatten().collect::<foldhash::HashSet<_>>().len();
    distinct > 1 && distinct < column.cells.iter().flatten().count()
}

/// Whether each of the column's values has its rows together.
fn comes_in_runs(column: &SurveyedColumn) -> bool {
    let mut seen = foldhash::HashSet::default();
    column.cells.chunk_by(|a, b| a == b).all(|run| seen.insert(&run[0]))
}

fn counts_rows(column: &SurveyedColumn) -> bool {
    values(column).next().is_some_and(|first| first <= 1.0)
        && values(column).zip(values(column).skip(1)).all(|(a, b)| b == a + 1.0)
}

fn is_ordered(column: &SurveyedColumn, by: Option<&SurveyedColumn>) -> bool {
    let traces = traces(column, by);
    let (rises, falls) =
        (traces.iter().all(|it| it.is_sorted()), traces.iter().all(|it| it.iter().rev().is_sorted()));
    rises != falls
}

/// The column's values in each trace, in order of first appearance.
fn traces(column: &SurveyedColumn, by: Option<&SurveyedColumn>) -> Vec<Vec<f64>> {
    let (mut traces, mut index) = (Vec::new(), HashMap::default());
    for (row, &value) in column.values.iter().flatten().enumerate().filter(|(_, value)| !value.is_nan()) {
        let trace = *index.entry(by.map(|by| &by.cells[row])).or_insert_with(|| {
            traces.push(Vec::new());
            traces.len() - 1
        });
        traces[trace].push(value);
    }
    traces
}
