//! What good models lower to.

use crate::models::{code_blocks, diagnose};
use proptest::prelude::*;
use std::path::Path;
use vss::check::{Checked, Overrides, check, from_text};
use vss::diagnostic::{Code, Style};
use vss::expr::Scope;
use vss::net::{Net, Timing};

fn net(text: &str) -> Net {
    from_text(text).unwrap_or_else(|errors| panic!("{errors}"))
}

/// The value of a constant expression, in a model that counts minutes.
fn value(expression: &str) -> f64 {
    net(&format!("time in minutes let x = {expression}")).lets[0].value.as_number().unwrap()
}

fn with(text: &str, settings: &[&str], scenario: Option<&str>) -> Checked {
    let overrides = Overrides {
        settings: settings.iter().map(|&setting| setting.into()).collect(),
        scenario: scenario.map(Into::into),
    };
    let load = |path: &Path| match path.to_str().unwrap() {
        "models/parts/a.vss" => Ok("use \"../b.vss\" place a = n".to_owned()),
        "models/b.vss" => Ok("place b".to_owned()),
        "models/ring.vss" => Ok("use \"./main.vss\"".to_owned()),
        _ => Err(std::io::ErrorKind::NotFound.into()),
    };
    check("models/main.vss", text, &load, &overrides)
}

#[test]
fn the_references_examples_check_without_a_word() {
    let examples = code_blocks(include_str!("../../docs/language.md"));
    assert!(examples.len() >= 5);
    for example in examples {
        let checked = diagnose(&example);
        assert_eq!(checked.files.render(&checked.diagnostics, Style::Plain), "");
    }
}

#[test]
fn operators_bind_as_documented() {
    let cases = [
        ("-2 ^ 2", -4.0),
        ("2 ^ 3 ^ 2", 512.0),
        ("2 ^ -1 * 4", 2.0),
        ("7 / 2", 3.5),
        ("-1 % 3", 2.0),
        ("10 - 3 - 2 + 1", 6.0),
        ("not 1 > 2 and false or true", 1.0),
        ("not true and false", 0.0),
        ("case { 1 > 2 => 5, 2 > 1 => 6, else => 7 }", 6.0),
        ("sum(i * j for i in 0..3 for j in 0..i + 1)", 7.0),
        ("max([1, 5], 3) + len(2..6)", 9.0),
        ("1_000 + .5 + 1e2", 1100.5),
        ("1 h + 30 s + 1", 61.5),
        ("120 / h", 2.0),
        ("2 weeks / 1 d", 14.0),
    ];
    for (expression, expected) in cases {
        assert_eq!(value(expression), expected, "{expression}");
    }
}

#[test]
fn every_way_to_write_a_distribution_has_its_mean_and_spread() {
    let cases = [
        ("exponential(mean: 1 h)", 60.0, 60.0),
        ("exponential(rate: 30 / h)", 2.0, 2.0),
        ("normal(sd: 2, mean: 50)", 50.0, 2.0),
        ("weibull(shape: 1, scale: 7)", 7.0, 7.0),
        ("lognormal(mean: 5, sd: 4)", 5.0, 4.0),
        ("gamma(shape: 4, scale: 3)", 12.0, 6.0),
        ("gamma(shape: 4, rate: 2)", 2.0, 1.0),
        ("erlang(k: 9, rate: 3)", 3.0, 1.0),
        ("triangular(min: 0, mode: 3, max: 6)", 3.0, 1.5_f64.sqrt()),
        ("histogram(edges: [0, 6, 12], weights: [2, 2])", 6.0, 12_f64.sqrt()),
        ("mixture { fixed(1): 3, fixed(5): 1 }", 2.0, 3_f64.sqrt()),
    ];
    for (law, mean, sd) in cases {
        let net = net(&format!("time in minutes transition t after {law}"));
        let Timing::Timed { delay, .. } = &net.transitions[0].timing else { panic!() };
        let law_found = delay.law(&Scope::default()).unwrap();
        assert!((law_found.mean() - mean).abs() < 1e-9 && (law_found.sd() - sd).abs() < 1e-9, "{law}");
    }
}

