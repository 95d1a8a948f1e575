//! Random small conversive models, as text.

use proptest::prelude::*;
use proptest::sample::select;

const PLACES: usize = 4;

const DELAYS: &[&str] = &[
    "normal(3, 1)",
    "exponential(rate: 0.4)",
    "exponential(rate: 0.2 + 0.3 * p1)",
    "normal(1, 1)",
    "normal(2, 0.1)",
    "uniform(0.5, 4)",
    "weibull(scale: 3, shape: 2.5)",
    "weibull(scale: 2, shape: 0.8)",
    "lognormal(mu: 0.5, sigma: 0.6)",
    "gamma(shape: 3, rate: 1.5)",
    "triangular(min: 0, mode: 1, max: 6)",
    "histogram(edges: [0, 1, 2, 5], weights: [1, 0, 2])",
    "mixture { normal(1, 0.3): 0.6, exponential(rate: 0.3): 0.4 }",
];

const GUARDS: &[&str] = &["", "", "", "when p0 < 2", "when p1 or p3", "when not p2"];

const EMISSIONS: &[&str] = &[
    "emit A",
    "emit { A: 0.7, B: else }",
    "emit { A: 0.2, B: else }",
    "emit { A: 0.5 / (1 + p2), B: else }",
    "emit C with size ~ normal(p0, 1)",
    "emit C with size ~ normal(1, 2)",
];

const SENSORS: &str = "
sensor firings = count(t1)
sensor letters = count(t0 emits A)
sensor taken = duration(p1)
sensor load = integral(p0 + 2 * p3)
sensor left = final(p2)
";

pub fn models() -> impl Strategy<Value = String> {
    let tokens = [1..3u32, 0..2, 0..2, 0..2];
    let start = select(&["", "", "initial { p1: 0.3, p2: else }"][..]);
    let transitions = (prop::collection::vec(timed(), 1..4), prop::collection::vec(immediate(), 0..4));
    (tokens, start, select(DELAYS), transitions).prop_map(
        |([a, b, c, d], start, pulse, (timed, immediates))| {
            let mut text = format!("symbol A, B, C\nplace p0 = {a}, p1 = {b}, p2 = {c}, p3 = {d}\n{start}\n");
            // With one clock always running, the net never dies.
            text += &format!("transition t0 after {pulse} emit {{ A: 0.5, B: else }}\n");
            for (index, transition) in timed.iter().chain(&immediates).enumerate() {
                text += &transition.replace('#', &(index + 1).to_string());
            }
            text + SENSORS
        },
    )
}

fn timed() -> impl Strategy<Value = String> {
    let race = select(&["", "race age"][..]);
    let reset = select(&["", "", "", "do reset t0"][..]);
    let clauses = (select(DELAYS), race, select(GUARDS), reset, select(EMISSIONS));
    (0..PLACES, targets(0), clauses, prop::bool::weighted(0.15)).prop_map(|(from, to, clauses, relayed)| {
        let (delay, race, guard, reset, emission) = clauses;
        let clock = format!("after {delay} {race} {guard} {reset}");
        if !relayed {
            return format!("transition t#: p{from} -> {to} {clock} {emission}\n");
        }
        let relay = format!("transition relay#: hop# -> {to} immediate {emission}");
        format!("place hop#\ntransition t#: p{from} -> hop# {clock}\n{relay}\n")
    })
}

/// Tokens only move to later places, so every chain ends.
fn immediate() -> impl Strategy<Value = String> {
    let weight = select(&["1", "2.5", "p3"][..]);
    let arcs = (0..PLACES - 1).prop_flat_map(|from| (Just(from), 1..3u32, targets(from + 1)));
    (arcs, weight, 0..2, select(GUARDS)).prop_map(|((from, count, to), weight, priority, guard)| {
        let to = if count == 1 { to } else { format!("p{from} + p{}", from + 1) };
        format!(
            "transition t#: {count} * p{from} -> {to} immediate weight {weight} priority {priority} {guard}\n"
        )
    })
}

fn targets(first: usize) -> impl Strategy<Value = String> {
    prop_oneof![
        3 => (first..PLACES).prop_map(|place| format!("p{place}")),
        1 => (first..PLACES, first..PLACES).prop_map(|(a, b)| format!("{{ p{a}: 0.4, p{b}: else }}")),
    ]
}
