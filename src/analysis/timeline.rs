//! The state of the net at a series of times.

use super::posterior::Posterior;
use super::refine::Estimate;
use super::{Evaluation, Moments};
use crate::engine::{Firings, Lattice};
use crate::expr::{Leaf, Scope};
use crate::ir::{Affine, Catalog, Model};
use crate::trace::{Row, Rows};
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Timeline {
    pub evaluation: Evaluation,
    pub times: Vec<f64>,
    /// An estimate of the largest numerical error of a place's mean.
    pub error: f64,
    columns: Columns,
    numbers: Vec<f64>,
    vars: Vec<Moments>,
}

/// Where things stand in a line of numbers.
#[derive(Clone, Debug)]
struct Columns {
    places: Range<usize>,
    /// The mean and the variance of each.
    vars: Range<usize>,
    lets: Range<usize>,
    fired: Range<usize>,
}

impl Timeline {
    /// The mean number of tokens in each place.
    pub fn places(&self, line: usize) -> &[f64] {
        &self.line(line)[self.columns.places.clone()]
    }

    pub fn vars(&self, line: usize) -> &[Moments] {
        let count = self.columns.vars.len() / 2;
        &self.vars[line * count..][..count]
    }

    /// The mean of each `let` that the model is [showing](Model::showing).
    pub fn lets(&self, line: usize) -> &[f64] {
        &self.line(line)[self.columns.lets.clone()]
    }

    /// For each transition, how often it is expected to have fired since the line before.
    pub fn fired(&self, line: usize) -> &[f64] {
        &self.line(line)[self.columns.fired.clone()]
    }

    fn line(&self, line: usize) -> &[f64] {
        &self.numbers[line * self.columns.fired.end..][..self.columns.fired.end]
    }
}

/// Turns posteriors into lines of numbers, and those into a timeline.
pub struct Chart {
    columns: Columns,
    counters: Vec<usize>,
    /// Each is linear in the counters.
    lets: Vec<Affine>,
}

impl Chart {
    pub fn new(model: &Model) -> Chart {
        let net = model.net();
        let mut end = 0;
        let [places, vars, lets, fired] =
            [net.places.len(), 2 * net.vars.len(), model.shown().len(), net.transitions.len()].map(|width| {
                end += width;
                end - width..end
            });
        let is_counter = |leaf| matches!(leaf, Leaf::Place(place) if model.counters()[place]);
        let linear = |shown| {
            Affine::of(shown, &is_counter).expect("a place that is read in any other way is no counter")
        };
        Chart {
            columns: Columns { places, vars, lets, fired },
            counters: (0..net.places.len()).filter(|&place| model.counters()[place]).collect(),
            lets: model.shown().iter().map(linear).collect(),
        }
    }

    pub fn width(&self) -> usize {
        self.columns.fired.end
    }

    /// What it must be shown of them.
    pub fn firings(&self) -> Firings {
        Firings::Summed { width: self.columns.fired.len() }
    }

    /// Writes the state after the row, given the `mass` of the lattice's nodes.
    pub fn plot_state(&self, line: &mut [f64], lattice: &Lattice, catalog: &Catalog, mass: &[f64], row: Row) {
        let Columns { places, vars, lets, .. } = &self.columns;
        let (var_count, exits) = (vars.len() / 2, lattice.exits());
        let scale = 1.0 / mass[exits.clone()].iter().sum::<f64>();
        let weighted = exits
            .enumerate()
            .map(|(exit, node)| (exit, node, mass[node] * scale))
            .filter(|exit| exit.2 > 0.0);
        let moments = |exit: usize| {
            &lattice.moments[exit * (var_count + self.counters.len())..][..var_count + self.counters.len()]
        };
        for (exit, node, weight) in weighted.clone() {
            let marking = catalog.marking(lattice.nodes()[node].state);
            let (var_moments, counted) = moments(exit).split_at(var_count);
            line[places.clone()]
                .iter_mut()
                .zip(marking)
                .for_each(|(mean, &tokens)| *mean += weight * f64::from(tokens));
            for (&place, count) in self.counters.iter().zip(counted) {
                line[place] += weight * (count.mean - f64::from(marking[place]));
            }
            let means: Vec<f64> = var_moments.iter().map(|var| var.mean).collect();
            line[vars.clone()]
                .iter_mut()
                .step_by(2)
                .zip(&means)
                .for_each(|(mean, value)| *mean += weight * value);
            let scope =
                Scope { marking, vars: &means, inputs: row.inputs, now: row.time, ..Scope::default() };
            line[lets.clone()]
                .iter_mut()
                .zip(&self.lets)
                .for_each(|(mean, shown)| *mean += weight * shown.rest.eval(&scope));
        }
        for (exit, _, weight) in weighted.filter(|_| var_count > 0) {
            for (pair, var) in line[vars.clone()].chunks_mut(2).zip(moments(exit)) {
                pair[1] += weight * (var.sd.powi(2) + (var.mean - pair[0]).powi(2));
            }
        }
        for (column, shown) in lets.clone().zip(&self.lets) {
            for &(leaf, factor) in &shown.terms {
                if let Leaf::Place(place) = leaf {
                    line[column] += factor * line[place];
                }
            }
        }
    }

