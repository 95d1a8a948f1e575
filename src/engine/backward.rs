//! The pass from the last row to the first.
//!
//! The lattices of a long trace do not fit in memory, so they are made again, a stretch at a time, from
//! the checkpoints of the forward pass. A stretch that is still too large is split, and so on. While the
//! analysis goes through one batch of stretches, another core may make the next.

use super::hybrid::Hindsight;
use super::{Checkpoint, Engine, Failure, Forward, Lattice};
use crate::ir::Catalog;
use crate::trace::Rows;
use std::ops::Range;

const BYTES_PER_LINK: u64 = 40;
/// A batch of this much work outweighs the cost of handing it over, and stays in the cache.
const BATCH_WORK: u64 = 8000;

/// One lattice, as an analysis meets it.
pub struct Visit<'a> {
    /// The row that it leads to; `None` for the start of the trace.
    pub row: Option<usize>,
    pub lattice: &'a Lattice,
    pub catalog: &'a Catalog,
}

type Visitor<'a> = dyn FnMut(Visit) -> Result<(), Failure> + Send + 'a;

/// Shows the lattices of the rows from `first` on, last row first, and that of the start too if `first`
/// is 0. The forward pass must have [kept its checkpoints](Forward::keep_checkpoints).
pub fn replay_backwards(
    engine: &mut dyn Engine,
    forward: &Forward,
    rows: &Rows,
    first: usize,
    visit: &mut Visitor,
) -> Result<(), Failure> {
    let mut lattice = Lattice::default();
    if engine.has_history() {
        return (first..rows.len()).rev().map(Some).chain((first == 0).then_some(None)).try_for_each(|row| {
            engine.recall(row, &mut lattice);
            visit(Visit { row, lattice: &lattice, catalog: engine.catalog() })
        });
    }
    let mut audience = Audience { visit, first, hindsight: Hindsight::default() };
    if let Some(lattices) = forward.lattices.get(..rows.len()) {
        for (row, lattice) in lattices.iter().enumerate().skip(first).rev() {
            (audience.visit)(Visit { row: Some(row), lattice, catalog: engine.catalog() })?;
        }
    } else {
        let mut replay = Replay::new(engine, forward, rows, first);
        if forward.score().work > 4 * BATCH_WORK {
            // From outside the pool, each hand-over would have to wake it.
            rayon::scope(|_| replay.overlapped(&mut audience))?;
        }
        replay.in_turns(&mut audience)?;
    }
    if first == 0 {
        engine.start(forward.launch(), Some(&mut lattice))?;
        audience.show(None, &mut lattice, engine.catalog())?;
    }
    Ok(())
}

struct Replay<'a> {
    engine: &'a mut dyn Engine,
    forward: &'a Forward,
    rows: &'a Rows,
    /// What is left to be made, in the order of the rows.
    stretches: Vec<Stretch<'a>>,
}

struct Stretch<'a> {
    start: Start<'a>,
    rows: Range<usize>,
    work: u64,
}

enum Start<'a> {
    Kept(&'a Checkpoint),
    Own(Checkpoint),
}

/// The lattices of some consecutive rows, last first. Any more are spare.
#[derive(Default)]
struct Batch {
    rows: Range<usize>,
    lattices: Vec<Lattice>,
    work: u64,
}

struct Audience<'a, 'v> {
    visit: &'a mut Visitor<'v>,
    first: usize,
    hindsight: Hindsight,
}

