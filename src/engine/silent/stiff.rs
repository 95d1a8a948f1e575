//! Leaping over a wait with a matrix exponential, when rates are so fast that ticks would be too many.

use super::bridge::{Bridge, Jump, PATHS};
use super::matrix::Matrix;
use crate::engine::proxels::{Cut, Hop, Moment, Obstacle, Pass, Slot, Weight};
use crate::engine::{Failure, Firings, Label};
use crate::ir::{Fault, StateId};
use crate::law::Random;
use crate::trace::Row;

pub const MOST_STATES: usize = 400;

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Does nothing, and says so, if `ticks` ticks would be faster.
    pub(super) fn try_leap(&mut self, end: f64, ticks: f64, row: Row) -> Result<bool, Failure> {
        /// What sampling one firing from each state costs, in ticks.
        const TICKS_PER_SAMPLE: f64 = 1000.0;
        let firings = self.setting.launch.firings != Firings::Unneeded;
        if ticks < if firings { 4.0 * TICKS_PER_SAMPLE } else { 16.0 }
            || self.setting.launch.firings == Firings::All
        {
            return Ok(false);
        }
        let affordable = (ticks * 2.0).sqrt() as usize;
        let Some(states) = self.closure(affordable.min(MOST_STATES))? else { return Ok(false) };
        let span = end - self.present.now;
        let (rates, jumps) = self.generator(&states);
        let bridge = firings.then(|| Bridge::new(&states, &rates, &jumps, span));
        let samples = bridge.as_ref().map_or(0.0, |bridge| (bridge.firings() + 1.0) * states.len() as f64);
        if samples * TICKS_PER_SAMPLE > ticks {
            return Ok(false);
        }
        self.ledger.work += samples as u64 * PATHS as u64;
        self.ledger.has_sampled_firings |= firings;
        let (matrix, ln_scale) = transitions(&rates, &jumps, span);
        self.pour(Moment::default(), &mut |_, state, readiness| {
            for (&to, &chance) in states.iter().zip(matrix.row(position(&states, state))) {
                readiness.add_hop(&Hop::to(to, Label::WAIT), chance, span);
            }
            Ok(())
        })?;
        bridge.iter().for_each(|bridge| self.show_firings(bridge, &states));
        self.present.now = end;
        let total = self.seal(Slot::Next, Cut::Light { share: 1.0 }, self.node_now())?;
        let total = total.ok_or_else(|| self.explain(Obstacle::Silence, row))?;
        self.book(total);
        self.ledger.ln_weight += ln_scale;
        // Each squaring doubles the rounding error. More care cannot reduce it, so it is not held against the row.
        self.ledger.dropped += ticks * f64::EPSILON;
        self.ledger.tolerance += ticks * f64::EPSILON;
        Ok(true)
    }

    /// The states that silent firings lead to, if they are no more than `most`.
    pub(super) fn closure(&mut self, most: usize) -> Result<Option<Vec<StateId>>, Fault> {
        let mut states: Vec<StateId> =
            self.buffers.front.proxels.iter().map(|proxel| proxel.key.state()).collect();
        let mut done = 0;
        while done < states.len() && states.len() <= most {
            self.setting.expand(states[done])?;
            for hop in self.hidden_hops(states[done]) {
                if !states.contains(&hop.target.state()) {
                    states.push(hop.target.state());
                }
            }
            done += 1;
        }
        Ok((states.len() <= most).then_some(states))
    }

    fn hidden_hops(&self, state: StateId) -> impl Iterator<Item = &Hop<N>> {
        self.setting.plan(state).hops.iter().filter(|hop| self.mode.blind || hop.emitted.is_none())
    }

    /// The rate at which each state is left, and the hidden hops.
    pub(super) fn generator(&self, states: &[StateId]) -> (Vec<f64>, Vec<Jump>) {
        let jumps = states.iter().enumerate().flat_map(|(from, &state)| {
            self.hidden_hops(state).map(move |hop| Jump {
                from,
                to: position(states, hop.target.state()),
                rate: hop.factor,
                label: hop.label,
            })
        });
        (states.iter().map(|&state| self.setting.plan(state).rate).collect(), jumps.collect())
    }

    /// Routes the flows that have just been poured along sampled paths.
    fn show_firings(&mut self, bridge: &Bridge<W>, states: &[StateId]) {
        let Some(lattice) = &mut self.lattice else { return };
        let layer = &mut self.buffers.layers[Slot::Next as usize];
        let targets: Vec<usize> =
            layer.proxels().iter().map(|proxel| position(states, proxel.key.state())).collect();
        let mut random = Random::new(1, self.present.rows);
        for inflow in std::mem::take(&mut layer.inflows) {
            let from = position(states, lattice.nodes()[inflow.origin.node as usize].state);
            bridge.expand(
                inflow,
                (from, targets[inflow.target as usize]),
                lattice,
                &mut random,
                &mut layer.inflows,
            );
        }
    }
}

fn position(states: &[StateId], state: StateId) -> usize {
    states.iter().position(|&known| known == state).expect("the states are closed under hidden hops")
}

/// The chances of getting from state to state in `span` with nothing emitted, and the log of a factor that
/// was taken out of them.
pub(super) fn transitions<W: Weight>(rates: &[f64], jumps: &[Jump], span: f64) -> (Matrix<W>, f64) {
    const TERMS: u32 = 18;
    let rate = rates.iter().copied().fold(1.0 / span, f64::max);
    let squarings = (2.0 * rate * span).log2().ceil().max(8.0) as i32;
    let step = span / 2_f64.powi(squarings);
    let mut jump = Matrix::diagonal(rates.iter().map(|own| W::new((rate - own) * step)));
    jumps.iter().for_each(|hop| jump.add(hop.from, hop.to, W::new(hop.rate * step)));
    let mut power = Matrix::diagonal(rates.iter().map(|_| W::ONE));
    for term in (1..=TERMS).rev() {
        power = jump.times(&power, W::new(1.0 / f64::from(term)));
        (0..rates.len()).for_each(|state| power.add(state, state, W::ONE));
    }
    let mut ln_scale = -rate * step;
    for _ in 0..squarings {
        let largest = power.largest();
        power = power.times(&power, (largest * largest).recip());
        ln_scale = 2.0 * (ln_scale + largest.ln());
    }
    (power, ln_scale)
}
