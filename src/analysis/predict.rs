//! The future, from the end of a log.

use super::analyst::Job;
use super::refine::{Draft, Estimate};
use super::sensors::{Findings, Panel};
use super::smooth::Smoother;
use super::timeline::{Chart, every, with_stops};
use super::{Analyst, Failure, Reading, Timeline};
use crate::diagnostic::Code;
use crate::engine::{Engine, Firings, MOST_LEAPING_STATES, Method, shortest_delay};
use crate::ir::Fault;
use crate::trace::Trace;

#[derive(Clone, Debug)]
pub struct Prediction {
    pub timeline: Timeline,
    /// The sensors, counted from the end of the log.
    pub readings: Vec<Reading>,
}

impl Analyst<'_> {
    /// Lines from the end of the trace, which may have no rows, each `step` and at `until`.
    pub fn predict(&mut self, trace: &Trace, until: f64, step: Option<f64>) -> Result<Prediction, Failure> {
        if let Some(mut analyst) = self.for_vars() {
            return analyst.predict(trace, until, step);
        }
        let (end, future) = (trace.end(), trace.rows.len());
        if !(end..f64::INFINITY).contains(&until) {
            let message = format!("the log runs until {end}, so {until} is not in its future");
            return Err(Fault::new(Code::Value, message).help("give `--until` a later time").into());
        }
        let mut times = step.map_or_else(|| Ok(vec![end]), |step| every(end, until, step))?;
        times.extend((times.last() != Some(&until)).then_some(until));
        let mut rows = trace.rows.clone();
        if rows.is_empty() {
            rows = crate::trace::Rows::new(self.model.net());
        }
        let continuation = trace.continuation(self.model.net(), until);
        rows.append(&continuation.map_err(|error| Fault::new(Code::Limit, error.to_string()))?);
        if let Some(longest) = self.longest_row(&self.job(&rows, trace.opening, future)) {
            rows = with_stops(&rows, &every(end, until, longest.max((until - end) / 1e6))?).0;
        }
        let (rows, lines) = with_stops(&rows, &times);

        let mut job = self.job(&rows, trace.opening, future);
        let (chart, panel) =
            (Chart::new(self.model), Panel::new(self.model, end, until).with_meters(&mut job));
        let detail = |is_sampled| if is_sampled { Firings::Sampled } else { chart.firings() };
        (job.tracks, job.launch.firings) = (true, detail(panel.needs_past()));
        job.launch.future_firings = detail(!self.model.net().sensors.is_empty());
        let attempt = |engine: &mut dyn Engine, fineness| {
            let forward = job.replayable(engine, fineness)?;
            let (mut smoother, mut reader) =
                (Smoother::new(&chart, &rows, &lines), panel.reader(&job, &forward));
            job.walk_back(engine, &forward, if panel.needs_past() { 0 } else { future }, |view| {
                if future == 0 || view.row >= Some(future) {
                    smoother.visit(view);
                }
                reader.visit(view)
            })?;
            let (numbers, findings) = reader.finish();
            Ok(Draft::new(&forward, [smoother.numbers, numbers].concat(), findings))
        };
        let is_precise = |estimate: &Estimate<Findings>| {
            chart.error(estimate, lines.len()) <= 2.0 * job.tolerance()
                && panel.is_precise(estimate, job.tolerance())
        };
        let estimate = self.refine(&job, &attempt, is_precise)?;
        Ok(Prediction { readings: panel.readings(&estimate), timeline: chart.timeline(times, estimate) })
    }

    /// A lattice has to fit in memory, so the future is cut into rows of a few cells, or of a few hundred ticks.
    fn longest_row(&self, job: &Job) -> Option<f64> {
        const CELLS: f64 = 8.0;
        const TICKS: f64 = 200.0;
        let is_large = self.model.surveyed_states().is_none_or(|states| states > MOST_LEAPING_STATES);
        match job.method {
            Method::Grid => Some(CELLS * job.launch.grid.base),
            Method::Markov if is_large => {
                Some(TICKS * shortest_delay(self.model, &job.launch.inputs)).filter(|time| time.is_finite())
            }
            _ => None,
        }
    }
}
