//! The conversive engine against closed forms, and against itself with its short cuts taken away.

use crate::engines::{analyst, assert_close, assert_honest, events, log, model, simulate};
use statrs::distribution::{Binomial, Discrete, DiscreteCDF};
use vss::analysis::{Analyst, Failure, Settings};
use vss::law::{ln_add, normal_cdf};
use vss::trace::Trace;

const TESTER: &str = include_str!("../../examples/tester.vss");
const RENTAL: &str = include_str!("../../examples/rental.vss");

fn ln_normal(x: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * ((x - mean) / sd).powi(2) - (sd * std::f64::consts::TAU.sqrt()).ln()
}

fn log_of_gaps(gaps: &[f64]) -> String {
    let times = gaps.iter().scan(0.0, |time, gap| Some(std::mem::replace(time, *time + gap) + gap));
    times.fold("time,symbol\n".to_string(), |text, time| text + &format!("{time},Item\n"))
}

#[test]
fn a_regime_that_falls_thousands_of_nats_behind_can_still_win() {
    let model = model(
        "symbol Item  place fast, slow  initial { fast: 0.5, slow: else }
        transition a: fast -> fast after normal(10, 1) emit Item
        transition b: slow -> slow after normal(14, 1) emit Item
        sensor was_slow = final(slow)",
    );
    let gaps = [vec![10.0; 400], vec![14.0; 401]].concat();
    let ln_regime = |mean| 0.5_f64.ln() + gaps.iter().map(|&gap| ln_normal(gap, mean, 1.0)).sum::<f64>();
    let sensing = analyst(&model).sense(&log(&model, &log_of_gaps(&gaps))).unwrap();
    assert_close(sensing.evaluation.log_likelihood, ln_add(ln_regime(10.0), ln_regime(14.0)), 1e-8);
    assert_close(sensing.readings[0].mean, 1.0 / (1.0 + (-8.0_f64).exp()), 1e-9);
}

#[test]
fn phases_of_a_cycle_never_mix_and_are_both_kept() {
    let model = model(
        "symbol Item  place a, b  initial { a: 0.5, b: else }
        transition short: a -> b after normal(10, 1) emit Item
        transition long: b -> a after normal(14, 1) emit Item",
    );
    let gaps = [[10.0, 14.0].repeat(100), [14.0, 10.0].repeat(101)].concat();
    let ln_phase = |means: [f64; 2]| {
        gaps.iter().zip(means.iter().cycle()).map(|(&gap, &mean)| ln_normal(gap, mean, 1.0)).sum::<f64>()
    };
    let wanted = 0.5_f64.ln() + ln_add(ln_phase([10.0, 14.0]), ln_phase([14.0, 10.0]));
    assert_close(
        analyst(&model).evaluate(&log(&model, &log_of_gaps(&gaps))).unwrap().log_likelihood,
        wanted,
        1e-8,
    );
}

#[test]
fn the_express_step_agrees_with_the_general_one() {
    let mixed = "symbol A, B  place queue
        transition arrive: none -> queue after gamma(shape: 3, rate: 1) when queue < 4 emit { A: 0.7, B: else }
        transition serve: queue -> none after exponential(rate: 0.4 * queue) emit { A: 0.2, B: else }
        transition tick after uniform(4, 9) emit A
        sensor served = count(serve)";
    for text in [TESTER, RENTAL, mixed] {
        // A column, even one that is never filled, rules the express step out.
        let (fast, general) = (model(text), model(&format!("{text}\nobserve unused ~ normal(0, 1)")));
        let [fast, general] = [&fast, &general].map(|model| {
            let (trace, mut analyst) = (simulate(model, events(700), 5).0, analyst(model));
            (analyst.sense(&trace).unwrap(), analyst.decode(&trace, 1).unwrap().paths.remove(0))
        });
        assert_close(fast.0.evaluation.log_likelihood, general.0.evaluation.log_likelihood, 7e-7);
        assert_close(fast.0.readings[0].sd, general.0.readings[0].sd, 1e-5);
        assert_eq!(fast.1.firings, general.1.firings);
    }
}

