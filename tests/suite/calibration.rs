//! On logs of the model itself, posteriors must hold the truth as often as they say.

use statrs::statistics::Statistics;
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
    /// For each log, each uncertain var's miss of its smoothed mean at each row, in standard deviations.
    scores: Vec<Vec<f64>>,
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
            let pairs = sample
                .states
                .iter()
                .enumerate()
                .flat_map(|(line, state)| state.1.iter().zip(timeline.vars(line)));
            let uncertain = pairs.filter(|(truth, var)| var.sd > 1e-4 * truth.abs());
            record.scores.push(uncertain.map(|(truth, var)| (truth - var.mean) / var.sd).collect());
        }
    }
    record
}

/// Exact for a whole number, and for a value that many paths share, such as no time at all. Otherwise it
/// tells only on which side of the interval the truth lies.
fn rank(reading: &Reading, truth: f64, tie: f64) -> f64 {
    let Some(distribution) = &reading.distribution else {
        let [below, up_to] = [-1e-4, 1e-4].map(|margin| {
            reading.samples.partition_point(|&sample| sample < truth + margin) as f64
                / reading.samples.len() as f64
        });
        if up_to - below > 0.02 {
            return below + tie * (up_to - below);
        }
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

/// A hybrid example with one kind of noise, and with sensors for its measured var.
fn hybrid_examples() -> [(&'static str, String); 4] {
    let sensing =
        |text: &str, var: &str| format!("{text} sensor last = final({var}) sensor area = integral({var})");
    let solar = sensing(include_str!("../../examples/solar.vss"), "water");
    let diabetes = sensing(include_str!("../../examples/diabetes.vss"), "glucose");
    [
        ("solar, corridor", solar.replace("normal(water, 0.5)", "uniform(water - 1, water + 1)")),
        ("solar, normal", solar),
        (
            "diabetes, corridor",
            diabetes.replace("normal(glucose, 15)", "uniform(glucose - 30, glucose + 30)"),
        ),
        ("diabetes, normal", diabetes),
    ]
}

/// Logs of a day or a little more, with readings from 1 to 24 hours apart.
fn daily_record(text: &str, logs: u64) -> Record {
    record(text, logs, |log| {
        let every = 24f64.powf(log as f64 / (logs - 1) as f64);
        Plan { until: Some(every * (23.9 / every).ceil()), every: Some(every), ..Plan::default() }
    })
}

/// The mean of a function of the scores, and its standard error. Rows of one log err together.
fn mean_score(scores: &[Vec<f64>], function: impl Fn(f64) -> f64) -> (f64, f64) {
    let mean = |log: &Vec<f64>| log.iter().map(|&score| function(score)).mean();
    let means: Vec<f64> = scores.iter().filter(|log| !log.is_empty()).map(mean).collect();
    ((&means).mean(), (&means).std_dev() / (means.len() as f64).sqrt())
}

#[track_caller]
fn assert_standard(scores: &[Vec<f64>]) {
    for (power, expected) in [(1, 0.0), (2, 1.0)] {
        let (mean, error) = mean_score(scores, |score| score.powi(power));
        assert!((mean - expected).abs() <= 3.0 * error, "{mean} ± {error} for {expected}");
    }
}

#[test]
fn the_hybrid_examples() {
    let records = hybrid_examples()
        .map(|(name, text)| daily_record(&text, if name.starts_with("solar") { 6 } else { 3 }));
    assert_uniform(&Record {
        ranks: vec![records.iter().flat_map(|it| it.ranks.concat()).collect()],
        ..Record::default()
    });
    assert_standard(&records.map(|record| record.scores).concat());
}

/// Prints a part of the table in docs/hybrid.md.
fn calibrate_in_full(example: &str) {
    for (name, text) in hybrid_examples().into_iter().filter(|(name, _)| name.starts_with(example)) {
        let record = daily_record(&text, 200);
        let held =
            |ranks: &Vec<f64>| ranks.iter().map(|rank| f64::from((0.025..=0.975).contains(rank))).mean();
        let (sensors, scores) = (record.ranks.iter().map(held).collect::<Vec<_>>(), &record.scores);
        let (within, square) =
            (mean_score(scores, |z| f64::from(z.abs() <= 1.96)), mean_score(scores, |z| z * z));
        println!("{name}: sensors {sensors:.3?}, vars within 1.96 sd {within:.3?}, mean square {square:.3?}");
        assert_uniform(&record);
        assert_standard(scores);
    }
}

#[test]
#[ignore = "takes minutes"]
fn the_solar_tank_in_full() {
    calibrate_in_full("solar");
}

#[test]
#[ignore = "takes minutes"]
fn the_diabetes_patient_in_full() {
    calibrate_in_full("diabetes");
}
