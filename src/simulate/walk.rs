//! The state of the net along a path whose firings someone else chooses.

use super::tally::Tally;
use super::{Fault, Firing};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Expr, Leaf, Scope};
use crate::flow::{Field, Pace, Point, Solver, System, situation};
use crate::net::{Net, Timing, TransitionId};
use crate::trace::Rows;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// Moves tokens, integrates the vars and gathers the sensors' measures. One walk serves many paths.
#[derive(Clone, Debug)]
pub struct Walk<'a> {
    net: &'a Net,
    params: Vec<f64>,
    system: System,
    /// For each transition, its smoothed guard; an immediate's also asks for a weight above zero.
    guards: Vec<Expr>,
    /// Whether anything but the time moves between firings. Only then is there a field.
    has_flow: bool,
    field: Option<Arc<Field>>,
    fields: HashMap<Vec<u32>, Arc<Field>>,
    solver: Solver,
    pace: Pace,
    /// The switch that changed last.
    crossed: Option<usize>,
    marking: Vec<u32>,
    point: Point,
    inputs: Vec<f64>,
    tally: Tally,
}

const TOLERANCE: f64 = 1e-9;
const MOST_STEPS: usize = 3_000_000;
const MOST_EVENTS_AT_ONCE: u32 = 20_000;
const MOST_FIELDS: usize = 10_000;

impl<'a> Walk<'a> {
    pub fn new(net: &'a Net) -> Walk<'a> {
        let mut system = System::new(net);
        let guards =
            net.transitions.iter().map(|transition| system.smooth(&transition.condition())).collect();
        let tally = Tally::new(net, &mut system);
        let reads_now = |gauge: &Expr| gauge.reads(&|leaf| leaf == Leaf::Now);
        Walk {
            has_flow: system.size() > 0 || tally.gauges().any(reads_now),
            net,
            params: net.param_values(),
            system,
            guards,
            field: None,
            fields: HashMap::default(),
            solver: Solver::new(TOLERANCE, MOST_STEPS),
            pace: Pace::default(),
            crossed: None,
            marking: Vec::new(),
            point: Point::default(),
            inputs: Vec::new(),
            tally,
        }
    }

    /// Starts a path, with all measures at zero.
    pub fn begin(&mut self, time: f64, marking: &[u32], vars: &[f64], inputs: &[f64]) {
        marking.clone_into(&mut self.marking);
        inputs.clone_into(&mut self.inputs);
        vars[..self.net.vars.len()].clone_into(&mut self.point.values);
        self.point.values.resize(self.system.size(), 0.0);
        (self.point.now, self.pace, self.crossed) = (time, Pace::default(), None);
        self.tally.clear();
        self.choose_field();
    }

    /// Goes on through these firings to `end`, with the inputs of those rows that are not in the past.
    pub fn replay(
        &mut self,
        firings: impl IntoIterator<Item = Firing>,
        rows: &Rows,
        end: f64,
    ) -> Result<(), Fault> {
        let first = rows.times().partition_point(|&time| time < self.point.now);
        let last = if self.inputs.is_empty() { first } else { rows.len() };
        let mut rows = (first..last).map(|index| rows.get(index)).peekable();
        for firing in firings {
            while let Some(row) = rows.next_if(|row| row.time < firing.time) {
                self.wait_until(row.time)?;
                self.set_inputs(row.inputs);
            }
            self.wait_until(firing.time)?;
            // New inputs come after the firings of their instant, but for the immediates that they enable.
            while let Some(row) =
                rows.next_if(|row| row.time == firing.time && !self.is_enabled(firing.transition))
            {
                self.set_inputs(row.inputs);
            }
            self.fire(firing)?;
        }
        for row in rows.take_while(|row| row.time <= end) {
            self.wait_until(row.time)?;
            self.set_inputs(row.inputs);
        }
        self.wait_until(end)
    }

    /// The measures of all sensors, one sensor after the other, for the path so far.
    pub fn measures(&mut self) -> &[f64] {
        self.tally.finish(&self.point.scope(&self.marking, &self.inputs))
    }

    /// The value of each sensor for the path so far.
    pub fn sensors(&mut self) -> Vec<f64> {
        let mut rest = self.tally.finish(&self.point.scope(&self.marking, &self.inputs));
        let values = self.net.sensors.iter().map(|sensor| {
            let measures;
            (measures, rest) = rest.split_at(sensor.measures.len());
            sensor.formula.eval(&Scope { params: &self.params, measures, ..Scope::default() })
        });
        values.collect()
    }

    /// The present state. Its vars are those of the net.
    #[inline]
    pub fn state(&self) -> Scope<'_> {
        let vars = &self.point.values[..self.net.vars.len()];
        Scope { params: &self.params, vars, ..self.point.scope(&self.marking, &self.inputs) }
    }

    #[inline]
    pub fn now(&self) -> f64 {
        self.point.now
    }

    #[inline(always)]
    pub fn is_enabled(&self, transition: TransitionId) -> bool {
        self.net.transitions[transition].has_tokens(&self.marking)
            && self.guards[transition].holds(&self.point.scope(&self.marking, &self.inputs))
    }

    pub fn set_inputs(&mut self, inputs: &[f64]) {
        self.inputs.copy_from_slice(inputs);
        self.set_switches();
    }

