//! The state in which a run begins: fresh, or after a warm-up.

use super::Simulator;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::Scope;
use crate::net::{Name, Start, TransitionId};
use crate::simulate::parts::{independent_parts, places_read, vars_matter};
use crate::simulate::{Fault, Witness};

/// A warm-up lasts this many firings, and this many of the slowest delays while the firings allow.
const WARM_UP_FIRINGS: std::ops::Range<usize> = 5_000..1_000_000;
const WARM_UP_DELAYS: f64 = 100.0;

impl Simulator<'_> {
    pub(super) fn start(&mut self, inputs: &[f64], witness: &mut impl Witness) -> Result<(), Fault> {
        let net = self.net;
        if let Some(input) = net.inputs.get(inputs.len()) {
            let message = format!("the input `{}` has no value to simulate with", input.name);
            return Err(Box::new(Diagnostic::new(Code::Value, input.name.span, message)));
        }
        let mut marking: Vec<u32> = net.places.iter().map(|place| place.tokens).collect();
        let mut vars = vec![0.0; net.vars.len()];
        self.walk.begin(0.0, &marking, &vars, inputs);
        for outcomes in &net.initial.choices {
            let name = Name { text: "initial".into(), ..Name::default() };
            let chosen = self.choose(outcomes.iter().map(|outcome| &outcome.probability), &name)?;
            for &(place, count) in &outcomes[chosen].gives {
                marking[place] = marking[place].saturating_add(count);
            }
        }
        for (index, var) in net.vars.iter().enumerate() {
            let law = var.start.law(&Scope { marking: &marking, vars: &vars, ..self.walk.state() });
            let fault =
                |error| self.walk.fault(Code::Value, var.name.span, format!("in `{}`, {error}", var.name));
            vars[index] = law.map_err(fault)?.sample(&mut self.random);
        }
        self.walk.begin(0.0, &marking, &vars, inputs);
        self.symbol = None;
        self.cells.fill(f64::NAN);
        self.clocks.clear();
        self.clocks.update_all(&self.walk, &mut self.random)?;
        match net.initial.start {
            Some((Start::Steady, span)) => self.warm_up(span)?,
            _ => self.settle(false, witness)?,
        }
        for (transition, age) in &net.initial.ages {
            self.clocks.set_age(*transition, age.eval(&self.walk.state()), &self.walk, &mut self.random)?;
        }
        Ok(())
    }

    /// Runs until the start is forgotten, and makes a random later instant time 0.
    fn warm_up(&mut self, span: Span) -> Result<(), Fault> {
        self.rows_left = usize::MAX;
        let (fresh, accounts) = (self.walk.state().marking.to_vec(), self.walk.state().vars.to_vec());
        self.settle(false, &mut ())?;
        let long_enough = self.stagger() + WARM_UP_DELAYS * self.clocks.slowest();
        for events in 0..WARM_UP_FIRINGS.end {
            if events >= WARM_UP_FIRINGS.start && self.walk.now() >= long_enough {
                break;
            }
            if !self.step(f64::INFINITY, &mut ())? {
                return Err(self.walk.fault(
                    Code::Value,
                    span,
                    "there is no steady state: the net dies out".into(),
                ));
            }
        }
        let start = self.walk.now() * (1.0 + self.random.uniform());
        self.run_until(start, &mut ())?;
        let state = self.walk.state();
        let (mut marking, inputs) = (state.marking.to_vec(), state.inputs.to_vec());
        // What only counts has no long run, and counts from time 0.
        let vars = if vars_matter(self.net) { state.vars.to_vec() } else { accounts };
        let counters = places_read(self.net).into_iter().enumerate().filter(|(_, is_read)| !is_read);
        counters.for_each(|(place, _)| marking[place] = fresh[place]);
        self.walk.begin(0.0, &marking, &vars, &inputs);
        self.clocks.rebase(start);
        Ok(())
    }

    /// Holds up each independent part for a time of its own, since clockwork that starts together would stay
    /// in step for ever. Returns the longest of these times.
    fn stagger(&mut self) -> f64 {
        let parts = independent_parts(self.net);
        let hold_up = |part: &Vec<TransitionId>| {
            let reach = WARM_UP_DELAYS / 2.0 * self.clocks.slowest_aging(part, &self.walk);
            // The sum of two draws is much more even over a cycle than one.
            let time = reach * (self.random.uniform() + self.random.uniform());
            self.clocks.postpone(part, time);
            time
        };
        parts.iter().map(hold_up).fold(0.0, f64::max)
    }
}
