//! Logs whose stamps are rounded.

use crate::engines::{analyst, assert_close, assert_honest, events, log, model, simulate};
use vss::analysis::fit::{Request, Standing, fit};
use vss::analysis::{Analyst, Failure, Settings};
use vss::ir::Class;
use vss::law::Random;
use vss::simulate::Plan;

#[test]
fn silent_firings_of_a_fixed_delay_stay_sharp() {
    let model =
        model("resolution 0.001  symbol A  transition t after fixed(2.3) emit { A: 0.6, silent: else }");
    let trace = log(&model, "time,symbol\n2.3,A\n9.2,A\n13.8,A\n16.1,A\n");
    let exact = 4.0 * (0.6_f64 / 0.001).ln() + 3.0 * 0.4_f64.ln();
    assert_honest(analyst(&model).evaluate(&trace).unwrap(), exact, 1e-4);
}

#[test]
fn a_chain_of_fixed_delays_is_as_sharp_as_its_sum() {
    let model = model(
        "resolution 0.01  symbol A  place a = 1, b, c
        transition s: a -> b after fixed(1.234)
        transition t: b -> c after fixed(2)
        transition u: c -> a after fixed(3) emit A",
    );
    let trace = log(&model, "time,symbol\n6.23,A\n12.47,A\n18.70,A\n");
    assert_honest(analyst(&model).evaluate(&trace).unwrap(), (100.0_f64 * 40.0 * 60.0).ln(), 1e-4);
}

#[test]
fn a_partly_silent_delay_is_rounded_only_where_it_is_logged() {
    let model =
        model("resolution 1  symbol A  transition t after uniform(2, 3) emit { A: 0.5, silent: else }");
    // Between stamps, two delays are the sum of four uniform numbers, whose density is a cubic spline.
    let exact = (0.25_f64).ln() + (0.25_f64 / 6.0).ln() + (0.25_f64 * 2.0 / 3.0).ln();
    let trace = log(&model, "time,symbol\n3,A\n7,A\n12,A\n");
    assert_honest(analyst(&model).evaluate(&trace).unwrap(), exact, 1e-3);
}

#[test]
fn an_event_may_come_just_before_a_silent_change_with_its_stamp() {
    let model = model(
        "resolution 1  symbol A  place open = 1
        transition close: open -> none after fixed(7)
        transition sell after exponential(rate: 0.01) when open emit A",
    );
    // Half of the stamp's second lies before the closing.
    let evaluation = analyst(&model).evaluate(&log(&model, "time,symbol\n7,A\n")).unwrap();
    assert_close(evaluation.log_likelihood, 0.005_f64.ln() - 0.07, 5e-3);
}

#[test]
fn a_delay_that_ends_between_two_stamps_may_have_either_and_no_other() {
    let model = model("resolution 1  symbol A  transition t after fixed(7.5) emit A");
    let is_possible = |stamp| analyst(&model).evaluate(&log(&model, &format!("{stamp},A\n"))).is_ok();
    assert_eq!([6, 7, 8, 9].map(is_possible), [false, true, true, false]);

    let model = crate::engines::model("resolution 1  symbol A  transition t after uniform(2, 3) emit A");
    assert!(analyst(&model).evaluate(&log(&model, "2,A\n3,A\n")).is_err());
}

/// A cycle of delays near the resolution, perhaps with a rival and a bystander.
fn random_net(random: &mut Random) -> String {
    const DELAYS: [&str; 10] = [
        "fixed(0.3)",
        "fixed(1)",
        "fixed(2.6)",
        "fixed(7.5)",
        "uniform(0, 1)",
        "uniform(0.5, 0.7)",
        "uniform(2, 2.2)",
        "uniform(4.2, 7)",
        "exponential(mean: 0.3)",
        "exponential(mean: 4)",
    ];
    const EMISSIONS: [&str; 4] = ["emit A", "emit B", "", "emit { A: 0.5, silent: else }"];
    let mut pick = |count: usize| (random.uniform() * count as f64) as usize;
    let arcs = ["t: a -> b", "u: b -> c", "v: c -> a", "rival: a -> c", "bystander"];
    let lines = arcs[..3 + pick(3)].iter().enumerate().map(|(index, arcs)| {
        let race = if index == 3 && pick(2) == 0 { "race age" } else { "" };
        format!(
            "transition {arcs} after {} {race} {}\n",
            DELAYS[pick(10)],
            EMISSIONS[pick(if index == 2 { 2 } else { 4 })]
        )
    });
    format!("resolution 1  symbol A, B  place a = 1, b, c\n{}", lines.collect::<String>())
}

fn assert_own_log_is_possible(text: &str, plan: Plan, settings: &Settings, seed: u64) {
    let model = model(text);
    if let Err(failure) = Analyst::new(&model, settings).evaluate(&simulate(&model, plan, seed).0) {
        panic!("seed {seed}: {failure}\n{text}");
    }
}

fn coarse() -> Settings {
    Settings { step: Some(0.7), tolerance: Some(1e-2), ..Settings::default() }
}

#[test]
fn a_simulated_log_is_never_impossible() {
    for seed in 0..200 {
        assert_own_log_is_possible(&random_net(&mut Random::new(seed, 1)), events(30), &coarse(), seed);
    }
}

#[test]
fn nor_is_one_with_exact_readings() {
    for seed in 0..100 {
        let text = random_net(&mut Random::new(seed, 1)) + "observe o ~ fixed(a + 2 * b)";
        let plan = Plan { until: Some(30.0), every: Some(1.0), ..Plan::default() };
        assert_own_log_is_possible(&text, plan, &coarse(), seed);
    }
}

