//! On logs of the model itself, posteriors must hold the truth as often as they say.

use vss::analysis::{Analyst, Reading, Settings};
use vss::ir::{Class, Model};
use vss::law::Random;
use vss::simulate::{Plan, Simulator};
use vss::trace::Trace;

/// How the posteriors fared.
#[derive(Debug, Default)]
struct Record {
    /// For each sensor and log, the posterior's share below the truth. It should be uniform.
    ranks: Vec<Vec<f64>>,
    /// For each log, whether the first var lay within 1.96 sd of its smoothed mean halfway through.
    /// Neighbouring rows err together, so more of them would add little.
    vars_held: Vec<bool>,
}

fn record(text: &str, logs: u64, plan: impl Fn(u64) -> Plan<'static>) -> Record {
    let model = Model::new(vss::check::from_text(text).unwrap()).unwrap();
    // Calibration cannot see the last digits, so the engines need not refine for them.
    let settings =
        Settings { tolerance: (model.class() > Class::Conversive).then_some(0.1), ..Settings::default() };
    let (mut simulator, mut analyst) = (Simulator::new(model.net()), Analyst::new(&model, &settings));
    let mut record = Record { ranks: vec![Vec::new(); model.net().sensors.len()], ..Record::default() };
    let mut ties = Random::new(2, 0);
    for log in 0..logs {
        let sample = simulator.sample(&plan(log), Random::new(1, log)).unwrap();
        let trace = Trace { rows: sample.rows, ..Trace::default() };
        let readings = analyst.sense(&trace).unwrap().readings;
        for ((ranks, reading), truth) in record.ranks.iter_mut().zip(&readings).zip(sample.sensors) {
            ranks.push(rank(reading, truth, ties.uniform()));
        }
        if !model.net().vars.is_empty() {
            let timeline = analyst.smooth(&trace, None).unwrap();
            let line = sample.states.len() / 2;
            let (truth, smoothed) = (sample.states[line].1[0], timeline.vars(line)[0]);
            record.vars_held.push((truth - smoothed.mean).abs() <= 1.96 * smoothed.sd + 1e-5 * truth.abs());
        }
    }
    record
}

/// Exact for a whole number. Otherwise it tells only on which side of the interval the truth lies.
fn rank(reading: &Reading, truth: f64, tie: f64) -> f64 {
    let Some(distribution) = &reading.distribution else {
        let (low, high) = reading.interval;
        let side = if truth < low - 1e-6 { 0.0 } else { f64::from(truth > high + 1e-6) };
        return if (low - 1e-6..=high + 1e-6).contains(&truth) {
            0.025 + 0.95 * tie
        } else {
            0.975 * side + 0.025 * tie
        };
    };
    let share = |&(value, chance): &(i64, f64)| match (value as f64).total_cmp(&truth) {
        std::cmp::Ordering::Less => chance,
        std::cmp::Ordering::Equal => chance * tie,
        std::cmp::Ordering::Greater => 0.0,
    };
    distribution.iter().map(share).sum()
}

/// Allows three standard errors.
#[track_caller]
fn assert_share(hits: impl ExactSizeIterator<Item = bool>, expected: f64) {
    let count = hits.len() as f64;
    let seen = hits.filter(|&hit| hit).count() as f64 / count;
    assert!(
        (seen - expected).abs() <= 3.0 * (expected * (1.0 - expected) / count).sqrt(),
        "{seen} for {expected}"
    );
}

#[track_caller]
fn assert_uniform(record: &Record) {
    for ranks in &record.ranks {
        assert_share(ranks.iter().map(|rank| (0.025..=0.975).contains(rank)), 0.95);
        assert_share(ranks.iter().map(|rank| (0.25..=0.75).contains(rank)), 0.5);
        assert_share(ranks.iter().map(|&rank| rank < 0.5), 0.5);
    }
}

#[test]
fn the_tester() {
    let text = include_str!("../../examples/tester.vss").replace("probability = 0.05", "probability = 0.3");
    assert_uniform(&record(&text, 400, |_| Plan { events: Some(60), ..Plan::default() }));
}

#[test]
fn the_rental_agency() {
    let text = include_str!("../../examples/rental.vss");
    assert_uniform(&record(text, 100, |_| Plan { events: Some(25), ..Plan::default() }));
}

#[test]
fn the_maintained_machine() {
    let text = include_str!("../../examples/maintenance.vss");
    assert_uniform(&record(text, 60, |_| Plan { events: Some(5), ..Plan::default() }));
}

fn hybrid(text: &str, normal: &str, corridor: &str, logs: u64) {
    assert!(text.contains(normal));
    let plan = |log| {
        let every = [1.0, 3.0, 8.0, 24.0][log as usize % 4];
        Plan { until: Some(24.0), every: Some(every), ..Plan::default() }
    };
    let records = [text, &text.replace(normal, corridor)].map(|text| record(text, logs, plan));
    records.iter().for_each(assert_uniform);
    assert_share(records.map(|record| record.vars_held).concat().into_iter(), 0.95);
}

#[test]
fn the_solar_tank() {
    hybrid(
        include_str!("../../examples/solar.vss"),
        "normal(water, 0.5)",
        "uniform(water - 1, water + 1)",
        8,
    );
}

#[test]
fn the_diabetes_patient() {
    let text = include_str!("../../examples/diabetes.vss");
    hybrid(text, "normal(glucose, 15)", "uniform(glucose - 30, glucose + 30)", 4);
}
