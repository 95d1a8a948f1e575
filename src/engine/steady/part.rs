//! A part of the net that no other part can influence, run until it has forgotten its start.
//!
//! The long run is an average over time, which matters for a net that cycles like clockwork. So a part with
//! aging clocks waits behind a gate that opens at a normally distributed time, which blurs its phase.

use super::Population;
use crate::engine::{Care, Failure, Grid, Launch, Mode, Settings, discrete, silent};
use crate::expr::{Binary, Expr, Leaf};
use crate::ir::{self, Fault, Model};
use crate::net::{Distribution, Emission, Family, Net, Outcome, Place, PlaceId, Race, Timing, Transition};
use crate::trace::Row;
use std::collections::BTreeMap;

/// In units of the blur: when the gate opens on average, and when the run ends.
const GATE: f64 = 5.0;
const END: f64 = 14.0;
const MOST_WORK: u64 = 200_000_000;

#[derive(Debug)]
pub struct Part {
    /// With the same places and transitions as the whole, but those of other parts never fire.
    net: Net,
    counters: Vec<bool>,
    places: Vec<PlaceId>,
    ages: bool,
    /// The standard deviation of the gate's time.
    blur: f64,
}

impl Part {
    pub fn split(model: &Model) -> Vec<Part> {
        let parts = ir::Part::all(model.net(), model.counters());
        parts.into_iter().map(|part| Part::new(model, part)).collect()
    }

    fn new(model: &Model, own: ir::Part) -> Part {
        let mut net = model.net().clone();
        net.observations.clear();
        net.initial.ages.clear();
        net.initial.choices.retain(|choice| own.has_choice(choice));
        let mut ages = false;
        for (id, transition) in net.transitions.iter_mut().enumerate() {
            transition.emissions = vec![Emission { symbol: None, probability: Expr::TRUE }];
            if !own.has_transition(id) || matches!(transition.timing, Timing::On(_)) {
                transition.timing = Timing::Immediate { weight: Expr::Number(0.0), priority: 0 };
                transition.guard = Expr::Number(0.0);
            }
            ages |= own.has_transition(id) && model.lanes()[id].is_some();
        }
        Part { net, counters: model.counters().to_vec(), places: own.places, ages, blur: 0.0 }
    }

    /// Doubles the length of the run until its end no longer changes. Returns the probability that the part
    /// has died out, or `None` if it does not settle.
    pub fn settle(&mut self, settings: &Settings, inputs: &[f64], grid: Grid) -> Result<Option<f64>, Fault> {
        let model = Model::counting(self.net.clone(), self.counters.clone())?;
        let slowest = silent::delays(&model, inputs)
            .map(|(_, delay)| delay.mean())
            .filter(|mean| mean.is_finite())
            .fold(grid.base, f64::max);
        self.blur = (slowest / grid.base).ceil() * grid.base;
        let (mut earlier, mut work, mut growths) =
            (Summary::new(&self.run(settings, inputs, grid)?, slowest), 0, 0);

        while work < MOST_WORK && growths < 4 && self.blur < 1e12 * slowest {
            self.blur *= 2.0;
            let population = self.run(settings, inputs, grid)?;
            let later = Summary::new(&population, slowest);
            // The error of the longer run is about the square of the change.
            let allowed = if population.variance.is_some() {
                0.1
            } else if self.ages {
                3e-3
            } else {
                1e-6
            };
            if later.distance(&earlier) < allowed {
                return Ok(Some(self.dead_share(&population, &model, inputs)));
            }
            growths = if later.tokens - earlier.tokens > 0.7 * earlier.tokens { growths + 1 } else { 0 };
            (earlier, work) = (later, work + 4 * population.work);
        }
        Ok(None)
    }

    pub fn run(&self, settings: &Settings, inputs: &[f64], grid: Grid) -> Result<Population, Fault> {
        self.run_gated(&self.gated()?, settings, inputs, grid)
    }

