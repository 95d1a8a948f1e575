//! The hybrid engine against closed forms, simulation and the other engines.

use crate::command::Folder;
use vss::analysis::{Analyst, Failure, Settings};
use vss::expr::Scope;
use vss::ir::{Class, Model};
use vss::law::{Random, normal_cdf, normal_density};
use vss::simulate::{Plan, Simulator};
use vss::trace::{Opening, Row, Rows, Trace};

fn model(text: &str) -> Model {
    Model::new(vss::check::from_text(text).unwrap_or_else(|errors| panic!("{errors}"))).unwrap()
}

/// Rows of a time, perhaps a symbol, and a cell for the only column if there is one.
fn trace(model: &Model, rows: &[(f64, Option<usize>, f64)]) -> Trace {
    let mut trace = Trace { rows: Rows::new(model.net()), ..Trace::default() };
    for &(time, symbol, cell) in rows {
        let measurements = &[cell][..model.net().columns.len()];
        trace.rows.push(Row { time, symbol, measurements, inputs: &[], line: 1 });
    }
    trace
}

fn simulated(model: &Model, plan: Plan) -> Trace {
    let rows = Simulator::new(model.net()).sample(&plan, Random::new(3, 0)).unwrap().rows;
    Trace { rows, ..Trace::default() }
}

fn analyst(model: &Model) -> Analyst<'_> {
    Analyst::new(model, &Settings::default())
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, within: f64) {
    assert!((actual - expected).abs() <= within, "{actual} is not within {within} of {expected}");
}

#[test]
fn a_linear_system_gets_the_answers_of_linear_regression() {
    let model = model("var x ~ normal(10, 3) rate -x / 4 observe y ~ normal(x, 0.5) sensor last = final(x)");
    let readings = [(1.0, 9.1), (2.5, 6.0), (3.0, 6.2), (7.0, 1.4)];
    let trace = trace(&model, &readings.map(|(time, y)| (time, None, y)));
    let (decay, mut analyst) = (|time: f64| (-time / 4.0).exp(), analyst(&model));
    let (mut mean, mut variance, mut log_likelihood) = (10.0, 9.0, 0.0);
    let mut filter = self::analyst(&model).filter(Opening::AtZero);
    for (row, (time, y)) in trace.rows.iter().zip(readings) {
        let (miss, spread) = (y - mean * decay(time), variance * decay(time).powi(2) + 0.25);
        log_likelihood += (normal_density(miss / spread.sqrt()) / spread.sqrt()).ln();
        (mean, variance) = (mean + variance * decay(time) * miss / spread, variance * 0.25 / spread);
        assert_near(filter.push(row).unwrap().vars(0)[0].mean, mean * decay(time), 1e-4);
    }
    let (smoothed, predicted) =
        (analyst.smooth(&trace, Some(0.5)).unwrap(), analyst.predict(&trace, 9.0, Some(1.0)).unwrap());
    assert_near(smoothed.evaluation.log_likelihood, log_likelihood, 1e-4);
    for timeline in [smoothed, predicted.timeline] {
        for (line, &time) in timeline.times.iter().enumerate() {
            assert_near(timeline.vars(line)[0].mean, mean * decay(time), 1e-4);
            assert_near(timeline.vars(line)[0].sd, variance.sqrt() * decay(time), 1e-4);
        }
    }
    let last = &analyst.sense(&trace).unwrap().readings[0];
    assert_near(last.mean, mean * decay(7.0), 1e-4);
    assert_near(last.sd / decay(7.0), variance.sqrt(), 0.005);
    assert_near(analyst.decode(&trace, 1).unwrap().paths[0].waypoints[0][0], mean, 1e-4);
}

#[test]
fn an_event_tells_when_a_threshold_was_crossed() {
    let alarm = |delay: &str| {
        let model = model(&format!(
            "symbol Alarm place armed = 1 var x ~ normal(0, 1) rate 2
             transition ring: armed -> none after {delay} when x > 10 emit Alarm"
        ));
        analyst(&model).evaluate(&trace(&model, &[(6.2, Some(0), 0.0)])).unwrap().log_likelihood
    };
    // The crossing is at a normal time with mean 5 and sd 0.5. A `fixed` delay reads that time with no
    // noise at all, and so sees the ripple of the comb.
    assert_near(alarm("fixed(1)"), (normal_density(0.4) / 0.5).ln(), 0.02);
    assert_near(alarm("uniform(1, 2)"), (normal_cdf(0.4) - normal_cdf(-1.6)).ln(), 5e-3);
    assert_near(alarm("exponential(rate: 1)"), 0.125 - 1.2 + normal_cdf(2.4 - 0.5).ln(), 5e-3);
}

