//! What a snapshot keeps of each analysis.
//!
//! A number's accuracy is what the engine promises for the model, or three times its error estimate if that
//! is more. A result that is better than promised thus does not bind the engines that come after it.

use super::snapshot::line;
use super::{Trial, statistic};
use crate::analysis::{Decoding, Evaluation, Reading, Settings, Timeline};
use crate::check::{Analysis, Run, Snapshot, Statistic, Subject};
use crate::engine::Method;
use crate::ir::listing;
use crate::net::{Measure, Sensor, number_text};
use crate::trace::Trace;

/// How many rows, firings or traces are kept of a long result.
const KEPT: usize = 20;
const KEPT_OF_LISTING: usize = 200;
/// Of a time that is taken from a log or drawn.
const TIME_ACCURACY: f64 = 1e-6;

impl Trial<'_> {
    pub(super) fn snapshot(&self, &Snapshot { subject, run, .. }: &Snapshot) -> Result<String, String> {
        match (subject, &self.traces[..]) {
            (Subject::StateSpace, _) => self.state_space(),
            (Subject::Simulation, _) => Ok(self.log(&self.simulate(&run)?)),
            (Subject::OfTrace(analysis), []) => self.of_trace(analysis, run, &self.blank_trace()?),
            (Subject::OfTrace(analysis), [only]) => self.of_trace(analysis, run, only),
            (Subject::OfTrace(analysis), traces) => {
                let kept = spread(traces.len(), KEPT / 4).map(|at| {
                    Ok(format!("trace {:?}\n{}", traces[at].id, self.of_trace(analysis, run, &traces[at])?))
                });
                [Ok(format!("traces {}\n", traces.len()))].into_iter().chain(kept).collect()
            }
        }
    }

    fn of_trace(&self, analysis: Analysis, run: Run, trace: &Trace) -> Result<String, String> {
        let (settings, is_blind) = (Settings::default(), analysis == Analysis::Predict);
        let figures = Figures {
            trial: self,
            tolerance: Method::choose(self.model, &settings, is_blind).tolerance(&settings),
        };
        self.analyse(trace, |mut analyst| match analysis {
            Analysis::Eval => Ok(figures.evaluation(&analyst.evaluate(trace)?)),
            Analysis::Run => analyst
                .sense(trace)
                .map(|found| figures.evaluation(&found.evaluation) + &figures.readings(&found.readings)),
            Analysis::Decode => Ok(figures.path(&analyst.decode(trace, 1)?)),
            Analysis::Smooth => Ok(figures.timeline(&analyst.smooth(trace, run.every)?)),
            Analysis::Filter => {
                let mut filter = analyst.filter(trace.opening);
                let lines = trace.rows.iter().map(|row| filter.push(row)).collect::<Result<Vec<_>, _>>()?;
                Ok(figures.states(spread(lines.len(), KEPT).map(|at| (&lines[at], 0)).collect()))
            }
            Analysis::Predict => {
                let found = analyst.predict(trace, run.until.unwrap_or_default(), run.every)?;
                Ok(figures.timeline(&found.timeline) + &figures.readings(&found.readings))
            }
        })
    }

    /// The start of a long listing, with a checksum of the rest.
    fn state_space(&self) -> Result<String, String> {
        let text = listing(self.model).map_err(|fault| self.describe(&fault))?.to_string();
        let lines: Vec<&str> = text.split_inclusive('\n').filter(|line| *line != "\n").collect();
        let (shown, rest) = lines.split_at(lines.len().min(KEPT_OF_LISTING));
        let mut checksum = flate2::Crc::new();
        rest.iter().for_each(|line| checksum.update(line.as_bytes()));
        let more = (!rest.is_empty())
            .then(|| format!("and {} more lines, with the checksum {:08x}\n", rest.len(), checksum.sum()));
        Ok(shown.concat() + &more.unwrap_or_default())
    }

    fn log(&self, trace: &Trace) -> String {
        let rows = spread(trace.rows.len(), KEPT).map(|at| {
            let row = trace.rows.get(at);
            let symbol = row.symbol.map_or("-", |symbol| &self.model.net().symbols[symbol].name.text);
            line(
                &format!("row {} {symbol}", at + 1),
                &[&[row.time], row.measurements].concat(),
                TIME_ACCURACY,
            )
        });
        rows.collect()
    }
}

struct Figures<'a> {
    trial: &'a Trial<'a>,
    /// Of the log-likelihood, for each row.
    tolerance: f64,
}

