//! The chance of taking a given route between two rows, by uniformisation.

use super::Trellis;
use super::routes::Router;
use crate::engine::{Chain, Jump};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// With more in one gap, the routes are beyond counting.
pub const MOST_TICKS: f64 = 30.0;

/// The latest gap, which the next row or the next trace may have too.
#[derive(Default)]
pub struct Gaps(Option<(Gap, Router)>);

pub struct Gap {
    pub chain: Arc<Chain>,
    pub span: f64,
    pub ticks: f64,
    /// The chance of each number of ticks.
    pub poisson: Vec<f64>,
    /// For each state, the chance of not leaving it.
    pub lasting: Vec<f64>,
    /// How many ticks at which nothing fires are worth counting.
    idle: usize,
    /// For each state, the chance of getting there from each by any route.
    chances: Vec<f64>,
}

/// A route as far as it goes.
#[derive(Clone)]
pub struct Leg {
    pub jumps: usize,
    /// The chance that so many ticks more than its jumps follow it to its end.
    pub chances: SmallVec<[f64; 16]>,
}

/// The time before a row.
#[inline]
pub fn span(times: &[f64], row: usize) -> f64 {
    times[row] - row.checked_sub(1).map_or(0.0, |before| times[before])
}

impl Gaps {
    /// The gap before a row, unless no time passes there. `usual` is the span last used in this pass over the
    /// trace, which stands for any that differs only by rounding.
    #[inline]
    pub(super) fn before(
        &mut self,
        row: usize,
        trellis: &Trellis,
        usual: &mut f64,
    ) -> Option<&mut (Gap, Router)> {
        let span = Some(span(trellis.times, row)).filter(|&span| span > 0.0)?;
        if (span - *usual).abs() > 4.0 * f64::EPSILON * trellis.times[row] || *usual == 0.0 {
            *usual = span;
        }
        self.0.take_if(|(gap, _)| gap.span != *usual || !Arc::ptr_eq(&gap.chain, &trellis.chain));
        Some(self.0.get_or_insert_with(|| (Gap::new(trellis.chain.clone(), *usual), Router::default())))
    }
}

impl Gap {
    #[cold]
    fn new(chain: Arc<Chain>, span: f64) -> Gap {
        let ticks = chain.ticks(span);
        let idle = (ticks + 7.0 * ticks.sqrt()) as usize + 7;
        let next = |&(count, chance): &(f64, f64)| Some((count + 1.0, chance * ticks / (count + 1.0)));
        let poisson = std::iter::successors(Some((0.0, (-ticks).exp())), next).map(|term| term.1);
        let poisson = poisson.take(2 * idle + chain.states.len()).collect();
        let ((matrix, ln_scale), size) = (chain.chances::<f64>(span), chain.states.len());
        let scale = ln_scale.exp();
        let chances = (0..size * size).map(|at| matrix.row(at % size)[at / size] * scale).collect();
        let lasting = chain.rates.iter().map(|rate| (-rate * span).exp()).collect();
        Gap { chain, span, ticks, poisson, lasting, idle, chances }
    }

    /// The most jumps that a route may have.
    pub fn most_jumps(&self) -> usize {
        self.poisson.len() - self.idle
    }

    /// Those of getting to a state from each.
    #[inline]
    pub fn chances_into(&self, state: usize) -> &[f64] {
        &self.chances[state * self.chain.states.len()..]
    }

    /// That of being in a state at the end, given these states and weights at the beginning. `None` if underflow may have spoilt it.
    #[inline]
    pub fn forecast(&self, before: &[(usize, f64)], to: usize) -> Option<f64> {
        let chances = self.chances_into(to);
        Some(before.iter().map(|&(from, weight)| weight * chances[from]).sum()).filter(|&sum| sum > 1e-250)
    }

    /// That of staying in a state at one tick.
    #[inline]
    pub fn stay(&self, state: usize) -> f64 {
        1.0 - self.chain.rates[state] * self.span / self.ticks
    }

    /// That of a jump at one tick.
    #[inline]
    pub fn hop(&self, jump: &Jump) -> f64 {
        jump.rate * self.span / self.ticks
    }

    /// The route that stays in a state.
    pub fn leg(&self, state: usize) -> Leg {
        let mut chances: SmallVec<_> = smallvec![1.0; self.idle];
        (1..self.idle).for_each(|idle| chances[idle] = chances[idle - 1] * self.stay(state));
        Leg { jumps: 0, chances }
    }

    /// Adds a jump, and a stay in the state beyond it, to either end of a route.
    #[inline]
    pub fn extend(&self, leg: &mut Leg, jump: &Jump, state: usize) {
        let (hop, stay, mut chance) = (self.hop(jump), self.stay(state), 0.0);
        for own in &mut leg.chances {
            chance = *own * hop + chance * stay;
            *own = chance;
        }
        leg.jumps += 1;
    }

    /// The chance of the route with each number of idle ticks.
    #[inline]
    pub fn terms(&self, leg: &Leg) -> impl DoubleEndedIterator<Item = f64> {
        leg.chances.iter().zip(&self.poisson[leg.jumps..]).map(|(own, poisson)| own * poisson)
    }
}
