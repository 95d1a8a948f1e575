//! Leaping over a wait with a matrix exponential, when rates are so fast that ticks would be too many.

use crate::engine::proxels::{Cut, Hop, Moment, Obstacle, Pass, Slot, Weight};
use crate::engine::{Failure, Label};
use crate::ir::{Fault, StateId};
use crate::trace::Row;

const MOST_STATES: usize = 400;

/// A square matrix, row by row. Nothing in it is negative, so small entries stay accurate.
struct Matrix<W> {
    size: usize,
    entries: Vec<W>,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Does nothing, and says so, if `ticks` ticks would be faster or the firings themselves are asked for.
    pub(super) fn try_leap(&mut self, end: f64, ticks: f64, row: Row) -> Result<bool, Failure> {
        if self.setting.launch.firings || ticks < 16.0 {
            return Ok(false);
        }
        let affordable = (ticks * 2.0).sqrt() as usize;
        let Some(states) = self.closure(affordable.min(MOST_STATES))? else { return Ok(false) };
        let span = end - self.present.now;
        let (matrix, ln_scale) = self.transitions(&states, span);
        self.pour(Moment::default(), &mut |_, state, readiness| {
            let from = states.iter().position(|&known| known == state).unwrap_or(0);
            for (&to, &chance) in states.iter().zip(matrix.row(from)) {
                readiness.add_hop(&Hop::to(to, Label::WAIT), chance, span);
            }
            Ok(())
        })?;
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
    fn closure(&mut self, most: usize) -> Result<Option<Vec<StateId>>, Fault> {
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

    /// The chances of getting from state to state in `span` with nothing emitted, and the log of a factor
    /// that was taken out of them.
    fn transitions(&self, states: &[StateId], span: f64) -> (Matrix<W>, f64) {
        const TERMS: u32 = 18;
        let rate = states.iter().map(|&state| self.setting.plan(state).rate).fold(1.0 / span, f64::max);
        let squarings = (2.0 * rate * span).log2().ceil().max(8.0) as i32;
        let step = span / 2_f64.powi(squarings);
        let mut jump = Matrix::diagonal(
            states.iter().map(|&state| W::new((rate - self.setting.plan(state).rate) * step)),
        );
        for (from, &state) in states.iter().enumerate() {
            for hop in self.hidden_hops(state) {
                let to = states.iter().position(|&known| known == hop.target.state()).unwrap_or(0);
                jump.entries[from * jump.size + to] =
                    jump.entries[from * jump.size + to] + W::new(hop.factor * step);
            }
        }
        let mut power = Matrix::diagonal(states.iter().map(|_| W::ONE));
        for term in (1..=TERMS).rev() {
            power = jump.times(&power, W::new(1.0 / f64::from(term)));
            power.entries.iter_mut().step_by(states.len() + 1).for_each(|entry| *entry = *entry + W::ONE);
        }
        let mut ln_scale = -rate * step;
        for _ in 0..squarings {
            let largest =
                power.entries.iter().copied().fold(W::ZERO, |a, b| if b.exceeds(a) { b } else { a });
            power = power.times(&power, (largest * largest).recip());
            ln_scale = 2.0 * (ln_scale + largest.ln());
        }
        (power, ln_scale)
    }
}

impl<W: Weight> Matrix<W> {
    fn diagonal(values: impl ExactSizeIterator<Item = W>) -> Self {
        let size = values.len();
        let mut entries = vec![W::ZERO; size * size];
        entries.iter_mut().step_by(size + 1).zip(values).for_each(|(entry, value)| *entry = value);
        Matrix { size, entries }
    }

    fn row(&self, row: usize) -> &[W] {
        &self.entries[row * self.size..][..self.size]
    }

    /// The product, times a factor.
    fn times(&self, other: &Self, factor: W) -> Self {
        let mut entries = vec![W::ZERO; self.entries.len()];
        for (row, sums) in entries.chunks_mut(self.size).enumerate() {
            for (middle, &left) in self.row(row).iter().enumerate().filter(|entry| entry.1.exceeds(W::ZERO)) {
                sums.iter_mut().zip(other.row(middle)).for_each(|(sum, &right)| *sum = *sum + left * right);
            }
            sums.iter_mut().for_each(|sum| *sum = (*sum * factor).tidy());
        }
        Matrix { size: self.size, entries }
    }
}
