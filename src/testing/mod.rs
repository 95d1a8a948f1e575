//! Runs a model's `test` blocks: their expectations, and their snapshots.

mod figures;
mod snapshot;

use crate::analysis::{Analyst, Failure, Reading, Sensing, Settings};
use crate::check::{Checked, Expectation, Quantity, Run, Statistic, Test, TestTrace};
use crate::diagnostic::{Files, Style};
use crate::expr::{Leaf, Scope};
use crate::ir::{Fault, Model, STATE_LIMIT};
use crate::law::Random;
use crate::report::{Message, fault_text};
use crate::simulate::{Plan, Simulator};
use crate::trace::{Rows, Trace};
pub use snapshot::{Snapshots, diff, difference};

/// Reads the logs with these paths for a model. The error is ready to print.
pub type Reader<'a> = &'a dyn Fn(&Model, &[String]) -> Result<Vec<Trace>, String>;

/// What came of one test.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Each is ready to print.
    pub failures: Vec<String>,
    /// In the order of the test's `snapshot` lines, as far as they could be taken.
    pub snapshots: Vec<String>,
}

/// Runs the test at this position in a model that was checked with the test's overrides.
pub fn run(checked: Checked, position: usize, read: Reader) -> Outcome {
    let Checked { net, files, diagnostics, tests, .. } = checked;
    let mut outcome = Outcome::default();
    let model = net.ok_or_else(|| files.render(&diagnostics, Style::Plain));
    let model =
        model.and_then(|net| Model::new(net).map_err(|fault| fault_text(&files, &fault, Style::Plain)));
    let finished = model.and_then(|model| {
        let mut trial = Trial { model: &model, files: &files, test: &tests[position], traces: Vec::new() };
        trial.traces = trial.traces(read)?;
        outcome.failures = trial.unmet_expectations()?;
        trial
            .test
            .snapshots
            .iter()
            .try_for_each(|wanted| trial.snapshot(wanted).map(|text| outcome.snapshots.push(text)))
    });
    outcome.failures.extend(finished.err());
    outcome
}

/// A test under way. Its errors are ready to print.
struct Trial<'a> {
    model: &'a Model,
    files: &'a Files,
    test: &'a Test,
    traces: Vec<Trace>,
}

