//! `smooth`, `filter` and `predict`: the state over time.

use super::evaluation::{symbol_cell, symbol_name};
use super::figure::push_rounded;
use super::json::{Json, Map};
use super::sensing::sensors_json;
use super::summary::totals;
use super::table::{Cell, Table};
use super::{Answer, Format, Report, Selection};
use crate::analysis::{Prediction, Timeline};
use crate::net::{Net, SymbolId};
use crate::trace::Trace;
use smallvec::SmallVec;
use std::io::{self, Write};

/// Text gives expected tokens and firings no finer than this.
const FINEST: f64 = 1e-3;

impl Report<'_> {
    /// `is_by_row` says that the timelines have a point for each row, rather than at regular times.
    pub fn timelines(
        &mut self,
        answers: &[Answer<Timeline>],
        selection: &Selection,
        is_by_row: bool,
    ) -> io::Result<()> {
        let layout = Layout::new(self.model.net(), selection, answers.len() > 1, is_by_row);
        let points = answers.iter().filter_map(|it| Some(layout.points(it.trace, it.found()?))).flatten();
        if self.format == Format::Json {
            return Json::document(self.out, |json| {
                totals(json, self.model, answers, |_, _| Ok(()))?;
                layout.json_rows(json, points)
            });
        }
        self.open_text(answers)?;
        layout.write_table(self.out, self.format, points)
    }

    pub fn predictions(&mut self, answers: &[Answer<Prediction>], selection: &Selection) -> io::Result<()> {
        let net = self.model.net();
        let layout = Layout { has_firings: false, ..Layout::new(net, selection, answers.len() > 1, false) };
        let found: Vec<_> =
            answers.iter().filter_map(|answer| Some((answer.trace, answer.found()?))).collect();
        let points = found.iter().flat_map(|(trace, prediction)| layout.points(trace, &prediction.timeline));
        if self.format == Format::Json {
            let sensors = |json: &mut Json, answer: &Answer<Prediction>| {
                answer.found().map_or(Ok(()), |prediction| sensors_json(json, net, &prediction.readings))
            };
            return Json::document(self.out, |json| {
                match answers {
                    [only] => {
                        totals(json, self.model, answers, |_, _| Ok(())).and_then(|()| sensors(json, only))?
                    }
                    _ => totals(json, self.model, answers, sensors)?,
                }
                layout.json_rows(json, points)
            });
        }
        if answers.iter().any(|answer| !answer.trace.rows.is_empty()) {
            self.open_text(answers)?;
        }
        layout.write_table(self.out, self.format, points)?;
        if self.format == Format::Csv || selection.is_chosen {
            return Ok(());
        }
        self.sensors_text(&found.iter().map(|(trace, it)| (*trace, &it.readings[..])).collect::<Vec<_>>())
    }
}

/// Writes a line for each row as it comes: a row of a table, or a JSON object.
pub struct Lines<'a> {
    layout: Layout<'a>,
    sink: Sink<'a>,
}

enum Sink<'a> {
    Table(Table<'a>, Format),
    Json(&'a mut dyn Write),
}

impl<'a> Lines<'a> {
    pub fn new(report: Report<'a>, selection: &'a Selection, has_ids: bool) -> Lines<'a> {
        let layout = Layout::new(report.model.net(), selection, has_ids, true);
        let sink = match report.format {
            Format::Json => Sink::Json(report.out),
            format => Sink::Table(Table::new(report.out, format, layout.header(format)), format),
        };
        Lines { layout, sink }
    }

    /// `since` has a timeline of one point for each row since the line above. The last row has `symbol`.
    pub fn write(&mut self, trace: &Trace, symbol: Option<SymbolId>, since: &[Timeline]) -> io::Result<()> {
        let Some(timeline) = since.last() else { return Ok(()) };
        let point =
            Point { trace, timeline, index: 0, symbol, fired: total(since.iter().map(|it| it.fired(0))) };
        match &mut self.sink {
            Sink::Table(table, format) => table.row(self.layout.cells(*format, &point)),
            Sink::Json(out) => Json::line(out, |json| {
                self.layout.json(json, &point)?;
                json.field("log_likelihood", timeline.evaluation.log_likelihood)
            }),
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Table(table, _) => table.flush(),
            Sink::Json(out) => out.flush(),
        }
    }
}

/// Which columns a line has.
struct Layout<'a> {
    net: &'a Net,
    selection: &'a Selection,
    has_ids: bool,
    is_by_row: bool,
    has_symbols: bool,
    has_firings: bool,
}

/// What one line is about.
struct Point<'a> {
    trace: &'a Trace,
    timeline: &'a Timeline,
    index: usize,
    symbol: Option<SymbolId>,
    /// Each transition's expected firings since the line above.
    fired: SmallVec<[f64; 8]>,
}

fn total<'a>(mut lists: impl Iterator<Item = &'a [f64]>) -> SmallVec<[f64; 8]> {
    let mut sums = SmallVec::<[f64; 8]>::from_slice(lists.next().unwrap_or_default());
    lists.for_each(|list| sums.iter_mut().zip(list).for_each(|(sum, term)| *sum += term));
    sums
}

