//! The sampler against what can be worked out by hand.

use vss::law::Random;
use vss::net::Net;
use vss::simulate::{Plan, Sample, Simulator, Walk};
use vss::trace::{Row, Rows};

fn net(text: &str) -> Net {
    vss::check::from_text(text).unwrap_or_else(|errors| panic!("{errors}"))
}

fn until(time: f64) -> Plan<'static> {
    Plan { until: Some(time), ..Plan::default() }
}

fn sample(net: &Net, plan: &Plan) -> Sample {
    Simulator::new(net).sample(plan, Random::new(1, 0)).unwrap()
}

fn firings(text: &str, end: f64) -> Vec<String> {
    let net = net(text);
    let name = |transition: usize| &net.transitions[transition].name;
    sample(&net, &until(end))
        .firings
        .iter()
        .map(|f| format!("{} {}", name(f.transition), f.time as f32))
        .collect()
}

fn fault(text: &str) -> String {
    Simulator::new(&net(text)).sample(&until(100.0), Random::new(1, 0)).unwrap_err().message
}

#[track_caller]
fn assert_means(text: &str, end: f64, runs: u64, expected: &[f64], within: f64) {
    let net = net(text);
    let (mut simulator, mut means) = (Simulator::new(&net), vec![0.0; expected.len()]);
    for run in 0..runs {
        let sensors = simulator.sample(&until(end), Random::new(1, run)).unwrap().sensors;
        means.iter_mut().zip(sensors).for_each(|(mean, value)| *mean += value / runs as f64);
    }
    assert!(
        means.iter().zip(expected).all(|(a, b)| (a - b).abs() <= within),
        "{means:?} is not {expected:?}"
    );
}

#[test]
fn a_disabled_clock_pauses_or_restarts() {
    let model = |race| {
        format!(
            "place on = 1, off
             transition stop: on -> off after fixed(3)
             transition go: off -> on after fixed(1)
             transition job after fixed(4) when on race {race}"
        )
    };
    assert_eq!(firings(&model("age"), 6.0), ["stop 3", "go 4", "job 5"]);
    assert_eq!(firings(&model("enable"), 6.0), ["stop 3", "go 4"]);
}

#[test]
fn a_firing_is_atomic_but_a_vanishing_marking_restarts_clocks() {
    let job = "place a = 1, b transition job: a -> none after fixed(3) transition back: b -> a immediate";
    assert_eq!(firings(&format!("{job} transition poke: a -> a after fixed(2)"), 3.5), ["poke 2", "job 3"]);
    assert_eq!(firings(&format!("{job} transition poke: a -> b after fixed(2)"), 3.5), ["poke 2", "back 2"]);
}

#[test]
fn of_delays_that_end_together_the_first_written_fires() {
    let model = "place a = 1, b, key = 1
        transition second: b + key -> none after fixed(0.2)
        transition first: a -> b after fixed(0.1)
        transition rival: key -> none after fixed(0.3)";
    assert_eq!(firings(model, 1.0), ["first 0.1", "second 0.3"]);
}

#[test]
fn immediates_go_by_priority_and_then_by_weight() {
    let model = "place a = 1
        transition light: a -> none immediate weight 1 priority 1
        transition heavy: a -> none immediate weight 3 priority 1
        transition off: a -> none immediate weight 0 priority 2
        transition low: a -> none immediate weight 100
        sensor x = count(light) sensor y = count(heavy) sensor z = count(off, low)";
    assert_means(model, 1.0, 4000, &[0.25, 0.75, 0.0], 0.025);
}

#[test]
fn rates_follow_the_marking() {
    let model = "place busy
        transition arrive: none -> busy after exponential(rate: 3)
        transition leave: busy -> none after exponential(rate: busy)
        sensor load = integral(busy) / duration(true) sensor idle = duration(not busy) / duration(true)";
    assert_means(model, 1e5, 1, &[3.0, (-3f64).exp()], 0.025);
}

#[test]
fn old_clocks_and_steady_starts_have_their_residual_lives() {
    let tick = "transition tick after uniform(1, 3) sensor wait = first(tick)";
    assert_means(&format!("{tick} initial age tick = 2.5"), 4.0, 1000, &[0.25], 0.015);
    assert_means(&format!("{tick} initial steady"), 4.0, 500, &[13.0 / 12.0], 0.09);
}

