//! Cutting the time before a row into cells.

use super::park::Lot;
use crate::diagnostic::Code;
use crate::engine::Failure;
use crate::engine::proxels::{Cut, Obstacle, Pass, Slot, Weight};
use crate::ir::Fault;
use crate::trace::Row;

const MOST_CELLS: u64 = 20_000_000;
/// A wait of more cells than that is still begun, since it may prove impossible early, but only for this many links.
const TRIAL_WORK: u64 = 3_000_000;

pub fn too_many_cells(most: u64, cell: f64) -> Fault {
    Fault::new(Code::Limit, format!("the time before this row takes more than {most} steps of {cell}"))
        .help("check that the log's times, and `--step` if you gave one, are in the model's unit")
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Lets silent transitions fire until the row.
    pub fn wait_in_cells(&mut self, row: Row) -> Result<(), Failure> {
        let until = self.set_stamps(row);
        self.regrid(until)?;
        let mut lot = self.open_lot(until);
        let front_arrived = self.cross_pieces(&mut lot, row)?;
        if !self.close_lot(&lot, front_arrived) {
            return Ok(());
        }
        self.present.now = self.present.now.max(lot.until);
        let total = self.seal(Slot::Parked, Cut::Light { share: 1.0 }, self.node_now())?;
        total.into_iter().for_each(|total| self.book(total));
        if total.is_some() && self.fire_punctual(row)? {
            Ok(())
        } else {
            Err(self.explain(Obstacle::Silence, row))
        }
    }

    /// Returns whether the front gets to the end.
    fn cross_pieces(&mut self, lot: &mut Lot<W>, row: Row) -> Result<bool, Fault> {
        let grid = self.setting.launch.grid;
        let share = 1.0 / ((lot.until - self.present.now) / grid.cell()).max(f64::from(grid.fineness));
        let (mut cells, is_dense) =
            (0, row.symbol.is_none() && lot.until - self.present.now < grid.base / 4.0);
        while self.fire_punctual(row)? {
            if self.present.now >= lot.until {
                return Ok(true);
            }
            let cut = self.next_cut(lot.until, row.symbol.is_some())?;
            for end in self.cell_ends(cut, is_dense) {
                let has_parked = self.park(lot)?;
                if !self.cross_cell(end, share, has_parked)? || self.gives_way_to(lot) {
                    return Ok(false);
                }
                // Parked proxels hold marks too.
                if !self.has_parked() {
                    self.tidy_marks()?;
                }
                cells += 1;
                let has_tried = cells > MOST_CELLS / 100 || self.ledger.work > TRIAL_WORK;
                if cells > MOST_CELLS || (share * (MOST_CELLS as f64) < 1.0 && has_tried) {
                    return Err(too_many_cells(MOST_CELLS, grid.cell()));
                }
            }
        }
        Ok(false)
    }

    /// A piece that is shorter than the base cell is divided evenly, so that it gets finer with the rest;
    /// between dense samples, only once the rest is nearly as fine. Otherwise cells are laid from the last event, which makes the ages of clocks recur.
    fn cell_ends(&self, cut: f64, is_dense: bool) -> impl Iterator<Item = f64> + use<N, W> {
        let (grid, start) = (self.setting.launch.grid, self.present.now);
        let (origin, width) = match cut - start {
            short if is_dense => (start, short / (4.0 * short / grid.cell()).ceil()),
            short if short < grid.base => (start, short / f64::from(grid.fineness)),
            _ => (self.present.last_event, grid.cell()),
        };
        let first = ((start - origin) / width + 1e-6).floor() + 1.0;
        let ends = (0_u32..).map(move |index| origin + (first + f64::from(index)) * width);
        ends.take_while(move |&end| end < cut - 1e-6 * width).filter(move |&end| end > start).chain([cut])
    }

    /// The next time at which a cell must end.
    fn next_cut(&mut self, end: f64, is_event: bool) -> Result<f64, Fault> {
        /// A histogram's many edges are left to the averaging.
        const MOST_FEATURES: usize = 12;
        let now = self.present.now;
        let slack = 1e-12 * now.abs().max(end.abs());
        let (mut cut, mut fastest) = (end, 0.0_f64);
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
            fastest = fastest.max(plan.rate);
            for (position, &(transition, lane)) in plan.clocks.iter().enumerate() {
                let (law, mark) =
                    (self.setting.law(transition), self.present.marks.get(proxel.key.get(lane)));
                if !law.is_pinned(mark) || law.features.is_empty() {
                    continue;
                }
                let (is_exact, is_hidden, reach) =
                    (mark.spread == 0.0, is_hidden(position), mark.spread / 2.0);
                for (delay, _) in law.delay.atoms().iter().filter(|_| is_exact || is_hidden) {
                    let due = mark.at + delay;
                    let edges = self.present.stamps.edges_near(due, reach);
                    edges.chain([due - reach, due + reach]).for_each(&mut cut_at);
                }
                if is_exact && is_hidden && law.features.len() <= MOST_FEATURES {
                    law.features.iter().for_each(|feature| cut_at(mark.at + feature));
                }
            }
        }
        // A fast exponential clock that has just started fires early in its first cell, so cells begin small.
        let lags = std::iter::successors(Some(1.0 / fastest), |lag| Some(3.0 * lag)).take(4);
        lags.filter(|lag| 2.0 * lag < self.setting.launch.grid.base)
            .for_each(|lag| cut_at(self.present.last_instant + lag));
        self.setting.telling_lags.iter().filter(|_| is_event).for_each(|lag| cut_at(end - lag));
        Ok(cut)
    }
}