    pub fn run_gated(
        &self,
        model: &Model,
        settings: &Settings,
        inputs: &[f64],
        grid: Grid,
    ) -> Result<Population, Fault> {
        let mut engine = discrete::engine(model, settings)?;
        engine.start(&Launch { inputs: inputs.to_vec(), grid, future: 0, ..Launch::default() }, None)?;
        let (end, unmeasured) = (END * self.blur, vec![f64::NAN; self.net.columns.len()]);
        let stretch = if self.ages { 16.0 * grid.base } else { end };
        let (mut time, mut work, mut variance) = (0.0, 0, None);
        while time < end {
            time = end.min(time + stretch);
            let row = Row { time, measurements: &unmeasured, inputs, ..Row::default() };
            let step =
                engine.step(row, Mode { care: Care::USUAL, blind: true }, None).map_err(|failure| {
                    match failure {
                        Failure::Fault(fault) => *fault,
                        Failure::Impossible(impossible) => {
                            Fault::new(crate::diagnostic::Code::Value, impossible.cause)
                        }
                    }
                })?;
            work += step.work;
            variance = step.thinning.map(|thinning| variance.unwrap_or(0.0) + thinning.variance).or(variance);
        }
        let mut members = engine.members();
        members.retain(|member| {
            member.weight > 1e-14 && member.tokens.iter().all(|held| held.0 < self.net.places.len())
        });
        members.iter_mut().for_each(|member| member.tokens.retain(|held| self.places.contains(&held.0)));
        Ok(Population { members, variance, work })
    }

    pub fn gated(&self) -> Result<Model, Fault> {
        let (mut net, mut counters, gate) = (self.net.clone(), self.counters.clone(), self.net.places.len());
        if self.ages {
            let is_open = Expr::binary(Binary::Eq, Expr::Leaf(Leaf::Place(gate)), Expr::Number(0.0));
            net.transitions.iter_mut().for_each(|transition| {
                transition.guard = Expr::binary(Binary::And, is_open.clone(), transition.guard.clone())
            });
            let delay = Distribution::Family(
                Family::Normal,
                vec![Expr::Number(GATE * self.blur), Expr::Number(self.blur)],
            );
            net.places.push(Place { name: Default::default(), tokens: 1 });
            counters.push(false);
            net.transitions.push(Transition {
                takes: vec![(gate, 1)],
                outcomes: vec![Outcome { gives: Vec::new(), probability: Expr::TRUE }],
                guard: Expr::TRUE,
                timing: Timing::Timed { delay, race: Race::Enable },
                assignments: Vec::new(),
                resets: Vec::new(),
                ..net.transitions[0].clone()
            });
        }
        net.resolution = None;
        Model::counting(net, counters).map(Model::pruned_as_one)
    }

    fn dead_share(&self, population: &Population, model: &Model, inputs: &[f64]) -> f64 {
        let (params, mut marking) = (self.net.param_values(), vec![0; self.net.places.len()]);
        let dead = population.members.iter().filter(|member| {
            marking.fill(0);
            member.tokens.iter().for_each(|&(place, tokens)| marking[place] = tokens);
            let scope =
                crate::expr::Scope { params: &params, marking: &marking, inputs, ..Default::default() };
            !model.net().transitions.iter().any(|transition| {
                matches!(transition.timing, Timing::Timed { .. }) && transition.is_enabled(&scope)
            })
        });
        dead.map(|member| member.weight).sum()
    }
}

/// Enough of a population to tell whether it has changed.
struct Summary {
    /// For each marking: its probability, and that times the sum of its ages.
    markings: BTreeMap<Vec<(PlaceId, u32)>, [f64; 2]>,
    tokens: f64,
}

impl Summary {
    fn new(population: &Population, time_scale: f64) -> Summary {
        let mut summary = Summary { markings: BTreeMap::new(), tokens: 0.0 };
        for member in &population.members {
            let sums = summary.markings.entry(member.tokens.clone()).or_default();
            sums[0] += member.weight;
            sums[1] +=
                member.weight * member.clocks.iter().map(|clock| clock.1.at.abs() / time_scale).sum::<f64>();
            summary.tokens += member.weight * member.tokens.iter().map(|held| f64::from(held.1)).sum::<f64>();
        }
        summary
    }

    fn distance(&self, other: &Summary) -> f64 {
        let unmatched = other
            .markings
            .iter()
            .filter(|entry| !self.markings.contains_key(entry.0))
            .map(|entry| entry.1[0]);
        let differences = self.markings.iter().map(|(marking, own)| {
            let theirs = other.markings.get(marking).copied().unwrap_or_default();
            (own[0] - theirs[0]).abs() + (own[1] - theirs[1]).abs()
        });
        differences.chain(unmatched).sum()
    }
}
