//! The conversive engine against the plain algorithm, on random nets.

mod nets;
mod proxels;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vss::analysis::{Analyst, Failure, Settings};
use vss::ir::Model;
use vss::law::Random;
use vss::net::Net;
use vss::simulate::{Plan, Simulator};
use vss::trace::{Row, Rows, Trace};

const ROWS: usize = 12;

fn simulated(net: &Net, seed: u64) -> Rows {
    let plan = Plan { events: Some(ROWS), until: Some(20.0), ..Plan::default() };
    Simulator::new(net).sample(&plan, Random::new(seed, 0)).unwrap().rows
}

/// The same rows, with each gap multiplied by a factor.
fn stretched(net: &Net, rows: &Rows, factors: &[f64]) -> Rows {
    let (mut result, mut before, mut time) = (Rows::new(net), 0.0, 0.0);
    for (row, factor) in rows.iter().zip(factors) {
        time += factor * (row.time - std::mem::replace(&mut before, row.time));
        result.push(Row { time, ..row });
    }
    result
}

fn agree(net: Net, rows: Rows) -> Result<(), TestCaseError> {
    let expected = proxels::solve(&net, &rows);
    let (model, settings) = (Model::new(net).unwrap(), Settings::default());
    let (mut analyst, trace) = (Analyst::new(&model, &settings), Trace { rows, ..Trace::default() });
    let Some(expected) = expected else {
        prop_assert!(matches!(analyst.evaluate(&trace), Err(Failure::Impossible(_))));
        return Ok(());
    };
    let near = |actual: f64, expected: f64, within: f64| {
        (actual - expected).abs() <= within + 1e-12 * expected.abs()
    };
    let (actual, within) = (analyst.evaluate(&trace).unwrap().log_likelihood, 1e-9 * ROWS as f64);
    prop_assert!(
        near(actual, expected.log_likelihood, within),
        "{actual} is not {}",
        expected.log_likelihood
    );
    let best = analyst.decode(&trace, 1).unwrap().paths[0].log_density;
    prop_assert!(near(best, expected.best_path, within), "best path: {best} is not {}", expected.best_path);
    for (reading, mean) in analyst.sense(&trace).unwrap().readings.iter().zip(expected.sensor_means) {
        prop_assert!(
            near(reading.mean, mean, 1e-6 * mean.max(1.0)),
            "sensor: {} is not {mean}",
            reading.mean
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn on_logs_of_the_model(text in nets::models(), seed in 0..1000u64) {
        let net = vss::check::from_text(&text).unwrap();
        let rows = simulated(&net, seed);
        agree(net, rows)?;
    }

    #[test]
    fn on_logs_that_surprise_the_model(
        text in nets::models(),
        seed in 0..1000u64,
        factors in prop::collection::vec(prop::sample::select(&[1.0, 1.0, 1.0, 0.02, 0.3, 2.0, 15.0][..]), ROWS),
    ) {
        let net = vss::check::from_text(&text).unwrap();
        let rows = stretched(&net, &simulated(&net, seed), &factors);
        agree(net, rows)?;
    }
}
