//! The net, prepared for this engine.

use super::influence::{changes, driving_leaves, steering_leaves};
use super::meter::{Meter, Terms};
use super::timer::Timer;
use crate::expr::{Expr, Leaf};
use crate::flow::{Field, System};
use crate::ir::{Fault, Model, StateId};
use crate::net::{Measurement, Net, Timing, Transition, TransitionId};

/// The rows of a blob: the time of its next stop, the present time, the vars, and then the clocks.
pub const UNTIL: usize = 0;
pub const NOW: usize = 1;
pub const VARS: usize = 2;

pub struct Plant<'m> {
    pub model: &'m Model,
    /// A copy of the net whose expressions `system` has smoothed.
    pub net: Net,
    pub system: System,
    /// For each transition, the switches that its firing reads.
    pub switches: Vec<Vec<usize>>,
    /// The clocks that age; they are made when a trace starts, since they may read its inputs.
    pub timers: Vec<Timer>,
    pub rows: usize,
    /// The rows in which pieces must be told apart: for the likelihood, or because a var bends with them.
    pub steering: Vec<usize>,
    /// The rows of the vars that only sensors read.
    pub rewards: Vec<usize>,
    /// Whether no transition emits.
    pub is_mute: bool,
    /// Whether a timed transition can fire without emitting.
    pub has_silent_clocks: bool,
    /// The sums that it was made for, and a meter for each. Their vars come after the model's.
    pub sums: Vec<Terms>,
    pub meters: Vec<Meter>,
}

/// What is known about one marking.
#[derive(Debug)]
pub struct Site {
    pub state: StateId,
    pub marking: Vec<u32>,
    pub lineage: u64,
    pub field: Field,
    /// Of the transitions that have their tokens: the immediates with their priorities, highest first,
    pub immediates: Vec<(TransitionId, i32)>,
    /// and those with exponential clocks.
    pub memoryless: Vec<TransitionId>,
    /// Whether nothing can fire again by itself.
    pub is_dead: bool,
}

impl<'m> Plant<'m> {
    pub fn new(model: &'m Model, sums: &[Terms]) -> Plant<'m> {
        let mut net = model.net().clone();
        let mut meters: Vec<Meter> = sums.iter().map(|terms| Meter::new(terms, &mut net)).collect();
        let mut system = System::new(&net);
        meters.iter_mut().for_each(|meter| meter.smooth(&mut system));
        let switches = net.transitions.iter_mut().map(|transition| smooth(transition, &mut system)).collect();
        net.observations.iter_mut().for_each(|observation| smooth_law(observation, &mut system));
        let first_clock = VARS + net.vars.len();
        let rows = first_clock + model.lane_count();
        let heeded = steering_leaves(model.net(), []);
        let rewards =
            (0..net.vars.len()).filter(|&var| !heeded.contains(&Leaf::Var(var))).map(|var| VARS + var);
        let is_var = |expr: &Expr| expr.reads(&|leaf| matches!(leaf, Leaf::Var(_)));
        let changes = (0..model.net().vars.len()).flat_map(|var| changes(model.net(), var));
        let resolved = steering_leaves(model.net(), changes.filter(|expr| !expr.is_affine(&is_var)));
        let vars =
            (0..net.vars.len()).filter(|&var| resolved.contains(&Leaf::Var(var))).map(|var| VARS + var);
        Plant {
            steering: [NOW].into_iter().chain(vars).chain(first_clock..rows).collect(),
            rewards: rewards.collect(),
            is_mute: net.transitions.iter().flat_map(|it| &it.emissions).all(|it| it.symbol.is_none()),
            has_silent_clocks: (net.transitions.iter())
                .any(|it| matches!(it.timing, Timing::Timed { .. }) && may_be_silent(it)),
            timers: Vec::new(),
            sums: sums.to_vec(),
            model,
            net,
            system,
            switches,
            rows,
            meters,
        }
    }

    /// Makes the timers for a trace with these inputs, and returns its initial markings with their chances.
    pub fn prepare(&mut self, inputs: &[f64]) -> Result<Vec<(Vec<u32>, f64)>, Fault> {
        let mut space = self.model.space();
        space.set_inputs(inputs);
        let initial = space.initial()?;
        let markings: Vec<_> = initial
            .iter()
            .map(|&(state, chance)| (space.catalog().marking(state).to_vec(), chance))
            .collect();
        self.timers.clear();
        for (id, transition) in self.net.transitions.iter().enumerate() {
            if let (Timing::Timed { race, .. }, Some(lane)) = (&transition.timing, self.model.lanes()[id]) {
                self.timers.push(Timer::new(
                    id,
                    self.vars().end + lane,
                    *race,
                    space.delay(id, &markings[0].0)?,
                ));
            }
        }
        Ok(markings)
    }

    pub fn vars(&self) -> std::ops::Range<usize> {
        VARS..VARS + self.net.vars.len()
    }

    pub fn depends_on_time(&self) -> bool {
        driving_leaves(self.model.net()).contains(&Leaf::Now)
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Expr> {
        self.meters.iter().flat_map(|meter| &meter.entries).map(|entry| &entry.0)
    }

    pub fn site(&self, state: StateId, marking: &[u32]) -> Site {
        let (mut guards, mut immediates, mut memoryless) = (Vec::new(), Vec::new(), Vec::new());
        let mut is_dead = true;
        guards.extend(self.conditions().cloned());
        for (id, transition) in self.net.transitions.iter().enumerate() {
            if !transition.has_tokens(marking) {
                continue;
            }
            guards.push(transition.guard.clone());
            is_dead &= matches!(transition.timing, Timing::On(_));
            match transition.timing {
                Timing::Immediate { priority, .. } => immediates.push((id, priority)),
                Timing::Timed { .. } if self.model.lanes()[id].is_none() => memoryless.push(id),
                _ => {}
            }
        }
        immediates.sort_by_key(|immediate| std::cmp::Reverse(immediate.1));
        let (field, lineage) = (Field::new(&self.system, marking, &guards, &[]), self.model.lineage(marking));
        Site { state, marking: marking.to_vec(), lineage, field, immediates, memoryless, is_dead }
    }
}

pub fn may_be_silent(transition: &Transition) -> bool {
    transition.emissions.iter().any(|it| it.symbol.is_none() && it.probability.as_number() != Some(0.0))
}

/// Returns the switches that a firing reads.
fn smooth(transition: &mut Transition, system: &mut System) -> Vec<usize> {
    transition.guard = system.smooth(&transition.condition());
    transition.measurements.iter_mut().for_each(|measurement| smooth_law(measurement, system));
    let mut exprs: Vec<&mut Expr> =
        transition.outcomes.iter_mut().map(|outcome| &mut outcome.probability).collect();
    exprs.extend(transition.emissions.iter_mut().map(|emission| &mut emission.probability));
    exprs.extend(transition.assignments.iter_mut().map(|assignment| &mut assignment.1));
    match &mut transition.timing {
        Timing::Immediate { weight, .. } => exprs.push(weight),
        Timing::Timed { delay, .. } => *delay = delay.map(&mut |expr| system.smooth(expr)),
        Timing::On(_) => {}
    }
    exprs.iter_mut().for_each(|expr| **expr = system.smooth(expr));
    system.switches_of(exprs.into_iter().map(|expr| &*expr))
}

fn smooth_law(measurement: &mut Measurement, system: &mut System) {
    measurement.law = measurement.law.map(&mut |expr| system.smooth(expr));
}
