//! `decode`: the likeliest paths, by firing or by row.

use super::evaluation::{symbol_cell, symbol_name};
use super::figure::{ln_probability, probability, rounded};
use super::json::{Json, Map, Time};
use super::summary::{id_cell, id_heading};
use super::table::{Cell, Table, printable};
use super::{Answer, Format, Report, Selection};
use crate::analysis::{Decoding, Path, PathFiring};
use crate::expr::{Leaf, Scope};
use crate::ir::describe_marking;
use crate::net::{Net, Start};
use crate::trace::Trace;
use foldhash::HashMap;
use std::io;

/// Markings recur, so this many of their descriptions are remembered.
const MOST_DESCRIPTIONS: usize = 4096;

impl Report<'_> {
    /// A line a firing or, if the selection is the user's, a line a row.
    pub fn decodings(&mut self, answers: &[Answer<Decoding>], selection: &Selection) -> io::Result<()> {
        let net = self.model.net();
        let found = answers.iter().filter_map(|answer| Some((answer.trace, answer.found()?)));
        let paths = found.flat_map(|(trace, it)| {
            it.paths.iter().enumerate().map(move |(rank, path)| (trace, it, rank, path))
        });
        let has_intervals =
            paths.clone().any(|(.., path)| path.firings.iter().any(|firing| firing.interval.is_some()));
        let layout =
            Layout { net, selection, format: self.format, has_intervals, has_symbols: net.has_events() };
        match self.format {
            Format::Json => self.json_by_trace(answers, |json, trace, decoding| {
                json.field("proven", decoding.proven)?;
                json.array("paths", |json| {
                    decoding
                        .paths
                        .iter()
                        .try_for_each(|path| json.item(|json| layout.json(json, trace, path)))
                })
            }),
            Format::Csv => {
                let has_ranks = paths.clone().any(|(_, _, rank, _)| rank > 0);
                let header =
                    id_heading(answers).chain(has_ranks.then(|| "path".into())).chain(layout.header());
                let mut table = Table::new(self.out, self.format, header);
                for (trace, _, rank, path) in paths {
                    let leading: Vec<_> =
                        id_cell(answers, trace).chain(has_ranks.then_some(Cell::Count(rank + 1))).collect();
                    layout.write_rows(&mut table, &leading, trace, path)?;
                }
                table.flush()
            }
            Format::Text => {
                self.headline(answers)?;
                for (trace, decoding, rank, path) in paths {
                    let owner =
                        if answers.len() > 1 { format!("{}, ", printable(&trace.id)) } else { String::new() };
                    writeln!(self.out, "\n{owner}{}", title(decoding, rank))?;
                    if !net.initial.choices.is_empty() || decoding.evaluation.start == Start::Steady {
                        writeln!(self.out, "from {}", describe_marking(net, &path.initial))?;
                    }
                    let mut table = Table::new(self.out, self.format, layout.header());
                    layout.write_rows(&mut table, &[], trace, path)?;
                    table.flush()?;
                }
                Ok(())
            }
        }
    }
}

fn title(decoding: &Decoding, rank: usize) -> String {
    let (path, evaluation) = (&decoding.paths[rank], &decoding.evaluation);
    let share = match path.probability {
        0.0 => ln_probability(path.log_density - evaluation.log_likelihood),
        p => probability(p),
    };
    let caveat = if decoding.proven { "" } else { " (the best found, not proven)" };
    let deviation =
        path.course.deviation.map(|sds| format!(", {sds:.2} sd from the samples")).unwrap_or_default();
    format!(
        "path {}{caveat}: probability {share}, log-density {}{deviation}",
        rank + 1,
        rounded(path.log_density, evaluation.error)
    )
}

fn value_cell<'a>(value: f64) -> Cell<'a> {
    Cell::Figure(value, if value.fract() == 0.0 { 1.0 } else { value.abs() * 1e-3 })
}

/// Which columns a line has.
struct Layout<'a> {
    net: &'a Net,
    selection: &'a Selection,
    format: Format,
    has_intervals: bool,
    has_symbols: bool,
}

/// The state after a row.
struct State<'s> {
    time: f64,
    marking: &'s [u32],
    vars: &'s [f64],
    /// The selected ones.
    lets: &'s [f64],
}

impl<'a> Layout<'a> {
    fn header(&self) -> Vec<String> {
        let (net, selection) = (self.net, self.selection);
        let mut header = vec!["time"];
        if selection.is_chosen {
            header.extend(
                selection.place_names(net).chain(selection.var_names(net)).chain(selection.let_names(net)),
            );
            return header.into_iter().map(String::from).collect();
        }
        header.extend(["earliest", "latest"].into_iter().filter(|_| self.has_intervals));
        header.extend(
            ["transition"]
                .into_iter()
                .chain(self.has_symbols.then_some("symbol"))
                .chain(selection.var_names(net)),
        );
        match self.format {
            Format::Csv => header.extend(selection.place_names(net)),
            _ => header.extend((!net.places.is_empty()).then_some("marking")),
        }
        header.into_iter().map(String::from).collect()
    }