#[test]
fn models_without_vars_get_the_answers_of_their_own_engines() {
    let mixed = "symbol A, B, C place ok = 1, busy, broken
        transition due: ok -> busy after uniform(3, 7) race age
        transition serve: busy -> ok after normal(2, 0.4) emit { A: 0.6, B: 0.2, silent: else }
        transition fail: ok -> broken after exponential(rate: 0.2)
        transition mend: broken -> ok after weibull(scale: 2, shape: 3) emit C with cost ~ normal(5, 1)
        initial age due = 2
        sensor failures = count(fail) sensor down = duration(not ok)";
    for text in [include_str!("../../examples/tester.vss"), mixed] {
        let model = model(text);
        let trace = simulated(&model, Plan { events: Some(12), ..Plan::default() });
        let expected = analyst(&model).sense(&trace).unwrap();
        let settings = Settings { engine: Some(Class::Hybrid), ..Settings::default() };
        let actual = Analyst::new(&model, &settings).sense(&trace).unwrap();
        assert_near(actual.evaluation.log_likelihood, expected.evaluation.log_likelihood, 2e-3 * 12.0);
        for (actual, expected) in actual.readings.iter().zip(&expected.readings) {
            assert_near(actual.mean, expected.mean, 0.03 * expected.sd + 1e-4);
            assert_near(actual.sd, expected.sd, 0.08 * expected.sd + 1e-4);
        }
    }
}

/// Weighs simulated paths by the log's readings, and compares the likelihood, the sensors and the vars.
fn agrees_with_simulation(text: &str) {
    const PATHS: u64 = 8000;
    let (model, rows) = (model(text), 3);
    let (net, trace) =
        (model.net(), simulated(&model, Plan { until: Some(6.0), every: Some(2.0), ..Plan::default() }));
    let (sensing, timeline) =
        (analyst(&model).sense(&trace).unwrap(), analyst(&model).smooth(&trace, None).unwrap());
    let sensors = sensing.readings.iter().map(|reading| (reading.mean, reading.sd));
    let answers: Vec<_> = sensors.chain(timeline.vars(0).iter().map(|var| (var.mean, var.sd))).collect();
    let plan = Plan { until: Some(6.0), script: Some(&trace.rows), ..Plan::default() };
    let (mut simulator, mut total, mut squares, mut sums) =
        (Simulator::new(net), 0.0, 0.0, vec![0.0; answers.len()]);
    for path in 0..PATHS {
        let sample = simulator.sample(&plan, Random::new(4, path)).unwrap();
        let ln_density = |(row, (marking, vars)): (Row, &(Vec<u32>, Vec<f64>))| {
            let scope = Scope { marking, vars, now: row.time, ..Scope::default() };
            let cells = net.observations.iter().zip(row.measurements);
            cells.map(|(reading, &cell)| reading.law.law(&scope).unwrap().ln_density(cell)).sum::<f64>()
        };
        let weight = trace.rows.iter().zip(&sample.states).map(ln_density).sum::<f64>().exp();
        (total, squares) = (total + weight, squares + weight * weight);
        sums.iter_mut()
            .zip(sample.sensors.iter().chain(&sample.states[0].1))
            .for_each(|(sum, x)| *sum += weight * x);
    }
    let noise = 4.0 * f64::sqrt(squares) / total;
    assert!(noise < 0.3, "the reference says too little");
    assert_near(
        sensing.evaluation.log_likelihood,
        (total / PATHS as f64).ln(),
        noise + 2e-3 * f64::from(rows),
    );
    for ((mean, sd), sum) in answers.into_iter().zip(sums) {
        assert_near(mean, sum / total, (noise + 0.05) * sd + 1e-3);
    }
}

#[test]
fn growth_from_an_uncertain_start() {
    agrees_with_simulation(
        "var x ~ lognormal(mu: 0, sigma: 0.6) rate k * x * (1 - x / 20) var k ~ uniform(0.3, 0.9)
         observe y ~ normal(x, 1)
         sensor area = integral(x) sensor big = duration(x > 3)",
    );
}

#[test]
fn a_tank_that_drains_dry() {
    agrees_with_simulation(
        "place idle = 1, filling
         var h ~ uniform(2, 6) rate 3 * filling - case { h > 0 => 0.8 * sqrt(h), else => 0 }
         transition order: idle -> filling after weibull(scale: 1.5, shape: 2) when h < 2 race age
         transition done: filling -> idle after fixed(2)
         observe y ~ student_t(df: 3, location: h, scale: 0.5)
         sensor filled = duration(filling)",
    );
}

#[test]
fn shifts_wear_and_outliers() {
    agrees_with_simulation(
        "place up = 1, down
         var wear = 0 rate up * case { now % 4 < 3 => 1, else => 0.2 }
         transition check: up -> { down: wear / (wear + 4), up: else } after gamma(shape: 4, rate: 2) when now % 4 < 3
         transition mend: down -> up after mixture { fixed(1): 0.5, lognormal(mu: 0, sigma: 0.5): 0.5 } do wear = wear * 0.3
         observe y ~ mixture { normal(wear, 1): 0.9, uniform(-5, 25): 0.1 }
         observe seen_down ~ bernoulli(0.3 + 0.4 * down)
         sensor mends = count(mend) sensor lost = duration(down)",
    );
}

