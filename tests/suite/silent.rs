//! The silent engine against closed forms, the conversive engine and simulation.

use crate::engines::{analyst, assert_close, assert_honest, events, log, model, simulate};
use vss::analysis::{Analyst, Settings};
use vss::ir::Class;
use vss::law::Random;
use vss::simulate::{Plan, Simulator};
use vss::trace::Trace;

const CHAIN: &str = "symbol Done  place a = 1, b, c, d
    transition first: a -> b after uniform(1, 3)
    transition second: b -> c after fixed(0.73)
    transition third: c -> d after exponential(rate: 2)
    transition fourth: d -> a after weibull(scale: 1, shape: 3) emit Done";

/// A log of the chain with stamps off any grid, and its log-likelihood by direct integration.
fn chain_log() -> (String, f64) {
    let gaps = (0..40).map(|index| 2.5 + 2.9 * (f64::from(index) * 0.618_034).fract());
    let first_three =
        |time: f64| ((-2.0 * (time - 3.73).max(0.0)).exp() - (-2.0 * (time - 1.73).max(0.0)).exp()) / 2.0;
    let density = |gap: f64| {
        let ages = (0..40_000).map(|step| (f64::from(step) + 0.5) * 1e-4);
        ages.map(|age| 1e-4 * first_three(gap - age) * 3.0 * age * age * (-age.powi(3)).exp()).sum::<f64>()
    };
    let times = gaps.clone().scan(0.0, |time, gap| Some(std::mem::replace(time, *time + gap) + gap));
    (
        times.fold("time,symbol\n".into(), |text, time| text + &format!("{time},Done\n")),
        gaps.map(|gap| density(gap).ln()).sum(),
    )
}

#[test]
fn the_error_falls_fourfold_when_the_step_halves() {
    let (model, (text, wanted)) = (model(CHAIN), chain_log());
    let errors = [0.2, 0.1, 0.05].map(|step| {
        let mut analyst = Analyst::new(&model, &Settings { step: Some(step), ..Settings::default() });
        analyst.evaluate(&log(&model, &text)).unwrap().log_likelihood - wanted
    });
    assert!(errors.windows(2).all(|pair| (3.0..5.5).contains(&(pair[0] / pair[1]))), "{errors:?}");
    assert_honest(analyst(&model).evaluate(&log(&model, &text)).unwrap(), wanted, 40.0 * 1e-4);
}

#[test]
fn a_conversive_model_gives_the_conversive_answer() {
    let model = model(include_str!("../../examples/tester.vss"));
    let trace = simulate(&model, events(60), 1).0;
    let exact = analyst(&model).sense(&trace).unwrap();
    let gridded = Analyst::new(&model, &Settings { engine: Some(Class::Silent), ..Settings::default() })
        .sense(&trace)
        .unwrap();
    assert_honest(gridded.evaluation, exact.evaluation.log_likelihood, 1e-4);
    assert_close(gridded.readings[0].mean, exact.readings[0].mean, 1e-4);
}

#[test]
fn dense_rows_share_the_cells_of_the_grid() {
    let model = model(
        "place on = 1, off
        transition stop: on -> off after weibull(scale: 60, shape: 3)
        transition start: off -> on after lognormal(mean: 90, sd: 30)
        observe meter ~ normal(on, 1)",
    );
    let (trace, _) = simulate(&model, Plan { until: Some(600.0), every: Some(1.0), ..Plan::default() }, 1);
    let fine =
        Analyst::new(&model, &Settings { step: Some(0.5), ..Settings::default() }).evaluate(&trace).unwrap();
    let usual = analyst(&model).evaluate(&trace).unwrap();
    assert_honest(usual, fine.log_likelihood, 600.0 * 1e-4);
    assert!(usual.work < fine.work);
}

#[test]
fn densities_without_bound_converge_slowly_and_say_so() {
    let model = model(
        "symbol Done  place a = 1, b
        transition first: a -> b after gamma(shape: 0.3, rate: 1)
        transition second: b -> a after gamma(shape: 0.4, rate: 1) emit Done",
    );
    let sum = vss::law::Law::gamma(0.7, 1.0).unwrap();
    let evaluation =
        analyst(&model).evaluate(&log(&model, "time,symbol\n1,Done\n1.01,Done\n4,Done\n")).unwrap();
    assert_honest(evaluation, [1.0, 0.01, 2.99].map(|gap| sum.ln_density(gap)).iter().sum(), 2e-3);
}

