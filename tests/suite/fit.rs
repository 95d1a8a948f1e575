//! Fitting, against closed forms and against the params that logs were simulated with.

use crate::command::Folder;
use rayon::prelude::*;
use vss::analysis::Settings;
use vss::analysis::fit::{Fit, Request, Standing, fit};
use vss::law::Random;
use vss::net::Net;
use vss::simulate::{Plan, Simulator};
use vss::trace::Trace;

const TWO_MACHINES: &str = "
    symbol Ok, Defect
    param slow: duration = 15   param spread: duration = 2.5   param p: probability = 0.3
    transition one after normal(slow, spread) emit { Defect: p, Ok: else }
    transition two after gamma(shape: 20, rate: 3) emit Ok";

const ILLNESS: &str = "
    param onset: rate = 0.2   param cure: rate = 0.4   param level: real = 3
    place well = 1, ill
    transition fall: well -> ill after exponential(rate: onset)
    transition heal: ill -> well after exponential(rate: cure)
    observe test ~ normal(level * ill, 1)";

const TWO_STAGES: &str = "
    symbol Done
    param setup: duration = 3
    place first = 1, second
    transition prepare: first -> second after weibull(scale: setup, shape: 2)
    transition finish: second -> first after gamma(shape: 4, rate: 2) emit Done";

const TANK: &str = "
    symbol Fill
    param leak: rate = 0.3   param noise: positive = 0.5
    var level = 10 rate -leak * level
    transition fill after exponential(mean: 4) emit Fill do level += 8
    observe gauge ~ normal(level, noise)";

const STEADY: &str = "
    param onset: rate = 0.2   param cure: rate = 0.4
    place well = 1, ill
    initial steady
    transition fall: well -> ill after exponential(rate: onset)
    transition heal: ill -> well after exponential(rate: cure)
    observe test ~ normal(3 * ill, 1)";