const TWO_STAGES: &str = "symbol A  place a = 1, b
    transition s: a -> b after exponential(rate: 1)
    transition t: b -> a after exponential(rate: 1) emit A";

fn hybrid() -> Settings {
    Settings { engine: Some(Class::Hybrid), ..Settings::default() }
}

#[test]
fn a_silent_firing_fits_between_an_event_and_a_reading_with_its_stamp() {
    let model = model(&format!("resolution 1  {TWO_STAGES}  observe o ~ fixed(b)"));
    let score = |rows: &str| {
        let trace = log(&model, &format!("time,symbol,o\n2,A,\n{rows}"));
        analyst(&model).evaluate(&trace).unwrap().log_likelihood
    };
    // The reading is taken to come a quarter later, and a mere time changes nothing.
    assert_close(score("2,,1\n") - score(""), 0.25_f64.ln() - 0.25, 1e-8);
    assert_close(score("2,,\n"), score(""), 1e-12);
}

#[test]
fn any_number_of_events_may_share_a_stamp() {
    let model = model(&format!("resolution 1  {TWO_STAGES}"));
    assert!(analyst(&model).evaluate(&log(&model, &"2,A\n".repeat(200))).is_ok());
}

#[test]
fn the_hybrid_engine_scores_ties_as_the_others_do() {
    let poisson = "symbol A  transition t after exponential(rate: 2) emit A";
    for text in [TWO_STAGES, poisson] {
        let model = model(&format!("resolution 1  {text}"));
        let trace = log(&model, "2,A\n2,A\n2,A\n3,A\n5,A\n5,A\n");
        let wanted = analyst(&model).evaluate(&trace).unwrap().log_likelihood;
        assert_honest(Analyst::new(&model, &hybrid()).evaluate(&trace).unwrap(), wanted, 6.0 * 2e-3);
    }
}

#[test]
fn a_threshold_may_be_crossed_between_a_stamp_and_its_event() {
    let model = model(
        "resolution 1  symbol A  var x = 0 rate 1
        transition t after exponential(rate: 0.01) when x > 7.25 emit A",
    );
    let score = |stamp| analyst(&model).evaluate(&log(&model, &format!("{stamp},A\n")));
    // A quarter of the stamp's second lies after the crossing.
    assert_close(score(7).unwrap().log_likelihood, 0.0025_f64.ln(), 0.15);
    assert!(score(6).is_err());

    let path = analyst(&model).decode(&log(&model, "7,A\n7,A\n9,A\n"), 1).unwrap().paths.remove(0);
    for (index, firing) in path.firings.iter().enumerate() {
        assert_close(path.course.vars_after(index)[0], firing.time, 1e-3);
    }
}

#[test]
fn an_impossible_tie_proposes_a_resolution() {
    let events = "time,symbol\n1,A\n1,A\n";
    for (text, rows) in [
        (TWO_STAGES, events),
        (&TWO_STAGES.replace("exponential(rate: 1)", "uniform(0, 1)"), events),
        (&format!("{TWO_STAGES}  observe o ~ fixed(b)"), "time,symbol,o\n1,A,\n1,,1\n"),
        (
            "symbol A  var x = 0 rate 1  transition t after weibull(scale: 1, shape: 2) when x >= 0 emit A",
            events,
        ),
    ] {
        let model = model(text);
        let failure = analyst(&model).evaluate(&log(&model, rows)).unwrap_err();
        assert!(matches!(&failure, Failure::Fault(fault) if fault.line == Some(3)), "{failure}");
        assert!(failure.to_string().contains("`resolution"), "{failure}");
    }
}

#[test]
fn a_step_that_is_far_too_fine_is_refused() {
    let model = model(&TWO_STAGES.replace("exponential(rate: 1)", "weibull(scale: 1, shape: 1.2)"));
    let settings = Settings { step: Some(1e-9), ..Settings::default() };
    let failure = Analyst::new(&model, &settings).evaluate(&log(&model, "10,A\n")).unwrap_err();
    assert!(failure.to_string().contains("more than 20000000 steps"), "{failure}");
}

/// Fits the params to a long rounded log, starting from the truth.
fn assert_unbiased(text: &str, plan: Plan) {
    let model = model(text);
    let request = Request { restarts: Some(0), ..Request::default() };
    let settings = Settings { step: (model.class() == Class::Silent).then_some(0.5), ..Settings::default() };
    let fit = fit(model.net(), &[simulate(&model, plan, 1).0], &request, &settings).unwrap();
    for (param, estimate) in model.net().params.iter().zip(&fit.estimates) {
        let Standing::Determined { se, .. } = estimate.standing else { panic!("{estimate:?}") };
        assert_close(estimate.value, param.value, 3.0 * se);
    }
}

/// Taking the stamps as exact would make `spread` 0.64, which is many standard errors too much.
#[test]
fn fitted_params_are_unbiased_in_a_conversive_model() {
    assert_unbiased(
        "resolution 1  symbol A, B
        param middle: positive = 3.3  param spread: positive = 0.5  param calls: rate = 0.5
        transition make after normal(middle, spread) emit A
        transition call after exponential(rate: calls) emit B",
        events(3000),
    );
}

#[test]
fn fitted_params_are_unbiased_with_silent_firings() {
    assert_unbiased(
        "resolution 1  symbol A
        param middle: positive = 3.3  param spread: positive = 0.5
        transition make after normal(middle, spread) emit { A: 0.5, silent: else }",
        events(400),
    );
}
