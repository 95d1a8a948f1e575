//! Models with only exponential clocks: leaps against closed forms and against ticks.

use crate::engines::{analyst, assert_close, assert_honest, log, model, simulate};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vss::ir::Model;
use vss::simulate::Plan;
use vss::trace::{Row, Trace};

#[test]
fn exponential_clocks_are_exact_however_stiff() {
    for fast in [3.0_f64, 1e6] {
        let model = model(&format!(
            "symbol Done  place a = 1, b
            transition wear: a -> b after exponential(rate: 0.5)
            transition tell: b -> a after exponential(rate: {fast}) emit Done"
        ));
        let ln_density =
            |gap: f64| (0.5 * fast / (fast - 0.5) * ((-0.5 * gap).exp() - (-fast * gap).exp())).ln();
        let evaluation =
            analyst(&model).evaluate(&log(&model, "time,symbol\n0.4,Done\n30.4,Done\n")).unwrap();
        assert_honest(evaluation, ln_density(0.4) + ln_density(30.0), 2e-8);
        assert!(evaluation.work < 2000);
    }
}

const FLAKY: &str = "place up = 1, down
    transition fail: up -> down after exponential(rate: 0.002)
    transition mend: down -> up after exponential(rate: 1000)
    sensor failures = count(fail)  sensor downtime = duration(down)";

#[test]
fn sums_over_a_stiff_model_are_quick_and_exact() {
    let model = model(FLAKY);
    let sensing = analyst(&model).sense(&log(&model, "time\n1000\n2000\n3000\n")).unwrap();
    assert!(sensing.evaluation.work < 100_000);
    for (reading, (mean, sd)) in
        sensing.readings.iter().zip([(6.0, 6_f64.sqrt()), (6e-3, 12_f64.sqrt() * 1e-3)])
    {
        assert_close(reading.mean, mean, 1e-5 * mean);
        assert_close(reading.sd, sd, 1e-5 * sd);
    }
    assert_close(sensing.readings[0].distribution.as_ref().unwrap()[0].1, (-6_f64).exp(), 1e-7);
}

#[test]
fn other_sensors_of_a_stiff_model_report_their_sampling_error() {
    let model = model(&format!("{FLAKY}  sensor failed_at = first(fail)"));
    let sensing = analyst(&model).sense(&log(&model, "time\n1000\n2000\n3000\n")).unwrap();
    assert!(sensing.evaluation.work < 100_000);
    for (reading, mean) in sensing.readings.iter().zip([6.0, 6e-3, 500.0 - 3000.0 / 6_f64.exp_m1()]) {
        assert_close(reading.mean, mean, 3.0 * reading.error);
    }
}

#[test]
fn a_fast_cycle_is_smoothed_without_following_its_firings() {
    let model = model(
        "place shut = 1, open  var charge = 0 rate open
        transition opening: shut -> open after exponential(rate: 1e6)
        transition closing: open -> shut after exponential(rate: 3e6)",
    );
    let timeline = analyst(&model).smooth(&log(&model, "time\n1\n2\n"), None).unwrap();
    assert!(timeline.evaluation.work < 100);
    assert_close(timeline.fired(1)[0], 0.75e6, 1e-2);
    assert_close(timeline.vars(1)[0].mean, 0.5, 1e-6);
    assert_close(timeline.vars(1)[0].sd, (2.0 * 2.0 * 3e12 / 4e6_f64.powi(3)).sqrt(), 1e-9);
}

/// A ring whose states are read through noise. A rate of zero cuts it, so that some states cannot come back.
fn ring(rates: &[f64], noise: f64, rest: &str) -> Model {
    let size = rates.len() / 2;
    model(&format!(
        "const rates = {rates:?}  place at[{size}], laps  initial {{ at[0]: 0.7, at[1]: else }}
        var heat = 1 rate at[1]
        for i in 0..{size} {{
          transition up[i]: at[i] -> at[(i + 1) % {size}] + laps after exponential(rate: rates[i]) do heat = 0.5 * heat + 1
          transition down[i]: at[i] -> at[(i + {size} - 1) % {size}] after exponential(rate: rates[{size} + i])
        }}
        observe level ~ normal(sum(i * at[i] for i in 0..{size}), {noise})
        sensor rises = count(up[0])  sensor mixed = duration(at[1]) - 2 * count(down[1])
        {rest}"
    ))
}

