//! The gradient from the backward pass, against differences of the log-likelihood.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vss::analysis::Settings;
use vss::analysis::fit::Likelihood;
use vss::law::Random;
use vss::net::Net;
use vss::simulate::{Plan, Simulator};
use vss::trace::{Opening, Row, Rows, Trace};

/// Clocks that are interrupted, paused and reset; immediates with a loop; every kind of probability.
const CONVERSIVE: &str = "
    symbol A, B, C
    param mean: positive = 3   param sd: positive = 1   param scale: positive = 5   param shape: positive = 2
    param speed: rate = 0.4   param slow: rate = 0.1   param a: probability = 0.3   param b: probability = 0.2
    param luck: probability = 0.6   param pull: positive = 2   param grams: real = 5   param first: probability = 0.4
    place up, down, fork, retry
    initial { up: first, down: else }
    initial age tick = 1
    transition tick after normal(mean, sd) emit { A: a, B: b, C: else } with size ~ normal(grams + up, sd)
    transition wear: up -> down after weibull(scale: scale, shape: shape) race age emit A with size ~ normal(grams, 2)
    transition knock: up -> fork after exponential(rate: speed) emit B with size ~ normal(4, 2)
    transition mend: down -> up after gamma(shape: shape, rate: speed) emit C with size ~ normal(4, 2)
    transition swap: down -> up after exponential(rate: slow) emit B do reset wear with size ~ normal(4, 2)
    transition left: fork -> { up: luck, retry: else } immediate weight pull
    transition right: fork -> down immediate
    transition again: retry -> fork immediate
    observe light ~ bernoulli(case { up => luck, else => a })";

const MARKOV: &str = "
    symbol Alarm, Fix
    input load: real
    param fail: rate = 0.3   param effect: real = 0.5   param heal: rate = 0.6   param heard: probability = 0.5
    param cured: probability = 0.7   param noise: positive = 0.7   param stray: probability = 0.1
    place well = 1, ill
    transition onset: well -> ill after exponential(rate: fail * exp(effect * load)) emit { Alarm: heard, silent: else }
    transition recover: ill -> well after exponential(rate: heal)
    transition treat: ill -> { well: cured, ill: else } on Fix
    transition relief: ill -> { well: heard, none: 0, well: else } immediate when load > 0.9
    observe test ~ mixture { normal(ill + effect * load, noise): 1 - stray, normal(0, 5): stray }";

const SILENT: &str = "
    symbol Item
    param work: positive = 4   param life: positive = 15   param fix: rate = 0.2   param seen: probability = 0.8
    place up = 1, down
    transition make: up -> up after lognormal(mean: work, sd: 1.5) emit { Item: seen, silent: else }
    transition jam: up -> down after weibull(scale: life, shape: 2)
    transition clear: down -> up after exponential(rate: fix)";

/// An input that interrupts a clock.
const SHIFTS: &str = "
    symbol Item, Fix
    input load: real
    param work: positive = 2   param shape: positive = 3
    transition make after gamma(shape: shape, rate: shape / work) when load < 0.7 emit Item
    transition mend on Fix";

const STEADY: &str = "
    symbol Alarm
    param fail: rate = 0.3   param heal: rate = 0.6   param heard: probability = 0.5   param worse: probability = 0.3
    place well = 1, ill, grave
    initial steady
    transition onset: well -> { grave: worse, ill: else } after exponential(rate: fail) emit { Alarm: heard, silent: else }
    transition recover: ill -> well after exponential(rate: heal)
    transition ease: grave -> ill after exponential(rate: heal / 2) emit Alarm
    observe test ~ normal(ill + 2 * grave, 1)";

const STEADY_CLOCKS: &str = "
    symbol On, Off
    param lit: positive = 4   param dark: positive = 3
    place on = 1, off
    initial steady
    transition fade: on -> off after gamma(shape: 4, rate: 4 / lit) emit Off
    transition light: off -> on after weibull(scale: dark, shape: 2) emit On";

