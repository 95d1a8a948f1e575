//! The state at each time, given the whole log.

use super::posterior::View;
use super::refine::Draft;
use super::timeline::{Chart, every, with_stops};
use super::{Analyst, Failure, Timeline};
use crate::engine::Engine;
use crate::trace::{Rows, Trace};

impl Analyst<'_> {
    /// A line for each row, or for each multiple of `step`.
    pub fn smooth(&mut self, trace: &Trace, step: Option<f64>) -> Result<Timeline, Failure> {
        if let Some(mut analyst) = self.for_vars() {
            return analyst.smooth(trace, step);
        }
        let end = trace.end();
        let stopped = step
            .map(|step| every(0.0, end, step).map(|times| with_stops(&trace.rows, &times)))
            .transpose()?;
        let (rows, lines) = match &stopped {
            Some((rows, stops)) => (rows, stops.clone()),
            None => (&trace.rows, (0..trace.rows.len()).collect()),
        };
        let mut job = self.job(rows, trace.opening, usize::MAX);
        let chart = Chart::new(self.model);
        (job.tracks, job.launch.firings) = (true, chart.firings());
        let attempt = |engine: &mut dyn Engine, fineness| {
            let forward = job.replayable(engine, fineness)?;
            let mut smoother = Smoother::new(&chart, rows, &lines);
            job.walk_back(engine, &forward, 0, |view| {
                smoother.visit(view);
                Ok(())
            })?;
            Ok(Draft::new(&forward, smoother.numbers, ()))
        };
        let estimate = self.refine(&job, &attempt, |_| true)?;
        Ok(chart.timeline(lines.iter().map(|&row| rows.times()[row]).collect(), estimate))
    }
}

/// Fills the lines of a chart from the last to the first.
pub struct Smoother<'a> {
    chart: &'a Chart,
    rows: &'a Rows,
    /// The rows that get a line.
    lines: &'a [usize],
    /// The first line at or after the latest row visited.
    current: usize,
    pub numbers: Vec<f64>,
}

impl<'a> Smoother<'a> {
    pub fn new(chart: &'a Chart, rows: &'a Rows, lines: &'a [usize]) -> Smoother<'a> {
        Smoother { chart, rows, lines, current: lines.len(), numbers: vec![0.0; lines.len() * chart.width()] }
    }

    pub fn visit(&mut self, view: &View) {
        while self.current > 0 && Some(self.lines[self.current - 1]) >= view.row {
            self.current -= 1;
        }
        let index = self.current;
        let Some(&row) = self.lines.get(index) else { return };
        let line = &mut self.numbers[index * self.chart.width()..][..self.chart.width()];
        self.chart.plot_firings(line, view.lattice, view.catalog, view.posterior);
        if view.row == Some(row) {
            self.chart.plot_state(line, view.lattice, view.catalog, &view.posterior.mass, self.rows.get(row));
        }
    }
}
