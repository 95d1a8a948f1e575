//! What an engine has worked out about its model, under the current inputs.

use super::{ClockLaw, Hop, Plan};
use crate::diagnostic::Code;
use crate::engine::silent::telling_lags;
use crate::engine::{Launch, Method, Settings};
use crate::expr::Leaf;
use crate::ir::{Emitted, Fault, Model, Space, StateId, dynamics};
use crate::net::{Measurement, Timing, Transition, TransitionId};
use crate::trace::Row;

pub struct Setting<'m, const N: usize> {
    pub model: &'m Model,
    pub settings: Settings,
    pub launch: Launch,
    pub space: Space<'m>,
    /// For the rows of the log, and for the future.
    pub methods: [Method; 2],
    pub lanes: usize,
    /// The width to which stamps are rounded, or zero.
    pub resolution: f64,
    /// For each transition whose clock ages, its law.
    laws: Vec<Option<ClockLaw>>,
    /// How long before an event the cells must be small, as a clock that emits it is too sharp for the grid.
    pub telling_lags: Vec<f64>,
    /// For each symbol, the transitions that fire `on` it.
    pub interventions: Vec<Vec<TransitionId>>,
    plans: Vec<Option<Box<Plan<N>>>>,
    planned: Vec<StateId>,
    plan_bytes: usize,
    /// The inputs that any transition's arcs, clock or symbols depend on.
    steering_inputs: Vec<usize>,
}

impl<'m, const N: usize> Setting<'m, N> {
    pub fn new(model: &'m Model, settings: &Settings) -> Self {
        let net = model.net();
        let steers = |&input: &usize| net.transitions.iter().any(|transition| reads_input(transition, input));
        let mut interventions = vec![Vec::new(); net.symbols.len()];
        for (id, transition) in net.transitions.iter().enumerate() {
            if let Timing::On(symbol) = transition.timing {
                interventions[symbol].push(id);
            }
        }
        Setting {
            model,
            interventions,
            settings: settings.clone(),
            launch: Launch::default(),
            space: model.space(),
            methods: [false, true].map(|blind| Method::choose(model, settings, blind)),
            lanes: model.lane_count(),
            resolution: net.resolution.unwrap_or(0.0),
            laws: Vec::new(),
            telling_lags: Vec::new(),
            plans: Vec::new(),
            planned: Vec::new(),
            plan_bytes: 0,
            steering_inputs: (0..net.inputs.len()).filter(steers).collect(),
        }
    }

    /// Prepares for a trace, and tells whether the clocks' laws or the grid are other than before.
    pub fn begin(&mut self, launch: &Launch) -> Result<bool, Fault> {
        let has_other_grid = std::mem::replace(&mut self.launch, launch.clone()).grid != launch.grid;
        self.set_inputs(&launch.inputs);
        if self.methods[0].has_grid() {
            self.telling_lags = telling_lags(self.model, &launch.inputs, launch.grid.base);
        }
        let transitions = 0..self.model.net().transitions.len();
        let laws: Vec<_> = transitions.map(|id| self.make_law(id)).collect::<Result<_, _>>()?;
        // The old ones have filled their tables.
        let has_other_laws = laws != self.laws;
        if has_other_laws {
            self.laws = laws;
        }
        Ok(has_other_laws || has_other_grid)
    }

    #[inline]
    pub fn law(&self, transition: TransitionId) -> &ClockLaw {
        self.laws[transition].as_ref().expect("only aging clocks have a lane")
    }

    pub fn laws(&self) -> impl Iterator<Item = &ClockLaw> {
        self.laws.iter().flatten()
    }

    /// Makes sure that [`plan`](Setting::plan) knows the state.
    #[inline]
    pub fn expand(&mut self, state: StateId) -> Result<(), Fault> {
        match self.plans.get(state as usize) {
            Some(Some(_)) => Ok(()),
            _ => self.make_plan(state),
        }
    }

    #[inline]
    pub fn plan(&self, state: StateId) -> &Plan<N> {
        self.plans[state as usize].as_ref().expect("the state has been expanded")
    }