#[test]
fn a_fast_clock_among_slow_ones_needs_no_fine_grid() {
    let model = model(
        "symbol Alarm  place up = 1, down
        transition wear: up -> down after weibull(scale: 1000, shape: 2)
        transition tell: down -> up after exponential(mean: 0.01) emit Alarm",
    );
    let ln_density = |gap: f64| (2.0 * gap / 1e6).ln() - (gap / 1000.0).powi(2);
    let evaluation = analyst(&model).evaluate(&log(&model, "time,symbol\n700,Alarm\n2000,Alarm\n")).unwrap();
    assert_honest(evaluation, ln_density(699.99) + ln_density(1299.99), 1e-3);
}

#[test]
fn time_in_a_state_has_its_exact_mean_and_spread() {
    let model = model(
        "place up = 1  transition fail: up -> none after exponential(rate: 1)
        sensor uptime = duration(up)  sensor failed_at = first(fail)",
    );
    let readings = analyst(&model).predict(&Trace::default(), 2.0, None).unwrap().readings;
    let (mean, square) = (1.0 - (-2.0_f64).exp(), 2.0 - 6.0 * (-2.0_f64).exp());
    assert_close(readings[0].mean, mean, 1e-8);
    assert_close(readings[0].sd, (square - mean * mean).sqrt(), 1e-7);
    assert_close(readings[1].never.unwrap(), 1.0 - mean, 0.02);
    assert_close(readings[1].mean, (1.0 - 3.0 * (-2.0_f64).exp()) / mean, 4.0 * readings[1].error);
}

/// Each has a feature that a grid finds hard.
const TRICKY: [&str; 6] = [
    // Two `fixed` delays that start and end together.
    "place idle = 1, busy, late
    transition ask: idle -> busy after weibull(scale: 2, shape: 1.5)
    transition answer: busy -> idle after fixed(1)
    transition give_up: busy -> late after fixed(1)
    sensor a = count(answer)  sensor b = final(late)",
    // A `fixed` delay that is paused and resumed.
    "place up = 1, down, made
    transition make: up -> up + made after fixed(1.3) race age
    transition fail: up -> down after exponential(rate: 0.5)
    transition mend: down -> up after uniform(0.2, 1)
    sensor a = final(made)  sensor b = duration(down)",
    // Clockwork, with a rate that follows it, and a reward.
    "place day = 1, night, queue  var cost = 3 rate queue
    transition dusk: day -> night after fixed(2)
    transition dawn: night -> day after fixed(1)
    transition come: none -> queue after exponential(rate: 0.2 + day) do cost += 2
    transition go: queue -> none after triangular(min: 0.1, mode: 0.5, max: 2)
    sensor a = final(cost)  sensor b = count(queue > 1)",
    // A mixture with `fixed` parts, one of them zero.
    "place a = 1, b
    transition there: a -> b after mixture { fixed(0): 0.3, fixed(1): 0.3, gamma(shape: 2, rate: 1): 0.4 }
    transition back: b -> a after lognormal(mean: 1, sd: 0.4)
    sensor x = count(there)  sensor y = duration(b)",
    // A density without bound, a histogram and a reset.
    "place up = 1, down
    transition fail: up -> down after weibull(scale: 3, shape: 0.7)
    transition mend: down -> up after histogram(edges: [0.5, 1, 2], weights: [3, 1])
    transition serve after normal(2.5, 0.02) do reset fail
    sensor a = count(fail)  sensor b = peak(down)",
    // Only exponential clocks, and no bound on the queue.
    "place queue
    transition come: none -> queue after exponential(rate: 2)
    transition go: queue -> none after exponential(rate: 1 + 0.1 * queue)
    sensor a = integral(queue)  sensor b = final(queue) - count(go)",
];

#[test]
fn predictions_agree_with_simulation() {
    const RUNS: u64 = 20_000;
    for text in TRICKY {
        let model = model(text);
        let mut simulator = Simulator::new(model.net());
        let plan = Plan { until: Some(7.7), ..Plan::default() };
        let runs: Vec<_> =
            (0..RUNS).map(|run| simulator.sample(&plan, Random::new(1, run)).unwrap().sensors).collect();
        let readings = analyst(&model).predict(&Trace::default(), 7.7, None).unwrap().readings;
        for (sensor, reading) in readings.iter().enumerate() {
            let mean = runs.iter().map(|run| run[sensor]).sum::<f64>() / RUNS as f64;
            let sd = (runs.iter().map(|run| (run[sensor] - mean).powi(2)).sum::<f64>() / RUNS as f64).sqrt();
            let allowed = 4.0 * sd / (RUNS as f64).sqrt() + 3.0 * reading.error + 1e-9;
            assert!((reading.mean - mean).abs() <= allowed, "{text}\n{} for {mean}", reading.mean);
            assert!((reading.sd - sd).abs() <= 0.05 * sd + 1e-3, "{text}\nsd {} for {sd}", reading.sd);
        }
    }
}