#[test]
fn a_bouncing_ball() {
    agrees_with_simulation(
        "var h ~ normal(10, 1) rate v var v = 0 rate -3
         transition bounce immediate when h < 0 and v < 0 do v = -0.9 * v
         observe y ~ normal(h, 0.3 + 0.1 * abs(v))
         sensor landing = first(bounce)",
    );
}

#[test]
fn a_thermostat_read_through_a_corridor() {
    agrees_with_simulation(
        "place on = 1, off, shut = 1, open
         var t = 19 rate 3 * on - (0.1 + 0.2 * open) * (t - 10)
         transition stop: on -> off immediate when t > 22
         transition go: off -> on immediate when t < 19
         transition air: shut -> open after exponential(mean: 3)
         transition close: open -> shut after uniform(0.5, 2)
         observe y ~ uniform(t - 1, t + 1)
         sensor heating = duration(on) sensor airings = count(air)",
    );
}

#[test]
fn a_steady_start_is_the_long_run_average() {
    let model = model(
        "place up = 1, down var x = 0 rate 10 * up - x initial steady
         transition a: up -> down after exponential(rate: 1)
         transition b: down -> up after exponential(rate: 3)
         observe y ~ normal(x, 1)",
    );
    // Then x / 10 has the beta law with shapes 3 and 1.
    let timeline = analyst(&model).smooth(&trace(&model, &[(0.0, None, f64::NAN)]), None).unwrap();
    assert_near(timeline.places(0)[0], 0.75, 0.005);
    assert_near(timeline.vars(0)[0].mean, 7.5, 0.03);
    assert_near(timeline.vars(0)[0].sd, 3.75f64.sqrt(), 0.05);
}

#[test]
fn inputs_and_interventions_move_the_vars() {
    let folder = Folder::new();
    let model = "symbol Dose input flow: real var x ~ normal(0, 1) rate flow
        transition dose on Dose do x += 10 observe y ~ normal(x, 1)";
    folder.write("m.vss", model).write("a.csv", "time,symbol,flow,y\n0,,1,\n1,Dose,,\n2,,-2,\n3,,,12\n");
    let answer: serde_json::Value =
        serde_json::from_str(&folder.output("smooth m.vss a.csv --format json")).unwrap();
    assert_near(answer["rows"][0]["vars"]["x"]["mean"].as_f64().unwrap(), 1.0, 1e-6);
    assert_near(
        answer["log_likelihood"].as_f64().unwrap(),
        (normal_density(2f64.sqrt()) / 2f64.sqrt()).ln(),
        1e-6,
    );
}

#[test]
fn two_days_of_readings_show_two_snacks_and_a_forgotten_injection() {
    let output = Folder::new().output("decode diabetes.vss diabetes_two_days.csv --format json");
    let answer: serde_json::Value = serde_json::from_str(&output).unwrap();
    let firings = answer["paths"][0]["firings"].as_array().unwrap().iter();
    let firings =
        firings.map(|firing| (firing["transition"].as_str().unwrap(), firing["time"].as_f64().unwrap()));
    let seen: Vec<_> = firings.filter(|firing| ["snack", "forget", "inject"].contains(&firing.0)).collect();
    let truth = [
        ("snack", 6.79),
        ("snack", 8.69),
        ("forget", 8.73),
        ("inject", 15.94),
        ("inject", 26.14),
        ("inject", 34.7),
    ];
    assert_eq!(seen.len(), truth.len());
    for ((name, time), (true_name, true_time)) in seen.into_iter().zip(truth) {
        assert_eq!(name, true_name);
        assert_near(time, true_time, 1.0);
    }
}

#[test]
fn trouble_is_named_with_its_var_time_and_marking() {
    let failure = |text: &str| {
        let model = model(&format!(
            "place on = 1, off transition idle: on -> on after fixed(9) observe y ~ uniform(x - 1, x + 1) {text}"
        ));
        analyst(&model).evaluate(&trace(&model, &[(5.0, None, 30.0)])).unwrap_err()
    };
    let chatter = "rate on - off transition a: on -> off immediate when x > 1 transition b: off -> on immediate when x < 1";
    for (text, start) in [
        ("var x = 1 rate x * x", "`x` or its rate grows without bound at time 1, with the marking `on`"),
        ("var z = 1 rate -1 var x = 0 rate sqrt(z)", "the rate of `x` is not a number at time 1"),
        ("var x = 1 rate 1e9 * (sin(now) - x)", "`x` is too stiff"),
        (&format!("var x ~ normal(0, 0.1) {chatter}"), "the conditions on `x` switch endlessly at time"),
    ] {
        let message = failure(text).to_string();
        assert!(message.starts_with(start), "{message}");
    }
    let Failure::Impossible(impossible) = failure("var x ~ uniform(0, 1) rate 1") else {
        panic!("it is impossible")
    };
    assert_eq!(impossible.cause, "no path comes close enough to `y = 30`");
}
