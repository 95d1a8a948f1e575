//! The page of `run`.

use super::series::{Mark, Point, Series};
use super::{Story, adequacy, drawing, facts, lanes, page, section, sensors, table, without_folder};
use crate::analysis::Sensing;
use crate::analysis::adequacy::Adequacy;
use crate::ir::Model;
use crate::net::{Net, TimeUnit};
use crate::report::evaluation::{shares_by_line, symbol_cell};
use crate::report::figure::{counted, with_error};
use crate::report::sensing::{chances, precision};
use crate::report::summary::{Total, start_phrase};
use crate::report::table::Cell;
use crate::report::{Answer, Message};
use crate::trace::Trace;
use maud::{Markup, PreEscaped, html};

/// Of many traces, this many get a timeline.
pub const MOST_STORIES: usize = 4;
/// The points of all timelines together; each takes about 15 bytes.
const MOST_POINTS: usize = 200_000;

/// What a model makes of some traces.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The model's.
    pub name: &'a str,
    pub model: &'a Model,
    pub answers: &'a [Answer<'a, Sensing>],
    /// Those of the first possible traces.
    pub stories: &'a [Answer<'a, Story>],
    pub adequacy: &'a Adequacy<'a>,
}

pub fn run(run: &Run) -> String {
    page(&run.title("on"), &run.model.net().doc, html! { (run.answer()) (run.details()) })
}

impl Run<'_> {
    /// The model and the log, with these words between them.
    pub(super) fn title(&self, link: &str) -> String {
        let subject = match self.answers {
            [only] if only.trace.id == only.trace.files.locate(0).file => {
                without_folder(&only.trace.id).into()
            }
            [only] => only.trace.id.clone(),
            all => counted(all.len(), "trace"),
        };
        format!("{} {link} {subject}", without_folder(self.name))
    }

    pub(super) fn answer(&self) -> Markup {
        const MOST_COMPLAINTS: usize = 5;
        let Run { name, model, answers, .. } = *self;
        let total = Total::of(answers);
        let first = answers.iter().find_map(|answer| Some((answer.trace, &answer.found()?.evaluation)));
        let impossible = answers.iter().filter_map(|answer| {
            Some(Message::impossible(name, answer.trace, answer.result.as_ref().err()?))
        });
        html! {
            @if let Some((trace, evaluation)) = first {
                (facts(&[
                    ("log-likelihood", with_error(total.log_likelihood, total.error)),
                    ("log", counted(total.rows, "row")),
                    ("class", model.class().name().into()),
                    ("beginning", start_phrase(trace, evaluation)),
                ]))
            }
            @for message in impossible.take(MOST_COMPLAINTS) { pre.problem { (message.to_string()) } }
            (adequacy::warning(model.net(), self.adequacy))
        }
    }

    pub(super) fn details(&self) -> Markup {
        let (Run { answers, stories, .. }, net) = (*self, self.model.net());
        html! {
            @match answers {
                [Answer { result: Ok(sensing), .. }] if !net.sensors.is_empty() => (section("Sensors", sensors::cards(net, &sensing.readings))),
                [_] => {},
                _ => (section("Traces", traces(net, answers))),
            }
            @for (trace, story) in stories.iter().filter_map(|it| Some((it.trace, it.found()?))) {
                @let of = if answers.len() > 1 { format!(" of {}", trace.id) } else { String::new() };
                (section(&format!("Timeline{of}"), timeline(net, trace, story, MOST_POINTS / stories.len())))
                (section(&format!("The most surprising rows{of}"), surprises(net, trace, story)))
            }
            (adequacy::checks(net, self.adequacy))
            (drawing(net))
        }
    }
}

/// A line for each trace, with its sensors' means.
fn traces(net: &Net, answers: &[Answer<Sensing>]) -> Markup {
    let sensors = net.sensors.iter().map(|sensor| sensor.name.text.as_str());
    let header: Vec<&str> = ["id", "rows", "log-likelihood"].into_iter().chain(sensors).collect();
    let rows = answers.iter().map(|answer| {
        let mut cells = vec![Cell::text(&answer.trace.id)];
        let Some(Sensing { evaluation, readings }) = answer.found() else {
            return [cells, vec![Cell::Empty, Cell::text("impossible")]].concat();
        };
        cells.extend([
            Cell::Count(evaluation.rows),
            Cell::Figure(evaluation.log_likelihood, evaluation.error.max(1e-3)),
        ]);
        cells.extend(net.sensors.iter().zip(readings).map(|(sensor, reading)| {
            let likeliest =
                chances(net, sensor, reading).into_iter().flatten().max_by(|a, b| a.1.total_cmp(&b.1));
            likeliest.map_or(Cell::Figure(reading.mean, precision(reading)), |(name, _)| Cell::text(name))
        }));
        cells
    });
    table(&header, rows)
}

fn timeline(net: &Net, trace: &Trace, story: &Story, budget: usize) -> Markup {
    let (groups, left_out) = lanes::groups(net, trace, story, budget);
    let end = trace.end();
    let rows = trace.listed_rows().map(|(_, row)| Point::new(row.time, 1.0));
    let data = serde_json::json!({
        "axis": trace.clock.axis(),
        "unit": net.time_unit.map_or("time", TimeUnit::name),
        "end": end,
        "holds": story.holds,
        "rows": Series::new("rows", Mark::Counts, end / 5000.0, rows),
        "groups": groups,
    });
    html! {
        div.timeline {
            p.remark {
                span.key.posterior {} "Given the whole log. "
                span.when-close { span.key.likeliest {} "The likeliest path, where it is not too busy to draw. " }
                @if left_out > 0 { "Left out: " (counted(left_out, "quiet lane")) ". " }
                span.hint {
                    "Drag to zoom" span.when-crowded { " and see the likeliest path" } "; double-click to see all."
                }
            }
            // Without a `<`, no name can close the script element.
            script type="application/json" { (PreEscaped(data.to_string().replace('<', "\\u003c"))) }
        }
        noscript { p { "The timeline needs JavaScript." } }
    }
}

fn surprises(net: &Net, trace: &Trace, story: &Story) -> Markup {
    const MOST: usize = 5;
    let mut rows: Vec<_> = shares_by_line(trace, &story.shares).collect();
    rows.sort_by(|a, b| a.1.total_cmp(&b.1));
    let cells = rows.into_iter().take(MOST).map(|(row, share)| {
        let (place, time) =
            (trace.files.locate(row.line).to_string(), Cell::Time(&trace.clock, row.time, 0.0));
        vec![
            Cell::text(without_folder(&place).to_string()),
            time,
            symbol_cell(net, row.symbol),
            Cell::Figure(share, 0.01),
        ]
    });
    table(&["line", "time", if net.has_events() { "symbol" } else { "" }, "log-likelihood"], cells)
}