#[test]
fn guards_and_sensors_follow_the_vars() {
    let model = "place heating
        var heat = 20 rate 30 * heating - heat
        transition start: none -> heating immediate when heat < 10 and not heating
        sensor cold = duration(heat < 15) sensor dips = count(heat < 15) sensor area = integral(heat)
        sensor onset = first(start) sensor low = peak(-heat) sensor last = final(heat)";
    let (onset, last) = (2f64.ln(), 30.0 - 40.0 * (-3f64).exp());
    let cold = 1.5f64.ln() + (4f64 / 3.0).ln();
    assert_means(model, 3.0, 1, &[cold, 1.0, 30.0 * (3.0 - onset) + 20.0 - last, onset, -10.0, last], 1e-7);
    assert_means("var x = 0 rate 1 - now sensor top = peak(x)", 7.0, 1, &[0.5], 1e-9);
}

#[test]
fn a_script_gives_inputs_and_interventions() {
    let net = net("symbol Dose input flow: real
        var level = 0 rate flow
        transition dose on Dose do level += 10
        observe gauge ~ fixed(level)");
    let mut script = Rows::new(&net);
    for (time, symbol, flow) in [(0.0, None, 1.0), (1.0, Some(0), 1.0), (2.0, None, -2.0)] {
        script.push(Row { time, symbol, measurements: &[f64::NAN], inputs: &[flow], line: 0 });
    }
    let run = sample(&net, &Plan { every: Some(1.5), script: Some(&script), ..until(3.0) });
    let readings: Vec<f64> = run.rows.iter().map(|row| row.measurements[0]).filter(|x| !x.is_nan()).collect();
    assert_eq!((run.rows.times(), &readings[..]), (&[0.0, 1.0, 1.5, 2.0, 3.0][..], &[11.5, 10.0][..]));
}

#[test]
fn stamps_are_rounded_and_rows_counted() {
    let net = net("resolution 0.1 symbol A transition t after fixed(0.14) emit A");
    assert_eq!(sample(&net, &Plan { events: Some(3), ..Plan::default() }).rows.times(), [0.1, 0.3, 0.4]);
}

#[test]
fn a_replay_gives_the_sensors_of_the_run() {
    let net = net(
        "place up = 1, down var wear = 0 rate up - wear / 5
        transition fail: up -> down after weibull(scale: 4, shape: 2)
        transition mend: down -> up after uniform(0, 1) do wear = wear / 2
        sensor a = peak(wear) sensor b = duration(wear > 2) sensor c = count(down) sensor d = integral(wear)",
    );
    let (run, mut walk) = (sample(&net, &until(200.0)), Walk::new(&net));
    walk.begin(0.0, &[1, 0], &[0.0], &[]);
    walk.replay(run.firings, &run.rows, 200.0).unwrap();
    assert!(walk.sensors().iter().zip(&run.sensors).all(|(a, b)| (a - b).abs() < 1e-6 && *a > 1.0));
}

#[test]
fn faults_name_the_var_the_time_and_the_marking() {
    let chatter = "place on = 1, off var x = 0 rate on - off
        transition stop: on -> off immediate when x > 1
        transition go: off -> on immediate when x < 1";
    assert!(fault(chatter).starts_with("the conditions on `x` switch endlessly at time 1, with the marking"));
    let blow_up = fault("place p = 2 var x = 1 rate x * x");
    assert_eq!(blow_up, "`x` or its rate grows without bound at time 1, with the marking `2 * p`");
    assert!(
        fault("var x = 1 rate -1 var y = 0 rate sqrt(x)")
            .starts_with("the rate of `y` is not a number at time 1")
    );
    assert!(fault("transition t after fixed(0)").starts_with("transitions fire endlessly"));
}

#[test]
fn a_stiff_var_follows_what_drives_it() {
    let net = vss::check::from_text("var x = 1 rate 1e9 * (sin(now) - x)").unwrap();
    let plan = Plan { until: Some(100.0), ..Plan::default() };
    let sample = Simulator::new(&net).sample(&plan, Random::new(0, 0)).unwrap();
    assert!((sample.states[0].1[0] - 100_f64.sin()).abs() < 1e-7);
}