    pub fn set_vars(&mut self, vars: &[f64]) {
        self.point.values[..vars.len()].copy_from_slice(vars);
        self.set_switches();
    }

    /// Lets time pass with no firing.
    pub fn wait_until(&mut self, time: f64) -> Result<(), Fault> {
        while self.point.now < time {
            self.wait(time)?;
        }
        Ok(())
    }

    /// Lets time pass to `until` or to the next change of a switch, and says whether there was one.
    /// With no end in view, it goes as far as the solver can.
    #[inline]
    pub(super) fn wait(&mut self, until: f64) -> Result<bool, Fault> {
        let since = self.point.now;
        self.tally.look(&self.point.scope(&self.marking, &self.inputs));
        let mut crossing = None;
        match &self.field {
            Some(field) => {
                let end = until.min(2.0 * since.abs() + 1e12);
                crossing = match self.solver.advance(field, &mut self.point, &self.inputs, end) {
                    Err(trouble) if until.is_infinite() && trouble.is_exhaustion() => return Ok(false),
                    result => result.map_err(|trouble| trouble.explain(self.net, &self.marking))?,
                };
                self.crossed = crossing.map(|position| field.switches()[position].0);
            }
            None if until.is_finite() => self.point.now = until,
            None => {}
        }
        let state = self.point.scope(&self.marking, &self.inputs);
        self.tally.stay(&state, self.point.now - since, self.solver.peaks());
        if crossing.is_some() {
            self.keep_pace()?;
        }
        self.set_switches();
        Ok(crossing.is_some())
    }

    /// Does what the firing does, at the present time.
    #[inline]
    pub fn fire(&mut self, firing: Firing) -> Result<(), Fault> {
        let transition = &self.net.transitions[firing.transition];
        if !matches!(transition.timing, Timing::Immediate { .. }) {
            self.tally.look(&self.point.scope(&self.marking, &self.inputs));
        }
        if !transition.assignments.is_empty() {
            self.assign(&transition.assignments)?;
        }
        for &(place, count) in &transition.takes {
            self.marking[place] = self.marking[place].saturating_sub(count);
        }
        for &(place, count) in &transition.outcomes[firing.outcome].gives {
            let name = &self.net.places[place].name;
            let overflow =
                || self.fault(Code::Limit, name.span, format!("`{name}` passes {} tokens", u32::MAX));
            self.marking[place] = self.marking[place].checked_add(count).ok_or_else(overflow)?;
        }
        self.tally.fire(&firing);
        self.choose_field();
        Ok(())
    }

    /// A fault whose message ends with the time and the marking.
    pub(super) fn fault(&self, code: Code, span: Span, what: String) -> Fault {
        let message = format!("{what} {}", situation(self.net, &self.marking, self.point.now));
        Box::new(Diagnostic::new(code, span, message))
    }

    /// Counts a crossing or a timed firing, and fails if time has stopped passing.
    #[inline]
    pub(super) fn keep_pace(&mut self) -> Result<(), Fault> {
        if !self.pace.is_stuck(self.point.now, MOST_EVENTS_AT_ONCE) {
            return Ok(());
        }
        self.blame_crossing()?;
        Err(Pace::explain(self.net, &self.marking, self.point.now, &[]))
    }

    /// Reports endless switching if the last wait ended at a crossing.
    pub(super) fn blame_crossing(&self) -> Result<(), Fault> {
        let Some(switch) = self.crossed else { return Ok(()) };
        Err(Pace::explain(self.net, &self.marking, self.point.now, &self.system.switch(switch).vars()))
    }

    fn assign(&mut self, assignments: &[(usize, Expr)]) -> Result<(), Fault> {
        let values: SmallVec<[f64; 4]> =
            assignments.iter().map(|(_, value)| value.eval(&self.state())).collect();
        for (&(var, _), value) in assignments.iter().zip(values) {
            let name = &self.net.vars[var].name;
            if !value.is_finite() {
                return Err(self.fault(Code::Value, name.span, format!("`{name}` is set to {value}")));
            }
            self.point.values[var] = value;
        }
        Ok(())
    }

    #[inline]
    fn choose_field(&mut self) {
        if self.has_flow {
            self.field =
                Some(self.fields.get(&self.marking).cloned().unwrap_or_else(|| self.compile_field()));
            self.set_switches();
        }
    }

    fn compile_field(&mut self) -> Arc<Field> {
        let guards = self.net.transitions.iter().zip(&self.guards);
        let guards =
            guards.filter(|(transition, _)| transition.has_tokens(&self.marking)).map(|(_, guard)| guard);
        let watched: Vec<Expr> = guards.chain(self.tally.watched()).cloned().collect();
        let gauges: Vec<Expr> = self.tally.gauges().cloned().collect();
        let field = Arc::new(Field::new(&self.system, &self.marking, &watched, &gauges));
        if self.fields.len() >= MOST_FIELDS {
            self.fields.clear();
        }
        self.fields.insert(self.marking.clone(), field.clone());
        field
    }

    #[inline]
    fn set_switches(&mut self) {
        if let Some(field) = &self.field {
            self.solver.set_switches(field, &mut self.point, &self.inputs);
        }
    }
}
