//! What the timeline of one trace shows.

use super::Story;
use super::series::{Group, Lane, Mark, Point, Series};
use crate::analysis::Timeline;
use crate::expr::{Expr, Leaf};
use crate::net::{CellKind, Distribution, Family, Net};
use crate::trace::Trace;

/// The most lanes in a group. The busiest are kept.
const MOST_LANES: usize = 16;

/// The groups of lanes, with about `budget` points in all, and how many lanes were left out.
pub(super) fn groups(net: &Net, trace: &Trace, story: &Story, budget: usize) -> (Vec<Group>, usize) {
    let sizes = [
        net.symbols.len(),
        net.places.len(),
        net.transitions.len(),
        net.vars.len() + net.columns.len() + net.inputs.len(),
    ];
    let series: usize = 2 * sizes.iter().map(|&size| size.min(MOST_LANES)).sum::<usize>() + 1;
    let length = trace.end().max(f64::MIN_POSITIVE.sqrt());
    let lanes = Lanes { net, trace, story, grain: length / (budget / series) as f64 };
    let mut left_out = 0;
    let mut group = |title, height, mut lanes: Vec<Lane>| {
        left_out += keep_busiest(&mut lanes);
        Group { title, height, lanes }
    };
    let mut groups = vec![
        group("Events in the log", 20, lanes.events()),
        group("Vars and measurements", 110, lanes.quantities()),
        group("Expected tokens", 40, lanes.places()),
        group("Expected firings", 26, lanes.firings()),
        group("Surprise: minus each row's log-likelihood", 56, vec![lanes.surprise()]),
    ];
    groups.retain(|group| !group.lanes.is_empty());
    (groups, left_out)
}

fn keep_busiest(lanes: &mut Vec<Lane>) -> usize {
    let activity = |lane: &Lane| match &lane.series[0] {
        Series { mark: Mark::Counts, values, .. } => values.iter().sum::<f64>(),
        Series { values, .. } => values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum(),
    };
    let is_blank = |lane: &Lane| {
        matches!(lane.series[0].mark, Mark::Area | Mark::Counts)
            && lane.series.iter().flat_map(|series| &series.values).all(|&value| value < 1e-3)
    };
    let count = lanes.len();
    lanes.retain(|lane| !is_blank(lane));
    let mut ranked: Vec<(usize, f64)> = lanes.iter().map(activity).enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut is_kept = (0..lanes.len()).map(|lane| ranked.iter().take(MOST_LANES).any(|it| it.0 == lane));
    lanes.retain(|_| is_kept.next() == Some(true));
    count - lanes.len()
}

struct Lanes<'a> {
    net: &'a Net,
    trace: &'a Trace,
    story: &'a Story,
    grain: f64,
}