    /// Adds the firings along the lattice's links.
    pub fn plot_firings(
        &self,
        line: &mut [f64],
        lattice: &Lattice,
        catalog: &Catalog,
        posterior: &Posterior,
    ) {
        let (fired, scale) = (&mut line[self.columns.fired.clone()], 1.0 / posterior.total);
        for flow in posterior.flows(lattice) {
            if let Some(leap) = lattice.leap_of(flow.label) {
                let counts =
                    leap.firings([flow.from, flow.to].map(|node| lattice.nodes()[node].state), catalog);
                fired.iter_mut().zip(counts).for_each(|(sum, count)| *sum += flow.mass * scale * count);
            }
            let Some(moved) = flow.label.moved() else { continue };
            catalog
                .get(moved)
                .firings
                .iter()
                .for_each(|firing| fired[firing.transition] += flow.mass * scale);
        }
    }

    /// The largest error of a place's mean, relative to that mean if it is above 1.
    pub fn error<T>(&self, estimate: &Estimate<T>, lines: usize) -> f64 {
        let places = (0..lines)
            .flat_map(|line| self.columns.places.clone().map(move |place| line * self.width() + place));
        places.map(|at| estimate.errors[at] / estimate.numbers[at].max(1.0)).fold(0.0, f64::max)
    }

    /// The estimate's numbers must begin with a line for each time.
    pub fn timeline<T>(&self, times: Vec<f64>, mut estimate: Estimate<T>) -> Timeline {
        let evaluation = estimate.evaluation;
        let error =
            self.error(&estimate, times.len()) + (evaluation.error / evaluation.rows.max(1) as f64).min(1.0);
        estimate.numbers.truncate(times.len() * self.width());
        let (columns, mut vars) = (self.columns.clone(), Vec::new());
        for line in estimate.numbers.chunks_mut(self.width().max(1)) {
            // Extrapolation can overshoot by as much as its error.
            let counts = columns.places.clone().chain(columns.fired.clone());
            counts.for_each(|at| {
                line[at] = if (1.0..=1.0 + error).contains(&line[at]) { 1.0 } else { line[at].max(0.0) }
            });
            vars.extend(
                line[columns.vars.clone()]
                    .chunks(2)
                    .map(|pair| Moments { mean: pair[0], sd: pair[1].abs().sqrt() }),
            );
        }
        Timeline { evaluation, times, error, columns, numbers: estimate.numbers, vars }
    }
}

/// The rows with empty ones at the given times, each after any rows of its own time, and the indices of
/// those empty rows.
pub fn with_stops(rows: &Rows, stops: &[f64]) -> (Rows, Vec<usize>) {
    let (mut merged, mut indices, mut next) = (rows.empty(), Vec::new(), 0);
    let unmeasured = vec![f64::NAN; rows.iter().next().map_or(0, |row| row.measurements.len())];
    for &time in stops.iter().filter(|_| !rows.is_empty()) {
        let until = rows.times().partition_point(|&other| other <= time);
        (next..until).for_each(|index| merged.push(rows.get(index)));
        next = until;
        indices.push(merged.len());
        merged.push(Row {
            time,
            measurements: &unmeasured,
            inputs: rows.get(until.saturating_sub(1)).inputs,
            ..Row::default()
        });
    }
    (next..rows.len()).for_each(|index| merged.push(rows.get(index)));
    (merged, indices)
}

/// The times from `start` to `end` that are a whole number of steps from `start`.
pub fn every(start: f64, end: f64, step: f64) -> Result<Vec<f64>, crate::ir::Fault> {
    const MOST: f64 = 1e7;
    let count = ((end - start) / step + 1e-9).floor();
    if !(step > 0.0 && count <= MOST) {
        let message = format!("a line every {step} makes more than {MOST} lines");
        return Err(crate::ir::Fault::new(crate::diagnostic::Code::Limit, message)
            .help("give `--every` a longer time"));
    }
    // Twelve digits make 3 * 0.1 the same time as a row at 0.3.
    let time = |index: u32| start + f64::from(index) * step;
    Ok((0..=count as u32)
        .map(|index| format!("{:.12e}", time(index)).parse().unwrap_or(time(index)).clamp(start, end))
        .collect())
}
