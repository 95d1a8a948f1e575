//! The state after each row, given the rows so far.

use super::posterior::Posterior;
use super::refine::{Draft, Estimate};
use super::timeline::Chart;
use super::{Analyst, Evaluation, Failure, Timeline};
use crate::engine::{Engine, Forward, Lattice};
use crate::trace::{Opening, Row, Rows};

/// While the log is no longer than this, a finer grid can still be started from its beginning.
const REFINABLE_ROWS: usize = 2000;

/// Takes one row at a time, in constant memory, and never takes back an answer.
pub struct Filter<'m> {
    analyst: Analyst<'m>,
    opening: Opening,
    chart: Chart,
    /// One for each grid, finest last.
    runs: Vec<Run<'m>>,
    history: Rows,
    counts: Option<Evaluation>,
    /// Per row. It is known once the first row is.
    tolerance: f64,
}

struct Run<'m> {
    engine: Box<dyn Engine + 'm>,
    forward: Forward,
    lattice: Lattice,
}

impl<'m> Analyst<'m> {
    pub fn filter(self, opening: Opening) -> Filter<'m> {
        let (chart, history) = (Chart::new(self.model), Rows::new(self.model.net()));
        let analyst = self.for_vars().unwrap_or(self);
        Filter { analyst, opening, chart, runs: Vec::new(), history, counts: None, tolerance: 0.0 }
    }
}

impl<'m> Filter<'m> {
    /// Returns a timeline with one line. After a failure the filter is of no more use.
    pub fn push(&mut self, row: Row) -> Result<Timeline, Failure> {
        let (net, mut latest) = (self.analyst.model.net(), self.history.empty());
        latest.push(row);
        self.counts.iter_mut().for_each(|counts| counts.count(net, &latest));
        let counts = *self.counts.get_or_insert_with(|| Evaluation::counting(net, self.opening, &latest));
        let is_refinable = self.history.len() < REFINABLE_ROWS;
        if is_refinable {
            self.history.push(row);
        }
        for run in &mut self.runs {
            run.forward.push(&mut *run.engine, row, Some(&mut run.lattice))?;
        }
        if self.runs.is_empty() {
            let job = self.analyst.job(&latest, self.opening, usize::MAX);
            let grids = job.first_finenesses();
            self.tolerance = job.tolerance();
            self.runs = grids.iter().map(|&fineness| self.catch_up(fineness)).collect::<Result<_, _>>()?;
        }
        loop {
            let estimate = Estimate::new(self.runs.iter().map(|run| self.draft(run, row)).collect(), counts);
            let allowed_error = self.tolerance * self.history.len().max(10) as f64;
            let finer =
                (is_refinable && self.runs.len() > 1).then(|| estimate.next_fineness(allowed_error, true));
            let Some(fineness) = finer.flatten() else {
                return Ok(self.chart.timeline(vec![row.time], estimate));
            };
            self.runs[0] = self.catch_up(fineness)?;
            self.runs.rotate_left(1);
        }
    }

    fn catch_up(&mut self, fineness: u32) -> Result<Run<'m>, Failure> {
        let mut job = self.analyst.job(&self.history, self.opening, usize::MAX);
        if let Some(run) = self.runs.first() {
            job.launch = run.forward.launch().clone();
        }
        job.launch.firings = self.chart.firings();
        // A budget for a whole log would be spent on the first rows, and slow down all the others.
        job.launch.most_work /= REFINABLE_ROWS as f64;
        let (mut engine, mut lattice) = (self.analyst.borrow_engine(true)?, Lattice::default());
        let mut forward = job.begin(&mut *engine, fineness)?;
        forward.shares = None;
        for (index, row) in self.history.iter().enumerate() {
            forward.push(&mut *engine, row, (index + 1 == self.history.len()).then_some(&mut lattice))?;
        }
        Ok(Run { engine, forward, lattice })
    }

    fn draft(&self, run: &Run, row: Row) -> Draft<()> {
        let (mut line, mut posterior) = (vec![0.0; self.chart.width()], Posterior::default());
        posterior.spread(&run.lattice, 0.0);
        self.chart.plot_state(&mut line, &run.lattice, run.engine.catalog(), &posterior.mass, row);
        self.chart.plot_firings(&mut line, &run.lattice, run.engine.catalog(), &posterior);
        Draft::new(&run.forward, line, ())
    }
}