    fn write_rows(&self, table: &mut Table, leading: &[Cell], trace: &Trace, path: &Path) -> io::Result<()> {
        let leading = || leading.iter().cloned();
        if !self.selection.is_chosen {
            let (mut cells, mut descriptions) = (Vec::new(), HashMap::<Vec<u32>, String>::default());
            for (index, (firing, marking)) in path.firings.iter().zip(path.markings(self.net)).enumerate() {
                self.add_cells(&mut cells, trace, firing, &marking, path.course.vars_after(index));
                if descriptions.len() > MOST_DESCRIPTIONS {
                    descriptions.clear();
                }
                let description = (self.format != Format::Csv && !marking.is_empty()).then(|| {
                    let known =
                        descriptions.entry(marking).or_insert_with_key(|it| describe_marking(self.net, it));
                    Cell::text(known.as_str())
                });
                table.row(leading().chain(cells.drain(..)).chain(description))?;
            }
            return Ok(());
        }
        self.for_each_state(trace, path, |state| {
            let places =
                self.selection.places.iter().map(|&place| Cell::Count(state.marking[place] as usize));
            let vars = self.selection.vars.iter().map(|&var| &state.vars[var]);
            let values = vars.chain(state.lets).copied().map(value_cell);
            table
                .row(leading().chain([Cell::Time(&trace.clock, state.time, 0.0)]).chain(places).chain(values))
        })
    }

    fn add_cells(
        &self,
        cells: &mut Vec<Cell<'a>>,
        trace: &'a Trace,
        firing: &PathFiring,
        marking: &[u32],
        vars: &[f64],
    ) {
        // A guard's crossing has no interval, but neither has it all the digits of a stamp.
        let is_at_row = trace.rows.times().get(firing.row) == Some(&firing.time);
        let finest = if is_at_row { 0.0 } else { firing.time * 1e-6 };
        let error = firing.interval.map_or(finest, |(earliest, latest)| (latest - earliest) / 20.0);
        let time = |time| Cell::Time(&trace.clock, time, error);
        cells.push(time(firing.time));
        if self.has_intervals {
            cells.extend(
                firing.interval.map_or([Cell::Empty, Cell::Empty], |ends| [time(ends.0), time(ends.1)]),
            );
        }
        cells.push(Cell::text(&self.net.transitions[firing.transition].name.text));
        cells.extend(self.has_symbols.then(|| symbol_cell(self.net, firing.symbol)));
        cells.extend(vars.iter().copied().map(value_cell));
        if self.format == Format::Csv {
            cells.extend(marking.iter().map(|&tokens| Cell::Count(tokens as usize)));
        }
    }

    fn for_each_state(
        &self,
        trace: &Trace,
        path: &Path,
        mut show: impl FnMut(State) -> io::Result<()>,
    ) -> io::Result<()> {
        let (params, mut marking) = (self.net.param_values(), path.initial.clone());
        let mut firings = path.firings.iter().peekable();
        let shown = || self.selection.lets.iter().map(|&index| &self.net.lets[index].value);
        let changes_alone =
            shown().any(|value| value.reads(&|leaf| !matches!(leaf, Leaf::Place(_) | Leaf::Param(_))));
        let mut lets = Vec::new();
        trace.listed_rows().try_for_each(|(index, row)| {
            while let Some(firing) = firings.next_if(|firing| firing.row <= index) {
                firing.apply(self.net, &mut marking);
                lets.clear();
            }
            let (marking, vars) = (&marking[..], path.course.vars_at(index));
            if changes_alone || lets.is_empty() {
                let scope = Scope {
                    params: &params,
                    marking,
                    vars,
                    inputs: row.inputs,
                    now: row.time,
                    ..Scope::default()
                };
                lets.clear();
                lets.extend(shown().map(|value| value.eval(&scope)));
            }
            show(State { time: row.time, marking, vars, lets: &lets })
        })
    }

    fn json(&self, json: &mut Json, trace: &Trace, path: &Path) -> io::Result<()> {
        let (net, selection, clock) = (self.net, self.selection, &trace.clock);
        let places = || net.places.iter().map(|place| &place.name.text);
        json.field("log_density", path.log_density)?;
        json.field("probability", path.probability)?;
        if let Some(deviation) = path.course.deviation {
            json.field("deviation", deviation)?;
        }
        json.field("initial", Map(places().zip(&path.initial)))?;
        json.array("firings", |json| {
            path.firings.iter().zip(path.markings(net)).enumerate().try_for_each(
                |(index, (firing, marking))| {
                    json.short_item(|json| {
                        json.time(clock, firing.time)?;
                        if let Some((earliest, latest)) = firing.interval {
                            json.field("interval", [Time(clock, earliest), Time(clock, latest)])?;
                        }
                        json.field("transition", &net.transitions[firing.transition].name.text)?;
                        json.field("symbol", symbol_name(net, firing.symbol))?;
                        json.field("marking", Map(places().zip(&marking)))?;
                        let vars =
                            net.vars.iter().map(|var| &var.name.text).zip(path.course.vars_after(index));
                        if net.vars.is_empty() { Ok(()) } else { json.field("vars", Map(vars)) }
                    })
                },
            )
        })?;
        if !selection.is_chosen {
            return Ok(());
        }
        json.array("rows", |json| {
            self.for_each_state(trace, path, |state| {
                let places = selection.places.iter().map(|&place| state.marking[place]);
                let vars = selection.vars.iter().map(|&var| state.vars[var]);
                json.short_item(|json| {
                    json.time(clock, state.time)?;
                    json.field("places", Map(selection.place_names(net).zip(places)))?;
                    json.field("vars", Map(selection.var_names(net).zip(vars)))?;
                    json.field("lets", Map(selection.let_names(net).zip(state.lets)))
                })
            })
        })
    }
}