/// Rates, noise, and a log with this share of its rows left out.
fn rings(rows: usize) -> impl Strategy<Value = (Vec<f64>, f64, Trace)> {
    let rate = prop_oneof![1 => Just(0.0), 6 => 0.02..0.8];
    let rates = (3..6_usize).prop_flat_map(move |size| prop::collection::vec(rate.clone(), 2 * size));
    (rates, 0.15..1.0, 0..1000_u64).prop_map(move |(rates, noise, seed)| {
        let plan = Plan { until: Some(rows as f64 * 0.5), every: Some(0.5), ..Plan::default() };
        let all = simulate(&ring(&rates, noise, ""), plan, seed).0.rows;
        let mut trace = Trace { rows: all.empty(), ..Trace::default() };
        let kept = all.iter().enumerate().filter(|(index, _)| (index + seed as usize) % 17 > 1);
        kept.for_each(|(_, row)| trace.rows.push(row));
        (rates, noise, trace)
    })
}

/// The same log with an input that changes, which leaves it to the general decoder.
fn with_clock(model: &Model, trace: &Trace) -> Trace {
    let mut timed = Trace { rows: vss::trace::Rows::new(model.net()), ..Trace::default() };
    trace.rows.iter().for_each(|row| timed.rows.push(Row { inputs: &[row.time], ..row }));
    timed
}

/// By many small steps of Runge and Kutta.
fn integrated_log_likelihood(rates: &[f64], noise: f64, trace: &Trace) -> f64 {
    let size = rates.len() / 2;
    let slope = |chances: &[f64], state: usize| {
        let (below, above) = ((state + size - 1) % size, (state + 1) % size);
        chances[below] * rates[below] + chances[above] * rates[size + above]
            - chances[state] * (rates[state] + rates[size + state])
    };
    let (mut chances, mut now, mut sum) = (vec![0.0; size], 0.0, 0.0);
    chances[..2].copy_from_slice(&[0.7, 0.3]);
    for row in trace.rows.iter() {
        let step = (row.time - std::mem::replace(&mut now, row.time)) / 400.0;
        for _ in 0..400 {
            let ahead = |from: Vec<f64>, part: f64| {
                Vec::from_iter((0..size).map(|it| chances[it] + step / part * slope(&from, it)))
            };
            chances = [4.0, 3.0, 2.0, 1.0].into_iter().fold(chances.clone(), ahead);
        }
        let density =
            |state: usize| vss::law::normal_density((row.measurements[0] - state as f64) / noise) / noise;
        let total: f64 = (0..size).map(|state| chances[state] * density(state)).sum();
        chances = (0..size).map(|state| chances[state] * density(state) / total).collect();
        sum += total.ln();
    }
    sum
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_likelihood_agrees_with_integration((rates, noise, trace) in rings(60)) {
        let evaluation = analyst(&ring(&rates, noise, "")).evaluate(&trace).unwrap();
        assert_close(evaluation.log_likelihood, integrated_log_likelihood(&rates, noise, &trace), 60e-9);
    }

    /// A `peak` needs single firings, and so do the vars before a prediction that has one.
    #[test]
    fn summaries_of_leaps_agree_with_ticks((rates, noise, trace) in rings(90)) {
        let (leaping, ticking) = (ring(&rates, noise, ""), ring(&rates, noise, "sensor top = peak(heat)"));
        let (leapt, ticked) = (analyst(&leaping).sense(&trace).unwrap(), analyst(&ticking).sense(&trace).unwrap());
        for (leapt, ticked) in leapt.readings.iter().zip(&ticked.readings) {
            assert_close(leapt.mean, ticked.mean, 1e-5);
            assert_close(leapt.sd, ticked.sd, 1e-4);
        }
        let likeliest = |reading: &vss::analysis::Reading| reading.distribution.iter().flatten().map(|it| it.1).fold(0.0, f64::max);
        assert_close(likeliest(&leapt.readings[0]), likeliest(&ticked.readings[0]), 1e-6);

        let (timeline, last) = (analyst(&leaping).smooth(&trace, None).unwrap(), trace.rows.len() - 1);
        assert_close((0..=last).map(|line| timeline.fired(line)[0]).sum(), ticked.readings[0].mean, 1e-5);
        let present = analyst(&ticking).predict(&trace, trace.end(), None).unwrap().timeline;
        assert_close(timeline.vars(last)[0].mean, present.vars(0)[0].mean, 1e-6);
        assert_close(timeline.vars(last)[0].sd, present.vars(0)[0].sd, 1e-5);
        timeline.places(last).iter().zip(present.places(0)).for_each(|(a, b)| assert_close(*a, *b, 1e-5));
    }

    #[test]
    fn a_sampled_chain_is_decoded_as_any_other_model((rates, noise, trace) in rings(16)) {
        let (plain, other) = (ring(&rates, noise, ""), ring(&rates, noise, "input clock: real"));
        let timed = with_clock(&other, &trace);
        let (own, general) = (analyst(&plain).decode(&trace, 2).unwrap(), analyst(&other).decode(&timed, 2).unwrap());
        for (own, general) in own.paths.iter().zip(&general.paths) {
            prop_assert!(own.log_density > general.log_density - 1e-6, "{own:?} against {general:?}");
            let firings = own.firings.iter().zip(&general.firings);
            if own.firings.len() == general.firings.len() && firings.clone().all(|(a, b)| a.transition == b.transition) {
                assert_close(own.log_density, general.log_density, 1e-6);
                for (own, general) in firings {
                    assert_close(own.time, general.time, 0.01);
                    assert_close(own.interval.unwrap().0, general.interval.unwrap().0, 0.03);
                }
            }
        }
    }
}