impl<'a> Replay<'a> {
    fn new(engine: &'a mut dyn Engine, forward: &'a Forward, rows: &'a Rows, first: usize) -> Replay<'a> {
        let waypoints = &forward.kept.as_ref().expect("the forward pass keeps its checkpoints").waypoints;
        let ends = waypoints.iter().skip(1).map(|next| (next.progress.row, next.progress.work));
        let stretches =
            waypoints.iter().zip(ends.chain([(rows.len(), forward.score().work)])).map(|(start, end)| {
                let (row, work) = (start.progress.row, start.progress.work);
                Stretch { start: Start::Kept(&start.checkpoint), rows: row..end.0, work: end.1 - work }
            });
        let stretches = stretches.filter(|it| !it.rows.is_empty() && it.rows.end > first).collect();
        Replay { engine, forward, rows, stretches }
    }

    fn in_turns(&mut self, audience: &mut Audience) -> Result<(), Failure> {
        let mut batch = Batch::default();
        while !self.stretches.is_empty() {
            self.fill(&mut batch)?;
            audience.show_all(&mut batch, self.engine.catalog())?;
        }
        Ok(())
    }

    /// The audience gets a copy of the catalog, which a replay seldom adds to. It stops if that happens.
    fn overlapped(&mut self, audience: &mut Audience) -> Result<(), Failure> {
        let (catalog, mut made, mut next) =
            (self.engine.catalog().clone(), Batch::default(), Batch::default());
        while !self.stretches.is_empty() && catalog.bytes() == self.engine.catalog().bytes() {
            let (filled, shown) =
                rayon::join(|| self.fill(&mut next), || audience.show_all(&mut made, &catalog));
            shown.and(filled)?;
            std::mem::swap(&mut made, &mut next);
        }
        audience.show_all(&mut made, self.engine.catalog())
    }

    /// Makes the latest stretches that are left.
    fn fill(&mut self, batch: &mut Batch) -> Result<(), Failure> {
        // Reuse saves allocations, but each lattice would keep the largest size that it ever had.
        batch.lattices.retain(|lattice| lattice.bytes() < 1 << 18);
        let end = self.stretches.last().map_or(0, |latest| latest.rows.end);
        (batch.rows, batch.work) = (end..end, 0);
        let budget = self.forward.settings().max_memory as u64 / 40;
        while batch.work < BATCH_WORK
            && let Some(stretch) = self.stretches.pop()
        {
            self.engine.restore(stretch.start.checkpoint());
            if stretch.rows.len() > 1 && stretch.work * BYTES_PER_LINK > budget {
                self.split(stretch, budget)?;
                continue;
            }
            batch.lattices.resize_with(batch.lattices.len().max(end - stretch.rows.start), Lattice::default);
            for row in stretch.rows.clone() {
                self.step(row, Some(&mut batch.lattices[end - 1 - row]))?;
            }
            self.forward.report(stretch.rows.len());
            (batch.rows.start, batch.work) = (stretch.rows.start, batch.work + stretch.work);
        }
        Ok(())
    }

    /// The engine must be at the start of the stretch.
    fn split(&mut self, Stretch { start, rows, work }: Stretch, budget: u64) -> Result<(), Failure> {
        let parts = (work * BYTES_PER_LINK).div_ceil(budget / 2) as usize;
        let affordable = budget as usize / 2 / start.checkpoint().bytes.max(1);
        let part_rows = rows.len().div_ceil(parts.min(affordable).max(2));
        for first in rows.clone().step_by(part_rows) {
            let (start, part) = (Start::Own(self.engine.save()), first..rows.end.min(first + part_rows));
            let work = part.clone().map(|row| self.step(row, None)).sum::<Result<u64, _>>()?;
            self.stretches.push(Stretch { start, rows: part, work });
        }
        Ok(())
    }

    /// Returns the work done.
    fn step(&mut self, row: usize, lattice: Option<&mut Lattice>) -> Result<u64, Failure> {
        let cares = &self.forward.cares;
        let care = cares[cares.partition_point(|change| change.0 <= row) - 1].1;
        Ok(self.engine.step(self.rows.get(row), self.forward.mode(row, care), lattice)?.work)
    }
}

impl Start<'_> {
    fn checkpoint(&self) -> &Checkpoint {
        match self {
            Start::Kept(checkpoint) => checkpoint,
            Start::Own(checkpoint) => checkpoint,
        }
    }
}

impl Audience<'_, '_> {
    fn show_all(&mut self, batch: &mut Batch, catalog: &Catalog) -> Result<(), Failure> {
        let rows = (batch.rows.start.max(self.first)..batch.rows.end).rev();
        rows.zip(&mut batch.lattices).try_for_each(|(row, lattice)| self.show(Some(row), lattice, catalog))
    }

    fn show(&mut self, row: Option<usize>, lattice: &mut Lattice, catalog: &Catalog) -> Result<(), Failure> {
        self.hindsight.sharpen(lattice);
        (self.visit)(Visit { row, lattice, catalog })
    }
}
