//! The likelihood of a short trace under a net that runs one clock at a time.
//!
//! Each event then starts the only clock there is, so a proxel is just a marking, and all laws can be made before
//! the first row. That leaves next to nothing to set up for a trace, which is what counts when thousands of short
//! ones meet dozens of models. Nothing is pruned, and the general stage must agree with the result.

use crate::engine::{Method, Score, Settings};
use crate::ir::{Edge, Model, Space, StateId};
use crate::law::{Delay, Law, ln_add};
use crate::net::{ColumnId, Measurement, Net, Start, SymbolId, Timing};
use crate::trace::{Row, Rows};

/// Past these, the general stage is the faster: it prunes, and it adds weights rather than their logarithms.
const MOST_ROWS: usize = 1000;
const MOST_STATES: usize = 1000;
const MOST_EDGES_OF_A_STATE: usize = 4;

const NEVER: f64 = f64::NEG_INFINITY;

pub struct Renewal {
    /// States, and the logarithms of their probabilities.
    initial: Vec<(StateId, f64)>,
    /// `None` for the markings that are only passed through.
    states: Vec<Option<State>>,
}

struct State {
    observed: Columns,
    clock: Option<Clock>,
}

struct Clock {
    delay: Delay,
    events: Vec<Event>,
}

/// The edges of a clock that write a row in the same way.
struct Event {
    symbol: SymbolId,
    measured: Columns,
    targets: Vec<(StateId, f64)>,
}

struct Columns(Vec<(ColumnId, Law)>);

impl Renewal {
    /// `None` if the model is of another kind, or has a fault for the general engine to explain.
    pub fn new(model: &Model, settings: &Settings) -> Option<Renewal> {
        let is_conversive = Method::choose(model, settings, false) == Method::Conversive;
        if !is_conversive || model.lane_count() > 1 || model.can_pause() || !is_plain(model.net()) {
            return None;
        }
        let (mut space, mut initial) = (model.space(), Vec::new());
        for (state, chance) in space.initial().ok()? {
            let edges = space.settle(state, &[]).ok()?;
            initial.extend(edges.iter().map(|edge| (edge.target, (chance * edge.probability).ln())));
        }
        let (mut states, mut open) = (Vec::new(), Vec::from_iter(initial.iter().map(|entry| entry.0)));
        while let Some(id) = open.pop() {
            let count = Some(space.catalog().states()).filter(|&count| count <= MOST_STATES)?;
            states.resize_with(count, || None);
            if states[id as usize].is_none() {
                states[id as usize] = Some(State::new(id, &mut space, &mut open)?);
            }
        }
        Some(Renewal { initial, states })
    }

    /// For a trace that starts at time 0. `None` if it is long or impossible, or has ties or waits without events.
    pub fn score(&self, rows: &Rows) -> Option<Score> {
        if rows.len() > MOST_ROWS {
            return None;
        }
        let (mut front, mut reached) = (self.initial.clone(), Vec::new());
        let (mut ln_weights, mut now, mut work) = (vec![NEVER; self.states.len()], 0.0, 0);
        for row in rows.iter() {
            let gap = row.time - std::mem::replace(&mut now, row.time);
            if row.symbol.is_some() != (gap > 0.0) {
                return None;
            }
            if row.symbol.is_some() {
                for (state, ln_weight) in front.drain(..) {
                    self.state(state).fire(gap, row, |target, ln_factor| {
                        let sum = &mut ln_weights[target as usize];
                        reached.extend((*sum == NEVER).then_some(target));
                        (*sum, work) = (ln_add(*sum, ln_weight + ln_factor), work + 1);
                    });
                }
                let take =
                    |state: StateId| (state, std::mem::replace(&mut ln_weights[state as usize], NEVER));
                front.extend(reached.drain(..).map(take));
            }
            front.retain_mut(|(state, ln_weight)| {
                *ln_weight += self.state(*state).observed.ln_density(row);
                *ln_weight != NEVER
            });
        }
        let log_likelihood = front.iter().map(|entry| entry.1).fold(NEVER, ln_add);
        let error = rows.len() as f64 * (1e-13 + 1e-16 * log_likelihood.abs());
        log_likelihood.is_finite().then_some(Score { log_likelihood, error, work, ..Score::default() })
    }

    fn state(&self, id: StateId) -> &State {
        self.states[id as usize].as_ref().expect("edges lead only to states that were expanded")
    }
}

impl State {
    /// Adds the states that it leads to to `open`.
    fn new(id: StateId, space: &mut Space, open: &mut Vec<StateId>) -> Option<State> {
        let clock = match &space.expand(id).ok()?[..] {
            [] => None,
            [only] if only.edges.len() <= MOST_EDGES_OF_A_STATE => {
                open.extend(only.edges.iter().map(|edge| edge.target));
                let delay = space.delay(only.transition, space.catalog().marking(id)).ok()?;
                Some(Clock::new(delay, &only.edges, space)?)
            }
            _ => return None,
        };
        Some(State { observed: Columns::new(&space.net().observations, space, id)?, clock })
    }

    /// Passes on each state that the row's event can lead to, with the log density of that.
    #[inline]
    fn fire(&self, gap: f64, row: Row, mut reach: impl FnMut(StateId, f64)) {
        let Some(Clock { delay, events }) = &self.clock else { return };
        for event in events.iter().filter(|event| Some(event.symbol) == row.symbol) {
            let ln_density = delay.ln_density(gap) + event.measured.ln_density(row);
            if ln_density != NEVER {
                event.targets.iter().for_each(|&(target, ln_chance)| reach(target, ln_density + ln_chance));
            }
        }
    }
}

impl Clock {
    fn new(delay: Delay, edges: &[Edge], space: &Space) -> Option<Clock> {
        let way = |edge: &Edge| edge.emitted.map(|it| (it.symbol, it.transition, it.before));
        let event = |alike: &[Edge]| {
            let (symbol, transition, before) = way(&alike[0])?;
            let measured = Columns::new(&space.net().transitions[transition].measurements, space, before)?;
            let targets = alike.iter().map(|edge| (edge.target, edge.probability.ln())).collect();
            Some(Event { symbol, measured, targets })
        };
        let events = edges.chunk_by(|a, b| way(a) == way(b)).map(event).collect::<Option<_>>()?;
        delay.atoms().is_empty().then_some(Clock { delay, events })
    }
}

impl Columns {
    fn new(measurements: &[Measurement], space: &Space, state: StateId) -> Option<Columns> {
        let law = |it: &Measurement| Some((it.column, it.law.law(&space.scope(state)).ok()?));
        measurements.iter().map(law).collect::<Option<_>>().map(Columns)
    }

    /// Of the cells that are filled.
    #[inline]
    fn ln_density(&self, row: Row) -> f64 {
        let cells = self.0.iter().map(|(column, law)| (row.measurements[*column], law));
        cells.filter(|(value, _)| !value.is_nan()).map(|(value, law)| law.ln_density(value)).sum()
    }
}

/// Whether it starts with new clocks, and its logs have exact times and nothing that steers it.
fn is_plain(net: &Net) -> bool {
    net.inputs.is_empty()
        && net.resolution.is_none()
        && net.initial.ages.is_empty()
        && !matches!(net.initial.start, Some((Start::Steady, _)))
        && !net.transitions.iter().any(|transition| matches!(transition.timing, Timing::On(_)))
}