impl Trial<'_> {
    fn traces(&self, read: Reader) -> Result<Vec<Trace>, String> {
        match &self.test.trace {
            Some(TestTrace::Files(paths)) => read(self.model, paths),
            Some(TestTrace::Simulated(run)) => Ok(vec![self.simulate(run)?]),
            None => Ok(Vec::new()),
        }
    }

    fn simulate(&self, run: &Run) -> Result<Trace, String> {
        let mut trace = self.blank_trace()?;
        let plan = Plan {
            until: run.until,
            events: run.events.map(|events| events as usize),
            every: run.every,
            script: None,
        };
        let simulated =
            Simulator::new(self.model.net()).run(&plan, Random::new(run.seed, 0), &mut trace.rows);
        simulated.map(|_| trace).map_err(|fault| self.files.render(&[*fault], Style::Plain))
    }

    fn blank_trace(&self) -> Result<Trace, String> {
        match self.model.net().inputs.first() {
            Some(input) => {
                let error =
                    Message::error(format!("only a log can give the input `{}` its values", input.name));
                Err(error.help("give the test a `trace`, and no `simulate`").to_string())
            }
            None => Ok(Trace {
                id: "the simulated log".into(),
                rows: Rows::new(self.model.net()),
                ..Trace::default()
            }),
        }
    }

    fn analyse<T>(
        &self,
        trace: &Trace,
        analysis: impl FnOnce(Analyst) -> Result<T, Failure>,
    ) -> Result<T, String> {
        analysis(Analyst::new(self.model, &Settings::default())).map_err(|failure| match failure {
            Failure::Impossible(why) => Message::impossible(self.files.name(0), trace, &why).to_string(),
            Failure::Fault(fault) => self.describe(&fault),
        })
    }

    fn describe(&self, fault: &Fault) -> String {
        fault_text(self.files, fault, Style::Plain)
    }

    fn unmet_expectations(&self) -> Result<Vec<String>, String> {
        let reads =
            |wanted: fn(&Quantity) -> bool| self.test.quantities.iter().any(|(quantity, _)| wanted(quantity));
        let reads_sensors = reads(|quantity| matches!(quantity, Quantity::Sensor(..)));
        let analysed = self.traces.iter().filter(|_| reads(|quantity| *quantity != Quantity::States));
        let sense = |trace| match reads_sensors {
            true => self.analyse(trace, |mut analyst| analyst.sense(trace)),
            false => Ok(Sensing {
                evaluation: self.analyse(trace, |mut analyst| analyst.evaluate(trace))?,
                readings: Vec::new(),
            }),
        };
        let results = analysed.map(sense).collect::<Result<Vec<_>, String>>()?;
        let states = match reads(|quantity| *quantity == Quantity::States) {
            true => self.model.census(STATE_LIMIT).map_err(|fault| self.describe(&fault))?.states,
            false => None,
        };
        // A sensor has a value for each trace, and an expectation must hold for all of them.
        let values = |trace: usize| -> Vec<f64> {
            self.test
                .quantities
                .iter()
                .map(|(quantity, _)| value(*quantity, states, &results, trace))
                .collect()
        };
        let cases: Vec<Vec<f64>> = (0..if reads_sensors { results.len() } else { 1 }).map(values).collect();
        Ok(self
            .test
            .expectations
            .iter()
            .filter_map(|expectation| self.complaint(expectation, &cases))
            .collect())
    }

    fn complaint(&self, expectation: &Expectation, cases: &[Vec<f64>]) -> Option<String> {
        let params = self.model.net().param_values();
        let holds = |measures: &Vec<f64>| {
            expectation.condition.holds(&Scope { params: &params, measures, ..Scope::default() })
        };
        let case = cases.iter().position(|values| !holds(values))?;
        let read = self
            .test
            .quantities
            .iter()
            .enumerate()
            .filter(|&(at, _)| expectation.condition.reads(&|leaf| leaf == Leaf::Measure(at)));
        let found: String =
            read.map(|(at, (_, words))| format!("  {words} is {}\n", cases[case][at])).collect();
        let (file, line, text) =
            (self.files.name(0), self.files.line(expectation.span), self.files.snippet(expectation.span));
        let trace = if cases.len() > 1 {
            format!(" for the trace `{}`", self.traces[case].id)
        } else {
            String::new()
        };
        Some(format!("{file}:{line}: `{text}` does not hold{trace}\n{found}"))
    }
}

/// `states` is infinite if they could not all be counted.
fn value(quantity: Quantity, states: Option<usize>, results: &[Sensing], trace: usize) -> f64 {
    let evaluations = results.iter().map(|result| result.evaluation);
    match quantity {
        Quantity::States => states.map_or(f64::INFINITY, |states| states as f64),
        Quantity::Rows => evaluations.map(|evaluation| evaluation.rows as f64).sum(),
        Quantity::LogLikelihood => evaluations.map(|evaluation| evaluation.log_likelihood).sum(),
        Quantity::Sensor(sensor, wanted) => statistic(&results[trace].readings[sensor], wanted),
    }
}

fn statistic(reading: &Reading, wanted: Statistic) -> f64 {
    match wanted {
        Statistic::Mean => reading.mean,
        Statistic::Sd => reading.sd,
        Statistic::Low => reading.interval.0,
        Statistic::High => reading.interval.1,
        Statistic::Never => reading.never.unwrap_or(0.0),
        Statistic::Chance(position) => reading
            .distribution
            .iter()
            .flatten()
            .find(|(value, _)| *value == position as i64)
            .map_or(0.0, |(_, chance)| *chance),
    }
}
