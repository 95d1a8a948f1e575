//! Entries in order of time to rows: sets time 0, cuts to the window, and fills in the inputs.

use super::entries::Entries;
use super::error::{Fault, quote};
use super::moment::{Moment, Moments, Notation};
use super::{Clock, Opening, Options, Row, Rows, Start, Trace};
use crate::net::{InputSource, Net, TimeUnit};
use std::sync::Arc;

/// The most rows that `hour` and `weekday` may add between two rows of the log: about two centuries.
const MOST_HOURS: f64 = 2e6;

pub struct Timeline<'a> {
    net: &'a Net,
    pub opening: Opening,
    pub clock: Clock,
    end: Option<f64>,
    /// The time of the last entry.
    latest: f64,
    /// The time of the last row.
    reached: f64,
    /// The value of each input; NaN until the log gives one.
    inputs: Vec<f64>,
    /// Whether rows before the start have set the inputs, which then need a row at time 0.
    inherits_inputs: bool,
    reads_calendar: bool,
    /// The rows not yet taken.
    rows: Rows,
    /// The entries that lay outside `--start` and `--end`.
    pub outside: usize,
}

impl<'a> Timeline<'a> {
    /// Starts a trace whose earliest entry is `first`.
    pub fn new(
        net: &'a Net,
        options: &Options,
        column: Arc<Moments>,
        first: (Moment, Row),
    ) -> Result<Self, Fault> {
        let (first, line) = (first.0, first.1.line);
        let typed =
            |option, text| column.read_option(text, first.offset).map_err(|fault| fault.within(option));
        let is_numeric = matches!(column.notation(), Notation::Number);
        if !is_numeric && net.time_unit.is_none() {
            let fault = Fault::new("the log has calendar times, but the model has no unit of time");
            return Err(fault.help("add a line such as `time in minutes`").at(line));
        }
        let (origin, opening) = match &options.start {
            Some(Start::At(text)) => (typed("`--start`", text)?, Opening::AtZero),
            None if is_numeric => (zero_before(first).map_err(|fault| fault.at(line))?, Opening::AtZero),
            _ => (first, Opening::AtFirstRow),
        };
        let end = options.end.as_ref().map(|text| typed("`--end`", text)).transpose()?;
        let mut timeline = Timeline::idle(net, Clock::new(column, origin, net.time_unit, options.unit));
        timeline.end = end.map(|end| timeline.clock.model_time(end.ticks));
        timeline.opening = opening;
        Ok(timeline)
    }

    fn idle(net: &'a Net, clock: Clock) -> Timeline<'a> {
        Timeline {
            net,
            opening: Opening::AtZero,
            clock,
            end: None,
            latest: f64::NEG_INFINITY,
            reached: 0.0,
            inputs: vec![f64::NAN; net.inputs.len()],
            inherits_inputs: false,
            reads_calendar: net.reads_calendar(),
            rows: Rows::new(net),
            outside: 0,
        }
    }

    pub fn extend(&mut self, entries: &mut Entries) -> Result<(), Fault> {
        if self.rows.is_empty() && self.changes_only_times(entries.ticks()) {
            self.rows = entries.take_rows(|moment| {
                self.latest = self.clock.model_time(moment.ticks);
                self.clock.observe(self.latest, moment.offset);
                self.latest
            });
            self.reached = self.latest;
            return Ok(());
        }
        self.rows.reserve(entries.len());
        for index in 0..entries.len() {
            let (moment, row) = entries.get(index);
            self.push(moment, row).map_err(|fault| fault.at(row.line))?;
        }
        Ok(())
    }

    /// Whether each of these entries makes one row, with the same cells. They then need not be copied.
    fn changes_only_times(&self, ticks: &[f64]) -> bool {
        let time = |ticks: Option<&f64>| ticks.map_or(f64::NAN, |&ticks| self.clock.model_time(ticks));
        self.inputs.is_empty()
            && time(ticks.first()) >= self.latest.max(0.0)
            && time(ticks.last()) <= self.end.unwrap_or(f64::MAX)
            && ticks.is_sorted()
    }

    #[inline(always)]
    fn push(&mut self, moment: Moment, entry: Row) -> Result<(), Fault> {
        let time = self.clock.model_time(moment.ticks);
        if time < self.latest || !time.is_finite() {
            return Err(self.misplaced(time));
        }
        self.latest = time;
        if self.end.is_some_and(|end| time > end) {
            self.outside += 1;
            return Ok(());
        }
        if time >= 0.0 && self.inherits_inputs {
            self.add_bare_row(0.0);
        }
        self.inherits_inputs = time < 0.0 && !self.inputs.is_empty();
        if self.reads_calendar && time >= 0.0 {
            self.pass_hours(time)?;
        }
        self.clock.observe(time, moment.offset);
        self.set_inputs(entry.inputs);
        if time < 0.0 {
            self.outside += 1;
        } else {
            self.add_row(Row { time, ..entry });
        }
        Ok(())
    }

    #[cold]
    fn misplaced(&self, time: f64) -> Fault {
        if !time.is_finite() {
            return Fault::new("this time is too large");
        }
        let (time, latest) = (self.clock.show(time), self.clock.show(self.latest));
        Fault::new(format!("the time {time} is before {latest}, which was read earlier"))
            .help("rows that are read as they arrive cannot be sorted; give the log as a file")
    }

    #[inline(always)]
    fn set_inputs(&mut self, given: &[f64]) {
        for (index, &value) in given.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            if self.inputs[index].is_nan() {
                self.rows.fill_input(index, value);
            }
            self.inputs[index] = value;
        }
    }

