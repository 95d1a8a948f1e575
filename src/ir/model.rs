//! A net that is ready to run.

use super::factors::Factors;
use super::lineage::Lineages;
use super::rules::is_memoryless;
use super::{Census, Class, Fault, Part, Space, class, counters};
use crate::expr::{Expr, Leaf};
use crate::net::{Measure, Measurement, Net, Race, Timing, Transition};
use std::borrow::Cow;
use std::sync::Arc;

/// How many states are explored before any log is read.
const SURVEY_LIMIT: usize = 12_000;

/// A net with what the engines need to know about it.
#[derive(Clone, Debug)]
pub struct Model {
    net: Net,
    shown: Vec<Expr>,
    survey: Arc<Survey>,
    is_pruned_as_one: bool,
}

#[derive(Debug)]
struct Survey {
    counters: Vec<bool>,
    factors: Option<Factors>,
    census: Census,
    class: (Class, String),
    lineages: Lineages,
    lanes: Vec<Option<usize>>,
}

impl Model {
    pub fn new(net: Net) -> Result<Model, Fault> {
        Model::showing(net, &[])
    }

    /// A model whose timelines also give these of the net's `let`s.
    pub fn showing(mut net: Net, lets: &[usize]) -> Result<Model, Fault> {
        let params = net.param_values();
        let shown: Vec<Expr> = lets.iter().map(|&index| bind(&net.lets[index].value, &params)).collect();
        // With numbers for their params, sensors show whether they are linear in the counters.
        let sensors = net.sensors.clone();
        for measure in net.sensors.iter_mut().flat_map(|sensor| &mut sensor.measures) {
            if let Measure::Final(expr) = measure {
                *expr = bind(expr, &params);
            }
        }
        let counters = counters::find(&net, &shown);
        net.sensors = sensors;
        Ok(Model { shown, ..Model::counting(net, counters)? })
    }

    /// A model that leaves these places out of its state.
    pub fn counting(net: Net, counters: Vec<bool>) -> Result<Model, Fault> {
        let factors = Factors::find(&net, &counters, SURVEY_LIMIT)?;
        let census = census(&net, &counters, factors.as_ref(), SURVEY_LIMIT)?;
        let survey = Survey {
            class: class::classify(&net, &census),
            lineages: Lineages::new(&net, &census),
            lanes: assign_lanes(&net, &census),
            counters,
            factors,
            census,
        };
        Ok(Model { net, shown: Vec::new(), survey: Arc::new(survey), is_pruned_as_one: false })
    }

    /// For a run with no log, where no evidence can bring back what has become unlikely.
    pub fn pruned_as_one(self) -> Model {
        Model { is_pruned_as_one: true, ..self }
    }

    /// The same model with other values for its params, which must lead to the same markings and edges.
    pub fn with_params(&self, values: &[f64]) -> Model {
        let mut model = self.clone();
        model.set_params(values);
        model
    }

    /// The same in place.
    pub fn set_params(&mut self, values: &[f64]) {
        self.net.params.iter_mut().zip(values).for_each(|(param, &value)| param.value = value);
    }

    pub fn net(&self) -> &Net {
        &self.net
    }

    pub fn class(&self) -> Class {
        self.survey.class.0
    }

    /// Why it is of its class, naming the declarations that decided.
    pub fn class_reason(&self) -> String {
        self.survey.class.1.clone()
    }

    /// The number of tangible markings, if they are few enough to be explored before a log is read.
    pub fn surveyed_states(&self) -> Option<usize> {
        self.survey.census.states
    }