    /// Whether these inputs give the states other edges than the current ones do.
    pub fn is_steered_by(&self, inputs: &[f64]) -> bool {
        self.steering_inputs.iter().any(|&input| self.space.inputs()[input] != inputs[input])
    }

    pub fn set_inputs(&mut self, inputs: &[f64]) {
        if self.is_steered_by(inputs) {
            self.planned.drain(..).for_each(|state| self.plans[state as usize] = None);
            self.plan_bytes = 0;
        }
        self.space.set_inputs(inputs);
    }

    /// A running clock cannot change its law.
    pub fn check_laws(&self) -> Result<(), Fault> {
        for (id, transition) in self.model.net().transitions.iter().enumerate() {
            let Some(delay) = transition.delay() else { continue };
            if delay.reads(&|leaf| matches!(leaf, Leaf::Input(_))) && self.make_law(id)? != self.laws[id] {
                let message = format!(
                    "the delay of `{}` reads an input that changes within the trace",
                    transition.name
                );
                let help =
                    "only an exponential's rate may follow a changing input; use `--by` to split the log";
                return Err(Fault::new(Code::Dependency, message).at(transition.name.span).help(help));
            }
        }
        Ok(())
    }

    /// The log density of the row's `with` columns.
    pub fn ln_with(&self, emitted: Emitted, row: Row) -> Result<f64, Fault> {
        self.ln_measured(&self.model.net().transitions[emitted.transition].measurements, emitted.before, row)
    }

    pub fn ln_measured(&self, measurements: &[Measurement], state: StateId, row: Row) -> Result<f64, Fault> {
        let mut ln_density = 0.0;
        for measurement in measurements.iter().filter(|measured| !row.measurements[measured.column].is_nan())
        {
            let fault = |problem: String| {
                let name = &self.model.net().columns[measurement.column].name;
                let marking = self.space.describe(state);
                Fault::new(Code::Value, format!("in the marking {marking}, the law of `{name}` {problem}"))
                    .at(measurement.span)
            };
            let law = measurement
                .law
                .law(&self.space.scope(state))
                .map_err(|error| fault(format!("is not valid: {error}")))?;
            let value = row.measurements[measurement.column];
            ln_density += match law.ln_density(value) {
                f64::INFINITY => return Err(fault(format!("has an infinite density at {value}"))),
                finite => finite,
            };
        }
        Ok(ln_density)
    }

    #[cold]
    fn make_plan(&mut self, state: StateId) -> Result<(), Fault> {
        const BYTES_PER_STATE: usize = 1024;
        let states = self.space.catalog().states();
        if self.space.catalog().bytes() + self.plan_bytes + states * BYTES_PER_STATE
            > self.settings.max_memory
        {
            return Err(self.space.explosion());
        }
        let plan = Plan::new(&self.space.expand(state)?, self.model.lanes());
        // A stage makes a copy of each hop.
        self.plan_bytes += 2 * plan.hops.capacity() * size_of::<Hop<N>>();
        self.plans.resize_with(self.plans.len().max(states), || None);
        self.plans[state as usize] = Some(Box::new(plan));
        self.planned.push(state);
        Ok(())
    }

    fn make_law(&self, id: TransitionId) -> Result<Option<ClockLaw>, Fault> {
        if self.space.aging(id).is_none() {
            return Ok(None);
        }
        let net = self.model.net();
        let has_grid =
            self.methods[0].has_grid() || self.launch.future < usize::MAX || self.launch.steady.is_some();
        let cell = if has_grid { self.launch.grid.base } else { 0.0 };
        let delay = self.space.delay(id, &vec![0; net.places.len()])?;
        Ok(Some(ClockLaw::new(delay, self.resolution, cell).tabulated()))
    }
}

fn reads_input(transition: &Transition, input: usize) -> bool {
    let wanted = |leaf| leaf == Leaf::Input(input);
    let symbols = transition.emissions.iter().map(|emission| &emission.probability);
    dynamics(transition).chain(symbols).any(|expr| expr.reads(&wanted))
}