impl Figures<'_> {
    /// Of a posterior mean of about this size.
    fn accuracy(&self, size: f64, error: f64) -> f64 {
        ((10.0 * self.tolerance).max(1e-6) * size).max(3.0 * error)
    }

    fn likelihood_accuracy(&self, evaluation: &Evaluation) -> f64 {
        (self.tolerance * evaluation.rows.max(1) as f64).max(3.0 * evaluation.error)
    }

    fn evaluation(&self, evaluation: &Evaluation) -> String {
        format!(
            "rows {}\n{}",
            evaluation.rows,
            line("log-likelihood", &[evaluation.log_likelihood], self.likelihood_accuracy(evaluation))
        )
    }

    fn readings(&self, readings: &[Reading]) -> String {
        self.trial
            .model
            .net()
            .sensors
            .iter()
            .zip(readings)
            .map(|(sensor, reading)| self.reading(sensor, reading))
            .collect()
    }

    fn reading(&self, sensor: &Sensor, reading: &Reading) -> String {
        let sampling =
            reading.paths.filter(|_| !reading.computed).map_or(0.0, |paths| 1.0 / (paths as f64).sqrt());
        if let [Measure::Which(transitions)] = &sensor.measures[..] {
            let chances: Vec<f64> =
                (0..transitions.len()).map(|at| statistic(reading, Statistic::Chance(at))).collect();
            return line(
                &format!("{} chances", sensor.name),
                &chances,
                self.accuracy(1.0, reading.error.max(sampling / 2.0)),
            );
        }
        let size = (reading.mean.abs() + reading.sd).max(1e-3);
        let missing = reading.never.map(|it| ("never", it)).or(reading.undefined.map(|it| ("undefined", it)));
        let missing = missing.map(|(word, chance)| {
            line(&format!("{} {word}", sensor.name), &[chance], self.accuracy(1.0, sampling / 2.0))
        });
        line(
            &format!("{} mean, sd", sensor.name),
            &[reading.mean, reading.sd],
            self.accuracy(size, reading.error),
        ) + &missing.unwrap_or_default()
    }

    /// How often each transition fires, and some of the firings.
    fn path(&self, decoding: &Decoding) -> String {
        let Some(path) = decoding.paths.first() else { return "no path\n".to_owned() };
        let net = self.trial.model.net();
        let mut counts = vec![0; net.transitions.len()];
        path.firings.iter().for_each(|firing| counts[firing.transition] += 1);
        let counts = net.transitions.iter().zip(counts).filter(|(_, count)| *count > 0);
        let firings = spread(path.firings.len(), KEPT).map(|at| {
            let firing = &path.firings[at];
            let emits = firing
                .symbol
                .map(|symbol| format!(" emits {}", net.symbols[symbol].name))
                .unwrap_or_default();
            let accuracy = firing.interval.map_or(0.0, |(low, high)| (high - low) / 10.0).max(TIME_ACCURACY);
            line(
                &format!("firing {} {}{emits}", at + 1, net.transitions[firing.transition].name),
                &[firing.time],
                accuracy,
            )
        });
        let density =
            line("log-density", &[path.log_density], self.likelihood_accuracy(&decoding.evaluation));
        [density]
            .into_iter()
            .chain(counts.map(|(transition, count)| format!("{} fires {count}\n", transition.name)))
            .chain(firings)
            .collect()
    }

    fn timeline(&self, timeline: &Timeline) -> String {
        self.states(spread(timeline.times.len(), KEPT).map(|at| (timeline, at)).collect())
    }

    /// A table of the places' means, and one for each var. A moment is a line of a timeline.
    fn states(&self, moments: Vec<(&Timeline, usize)>) -> String {
        let net = self.trial.model.net();
        let label = |timeline: &Timeline, at: usize| format!("at {}", number_text(timeline.times[at], 10));
        let mut text = String::new();
        if !net.places.is_empty() {
            text += &format!(
                "means of {}\n",
                net.places.iter().map(|place| place.name.text.as_str()).collect::<Vec<_>>().join(" ")
            );
            text.extend(moments.iter().map(|&(timeline, at)| {
                let size = timeline.places(at).iter().copied().fold(1.0, f64::max);
                line(&label(timeline, at), timeline.places(at), self.accuracy(size, timeline.error))
            }));
        }
        for (id, var) in net.vars.iter().enumerate() {
            text += &format!("mean and sd of {}\n", var.name);
            text.extend(moments.iter().map(|&(timeline, at)| {
                let moments = timeline.vars(at)[id];
                let accuracy =
                    self.accuracy(moments.mean.abs() / 10.0 + moments.sd, timeline.error * moments.sd);
                line(&label(timeline, at), &[moments.mean, moments.sd], accuracy)
            }));
        }
        text
    }
}

/// At most `most` positions below `count`, evenly from the first to the last.
fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let kept = count.min(most);
    (0..kept).map(move |step| step * (count - 1) / (kept - 1).max(1))
}
