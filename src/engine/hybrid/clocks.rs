//! Starting, pausing and cancelling a piece's timers as their transitions are enabled and disabled.

use super::blob::Linear;
use super::piece::{Piece, Pieces};
use super::plant::NOW;
use super::timer::Phase;
use super::work::Work;
use crate::net::Race;
use smallvec::{SmallVec, smallvec};

impl Work<'_> {
    /// Gives a piece for each choice of branches of the timers that start.
    pub fn set_clocks(&mut self, mut piece: Piece) -> Pieces {
        let mut starting = SmallVec::<[usize; 4]>::new();
        for (index, timer) in self.plant.timers.iter().enumerate() {
            match (piece.phases[index], self.is_enabled(&piece, timer.transition)) {
                (Phase::Off, true) => starting.push(index),
                (Phase::Running(_), false) if timer.race == Race::Enable => piece = self.cancel(piece, index),
                (Phase::Running(branch), false) => {
                    piece.phases[index] = Phase::Paused(branch);
                    timer.flip(&mut piece.blob);
                }
                (Phase::Paused(branch), true) => {
                    piece.phases[index] = Phase::Running(branch);
                    timer.flip(&mut piece.blob);
                }
                _ => {}
            }
        }
        // Clocks share rows, so those that have ended are cleared before any starts.
        let timers = self.plant.timers.iter().zip(&piece.phases);
        for (timer, _) in timers.clone().filter(|entry| *entry.1 == Phase::Off) {
            if !timers.clone().any(|(other, &phase)| other.row == timer.row && phase != Phase::Off) {
                piece.blob.set_row(timer.row, &Linear::default());
            }
        }
        starting.into_iter().fold(smallvec![piece], |pieces, index| {
            pieces.into_iter().flat_map(|piece| self.start_clock(piece, index)).collect()
        })
    }

    fn start_clock(&self, mut piece: Piece, index: usize) -> Pieces {
        let timer = &self.plant.timers[index];
        piece.blob.set_row(timer.row, &piece.blob.row(NOW));
        let mut pieces = Pieces::from_elem(piece, timer.branches.len());
        for (branch, piece) in pieces.iter_mut().enumerate() {
            piece.phases[index] = Phase::Running(branch as u16);
            piece.ln_weight += timer.branches[branch].1;
        }
        pieces
    }

    /// Ends a timer that has not rung, which puts in the chance that it lasted so long.
    pub fn cancel(&self, piece: Piece, timer: usize) -> Piece {
        let mut piece = piece.survived(self.plant, timer);
        piece.phases[timer] = Phase::Off;
        piece
    }
}