#[test]
fn a_long_pause_in_the_log_brings_back_what_was_pruned() {
    let model = model(&RENTAL.replace("capacity = 50", "capacity = 4"));
    let (sample, mut trace) = (
        simulate(&model, events(40), 2).0,
        Trace { rows: vss::trace::Rows::new(model.net()), ..Trace::default() },
    );
    for (index, row) in sample.rows.iter().enumerate() {
        trace.rows.push(vss::trace::Row { time: row.time + if index < 30 { 0.0 } else { 600.0 }, ..row });
    }
    let exact =
        Analyst::new(&model, &Settings { exact: true, ..Settings::default() }).evaluate(&trace).unwrap();
    let fixed = Analyst::new(&model, &Settings { beam: Some(1e-12), ..Settings::default() }).evaluate(&trace);
    assert!(fixed.map_or(true, |fixed| fixed.log_likelihood < exact.log_likelihood - 1.0));
    assert_honest(analyst(&model).evaluate(&trace).unwrap(), exact.log_likelihood, 4e-8);
}

#[test]
fn little_memory_changes_no_answer() {
    let model = model(RENTAL);
    let trace = simulate(&model, events(600), 3).0;
    let sense = |max_memory| {
        Analyst::new(&model, &Settings { max_memory, ..Settings::default() }).sense(&trace).unwrap()
    };
    assert_eq!(sense(10 << 20).readings, sense(2 << 30).readings);
}

#[test]
fn thinning_reports_an_honest_error() {
    let machines = "symbol Item  for i in 0..5 { transition machine[i] after weibull(scale: 40 + 5 * i, shape: 2) emit Item }";
    let model = model(machines);
    let trace = simulate(&model, events(12), 1).0;
    let exact =
        Analyst::new(&model, &Settings { exact: true, ..Settings::default() }).evaluate(&trace).unwrap();
    let thinned = Analyst::new(&model, &Settings { max_memory: 2 << 20, ..Settings::default() })
        .evaluate(&trace)
        .unwrap();
    assert!(thinned.work < exact.work / 2);
    assert_honest(thinned, exact.log_likelihood, 0.1);
}

#[test]
fn loops_of_immediates_are_summed_with_their_counts() {
    let model = model(
        "symbol Item  place idle = 1, trying
        transition make: idle -> trying after exponential(rate: 1) emit Item
        transition retry: trying -> trying immediate weight 3
        transition pass: trying -> idle immediate
        sensor retries = count(retry)",
    );
    let sensing = analyst(&model).sense(&log(&model, &log_of_gaps(&[1.0, 2.0]))).unwrap();
    assert_close(sensing.evaluation.log_likelihood, -3.0, 1e-12);
    assert_close(sensing.readings[0].mean, 2.0 * 3.0, 1e-9);
    assert_close(sensing.readings[0].sd, (2.0 * 12.0_f64).sqrt(), 1e-9);
}

/// Too long for the counts to be followed, so the distributions come from cumulants, unless they have gaps.
#[test]
fn sums_over_a_long_log_keep_their_shape() {
    const ROWS: usize = 24_000;
    let read = |sensors: &str| {
        let model = model(&format!(
            "symbol Item
            transition rare after exponential(rate: 1) emit Item
            transition usual after exponential(rate: 3) emit Item
            {sensors}"
        ));
        analyst(&model).sense(&log(&model, &log_of_gaps(&[1.5; ROWS]))).unwrap().readings
    };
    let binomial = Binomial::new(0.25, ROWS as u64).unwrap();
    let readings = read("sensor rares = count(rare)  sensor litres = 0.3 * count(rare)");
    for &(count, chance) in readings[0].distribution.as_ref().unwrap() {
        assert_close(chance, binomial.pmf(count as u64), 1e-8);
    }
    assert!(readings[1].paths.is_none());
    assert_close(readings[1].interval.0, 0.3 * binomial.inverse_cdf(0.025) as f64, 0.15);
    assert_close(readings[1].interval.1, 0.3 * binomial.inverse_cdf(0.975) as f64, 0.15);
    for &(count, chance) in read("sensor pairs = 2 * count(rare)")[0].distribution.as_ref().unwrap() {
        assert_close(chance, if count % 2 == 0 { binomial.pmf(count as u64 / 2) } else { 0.0 }, 1e-9);
    }
}