    #[inline(always)]
    fn add_row(&mut self, row: Row) {
        if self.reads_calendar {
            self.set_calendar(row.time);
        }
        self.reached = row.time;
        self.rows.push(Row { inputs: &self.inputs, ..row });
    }

    fn add_bare_row(&mut self, time: f64) {
        self.add_row(Row { time, measurements: &vec![f64::NAN; self.net.columns.len()], ..Row::default() });
    }

    /// Brings `hour` and `weekday` up to `time`, and says whether either changed.
    fn set_calendar(&mut self, time: f64) -> bool {
        let (hours, _) = self.clock.hour(self.net, time);
        let mut changed = false;
        for (value, input) in self.inputs.iter_mut().zip(&self.net.inputs) {
            let new = match input.source {
                InputSource::Hour => hours.rem_euclid(24.0),
                InputSource::Weekday => (hours / 24.0).floor().rem_euclid(7.0) + 1.0,
                InputSource::Column(_) => continue,
            };
            changed |= std::mem::replace(value, new) != new;
        }
        changed
    }

    /// Adds a row wherever `hour` or `weekday` takes a new value before `time`.
    fn pass_hours(&mut self, time: f64) -> Result<(), Fault> {
        let hours = |time| self.clock.hour(self.net, time).0;
        if !(..=MOST_HOURS).contains(&(hours(time) - hours(self.reached))) {
            return Err(Fault::new(
                "`hour` and `weekday` cannot be followed over a gap of more than 200 years",
            ));
        }
        let mut at = self.reached;
        while at < time {
            if self.set_calendar(at) {
                self.add_bare_row(at);
            }
            let (_, next) = self.clock.hour(self.net, at);
            at = if next > at { next } else { time };
        }
        Ok(())
    }

    /// The rows since the last call. They are held back until every input has a value.
    pub fn take_rows(&mut self) -> Option<Rows> {
        let is_ready = !self.rows.is_empty() && !self.inputs.iter().any(|value| value.is_nan());
        is_ready.then(|| std::mem::replace(&mut self.rows, Rows::new(self.net)))
    }

    /// Closes the trace, which `id` names if the log has several.
    pub fn finish(&mut self, id: Option<&str>) -> Result<(), Fault> {
        if let Some(end) = self.end.filter(|&end| end > self.reached) {
            self.run_to(end)?;
        }
        match self.inputs.iter().position(|value| value.is_nan()) {
            Some(input) if !self.rows.is_empty() => {
                let trace = id.map_or("the log".to_string(), |id| format!("trace {}", quote(id)));
                let message = format!("{trace} has no value for the input `{}`", self.net.inputs[input].name);
                Err(Fault::new(message).at(self.rows.get(0).line))
            }
            _ => Ok(()),
        }
    }

    fn run_to(&mut self, end: f64) -> Result<(), Fault> {
        if self.reads_calendar {
            self.pass_hours(end)?;
        }
        self.add_bare_row(end);
        Ok(())
    }
}

impl Trace {
    /// Rows that hold only a time, from the end of the trace to `until`: one there, and one wherever `hour` or
    /// `weekday` changes. Other inputs keep their last value.
    pub fn continuation(&self, net: &Net, until: f64) -> Result<Rows, super::Error> {
        let mut timeline = Timeline::idle(net, self.clock.clone());
        if let Some(last) = self.rows.iter().next_back() {
            timeline.reached = last.time;
            timeline.inputs.copy_from_slice(last.inputs);
        }
        timeline
            .run_to(until)
            .and_then(|()| timeline.finish(None))
            .map_err(|fault| fault.locate(&self.files))?;
        Ok(timeline.rows)
    }
}

/// Time 0, unless the first time of a log shows that it does not count from there.
fn zero_before(first: Moment) -> Result<Moment, Fault> {
    let ticks = first.ticks;
    if let Some(unit) = epoch_unit(ticks).map(TimeUnit::name) {
        return Err(Fault::new(format!("the first time, {ticks}, looks like a count of {unit} since 1970")).help(format!(
            "if it is, add `log {{ time \"HEADER\" epoch {unit} }}` to the model; if not, say where the log begins with \
             `--start first` or `--start 0`"
        )));
    }
    if ticks < 0.0 {
        let fault = Fault::new(format!("the time {ticks} is before the start at 0"));
        return Err(fault.help("add `--start first`, or `--start TIME`"));
    }
    Ok(Moment { ticks: 0.0, ..first })
}

/// The unit in which `count` is a time since 1970 that a log of today might hold.
pub fn epoch_unit(count: f64) -> Option<TimeUnit> {
    const FROM_1990_TO_2100: std::ops::Range<f64> = 6.3e8..4.1e9;
    let units = [TimeUnit::Seconds, TimeUnit::Milliseconds];
    units.into_iter().find(|unit| FROM_1990_TO_2100.contains(&(count * unit.seconds())))
}

/// Whether a spreadsheet gives this number to a day from 2000 to 2050, while the model counts in another unit.
pub fn may_be_day_number(net: &Net, time: f64) -> bool {
    (36_526.0..54_789.0).contains(&time) && net.time_unit.is_some_and(|unit| unit != TimeUnit::Days)
}
