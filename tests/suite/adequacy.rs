//! Goodness of fit must leave right models alone and notice wrong ones; `assess` must know its errors.

use crate::command::Folder;
use vss::analysis::Settings;
use vss::analysis::adequacy::{Adequacy, Aspect, Check};
use vss::ir::Model;
use vss::law::Random;
use vss::simulate::{Plan, Simulator};
use vss::trace::Trace;

const CONVERSIVE: &str = "
    symbol A, B
    param wait: positive = 3   param b: probability = 0.2   param grams: real = 5   param noise: positive = 1
    transition one after gamma(shape: 6, scale: wait / 6) emit { B: b, A: else } with size ~ normal(grams, noise)
    transition two after exponential(mean: 2 * wait) emit A with size ~ poisson(2)";

const SILENT: &str = "
    symbol A, B
    param wait: positive = 3   param b: probability = 0.2   param grams: real = 5   param noise: positive = 1
    place up = 1, down
    transition fail: up -> down after weibull(scale: wait, shape: 2)
    transition mend: down -> up after exponential(mean: 1) emit { B: b, A: else }
    observe size ~ normal(grams + down, noise)";

const HYBRID: &str = "
    symbol A, B
    param wait: positive = 3   param b: probability = 0.2   param grams: real = 5   param noise: positive = 1
    var level ~ normal(4, 1) rate -0.3 * level
    transition fill after exponential(mean: wait) emit { B: b, A: else } do level += 2
    observe size ~ normal(grams + level, noise)";

/// The checks of a log that was simulated with the params times these factors.
fn checks(text: &str, factors: [f64; 4], seed: u64) -> Vec<Check> {
    let model = Model::new(vss::check::from_text(text).unwrap()).unwrap();
    let mut truth = model.net().clone();
    truth.params.iter_mut().zip(factors).for_each(|(param, factor)| param.value *= factor);
    let plan = Plan { events: Some(300), every: Some(4.0), ..Plan::default() };
    let rows = Simulator::new(&truth).sample(&plan, Random::new(seed, 0)).unwrap().rows;
    Adequacy::judge(&model, &[&Trace { rows, ..Trace::default() }], &Settings::default()).checks
}

#[test]
fn a_right_model_has_even_p_values() {
    for text in [CONVERSIVE, &format!("resolution 0.5 {CONVERSIVE}"), SILENT, HYBRID] {
        let all: Vec<Vec<Check>> = (0..40).map(|seed| checks(text, [1.0; 4], seed)).collect();
        assert!(all.iter().filter(|checks| checks.iter().any(|check| check.fails)).count() <= 2, "{text}");
        for aspect in 0..4 {
            let mean = all.iter().map(|checks| checks[aspect].p_value).sum::<f64>() / 40.0;
            assert!((0.35..0.7).contains(&mean), "{mean} for check {aspect} of {text}");
        }
    }
}

#[test]
fn a_wrong_model_fails_where_it_is_wrong() {
    for text in [CONVERSIVE, SILENT, HYBRID] {
        let fails = |factors, is_it: fn(&Aspect) -> bool| {
            assert!(
                checks(text, factors, 1).iter().any(|check| check.fails && is_it(&check.aspect)),
                "{factors:?} in {text}"
            );
        };
        fails([0.5, 1.0, 1.0, 1.0], |it| matches!(it, Aspect::Timing(levels) if levels.shift < 0.0));
        fails(
            [1.0, 2.5, 1.0, 1.0],
            |it| matches!(it, Aspect::Symbol { symbol: 1, observed, expected } if observed > expected),
        );
        fails([1.0, 1.0, 1.2, 1.0], |it| matches!(it, Aspect::Column(_, levels) if levels.shift > 0.0));
        fails([1.0, 1.0, 1.0, 2.0], |it| matches!(it, Aspect::Column(_, levels) if levels.scatter > 0.0));
    }
}

/// Of Poisson firings, those that are not logged stay as uncertain as without a log.
#[test]
fn assessed_errors_match_their_closed_forms() {
    let folder = Folder::new();
    folder.write(
        "m.vss",
        "symbol A, B
         transition click after exponential(rate: 1) emit { A: 0.5, B: 0.25, silent: else }
         transition clack after exponential(rate: 1) emit { A: 0.25, B: else }
         sensor clicks = count(click)
         sensor loud = count(clack emits B)
         sensor lost = count(click emits B)",
    );
    let sensors = &folder.json("assess m.vss --until 16 --runs 100")["sensors"];
    let near = |value: &serde_json::Value, variance: f64, slack: f64| {
        assert!(
            (value.as_f64().unwrap() / variance.sqrt() - 1.0).abs() < slack,
            "{value} for the root of {variance}"
        );
    };
    // Twelve A are expected, each a click with the chance 2/3, and sixteen B, each with 1/4.
    let (from_a, from_b) = (12.0 * 2.0 / 9.0, 16.0 * 3.0 / 16.0);
    near(&sensors["clicks"]["prior_error"], 16.0, 0.04);
    near(&sensors["clicks"]["error"], 4.0 + from_a + from_b, 0.03);
    near(&sensors["clicks"]["observed_error"], 4.0 + from_a + from_b, 0.2);
    near(&sensors["clicks"]["without"]["A"]["error"], 12.0 + from_b, 0.03);
    near(&sensors["loud"]["without"]["B"]["error"], 12.0, 0.02);
    assert!(sensors["lost"]["without"]["B"]["error"].is_null());
}