    /// Explores up to `limit` states.
    pub fn census(&self, limit: usize) -> Result<Cow<'_, Census>, Fault> {
        match self.survey.census.states {
            Some(_) => Ok(Cow::Borrowed(&self.survey.census)),
            None => census(&self.net, self.counters(), self.survey.factors.as_ref(), limit).map(Cow::Owned),
        }
    }

    /// A state space of its own for one engine.
    pub fn space(&self) -> Space<'_> {
        Space::new(&self.net, self.counters())
    }

    /// Its independent parts, if it is followed part by part.
    pub fn factors(&self) -> Option<&[Part]> {
        self.survey.factors.as_ref().map(|factors| &factors.parts[..])
    }

    /// Whether a reading depends on the one before.
    pub fn has_memory(&self) -> bool {
        self.net.observations.iter().any(Measurement::has_memory)
    }

    /// Whether any number of proxels would be but a thin sample of their joint markings and ages.
    pub fn is_vast(&self) -> bool {
        self.survey.factors.as_ref().is_some_and(|factors| factors.is_vast)
    }

    /// Those parts, if they have more than `limit` joint markings.
    pub(super) fn factors_beyond(&self, limit: usize) -> Option<&[Part]> {
        self.survey.factors.as_ref().filter(|factors| factors.least_states() > limit).and(self.factors())
    }

    /// For each place, whether it only counts and is left out of the state.
    pub fn counters(&self) -> &[bool] {
        &self.survey.counters
    }

    /// An initial state's marking, with the tokens that the counters start with.
    pub fn with_counters(&self, marking: &[u32]) -> Vec<u32> {
        let places = self.net.places.iter().zip(self.counters()).zip(marking);
        places.map(|((place, &counts), &tokens)| if counts { place.tokens } else { tokens }).collect()
    }

    pub fn shown(&self) -> &[Expr] {
        &self.shown
    }

    /// The expression with numbers for its params.
    pub fn bind(&self, expr: &Expr) -> Expr {
        bind(expr, &self.net.param_values())
    }

    /// For each transition whose clock ages, where a proxel keeps that age. Clocks that never run
    /// together share a lane.
    pub fn lanes(&self) -> &[Option<usize>] {
        &self.survey.lanes
    }

    pub fn lane_count(&self) -> usize {
        self.lanes().iter().flatten().max().map_or(0, |lane| lane + 1)
    }

    /// Whether a `race age` clock may be interrupted.
    pub fn can_pause(&self) -> bool {
        let census = &self.survey.census;
        let keeps_age =
            |transition: &Transition| matches!(transition.timing, Timing::Timed { race: Race::Age, .. });
        self.net
            .transitions
            .iter()
            .zip(&census.disabled)
            .any(|(transition, &disabled)| keeps_age(transition) && (disabled || census.states.is_none()))
    }

    /// The inputs that decide when transitions fire and where they lead.
    pub fn dynamic_inputs(&self) -> impl Iterator<Item = usize> {
        let exprs = || self.net.transitions.iter().flat_map(class::dynamics);
        (0..self.net.inputs.len())
            .filter(move |&input| exprs().any(|expr| expr.reads(&|leaf| leaf == Leaf::Input(input))))
    }

    /// Whether it is known to reach a state in which no clock runs.
    pub fn can_die(&self) -> bool {
        self.survey.census.dies
    }

    /// Whether there may be a state in which nothing can fire without a symbol.
    pub fn can_idle(&self) -> bool {
        self.survey.census.idles || self.survey.census.states.is_none()
    }

    /// Whether any two states that one log can lead to can reach each other.
    pub fn mixes(&self) -> bool {
        self.is_pruned_as_one || matches!(self.survey.lineages, Lineages::One)
    }

    /// A number that markings share if weight can flow back and forth between them.
    pub fn lineage(&self, marking: &[u32]) -> u64 {
        self.survey.lineages.of(&self.net, &self.survey.census.catalog, marking)
    }
}

fn census(net: &Net, counters: &[bool], factors: Option<&Factors>, limit: usize) -> Result<Census, Fault> {
    match factors {
        Some(factors) if factors.least_states() > limit => Ok(factors.census(net)),
        _ => Census::take(net, counters, limit),
    }
}

fn bind(expr: &Expr, params: &[f64]) -> Expr {
    expr.substitute(&|leaf| match leaf {
        Leaf::Param(param) => Some(Expr::Number(params[param])),
        _ => None,
    })
}

/// Colours the graph of clocks that hold an age at the same time, greedily.
fn assign_lanes(net: &Net, census: &Census) -> Vec<Option<usize>> {
    let mut lanes: Vec<Option<usize>> = vec![None; net.transitions.len()];
    let mut shared: Vec<bool> = Vec::new();
    for (id, transition) in net.transitions.iter().enumerate() {
        let Timing::Timed { delay, race } = &transition.timing else { continue };
        if is_memoryless(delay) {
            continue;
        }
        let shares = census.states.is_some() && !(*race == Race::Age && census.disabled[id]);
        let mut free: Vec<bool> = shared.iter().map(|&shared| shared && shares).collect();
        let companions = census.companions.iter().filter(|clocks| clocks.contains(&id)).flatten();
        companions.filter_map(|&other| lanes[other]).for_each(|lane| free[lane] = false);
        lanes[id] = free.iter().position(|&free| free).or_else(|| {
            shared.push(shares);
            Some(shared.len() - 1)
        });
    }
    lanes
}
