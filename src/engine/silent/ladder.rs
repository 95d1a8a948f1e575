//! A clock's chances in a whole cell, by its age.
//!
//! Cells are laid from the last event, so most ages are whole multiples of half a cell and recur from row to row.

use crate::engine::proxels::{ClockLaw, Mark, When};
use crate::net::TransitionId;

const MOST_RUNGS: f64 = 1e6;

/// For each transition and half cell of age: the chances of outlasting a cell, and of firing in it.
#[derive(Default)]
pub struct Ladders(Vec<Vec<Option<(f64, f64)>>>);

impl Ladders {
    /// `None` unless the mark and the span from `start` to `end` lie on the grid, away from rounded stamps,
    /// and both chances are far from underflow.
    #[inline]
    pub fn chances(
        &mut self,
        transition: TransitionId,
        law: &ClockLaw,
        mark: Mark,
        [start, end]: [When; 2],
        cell: f64,
    ) -> Option<(f64, f64)> {
        if start.blur + end.blur > 0.0 || law.is_unusual(mark) {
            return None;
        }
        let (start, end) = (start.time, end.time);
        let position = 2.0 * (start - mark.at) / cell;
        let rung = (position + 0.5) as usize;
        let misfit =
            (position - rung as f64).abs() * cell + (mark.spread - cell).abs() + (end - start - cell).abs();
        if !(misfit < 1e-6 * cell && (0.5..MOST_RUNGS).contains(&position)) {
            return None;
        }
        if self.0.len() <= transition {
            self.0.resize(transition + 1, Vec::new());
        }
        let ladder = &mut self.0[transition];
        if ladder.len() <= rung {
            ladder.resize(rung + 1, None);
        }
        let chances = *ladder[rung].get_or_insert_with(|| {
            let ln_survival = |halves: usize| {
                law.ln_lasting(Mark::new(0.0, cell), When { time: halves as f64 * cell / 2.0, blur: 0.0 })
            };
            match (ln_survival(rung), ln_survival(rung + 2)) {
                (_, f64::NEG_INFINITY) => (0.0, 1.0),
                (before, after) if after - before < -600.0 => (f64::NAN, f64::NAN),
                (before, after) if after < before => ((after - before).exp(), -(after - before).exp_m1()),
                _ if law.delay.ln_density((rung + 1) as f64 * cell / 2.0).is_finite() => (f64::NAN, f64::NAN),
                _ => (1.0, 0.0),
            }
        });
        (!chances.0.is_nan()).then_some(chances)
    }
}
