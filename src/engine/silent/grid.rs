//! Cutting the time before a row into cells.

use crate::diagnostic::Code;
use crate::engine::Failure;
use crate::engine::proxels::{Pass, Weight};
use crate::ir::Fault;
use crate::trace::Row;

/// After this many base cells the proxels are looked at again.
const LONGEST_PIECE: f64 = 64.0;
const MOST_CELLS: f64 = 2e7;

/// What the proxels ask of the cells ahead.
struct Outlook {
    /// The next time at which a cell must end.
    cut: f64,
    /// Whether anything can fire unseen.
    is_restless: bool,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Lets silent transitions fire until the row.
    ///
    /// The cuts do not depend on the fineness, and each piece between two cuts has cells of one width. That
    /// makes the error a smooth function of the fineness, which can be extrapolated.
    pub fn wait_in_cells(&mut self, row: Row) -> Result<(), Failure> {
        let (grid, end) = (self.setting.launch.grid, self.end_of_wait(row));
        let cells = ((end - self.present.now) / grid.base).ceil() * f64::from(grid.fineness);
        let mut done = 0.0;
        self.fire_punctual(row)?;
        while self.present.now < end {
            let (start, outlook) = (self.present.now, self.look_ahead(end)?);
            let (cut, count) = if outlook.is_restless {
                let pieces = ((outlook.cut - start) / grid.base - 1e-9).ceil().max(1.0);
                let cut = if pieces > LONGEST_PIECE {
                    start + (outlook.cut - start) * LONGEST_PIECE / pieces
                } else {
                    outlook.cut
                };
                (cut, pieces.min(LONGEST_PIECE) * f64::from(grid.fineness))
            } else {
                (outlook.cut, 1.0)
            };
            done += count;
            if done > MOST_CELLS || (cells > MOST_CELLS && done > MOST_CELLS / 100.0) {
                let message =
                    format!("the time before this row takes more than {MOST_CELLS} steps of {}", grid.cell());
                return Err(Fault::new(Code::Limit, message)
                    .help("check that the log's times are in the model's unit")
                    .into());
            }
            for cell in 1..=count as u32 {
                let until = if f64::from(cell) == count {
                    cut
                } else {
                    start + (cut - start) * f64::from(cell) / count
                };
                self.cross_cell(until, 1.0 / cells.max(count), row)?;
            }
            self.fire_punctual(row)?;
        }
        Ok(())
    }

    /// Two events with one rounded stamp still leave time for silent firings between them.
    pub(super) fn end_of_wait(&self, row: Row) -> f64 {
        let is_tie = row.symbol.is_some() && self.present.rows > 0 && row.time <= self.present.now;
        let latest = row.time + self.setting.resolution / 2.0;
        if is_tie { (self.present.now + latest) / 2.0 } else { row.time }
    }

    fn look_ahead(&mut self, end: f64) -> Result<Outlook, Fault> {
        /// A histogram's many edges are left to the averaging.
        const MOST_FEATURES: usize = 12;
        let now = self.present.now;
        let slack = 1e-12 * now.abs().max(end.abs());
        let (mut cut, mut is_restless, mut fastest) = (end, false, 0.0_f64);
        let mut cut_at = |time: f64| {
            if time > now + slack && time < cut - slack {
                cut = time;
            }
        };
        for proxel in &self.buffers.front.proxels {
            self.setting.expand(proxel.key.state())?;
            let plan = self.setting.plan(proxel.key.state());
            let is_hidden = |clock: usize| {
                plan.hops.iter().any(|hop| hop.clock == clock && (self.mode.blind || hop.emitted.is_none()))
            };
            is_restless = is_restless || (0..=plan.clocks.len()).any(is_hidden);
            fastest = fastest.max(plan.rate);
            for (position, &(transition, lane)) in plan.clocks.iter().enumerate() {
                let (law, mark) =
                    (self.setting.law(transition), self.present.marks.get(proxel.key.get(lane)));
                if mark.spread > 0.0 || law.features.is_empty() {
                    continue;
                }
                law.delay.atoms().iter().for_each(|atom| cut_at(mark.at + atom.0));
                if law.features.len() <= MOST_FEATURES && is_hidden(position) {
                    law.features.iter().for_each(|feature| cut_at(mark.at + feature));
                }
            }
        }
        // A fast exponential clock that has just started fires early in its first cell, so cells begin small.
        let lags = std::iter::successors(Some(1.0 / fastest), |lag| Some(3.0 * lag)).take(4);
        lags.filter(|lag| 2.0 * lag < self.setting.launch.grid.base)
            .for_each(|lag| cut_at(self.present.last_instant + lag));
        Ok(Outlook { cut, is_restless })
    }
}