impl<'a> Layout<'a> {
    fn new(net: &'a Net, selection: &'a Selection, has_ids: bool, is_by_row: bool) -> Layout<'a> {
        let has_firings = !selection.is_chosen;
        Layout {
            net,
            selection,
            has_ids,
            is_by_row,
            has_symbols: is_by_row && has_firings && net.has_events(),
            has_firings,
        }
    }

    fn points<'p>(
        &self,
        trace: &'p Trace,
        timeline: &'p Timeline,
    ) -> impl Iterator<Item = Point<'p>> + use<'p> {
        let rows = self.is_by_row.then(|| trace.listed_rows().map(|(index, row)| (index, row.symbol)));
        let ticks = (!self.is_by_row).then(|| (0..timeline.times.len()).map(|index| (index, None)));
        let mut next = 0;
        rows.into_iter().flatten().chain(ticks.into_iter().flatten()).map(move |(index, symbol)| {
            let since = std::mem::replace(&mut next, index + 1)..=index;
            Point { trace, timeline, index, symbol, fired: total(since.map(|line| timeline.fired(line))) }
        })
    }

    fn write_table<'p>(
        &self,
        out: &mut dyn Write,
        format: Format,
        points: impl Iterator<Item = Point<'p>>,
    ) -> io::Result<()> {
        let mut table = Table::new(out, format, self.header(format));
        for point in points {
            table.row(self.cells(format, &point))?;
        }
        table.flush()
    }

    fn header(&self, format: Format) -> Vec<String> {
        let (net, selection) = (self.net, self.selection);
        let leading = [self.has_ids.then_some("id"), Some("time"), self.has_symbols.then_some("symbol")];
        let mut header: Vec<String> =
            leading.into_iter().flatten().chain(selection.place_names(net)).map(String::from).collect();
        header.extend(selection.var_names(net).flat_map(|name| [name.to_string(), format!("{name}.sd")]));
        header.extend(selection.let_names(net).map(String::from));
        match format {
            _ if !self.has_firings => {}
            Format::Csv => header.extend(net.transitions.iter().map(|it| format!("{}.fired", it.name))),
            _ => header.push("fired".into()),
        }
        header
    }

    fn cells<'c>(&'c self, format: Format, point: &Point<'c>) -> Vec<Cell<'c>> {
        let Point { trace, timeline, index, .. } = *point;
        let error = timeline.error.max(FINEST);
        let mut cells = Vec::with_capacity(self.selection.places.len() + 8);
        cells.extend(self.has_ids.then(|| Cell::text(&trace.id)));
        cells.push(Cell::Time(&trace.clock, timeline.times[index], 0.0));
        cells.extend(self.has_symbols.then(|| symbol_cell(self.net, point.symbol)));
        cells.extend(
            self.selection.places.iter().map(|&place| Cell::Figure(timeline.places(index)[place], error)),
        );
        for var in self.selection.vars.iter().map(|&var| &timeline.vars(index)[var]) {
            let error = (var.sd / 10.0).max(var.mean.abs() * 1e-5).max(1e-6);
            cells.extend([Cell::Figure(var.mean, error), Cell::Figure(var.sd, error)]);
        }
        cells.extend(
            timeline
                .lets(index)
                .iter()
                .map(|&value| Cell::Figure(value, error * (value.abs() / 10.0).max(1.0))),
        );
        match format {
            _ if !self.has_firings => {}
            Format::Csv => cells.extend(self.fired(point).map(|(_, count)| Cell::Figure(count, error))),
            _ => cells.push(Cell::text(self.likeliest_firings(point))),
        }
        cells
    }

    fn fired(&self, point: &Point) -> impl Iterator<Item = (&str, f64)> + Clone {
        self.net.transitions.iter().map(|it| it.name.text.as_str()).zip(point.fired.iter().copied())
    }

    fn likeliest_firings(&self, point: &Point) -> String {
        const MOST: usize = 4;
        let mut fired: SmallVec<[_; 8]> = self.fired(point).filter(|(_, count)| *count >= 0.005).collect();
        fired.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut text = String::with_capacity(100);
        for (index, (name, count)) in fired.iter().take(MOST).enumerate() {
            text.extend([if index > 0 { ", " } else { "" }, name, " "]);
            push_rounded(&mut text, *count, 0.01);
        }
        text + if fired.len() > MOST { ", ..." } else { "" }
    }

    fn json_rows<'p>(&self, json: &mut Json, mut points: impl Iterator<Item = Point<'p>>) -> io::Result<()> {
        json.array("rows", |json| {
            points.try_for_each(|point| json.short_item(|json| self.json(json, &point)))
        })
    }

    fn json(&self, json: &mut Json, point: &Point) -> io::Result<()> {
        let (&Point { trace, timeline, index, .. }, &Layout { net, selection, .. }) = (point, self);
        if self.has_ids {
            json.field("id", &trace.id)?;
        }
        json.time(&trace.clock, timeline.times[index])?;
        if self.has_symbols {
            json.field("symbol", symbol_name(net, point.symbol))?;
        }
        let places = selection.places.iter().map(|&place| timeline.places(index)[place]);
        json.field("places", Map(selection.place_names(net).zip(places)))?;
        let vars = selection.vars.iter().map(|&var| &timeline.vars(index)[var]);
        let moments = vars.map(|var| Map([("mean", var.mean), ("sd", var.sd)].into_iter()));
        json.field("vars", Map(selection.var_names(net).zip(moments)))?;
        if !selection.lets.is_empty() {
            json.field("lets", Map(selection.let_names(net).zip(timeline.lets(index))))?;
        }
        if self.has_firings { json.field("fired", Map(self.fired(point))) } else { Ok(()) }
    }
}