#[test]
fn a_sum_with_two_peaks_is_sampled_however_long_the_log() {
    let model = model(
        "symbol Item  place lit, dark  initial { lit: 0.3, dark: else }
        transition make after exponential(rate: 1) emit Item
        sensor time_lit = duration(lit)",
    );
    let reading = &analyst(&model).sense(&log(&model, &log_of_gaps(&[1.0; 10_000]))).unwrap().readings[0];
    assert_eq!(reading.interval, (0.0, 10_000.0));
}

#[test]
fn rounded_stamps_give_a_delay_a_triangular_density() {
    let evaluate = |delay: &str, gaps: &[f64]| {
        let model = model(&format!("resolution 1  symbol Item  transition make after {delay} emit Item"));
        analyst(&model).evaluate_rows(&log(&model, &log_of_gaps(gaps))).unwrap().1
    };
    let fixed = evaluate("fixed(2.3)", &[2.0, 2.0, 3.0]);
    assert_close(fixed[1], 0.7_f64.ln(), 1e-9);
    assert_close(fixed[2], 0.3_f64.ln(), 1e-9);
    // The triangle is the second difference of the integrated distribution function.
    let ramp = |x: f64| (x - 5.0) * normal_cdf((x - 5.0) / 0.6) + 0.36 * ln_normal(x, 5.0, 0.6).exp();
    assert_close(
        evaluate("normal(5, 0.6)", &[5.0, 6.0])[1],
        (ramp(7.0) - 2.0 * ramp(6.0) + ramp(5.0)).ln(),
        1e-7,
    );
    assert_close(evaluate("exponential(rate: 1)", &[1.0, 0.0])[1], -1.0, 1e-12);
}

#[test]
fn an_impossible_row_is_proven_and_a_tie_asks_for_a_resolution() {
    let model = model("symbol Item  transition make after uniform(1, 2) emit Item");
    let failure = |gaps: &[f64]| analyst(&model).evaluate(&log(&model, &log_of_gaps(gaps))).unwrap_err();
    assert!(
        matches!(failure(&[1.5, 2.0, 1.0, 2.5]), Failure::Impossible(why) if why.line == 5 && why.proven)
    );
    assert!(failure(&[1.5, 0.0]).to_string().contains("resolution"));
}

#[test]
fn an_intervention_restarts_a_clock_and_is_not_scored() {
    let model = model(
        "symbol Item, Service
        transition wear after weibull(scale: 2, shape: 2) emit Item
        transition serve on Service do reset wear",
    );
    let evaluation = analyst(&model).evaluate(&log(&model, "time,symbol\n1,Service\n4,Item\n")).unwrap();
    assert_close(evaluation.log_likelihood, -0.25 + 1.5_f64.ln() - 2.25, 1e-12);
    assert_eq!(evaluation.events, 1);
}

#[test]
fn a_paused_clock_follows_an_input() {
    let model = model(
        "symbol Item  input on: bool  transition make after weibull(scale: 2, shape: 2) race age when on emit Item",
    );
    let trace = log(&model, "time,symbol,on\n0,,true\n1,,false\n7,,true\n9,Item,\n");
    assert_close(analyst(&model).evaluate(&trace).unwrap().log_likelihood, 1.5_f64.ln() - 2.25, 1e-12);
}

#[test]
fn work_stays_put() {
    let work = [TESTER, RENTAL].map(|text| {
        let model = model(text);
        analyst(&model).evaluate(&simulate(&model, events(1000), 1).0).unwrap().work / 1000
    });
    assert!(work[0] <= 14 && work[1] <= 1500, "{work:?} links a row");
}
