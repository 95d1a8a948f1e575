//! The hybrid engine against closed forms, simulation and the other engines.

use crate::command::Folder;
use vss::analysis::{Analyst, Failure, Settings};
use vss::expr::Scope;
use vss::ir::{Class, Model};
use vss::law::{Random, normal_cdf, normal_density};
use vss::net::Start;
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
    // The crossing is at a normal time with mean 5 and sd 0.5.
    assert_near(alarm("fixed(1)"), (normal_density(0.4) / 0.5).ln(), 0.001);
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
    assert_near(timeline.places(0)[0], 0.75, 0.002);
    assert_near(timeline.vars(0)[0].mean, 7.5, 0.01);
    assert_near(timeline.vars(0)[0].sd, 3.75f64.sqrt(), 0.01);
}

#[test]
fn an_excerpt_starts_steady_if_there_is_a_long_run() {
    let start = |text: &str| {
        let model = model(&format!(
            "place on = 1, off observe y ~ normal(x, 0.5) transition stop: on -> off after fixed(1) {text}"
        ));
        let trace = Trace { opening: Opening::AtFirstRow, ..trace(&model, &[(0.0, None, 0.2)]) };
        analyst(&model).evaluate(&trace).map(|evaluation| (evaluation.start, evaluation.log_likelihood))
    };
    let go = "transition go: off -> on after fixed(2)";
    // The var climbs from 0 to 2 and falls back, so at a random time it is uniform.
    let (sawtooth, log_likelihood) = start(&format!("var x = 0 rate 2 * on - off {go}")).unwrap();
    assert_eq!(sawtooth, Start::Steady);
    assert_near(log_likelihood, ((normal_cdf(3.6) - normal_cdf(-0.4)) / 2.0).ln(), 0.002);
    for (text, reason) in [
        ("var x = 0 rate -x".into(), "dies out"),
        (format!("var x = 0 rate on {go}"), "grows without limit"),
        (format!("var x = 0 rate sin(now) - x {go}"), "depends on `now`"),
    ] {
        assert_eq!(start(&text).unwrap().0, Start::Fresh);
        assert!(start(&format!("{text} initial steady")).unwrap_err().to_string().contains(reason));
    }
}

#[test]
fn a_day_between_readings() {
    let model = model(include_str!("../../examples/diabetes.vss"));
    let settings = Settings { tolerance: Some(0.03), ..Settings::default() };
    let trace = trace(&model, &[(24.0, None, 6560.0)]);
    let evaluation = Analyst::new(&model, &settings).evaluate(&trace).unwrap();
    // The reading lies far out in a tail. Six million paths, integrated in closed form, give this to 0.01.
    assert_near(evaluation.log_likelihood, -10.10, 0.03);
    assert!(evaluation.error < 0.03);
}

#[test]
fn threads_change_nothing() {
    let folder = Folder::new();
    folder.write("a.csv", "time,thermometer\n20,64\n");
    let run =
        |jobs| folder.output(&format!("run solar.vss a.csv --tolerance 0.1 --format json --jobs {jobs}"));
    assert_eq!(run(1), run(3));
}

#[test]
fn sums_over_vars_are_computed() {
    let model = model(
        "var x ~ normal(4, 1) rate -x / 2 observe y ~ normal(x, 1)
         sensor mixed = 3 + integral(x) / duration(true) - 2 * final(x)
         sensor falls = count(x < 1.5) sensor low = final(x < 1.5)",
    );
    let (trace, decay) = (trace(&model, &[(2.0, None, 2.0)]), (-1f64).exp());
    let variance = 1.0 / (1.0 + decay * decay);
    let (mean, sd) = (variance * (4.0 + 2.0 * decay), variance.sqrt());
    let readings = analyst(&model).sense(&trace).unwrap().readings;
    assert!(readings.iter().all(|reading| reading.computed));
    assert_near(readings[0].mean, 3.0 + (1.0 - 3.0 * decay) * mean, 1e-3);
    assert_near(readings[0].sd, (3.0 * decay - 1.0) * sd, 1e-3);
    let [at_start, at_end] = [1.0, decay].map(|factor| normal_cdf((1.5 / factor - mean) / sd));
    assert_near(readings[1].mean, at_end - at_start, 3e-3);
    assert_eq!(readings[1].interval, (0.0, 1.0));
    assert_near(readings[2].mean, at_end, 3e-3);
    // In a prediction, they count from the end of the log.
    let future = analyst(&model).predict(&trace, 4.0, None).unwrap().readings;
    assert_near(future[0].mean, 3.0 + decay * (1.0 - 3.0 * decay) * mean, 1e-3);
}

#[test]
fn a_reward_may_have_any_rate() {
    let model = model(
        "place up = 1, down var heat = 0 rate up - heat var wear = 1 rate -wear * wear sensor worn = final(wear)
         transition a: up -> down after exponential(rate: 1)
         transition b: down -> up after exponential(rate: 1)",
    );
    assert_eq!(model.class(), Class::Silent);
    let timeline = analyst(&model).smooth(&trace(&model, &[(1.0, None, 0.0)]), None).unwrap();
    assert_near(timeline.vars(0)[0].mean, 0.5 * (1.0 - (-2f64).exp()), 1e-3);
    assert_near(timeline.vars(0)[1].mean, 0.5, 1e-4);
}

