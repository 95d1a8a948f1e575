//! The pass from the last row to the first.
//!
//! The lattices of a long trace do not fit in memory, so they are made again, a stretch at a time, from
//! the checkpoints of the forward pass. A stretch that is still too large is split, and so on.

use super::hybrid::Hindsight;
use super::{Checkpoint, Engine, Failure, Forward, Lattice};
use crate::ir::Catalog;
use crate::trace::Rows;
use std::ops::Range;

/// One lattice, as an analysis meets it.
pub struct Visit<'a> {
    /// The row that it leads to; `None` for the start of the trace.
    pub row: Option<usize>,
    pub lattice: &'a Lattice,
    pub catalog: &'a Catalog,
}

/// Shows the lattices of the rows from `first` on, last row first, and that of the start too if `first`
/// is 0. The forward pass must have [kept its checkpoints](Forward::keep_checkpoints).
pub fn replay_backwards(
    engine: &mut dyn Engine,
    forward: &Forward,
    rows: &Rows,
    first: usize,
    visit: &mut dyn FnMut(Visit) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut lattice = Lattice::default();
    if engine.recall(None, &mut lattice) {
        return (first..rows.len()).rev().map(Some).chain((first == 0).then_some(None)).try_for_each(|row| {
            engine.recall(row, &mut lattice);
            visit(Visit { row, lattice: &lattice, catalog: engine.catalog() })
        });
    }
    let waypoints = &forward.kept.as_ref().expect("the forward pass keeps its checkpoints").waypoints;
    let mut replay =
        Replay { engine, forward, rows, first, visit, lattices: Vec::new(), hindsight: Hindsight::default() };
    if let Some(lattices) = forward.lattices.get(..rows.len()) {
        for (row, lattice) in lattices.iter().enumerate().skip(first).rev() {
            (replay.visit)(Visit { row: Some(row), lattice, catalog: replay.engine.catalog() })?;
        }
    } else {
        let (mut end, mut work) = (rows.len(), forward.score().work);
        for waypoint in waypoints.iter().rev() {
            let start = &waypoint.progress;
            replay.stretch(&waypoint.checkpoint, start.row..end, work - start.work)?;
            (end, work) = (start.row, start.work);
        }
    }
    if first == 0 {
        replay.engine.start(forward.launch(), Some(&mut lattice))?;
        replay.hindsight.sharpen(&mut lattice);
        (replay.visit)(Visit { row: None, lattice: &lattice, catalog: replay.engine.catalog() })?;
    }
    Ok(())
}

struct Replay<'a> {
    engine: &'a mut dyn Engine,
    forward: &'a Forward,
    rows: &'a Rows,
    first: usize,
    visit: &'a mut dyn FnMut(Visit) -> Result<(), Failure>,
    lattices: Vec<Lattice>,
    hindsight: Hindsight,
}

impl Replay<'_> {
    fn stretch(&mut self, checkpoint: &Checkpoint, rows: Range<usize>, work: u64) -> Result<(), Failure> {
        const BYTES_PER_LINK: u64 = 40;
        if rows.is_empty() || rows.end <= self.first {
            return Ok(());
        }
        self.engine.restore(checkpoint);
        let budget = self.forward.settings().max_memory / 20;
        if rows.len() == 1 || work * BYTES_PER_LINK <= budget as u64 {
            return self.record(rows);
        }
        let parts = (work * BYTES_PER_LINK).div_ceil(budget as u64 / 2) as usize;
        let part_rows = rows.len().div_ceil(parts.min(budget / 4 / checkpoint.bytes.max(1)).max(2));
        let mut stretches = Vec::new();
        for start in rows.clone().step_by(part_rows) {
            let (checkpoint, part) = (self.engine.save(), start..rows.end.min(start + part_rows));
            let work = part.clone().map(|row| self.step(row, None)).sum::<Result<u64, _>>()?;
            stretches.push((checkpoint, part, work));
        }
        stretches
            .into_iter()
            .rev()
            .try_for_each(|(checkpoint, part, work)| self.stretch(&checkpoint, part, work))
    }

    fn record(&mut self, rows: Range<usize>) -> Result<(), Failure> {
        let mut lattices = std::mem::take(&mut self.lattices);
        lattices.resize_with(rows.len(), Lattice::default);
        for (row, lattice) in rows.clone().zip(&mut lattices) {
            self.step(row, Some(lattice))?;
        }
        self.forward.report(rows.len());
        for (row, lattice) in rows.zip(&mut lattices).rev().filter(|&(row, _)| row >= self.first) {
            self.hindsight.sharpen(lattice);
            (self.visit)(Visit { row: Some(row), lattice, catalog: self.engine.catalog() })?;
        }
        // Reuse saves allocations, but each lattice would keep the largest size that it ever had.
        lattices.retain(|lattice| lattice.bytes() < 1 << 18);
        self.lattices = lattices;
        Ok(())
    }

    /// Returns the work done.
    fn step(&mut self, row: usize, lattice: Option<&mut Lattice>) -> Result<u64, Failure> {
        let cares = &self.forward.cares;
        let care = cares[cares.partition_point(|change| change.0 <= row) - 1].1;
        Ok(self.engine.step(self.rows.get(row), self.forward.mode(row, care), lattice)?.work)
    }
}
