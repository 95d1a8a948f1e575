//! What the tests of the engines share.

use vss::analysis::{Analyst, Evaluation, Settings};
use vss::ir::Model;
use vss::law::Random;
use vss::simulate::{Plan, Sample, Simulator};
use vss::trace::{self, Options, Source, Trace};

pub fn model(text: &str) -> Model {
    Model::new(vss::check::from_text(text).unwrap_or_else(|errors| panic!("{errors}"))).unwrap()
}

pub fn log(model: &Model, text: &str) -> Trace {
    let options = Options::default();
    trace::read(model.net(), &options, vec![Source::new("log", text.as_bytes())]).unwrap().traces.remove(0)
}

pub fn simulate(model: &Model, plan: Plan, seed: u64) -> (Trace, Sample) {
    let sample = Simulator::new(model.net()).sample(&plan, Random::new(seed, 0)).unwrap();
    (Trace { rows: sample.rows.clone(), ..Trace::default() }, sample)
}

pub fn events(count: usize) -> Plan<'static> {
    Plan { events: Some(count), ..Plan::default() }
}

pub fn analyst(model: &Model) -> Analyst<'_> {
    Analyst::new(model, &Settings::default())
}

#[track_caller]
pub fn assert_close(got: f64, wanted: f64, within: f64) {
    assert!((got - wanted).abs() <= within, "{got} is not within {within} of {wanted}");
}

/// The log-likelihood is within the tolerance, and within three times its own estimate.
#[track_caller]
pub fn assert_honest(evaluation: Evaluation, wanted: f64, tolerance: f64) {
    assert_close(evaluation.log_likelihood, wanted, tolerance);
    assert_close(evaluation.log_likelihood, wanted, 3.0 * evaluation.error + 1e-12);
}