/// A model, and how many traces of what length make one log.
type Design = (&'static str, u64, f64);

const CONVERSIVE: Design = (TWO_MACHINES, 1, 1200.0);
const MARKOV: Design = (ILLNESS, 1, 300.0);
const PANEL: Design = (STEADY, 100, 2.0);
const GRID: Design = (TWO_STAGES, 1, 200.0);
const HYBRID: Design = (TANK, 1, 60.0);

fn simulated(net: &Net, until: f64, seed: u64) -> Trace {
    let plan = Plan { until: Some(until), every: Some(1.0), ..Plan::default() };
    Trace { rows: Simulator::new(net).sample(&plan, Random::new(seed, 0)).unwrap().rows, ..Trace::default() }
}

fn fitted(net: &Net, traces: &[Trace], restarts: Option<usize>) -> Fit {
    let fit = fit(net, traces, &Request { restarts, ..Request::default() }, &Settings::default()).unwrap();
    assert!(fit.converged, "{fit:?}");
    fit
}

/// The errors, in standard errors, must be standard normal, and the intervals must cover.
fn assert_calibrated((text, traces, until): Design, runs: u64) {
    let net = vss::check::from_text(text).unwrap();
    let one = |run| {
        let log: Vec<Trace> = (0..traces).map(|trace| simulated(&net, until, run * traces + trace)).collect();
        let estimates = fitted(&net, &log, Some(0)).estimates;
        let outcomes = net.params.iter().zip(estimates).map(|(param, estimate)| match estimate.standing {
            Standing::Determined { se, interval } => (
                ((estimate.value - param.value) / se).powi(2),
                (interval.0..interval.1).contains(&param.value),
            ),
            other => panic!("`{}` is {other:?}", param.name),
        });
        outcomes.collect::<Vec<_>>()
    };
    let outcomes: Vec<(f64, bool)> = (0..runs).into_par_iter().flat_map(one).collect();
    let count = outcomes.len() as f64;
    let variance = outcomes.iter().map(|outcome| outcome.0).sum::<f64>() / count;
    let coverage = outcomes.iter().filter(|outcome| outcome.1).count() as f64 / count;
    println!("{:?}, {count} intervals: coverage {coverage:.3}, variance {variance:.2}", (traces, until));
    assert!((variance - 1.0).abs() < 3.0 * (2.0 / count).sqrt());
    assert!((coverage - 0.95).abs() < 3.0 * (0.95 * 0.05 / count).sqrt());
}

#[test]
fn conversive_intervals_cover() {
    assert_calibrated(CONVERSIVE, 60);
}

#[test]
fn markov_intervals_cover() {
    assert_calibrated(MARKOV, 40);
    assert_calibrated(PANEL, 40);
}

#[test]
fn silent_intervals_cover() {
    assert_calibrated(GRID, 60);
}

#[test]
fn hybrid_intervals_cover() {
    assert_calibrated(HYBRID, 40);
}

#[test]
#[ignore = "takes minutes"]
fn many_intervals_cover() {
    // This many show that intervals are a little narrow on the short conversive logs, and wide on the panel.
    let longer = (TWO_MACHINES, 1, 4800.0);
    [longer, MARKOV, HYBRID].into_par_iter().for_each(|design| assert_calibrated(design, 250));
}

#[test]
fn starts_that_are_off_by_three_reach_the_same_maximum() {
    for (text, _, until) in [CONVERSIVE, MARKOV, GRID, HYBRID] {
        let truth = vss::check::from_text(text).unwrap();
        let best = fitted(&truth, &[simulated(&truth, until, 1)], Some(0)).log_likelihood();
        for corner in 0..1 << truth.params.len() {
            let mut net = truth.clone();
            for (index, param) in net.params.iter_mut().enumerate() {
                param.value *= if corner >> index & 1 == 1 { 3.0 } else { 1.0 / 3.0 };
            }
            let reached = fitted(&net, &[simulated(&truth, until, 1)], None).log_likelihood();
            assert!((reached - best).abs() < 0.02, "{reached} against {best} from {:?}", net.param_values());
        }
    }
}

#[test]
fn parts_that_start_alike_are_told_apart() {
    let model = |means: [f64; 2]| {
        let [a, b] = means;
        let text = format!(
            "param a: real = {a}  param b: real = {b}  observe x ~ mixture {{ normal(a, 1): 0.5, normal(b, 1): 0.5 }}"
        );
        vss::check::from_text(&text).unwrap()
    };
    let estimates = fitted(&model([1.0, 1.0]), &[simulated(&model([-2.0, 3.0]), 300.0, 1)], None).estimates;
    assert!(((estimates[0].value - estimates[1].value).abs() - 5.0).abs() < 0.4, "{estimates:?}");
}

const CLICKS: &str = "time,symbol\n1,A\n2.5,B\n3,A\n4.2,A\n6,C\n7,A\n8,B\n10,A\n";

#[test]
fn a_rate_and_a_choice_match_their_closed_forms() {
    let folder = Folder::new();
    folder.write("clicks.csv", CLICKS).write(
        "clicks.vss",
        "symbol A, B, C  param speed: rate = 5
         param a: probability = 0.2  param b: probability = 0.3  param c: probability = 0.5
         transition click after exponential(rate: speed) emit { A: a, B: b, C: c }",
    );
    let fit = folder.json("fit clicks.vss clicks.csv --profile speed");
    let near = |value: &serde_json::Value, wanted: f64| {
        assert!((value.as_f64().unwrap() - wanted).abs() < 2e-3, "{value} for {wanted}")
    };
    for (name, p) in [("a", 0.625), ("b", 0.25), ("c", 0.125)] {
        near(&fit["params"][name]["value"], p);
        near(&fit["params"][name]["se"], (p * (1.0 - p) / 8.0_f64).sqrt());
    }
    near(&fit["params"]["speed"]["interval"][1], 0.8 * (1.96 / 8_f64.sqrt()).exp());
    let top = fit["log_likelihood"].as_f64().unwrap();
    near(&fit["aic"], 6.0 - 2.0 * top);
    for point in fit["profile"]["points"].as_array().unwrap() {
        let ratio = point["value"].as_f64().unwrap() / 0.8;
        near(&point["log_likelihood"], top + 8.0 * (ratio.ln() + 1.0 - ratio));
    }
}

/// A calendar log opens at its first row, which is not scored, so seven waits are left.
#[test]
fn an_unscored_first_row_tells_nothing() {
    let folder = Folder::new();
    let stamps: String =
        [0, 3, 4, 9, 10, 12, 19, 20].map(|minute| format!("2024-05-01 08:{minute:02},A\n")).concat();
    folder.write("calls.csv", &format!("time,symbol\n{stamps}"));
    for start in ["fresh", "steady"] {
        let model = "param speed: rate = 5  transition call after exponential(rate: speed) emit A";
        folder.write("calls.vss", &format!("time in minutes  symbol A  initial {start}  {model}"));
        let speed = &folder.json("fit calls.vss calls.csv")["params"]["speed"];
        assert!((speed["value"].as_f64().unwrap() - 0.35).abs() < 1e-3, "{speed}");
        assert!((speed["se"].as_f64().unwrap() - 0.35 / 7_f64.sqrt()).abs() < 1e-3, "{speed}");
    }
}

#[test]
fn params_without_a_type_get_the_bounds_of_their_use() {
    let folder = Folder::new();
    let fit = |rate: &str, probability: &str| {
        let params = format!("param speed{rate} = 5  param a{probability} = 0.2  param d{probability} = 0.1");
        let click =
            "transition click after exponential(mean: 1 / speed) emit { A: a, B: 0.2, D: d, C: else }";
        folder.write("clicks.csv", CLICKS).write("m.vss", &format!("symbol A, B, C, D  {params}  {click}"));
        folder.json("fit m.vss clicks.csv")
    };
    assert_eq!(fit("", ""), fit(": rate", ": probability"));
}

#[test]
fn what_a_log_cannot_determine_is_named() {
    let folder = Folder::new();
    folder.write("clicks.csv", CLICKS).write("plain.vss", "symbol A  transition t after normal(5, 1) emit A");
    folder.write(
        "open.vss",
        "symbol A, B, C, D  param base: rate = 1  param boost: positive = 2  param spare: real = 3
         param b: probability = 0.2  param d: probability = 0.1
         transition click after exponential(rate: base * boost) emit { B: b, C: 0.1, D: d, A: else }",
    );
    // The first values make the log impossible, and the best ones lie at cliffs.
    folder.write(
        "edges.vss",
        "symbol A, B, C  param least: duration = 0.9  param most: duration = 1.6
         transition click after uniform(least, most) emit { A: 0.5, B: 0.3, C: else }",
    );
    folder.write(
        "mute.vss",
        "symbol A, B, C  param r: rate = 1  transition t after exponential(rate: r) emit { A: 0.5, B: else }",
    );
    insta::assert_snapshot!(folder.transcript(&[
        "fit open.vss clicks.csv",
        "fit open.vss clicks.csv --fix boost --profile d",
        "fit edges.vss clicks.csv",
        "fit mute.vss clicks.csv",
        "fit open.vss clicks.csv --fix bost",
        "fit open.vss clicks.csv --fix 'b*' --profile b",
        "fit plain.vss clicks.csv",
    ]));
}

#[test]
fn writing_changes_only_the_values() {
    let model = |wait: &str, p: &str| {
        format!(
            "\u{feff}time in minutes // é\r\nsymbol A,B ,C\r\nparam wait:duration={wait} s in 1 s..1 h\r\n\
             param p: probability[] = [ {p} , 0.125 ]\r\n\
             transition t after exponential(mean: wait) emit {{ A: p[0], C: p[1], B: else }}"
        )
    };
    let folder = Folder::new();
    folder.write("clicks.csv", CLICKS).write("m.vss", &model("30", "1/3"));
    let fit = folder.json("fit m.vss clicks.csv --fix p[1] --write");
    let value = |name: &str, unit: f64| unit * fit["params"][name]["value"].as_f64().unwrap();
    let (wait, p) = (value("wait", 60.0), value("p[0]", 1.0));
    assert!((wait - 75.0).abs() < 0.1 && (p - 0.625).abs() < 1e-3);
    let rounded = |text: String| text.parse::<f64>().unwrap().to_string();
    assert_eq!(folder.read("m.vss"), model(&rounded(format!("{wait:.3}")), &rounded(format!("{p:.5}"))));
}

#[test]
fn threads_do_not_change_a_fit() {
    let folder = Folder::new();
    folder.write("m.vss", ILLNESS).output("simulate m.vss --until 8 --every 1 --traces 60 -o m.csv");
    assert_eq!(
        folder.json("fit m.vss m.csv --by id --jobs 1"),
        folder.json("fit m.vss m.csv --by id --jobs 3")
    );
}