#[test]
fn a_stiff_var_is_where_it_would_settle() {
    let log_likelihood = |fast: &str| {
        let model = model(&format!(
            "place on = 1, off var slow ~ normal(5, 1) rate 2 * on - 0.3 * fast {fast}
             transition stop: on -> off after normal(3, 0.7) observe y ~ normal(fast + slow, 0.3)"
        ));
        analyst(&model)
            .evaluate(&trace(&model, &[(2.0, None, 11.0), (4.0, None, 6.3)]))
            .unwrap()
            .log_likelihood
    };
    let stiff = log_likelihood("var fast = 0 rate 1e6 * (slow * on - fast)");
    assert_near(stiff, log_likelihood("let fast = slow * on"), 4e-3);
}

#[test]
fn the_closest_path_need_not_be_the_likeliest() {
    let model = model(
        "place whole = 1, sound, cracked var x = 10 rate -cracked observe y ~ normal(x, 1)
         transition knock: whole -> { cracked: 0.01, sound: else } after fixed(1)",
    );
    let trace = trace(&model, &[(3.0, None, 8.5)]);
    let (likeliest, closest) = (analyst(&model).decode(&trace, 1), analyst(&model).decode_closest(&trace, 2));
    let deviation = |path: &vss::analysis::Path| path.course.deviation.unwrap();
    assert_near(deviation(&likeliest.unwrap().paths[0]), 1.5, 1e-9);
    let deviations: Vec<f64> = closest.unwrap().paths.iter().map(deviation).collect();
    assert_near(deviations[0], 0.5, 1e-9);
    assert_near(deviations[1], 1.5, 1e-9);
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
        ("var x = 1 rate 1e6 * cos(1e6 * now)", "`x` swings too fast"),
        (
            "var x = 0 rate on transition a: on -> off after exponential(rate: 1e5)
          transition b: off -> on after exponential(rate: 1e5)",
            "some ",
        ),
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

#[test]
fn a_rate_that_rests_at_zero_is_followed_when_it_wakes() {
    let model =
        model("var e = 0 rate max(0, sin(2 * 3.14159265 * (now - 6) / 24)) observe o ~ normal(e, 0.1)");
    let trace = trace(&model, &[(240.0, None, 240.0 / std::f64::consts::PI)]);
    assert_near(
        analyst(&model).evaluate(&trace).unwrap().log_likelihood,
        (normal_density(0.0) / 0.1).ln(),
        2e-3,
    );
}

#[test]
fn a_guard_over_a_pulse_holds_for_as_long_as_it_should() {
    for (guard, length) in [
        ("f(now) > 0.5", 1.0),
        ("f(now % 100) > 0.5", 10.0),
        ("f(x) > 0.5", 1.0),
        ("f(now) > 0", 2.0),
        ("f(x) > 0", 2.0),
        ("f(now) <= 0", 998.0),
        ("f(now) >= 0", 1000.0),
        ("f(now) > 1", 0.0),
        ("exp(-(now - 51)^2) > exp(-0.25)", 1.0),
    ] {
        let model = model(&format!(
            "symbol A  table f = {{ 0: 0, 50: 0, 51: 1, 52: 0 }}  var x = 0 rate 1
             transition t after exponential(rate: 1) when {guard} emit A
             sensor open = duration({guard})  sensor top = peak(f(x))"
        ));
        let quiet = analyst(&model).evaluate(&trace(&model, &[(1000.0, None, 0.0)])).unwrap();
        assert_near(quiet.log_likelihood, -length, 1e-4);
        let plan = Plan { until: Some(1000.0), ..Plan::default() };
        let sensors = Simulator::new(model.net()).sample(&plan, Random::new(3, 0)).unwrap().sensors;
        assert_near(sensors[0], length, 1e-6);
        assert_near(sensors[1], 1.0, 1e-6);
    }
}

#[test]
fn a_ratio_is_undefined_where_its_divisor_is_zero() {
    let model = model(
        "var x = 0 rate 1  transition t after exponential(rate: 1) when x >= 0  sensor mean = final(x) / count(t)",
    );
    let reading = analyst(&model).sense(&trace(&model, &[(1.0, None, 0.0)])).unwrap().readings.remove(0);
    assert_eq!(reading.never, None);
    assert_near(reading.undefined.unwrap(), (-1.0_f64).exp(), 0.03);
}

#[test]
fn options_of_other_engines_get_a_note() {
    let folder = Folder::new();
    folder.write("a.csv", "time,thermometer\n2,74\n");
    let (plain, stepped) =
        (folder.run("eval solar.vss a.csv"), folder.run("eval solar.vss a.csv --step 0.1"));
    assert!(stepped.stderr.contains("has no `--step`") && plain.stderr.is_empty(), "{stepped}");
    assert_eq!((stepped.status, stepped.stdout), (0, plain.stdout));
}