#[test]
fn decoding_depends_on_neither_the_unit_nor_the_step() {
    let decode = |scale: f64, step: Option<f64>| {
        let model = model(&format!(
            "const k = {scale}  symbol Done  place up = 1, slow, fast
            transition long: up -> slow after uniform(1 * k, 4 * k)
            transition short: up -> fast after exponential(mean: 3 * k)
            transition mend: slow -> up after normal(3 * k, 0.5 * k) emit Done
            transition reboot: fast -> up after gamma(shape: 4, scale: 0.5 * k) emit Done"
        ));
        let text = [5.1, 7.9, 14.2, 18.3]
            .iter()
            .fold("time,symbol\n".into(), |text: String, time| text + &format!("{},Done\n", time * scale));
        Analyst::new(&model, &Settings { step, ..Settings::default() })
            .decode(&log(&model, &text), 3)
            .unwrap()
            .paths
    };
    let usual = decode(1.0, None);
    for (scale, other) in [(60.0, decode(60.0, None)), (1.0, decode(1.0, Some(0.02)))] {
        for (usual, other) in usual.iter().zip(&other) {
            assert_close(usual.probability, other.probability, 1e-3);
            for (usual, other) in usual.firings.iter().zip(&other.firings) {
                assert_eq!(usual.transition, other.transition);
                assert_close(usual.time, other.time / scale, 0.02);
            }
        }
    }
}

#[test]
fn a_decoded_path_has_its_exact_probability_and_times() {
    let model = model(
        "symbol Done  place a = 1, b
        transition direct: a -> none after exponential(rate: 1) emit Done
        transition detour: a -> b after exponential(rate: 2)
        transition finish: b -> none after exponential(rate: 3) emit Done",
    );
    // Both states are left at rate 3, so the detour's time is uniform.
    let decoding = analyst(&model).decode(&log(&model, "time,symbol\n1,Done\n"), 5).unwrap();
    let [detour, direct] = &decoding.paths[..] else { panic!("{decoding:?}") };
    assert_close(detour.probability, 6.0 / 7.0, 1e-8);
    assert_close(direct.log_density, -3.0, 1e-8);
    assert_close(detour.firings[0].time, 0.5, 1e-3);
    assert_close(detour.firings[0].interval.unwrap().1, 0.975, 1e-3);
    assert!(decoding.proven);
}

#[test]
fn the_filter_agrees_with_smoothing_of_the_rows_so_far() {
    let model = model(
        "symbol Pass  place up = 1, down, failures  var loss = 0 rate 2 * down
        transition fail: up -> down + failures after weibull(scale: 4, shape: 2) emit { Pass: 0.3, silent: else }
        transition mend: down -> up after uniform(1, 2)
        observe meter ~ normal(up, 0.6)",
    );
    let (trace, _) = simulate(&model, Plan { until: Some(12.0), every: Some(1.5), ..Plan::default() }, 4);
    let (mut filter, mut past) =
        (analyst(&model).filter(trace.opening), Trace { rows: trace.rows.empty(), ..Trace::default() });
    for (index, row) in trace.rows.iter().enumerate() {
        past.rows.push(row);
        let (now, smoothed) = (filter.push(row).unwrap(), analyst(&model).smooth(&past, None).unwrap());
        now.places(0)
            .iter()
            .zip(smoothed.places(index))
            .for_each(|(now, smoothed)| assert_close(*now, *smoothed, 2e-3));
        assert_close(now.vars(0)[0].sd, smoothed.vars(index)[0].sd, 1e-2);
    }
}

#[test]
fn a_branching_loop_of_immediates_is_counted() {
    let model = model(
        "place idle = 1, a, b
        transition go: idle -> a after fixed(1)
        transition first: a -> { a: 0.45, b: 0.45, none: else } immediate
        transition second: b -> { a: 0.45, b: 0.45, none: else } immediate
        sensor firsts = count(first)",
    );
    // The chain has ten firings on average, and each after the first is in `a` half of the time.
    let reading = &analyst(&model).sense(&log(&model, "time\n2\n")).unwrap().readings[0];
    assert_close(reading.mean, 1.0 + 9.0 / 2.0, 1e-6);
}
