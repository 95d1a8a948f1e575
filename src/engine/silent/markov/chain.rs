//! A few states that silent firings never leave, written out in full.

use super::{Matrix, Summary};
use crate::engine::proxels::{Hop, Setting, Weight};
use crate::engine::{Label, Link};
use crate::ir::StateId;
use crate::law::Laws;
use crate::net::ColumnId;

pub const MOST_STATES: usize = 400;
/// Staying must keep some chance at a tick, because it is what measures the time spent in a state.
pub(super) const HEADROOM: f64 = 1.1;
/// Enough of the exponential series for a span of one tick.
const TERMS: usize = 18;

/// All but `states` and `position` count the states by their positions.
#[derive(Debug)]
pub struct Chain {
    pub states: Vec<StateId>,
    /// The rate at which each is left, unseen or not.
    pub rates: Vec<f64>,
    /// In the order of the states that they leave.
    pub jumps: Vec<Jump>,
    /// Each `observe` column with its law in each state, unless one of those is not valid.
    pub(super) laws: Option<Vec<(ColumnId, Laws)>>,
    /// Counted from 1, with 0 for the other states of the space.
    positions: Vec<u16>,
    fastest: f64,
    inputs: Vec<f64>,
    is_blind: bool,
}

/// A hop that the log does not show.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub from: usize,
    pub to: usize,
    pub rate: f64,
    pub label: Label,
}

impl Chain {
    /// The states that hidden hops lead to from these, unless they are more than `most` or one has a fault.
    pub(super) fn closure<const N: usize>(
        mut states: Vec<StateId>,
        most: usize,
        setting: &mut Setting<N>,
        is_blind: bool,
    ) -> Option<Vec<StateId>> {
        let mut done = 0;
        while done < states.len() && states.len() <= most.min(MOST_STATES) {
            setting.expand(states[done]).ok()?;
            for hop in hidden_hops(setting, states[done], is_blind) {
                if !states.contains(&hop.target.state()) {
                    states.push(hop.target.state());
                }
            }
            done += 1;
        }
        (done == states.len()).then_some(states)
    }

    /// The states must be a [closure](Chain::closure).
    pub(super) fn new<const N: usize>(states: Vec<StateId>, setting: &Setting<N>, is_blind: bool) -> Chain {
        let mut positions = vec![0; states.iter().max().map_or(0, |&last| last as usize + 1)];
        states.iter().zip(1..).for_each(|(&state, position)| positions[state as usize] = position);
        let jumps = states.iter().enumerate().flat_map(|(from, &state)| {
            let to = |hop: &Hop<N>| usize::from(positions[hop.target.state() as usize] - 1);
            let jump = move |hop: &Hop<N>| Jump { from, to: to(hop), rate: hop.factor, label: hop.label };
            hidden_hops(setting, state, is_blind).map(jump)
        });
        let laws = setting.model.net().observations.iter().map(|observed| {
            let laws = states.iter().map(|&state| observed.law.law(&setting.space.scope(state)).ok());
            Some((observed.column, Laws::new(laws.collect::<Option<_>>()?)))
        });
        let rates: Vec<f64> = states.iter().map(|&state| setting.plan(state).rate).collect();
        Chain {
            jumps: jumps.collect(),
            laws: laws.collect(),
            fastest: rates.iter().copied().fold(0.0, f64::max),
            inputs: setting.space.inputs().to_vec(),
            states,
            rates,
            positions,
            is_blind,
        }
    }

    #[inline]
    pub(super) fn holds_under(&self, inputs: &[f64], is_blind: bool) -> bool {
        self.is_blind == is_blind && self.inputs.iter().eq(inputs)
    }

    #[inline]
    pub fn position(&self, state: StateId) -> Option<usize> {
        usize::from(*self.positions.get(state as usize)?).checked_sub(1)
    }

    /// How often a Poisson process that is faster than any state is left ticks in this span.
    pub fn ticks(&self, span: f64) -> f64 {
        (HEADROOM * self.fastest * span).max(0.25)
    }

    /// The chances of getting from state to state in `span` with nothing emitted, and the log of a factor that
    /// was taken out of them.
    pub fn chances<W: Weight>(&self, span: f64) -> (Matrix<W>, f64) {
        self.exponential(span, |_, _| ())
    }

    /// The same with a summary of the paths between each pair, given that of a tick's link out of a state.
    pub(super) fn exponential<W: Weight, S: Summary>(
        &self,
        span: f64,
        mut summarise: impl FnMut(StateId, Link) -> S,
    ) -> (Matrix<W, S>, f64) {
        let (size, rate, (terms, doublings)) =
            (self.states.len(), self.ticks(span) / span, self.effort(span));
        let (step, mut tick) = (span / 2_f64.powi(doublings), Matrix::zero(size));
        for (at, (&state, own)) in self.states.iter().zip(&self.rates).enumerate() {
            let stay = Link { label: Label::TICK, dwell: 1.0 / (rate - own), ..Link::default() };
            tick.add(at, at, W::new((rate - own) * step), &summarise(state, stay));
        }
        for &Jump { from, to, rate, label } in &self.jumps {
            tick.add(
                from,
                to,
                W::new(rate * step),
                &summarise(self.states[from], Link { label, ..Link::default() }),
            );
        }
        let mut power = Matrix::zero(size);
        for term in (1..=terms + 1).rev() {
            power = tick.times(&power, W::new(1.0 / term as f64));
            (0..size).for_each(|state| power.add(state, state, W::ONE, &S::default()));
        }
        let mut ln_scale = -rate * step;
        for _ in 0..doublings {
            let largest = power.largest();
            power = power.times(&power, (largest * largest).recip());
            ln_scale = 2.0 * (ln_scale + largest.ln());
        }
        (power, ln_scale)
    }

    /// How many multiplications that takes.
    pub(super) fn exponential_work(&self, span: f64) -> f64 {
        let ((terms, doublings), size) = (self.effort(span), self.states.len());
        (terms * (size + self.jumps.len()) * size + doublings as usize * size.pow(3)) as f64
    }

    /// The terms of the series, which must reach from any state to any other, and how often its span is doubled.
    fn effort(&self, span: f64) -> (usize, i32) {
        let doublings = self.ticks(span).log2().ceil().clamp(0.0, 1023.0) as i32;
        (TERMS + (self.states.len() >> doublings.min(16)), doublings)
    }
}

fn hidden_hops<'s, const N: usize>(
    setting: &'s Setting<N>,
    state: StateId,
    is_blind: bool,
) -> impl Iterator<Item = &'s Hop<N>> {
    setting.plan(state).hops.iter().filter(move |hop| is_blind || hop.emitted.is_none())
}