#[test]
fn keywords_are_good_names() {
    let net = net("place time, rate, input = 2, count, place, after
        transition transition: input + after -> rate + place after fixed(1) when count < time
        sensor sensor = count(transition)");
    assert_eq!(net.transitions[0].takes, [(2, 1), (5, 1)]);
}

#[test]
fn parts_are_numbered_in_the_order_of_writing_and_may_be_used_earlier() {
    let net = net("transition first: line[1].b -> none after fixed(1)
        for i in 0..n { instance line[i] = Pair(from: case { i == 0 => source, else => line[i - 1].b }) }
        transition last immediate when sum(p.b for p in Pair) > 5
        component Pair(from: place) { place b  transition move: 2 * from + from -> b immediate }
        const n = len(sizes)  const sizes = [1, 1]  place source");
    let names: Vec<_> = net.transitions.iter().map(|transition| transition.name.text.as_str()).collect();
    assert_eq!(names, ["first", "line[0].move", "line[1].move", "last"]);
    let taken = |id: usize| {
        net.transitions[id].takes.iter().map(|&(place, count)| (net.places[place].name.text.as_str(), count))
    };
    assert_eq!(taken(1).chain(taken(2)).collect::<Vec<_>>(), [("source", 3), ("line[0].b", 3)]);
}

#[test]
fn a_case_over_symbols_and_choices_gives_each_symbol_its_chance() {
    let net = net("symbol A, B  place p
        transition t after fixed(1) emit case { p == 0 => A, p == 1 => { B: 0.25, A: else }, else => silent }");
    let chances = |tokens| {
        let marking = [tokens];
        let scope = Scope { marking: &marking, ..Scope::default() };
        net.transitions[0]
            .emissions
            .iter()
            .map(|emission| emission.probability.eval(&scope))
            .collect::<Vec<_>>()
    };
    assert_eq!([chances(0), chances(1), chances(2)], [[1.0, 0.0, 0.0], [0.75, 0.25, 0.0], [0.0, 0.0, 1.0]]);
}

#[test]
fn settings_beat_the_scenario_which_beats_the_text() {
    let text = "time in minutes  const n = 1  const means = [1, 2]  place p[n] = means[1]
        param a: duration = 5 in 1..1 h  param b = 1  scenario s prior 0.2 { a = 2 * a, b = 7 }  scenario t {}";
    let net = with(text, &["b=3", "n = 2", "means[1]=9"], Some("s")).net.unwrap();
    assert_eq!(net.param_values(), [10.0, 3.0]);
    assert_eq!(net.places.iter().map(|place| place.tokens).collect::<Vec<_>>(), [9, 9]);
    assert_eq!(net.scenarios.iter().map(|scenario| scenario.prior).collect::<Vec<_>>(), [0.2, 0.8]);
    assert_eq!(with(text, &["a=90s"], None).net.unwrap().params[0].value, 1.5);
    let refusals = [
        ("a=2h", Code::Value),
        ("a=1/h", Code::Unit),
        ("c=1", Code::UnknownName),
        ("p=1", Code::Setting),
        ("a", Code::Setting),
        ("n=true", Code::Type),
    ];
    for (setting, code) in refusals {
        assert_eq!(
            with(text, &[setting], None).diagnostics.iter().map(|one| one.code).collect::<Vec<_>>(),
            [code],
            "{setting}"
        );
    }
    assert_eq!(with(text, &[], Some("u")).diagnostics[0].code, Code::Setting);
}

#[test]
fn a_file_is_imported_once_and_never_in_a_ring() {
    let net = with("use \"parts/a.vss\" use \"b.vss\" const n = 4", &[], None).net.unwrap();
    assert_eq!(
        net.places.iter().map(|place| (place.name.text.as_str(), place.tokens)).collect::<Vec<_>>(),
        [("b", 0), ("a", 4)]
    );
    assert_eq!(with("use \"ring.vss\"", &[], None).diagnostics[0].code, Code::Cycle);
}

#[test]
fn a_byte_order_mark_and_other_line_ends_change_nothing() {
    let text =
        "//! Größe\n/// Zähler\nplace größe = 2 // two\n\ntransition t: größe -> none\n  after fixed(1)\n";
    for saved in [format!("\u{FEFF}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r")] {
        let net = net(&saved);
        assert_eq!(
            (net.doc.as_str(), net.places[0].name.doc.as_str(), net.places[0].tokens),
            ("Größe", "Zähler", 2)
        );
    }
}

#[test]
fn a_log_block_and_the_start_of_a_trace_are_lowered() {
    let net = net(
        r#"time in minutes  resolution 30 s  symbol Sale = "sale *", Other = else  place a, b  input age: int
        transition wear after fixed(9) emit Sale with grams ~ poisson(age)
        initial { a: 0.9, 2 * b: else }  initial steady  initial age wear = 2
        log { time "t" epoch ms  every row Sale  by "id"  grams = "g"  where "kind" != "x"  ignore "a\"b", "c" }"#,
    );
    assert_eq!(
        (net.resolution, net.initial.choices[0][1].gives[0], net.initial.ages.len()),
        (Some(0.5), (1, 2), 1)
    );
    insta::assert_debug_snapshot!(net.layout);
}

#[test]
fn long_sums_stay_shallow() {
    let net =
        net(&format!("place p[20000] = 1  let x = sum(p)  let y = p[0]{}", " + p[1] - p[2]".repeat(5000)));
    let marking = vec![1; 20_000];
    let values: Vec<f64> =
        net.lets.iter().map(|one| one.value.eval(&Scope { marking: &marking, ..Scope::default() })).collect();
    assert_eq!(values, [20_000.0, 1.0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    /// Cuts and splices the reference's examples.
    #[test]
    fn damaged_models_are_answered_without_a_panic(example in 0..5_usize, cuts in prop::collection::vec(any::<(u16, u16, u8)>(), 1..4)) {
        let text = &code_blocks(include_str!("../../docs/language.md"))[example];
        let mut words: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for (at, from, how) in cuts {
            let (at, other) = (usize::from(at) % words.len(), words[usize::from(from) % words.len()]);
            match how % 3 {
                0 => _ = words.remove(at),
                1 => words[at] = other,
                _ => words.insert(at, other),
            }
        }
        let checked = with(&words.concat(), &[], None);
        prop_assert_eq!(checked.net.is_none(), checked.diagnostics.iter().any(|one| one.is_error()));
        prop_assert!(checked.diagnostics.iter().all(|one| one.help.is_some()));
        checked.files.render(&checked.diagnostics, Style::Plain);
    }
}