/// A log with a measurement every few rows, and inputs and interventions if the net has them.
fn simulated(net: &Net, until: f64, opening: Opening, seed: u64) -> Trace {
    let (mut script, mut random) = (Rows::new(net), Random::new(seed, 1));
    for step in 0..(until / 2.9) as u32 {
        let (inputs, cells) = (vec![random.uniform(); net.inputs.len()], vec![f64::NAN; net.columns.len()]);
        let symbol = (step % 5 == 4 && !inputs.is_empty()).then_some(1);
        script.push(Row {
            time: 2.9 * f64::from(step),
            symbol,
            measurements: &cells,
            inputs: &inputs,
            line: 0,
        });
    }
    let plan = Plan {
        until: Some(until),
        every: net.columns.first().map(|_| 3.0),
        script: Some(&script).filter(|_| !net.inputs.is_empty()),
        ..Plan::default()
    };
    let whole = Simulator::new(net).sample(&plan, Random::new(seed, 0)).unwrap().rows;
    let first = whole.iter().find(|row| opening == Opening::AtFirstRow && row.symbol.is_some());
    let (start, mut rows) = (first.map_or(0.0, |row| row.time), whole.empty());
    whole
        .iter()
        .filter(|row| row.time >= start)
        .for_each(|row| rows.push(Row { time: row.time - start, ..row }));
    Trace { rows, opening, ..Trace::default() }
}

/// At a point off the truth, each slope must be that of the central difference over `step`. The `tolerance` is
/// for how far the error would move the estimate, in standard errors.
fn assert_agreement(text: &str, until: f64, opening: Opening, seed: u64, (step, tolerance): (f64, f64)) {
    let net = vss::check::from_text(text).unwrap();
    let traces = [simulated(&net, until, opening, seed)];
    // Differences magnify the noise in the values, so these are made finer than a fit would have them.
    let settings = Settings { tolerance: Some(1e-4).filter(|_| !net.vars.is_empty()), ..Settings::default() };
    let likelihood = Likelihood::new(&net, &traces, &settings).unwrap();
    assert!(likelihood.differenced().is_empty());
    let mut random = Random::new(seed, 2);
    let point: Vec<f64> = likelihood.origin().iter().map(|at| at + 0.3 * (random.uniform() - 0.5)).collect();
    let (value, gradient) = likelihood.gradient(&point).unwrap();
    assert_eq!(value, likelihood.value(&point));
    for (axis, slope) in gradient.into_iter().enumerate() {
        let beside = |step: f64| {
            let mut point = point.clone();
            point[axis] += step;
            likelihood.value(&point)
        };
        let (below, above) = (beside(-step), beside(step));
        let (difference, curvature) =
            ((above - below) / (2.0 * step), (2.0 * value - above - below) / (step * step));
        assert!(
            (slope - difference).abs() < tolerance * curvature.abs().max(1.0).sqrt(),
            "{slope} against {difference} on axis {axis}, {opening:?}, of {text}"
        );
    }
}

const EXACT: (f64, f64) = (1e-4, 1e-4);

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig {
        cases,
        rng_seed,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn exact_engines_give_the_exact_gradient(seed: u64) {
        for opening in [Opening::AtZero, Opening::AtFirstRow] {
            for (text, until) in [(CONVERSIVE, 20.0), (MARKOV, 60.0), (SHIFTS, 60.0), (STEADY, 20.0)] {
                assert_agreement(text, until, opening, seed, EXACT);
            }
        }
    }

    /// Long enough for the step without hashing, and for lattices to be made again from checkpoints.
    #[test]
    fn a_long_log_gives_the_exact_gradient(seed: u64) {
        let text = include_str!("../../benches/models/rental_params.vss");
        assert_agreement(text, 2500.0, Opening::AtZero, seed, EXACT);
    }

    #[test]
    fn a_grid_gives_the_gradient_closely(seed: u64) {
        assert_agreement(SILENT, 40.0, Opening::AtZero, seed, (1e-2, 0.03));
        for opening in [Opening::AtZero, Opening::AtFirstRow] {
            assert_agreement(STEADY_CLOCKS, 15.0, opening, seed, (1e-2, 0.03));
        }
    }
}

proptest! {
    #![proptest_config(seeded(2))]

    #[test]
    fn the_hybrid_engine_gives_the_gradient_closely(seed: u64) {
        let text = include_str!("../../benches/models/tank_params.vss");
        assert_agreement(text, 9.0, Opening::AtZero, seed, (2e-2, 0.15));
    }
}
