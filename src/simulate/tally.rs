//! The sensors' measures, gathered along one path.

use super::Firing;
use crate::expr::{Expr, Scope};
use crate::flow::System;
use crate::net::{Event, Measure, Net};

/// Is told of the firings and the sojourns of a path, in order.
#[derive(Clone, Debug)]
pub struct Tally {
    /// Those of all sensors, with smoothed expressions.
    measures: Vec<Measure>,
    values: Vec<f64>,
    /// For `count(condition)`, whether it held when last looked at.
    held: Vec<bool>,
    /// Whether any measure needs to see each state.
    looks: bool,
}

impl Tally {
    pub fn new(net: &Net, system: &mut System) -> Tally {
        let all = net.sensors.iter().flat_map(|sensor| &sensor.measures);
        let measures: Vec<Measure> = all.map(|measure| smooth(measure, system)).collect();
        let looks =
            |it: &Measure| matches!(it, Measure::Entries(_) | Measure::FirstTrue(_) | Measure::Peak(_));
        let (values, held) = (vec![0.0; measures.len()], vec![true; measures.len()]);
        Tally { values, held, looks: measures.iter().any(looks), measures }
    }

    /// The expressions whose switches must be up to date whenever the tally looks.
    pub fn watched(&self) -> impl Iterator<Item = &Expr> {
        self.measures.iter().filter_map(|measure| match measure {
            Measure::Entries(expr) | Measure::Integral(expr) | Measure::FirstTrue(expr) => Some(expr),
            Measure::Final(expr) | Measure::Peak(expr) => Some(expr),
            Measure::Firings(_) | Measure::FirstFiring(_) | Measure::Which(_) => None,
        })
    }

    /// The expressions whose peaks [`stay`](Tally::stay) is given.
    pub fn gauges(&self) -> impl Iterator<Item = &Expr> {
        self.measures
            .iter()
            .filter_map(|measure| if let Measure::Peak(expr) = measure { Some(expr) } else { None })
    }

    pub fn clear(&mut self) {
        // What is true from the start has not become true.
        self.held.fill(true);
        for (measure, value) in self.measures.iter().zip(&mut self.values) {
            *value = match measure {
                Measure::Peak(_) => f64::NEG_INFINITY,
                Measure::FirstFiring(_) | Measure::FirstTrue(_) => f64::INFINITY,
                Measure::Which(transitions) => transitions.len() as f64,
                _ => 0.0,
            };
        }
    }

    #[inline]
    pub fn fire(&mut self, firing: &Firing) {
        let is_it = |event: &Event| event.covers(firing.transition, firing.symbol);
        for (measure, value) in self.measures.iter().zip(&mut self.values) {
            match measure {
                Measure::Firings(events) if events.iter().any(is_it) => *value += 1.0,
                Measure::FirstFiring(events) if events.iter().any(is_it) => *value = value.min(firing.time),
                Measure::Which(transitions) if *value == transitions.len() as f64 => {
                    let position = transitions.iter().position(|&transition| transition == firing.transition);
                    *value = position.unwrap_or(transitions.len()) as f64;
                }
                _ => {}
            }
        }
    }

    /// The path has reached a tangible state.
    #[inline(always)]
    pub fn look(&mut self, state: &Scope) {
        if self.looks {
            self.look_closely(state);
        }
    }

    fn look_closely(&mut self, state: &Scope) {
        for ((measure, value), held) in self.measures.iter().zip(&mut self.values).zip(&mut self.held) {
            match measure {
                Measure::Entries(condition) => {
                    let before = std::mem::replace(held, condition.holds(state));
                    *value += f64::from(*held && !before);
                }
                Measure::FirstTrue(condition) if condition.holds(state) => *value = value.min(state.now),
                Measure::Peak(expr) => *value = value.max(expr.eval(state)),
                _ => {}
            }
        }
    }

    /// The path has spent this time with the marking, inputs and switches of `state`.
    #[inline]
    pub fn stay(&mut self, state: &Scope, duration: f64, peaks: &[f64]) {
        let mut peaks = peaks.iter();
        for (measure, value) in self.measures.iter().zip(&mut self.values) {
            match measure {
                Measure::Integral(expr) => *value += duration * expr.eval(state),
                Measure::Peak(_) => *value = peaks.next().map_or(*value, |peak| value.max(*peak)),
                _ => {}
            }
        }
    }

    /// The measures of a path that ends in this state.
    pub fn finish(&mut self, state: &Scope) -> &[f64] {
        self.look(state);
        for (measure, value) in self.measures.iter().zip(&mut self.values) {
            if let Measure::Final(expr) = measure {
                *value = expr.eval(state);
            }
        }
        &self.values
    }
}

fn smooth(measure: &Measure, system: &mut System) -> Measure {
    match measure {
        Measure::Integral(expr) => match system.smooth(expr) {
            rate if system.is_continuous(&rate) => {
                Measure::Final(Expr::Leaf(crate::expr::Leaf::Var(system.add_var(&rate))))
            }
            steps => Measure::Integral(steps),
        },
        Measure::Entries(expr) => Measure::Entries(system.smooth(expr)),
        Measure::Final(expr) => Measure::Final(system.smooth(expr)),
        Measure::Peak(expr) => Measure::Peak(system.smooth(expr)),
        Measure::FirstTrue(expr) => Measure::FirstTrue(system.smooth(expr)),
        Measure::Firings(_) | Measure::FirstFiring(_) | Measure::Which(_) => measure.clone(),
    }
}