impl Lanes<'_> {
    fn series(&self, label: &str, mark: Mark, points: impl Iterator<Item = Point>) -> Series {
        Series::new(label, mark, self.grain, points)
    }

    fn smoothed(&self, value: impl Fn(&Timeline, usize) -> f64) -> impl Iterator<Item = Point> {
        let timeline = &self.story.smoothed;
        timeline.times.iter().enumerate().map(move |(index, &time)| Point::new(time, value(timeline, index)))
    }

    fn events(&self) -> Vec<Lane> {
        let lanes = self.net.symbols.iter().enumerate().map(|(id, symbol)| {
            let rows = self
                .trace
                .rows
                .iter()
                .filter(|row| row.symbol == Some(id) || self.reads_symbol(row.measurements, id));
            let series = self.series("rows", Mark::Counts, rows.map(|row| Point::new(row.time, 1.0)));
            Lane { name: symbol.name.text.clone(), series: vec![series] }
        });
        lanes.filter(|lane| !lane.series[0].times.is_empty()).collect()
    }

    fn reads_symbol(&self, measurements: &[f64], symbol: usize) -> bool {
        self.net
            .columns
            .iter()
            .zip(measurements)
            .any(|(column, &value)| column.kind == CellKind::Symbol && value == symbol as f64)
    }

    /// Each var with the columns that measure it directly, then the other columns and the inputs.
    fn quantities(&self) -> Vec<Lane> {
        let mut lanes: Vec<Lane> = (0..self.net.vars.len()).map(|var| self.var(var)).collect();
        for (id, column) in
            self.net.columns.iter().enumerate().filter(|(_, column)| column.kind != CellKind::Symbol)
        {
            let points = self.trace.rows.iter().map(|row| Point::new(row.time, row.measurements[id]));
            let dots = self.series(&column.name.text, Mark::Dots, points);
            match measured_var(self.net, id) {
                Some(var) => lanes[var].series.push(dots),
                None => lanes.push(Lane { name: column.name.text.clone(), series: vec![dots] }),
            }
        }
        for (id, input) in self.net.inputs.iter().enumerate() {
            let steps = self.series(
                "input",
                Mark::Steps,
                self.trace.rows.iter().map(|row| Point::new(row.time, row.inputs[id])),
            );
            if steps.values.iter().any(|value| *value != steps.values[0]) {
                lanes.push(Lane { name: input.name.text.clone(), series: vec![steps] });
            }
        }
        lanes
    }

    fn var(&self, var: usize) -> Lane {
        let timeline = &self.story.smoothed;
        let points = timeline.times.iter().enumerate().map(|(index, &time)| {
            let moments = &timeline.vars(index)[var];
            Point { time, value: moments.mean, reach: 2.0 * moments.sd }
        });
        Lane {
            name: self.net.vars[var].name.text.clone(),
            series: vec![self.series("mean ± 2 sd", Mark::Band, points)],
        }
    }

    fn places(&self) -> Vec<Lane> {
        let lane = |(id, place): (usize, &crate::net::Place)| {
            let mean = self.series(
                "expected",
                Mark::Area,
                self.smoothed(|timeline, index| timeline.places(index)[id]),
            );
            let path = self.story.path.iter().map(|path| {
                let after = path
                    .firings
                    .iter()
                    .zip(path.markings(self.net))
                    .map(|(firing, marking)| (firing.time, marking[id]));
                let mut points = [(0.0, path.initial[id])].into_iter().chain(after).peekable();
                // Of the markings at one instant only the last lasts.
                let lasting = std::iter::from_fn(|| {
                    let mut point = points.next()?;
                    while let Some(next) = points.next_if(|next| next.0 == point.0) {
                        point = next;
                    }
                    Some(Point::new(point.0, f64::from(point.1)))
                });
                self.series("likeliest path", Mark::Path, lasting)
            });
            Lane { name: place.name.text.clone(), series: [mean].into_iter().chain(path).collect() }
        };
        self.net.places.iter().enumerate().map(lane).collect()
    }

    fn firings(&self) -> Vec<Lane> {
        let lane = |(id, transition): (usize, &crate::net::Transition)| {
            let fired =
                self.smoothed(|timeline, index| timeline.fired(index)[id]).filter(|point| point.value > 1e-4);
            let step = self.story.step;
            let fired =
                fired.map(|point| Point { time: (point.time - step.unwrap_or(0.0) / 2.0).max(0.0), ..point });
            let path = self.story.path.iter().map(|path| {
                let own = path.firings.iter().filter(|firing| firing.transition == id);
                self.series("likeliest path", Mark::Picks, own.map(|firing| Point::new(firing.time, 1.0)))
            });
            let series = [Series { step, ..self.series("expected", Mark::Counts, fired) }]
                .into_iter()
                .chain(path)
                .collect();
            Lane { name: transition.name.text.clone(), series }
        };
        self.net.transitions.iter().enumerate().map(lane).collect()
    }

    fn surprise(&self) -> Lane {
        let rows = crate::report::evaluation::shares_by_line(self.trace, &self.story.shares);
        let points = rows.map(|(row, share)| Point::new(row.time, -share));
        Lane { name: "surprise".into(), series: vec![self.series("surprise", Mark::Peaks, points)] }
    }
}

/// The var at the centre of a column's law.
fn measured_var(net: &Net, column: usize) -> Option<usize> {
    let law = &net.observations.iter().find(|observation| observation.column == column)?.law;
    let centre = match law {
        Distribution::Family(Family::Normal | Family::Fixed, arguments) => &arguments[0],
        Distribution::Family(Family::StudentT, arguments) => &arguments[1],
        _ => return None,
    };
    if let Expr::Leaf(Leaf::Var(var)) = centre { Some(*var) } else { None }
}