#[test]
fn a_firing_that_may_lie_in_any_of_many_gaps_is_found() {
    let model = model(
        "place up = 1  transition fail: up -> none after exponential(mean: 2000)
        observe lamp ~ bernoulli(0.5)",
    );
    let text = (1..=4000).fold("time,lamp\n".to_string(), |text, time| text + &format!("{time},1\n"));
    let decoding = analyst(&model).decode(&log(&model, &text), 1).unwrap();
    assert_close(decoding.paths[0].probability, 1.0 - (-2_f64).exp(), 1e-7);
    assert_close(decoding.paths[0].firings[0].time, 2000.0 - 4000.0 / 2_f64.exp_m1(), 0.01);
    assert!(decoding.proven);
}

#[test]
fn a_wild_reading_leaves_the_likelihood_exact() {
    let model = model(
        "place on = 1, off  observe level ~ normal(on, 0.1)
        transition stop: on -> off after exponential(rate: 1)
        transition start: off -> on after exponential(rate: 1)",
    );
    // The rows are so far apart that they are independent.
    let levels = (1..=50).map(|row| (row * 50, if row == 30 { -40.0 } else { f64::from(row % 2) }));
    let text = levels
        .clone()
        .fold("time,level\n".to_string(), |text, (time, level)| text + &format!("{time},{level}\n"));
    let laws = [0.0, 1.0].map(|mean| vss::law::Law::normal(mean, 0.1).unwrap());
    let share =
        |(_, level)| vss::law::ln_add(laws[0].ln_density(level), laws[1].ln_density(level)) - 2_f64.ln();
    assert_honest(analyst(&model).evaluate(&log(&model, &text)).unwrap(), levels.map(share).sum(), 50e-9);
}

#[test]
fn a_fast_cycle_is_not_decoded() {
    let model = model(
        "place shut = 1, open
        transition opening: shut -> open after exponential(rate: 2000)
        transition closing: open -> shut after exponential(rate: 3000)",
    );
    let refusal = analyst(&model).decode(&log(&model, "time\n1\n2\n"), 1).unwrap_err().to_string();
    assert!(refusal.contains("`opening` fires unseen about 1200 times"), "{refusal}");
}

#[test]
fn a_long_path_through_a_cycle_keeps_its_firings_in_place() {
    let text = "place on = 1, off  observe level ~ normal(on, 0.3)
        transition stop: on -> off after exponential(mean: 15)
        transition start: off -> on after exponential(mean: 15)";
    let (plain, other) = (model(text), model(&format!("{text}  input clock: real")));
    let (trace, truth) =
        simulate(&plain, Plan { until: Some(1500.0), every: Some(1.0), ..Plan::default() }, 1);
    for (model, trace, top) in
        [(&plain, &trace, 1), (&plain, &trace, 3), (&other, &with_clock(&other, &trace), 1)]
    {
        let path = analyst(model).decode(trace, top).unwrap().paths.remove(0);
        let is_on = |row: usize| path.firings.partition_point(|firing| firing.row <= row) % 2 == 0;
        let right =
            truth.states.iter().enumerate().filter(|(row, state)| is_on(*row) == (state.0[0] == 1)).count();
        assert!(right > 1455, "{right} of 1500 rows");
    }
}
