//! What the compiler says about bad models.

use crate::models::{code_blocks, diagnose, files_in};
use vss::diagnostic::{Code, Style};

fn codes(text: &str) -> Vec<Code> {
    diagnose(text).diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
}

#[test]
fn each_newcomers_mistake_gets_one_message_with_a_fix() {
    let models = files_in("tests/mistakes");
    assert!(models.len() >= 20);
    for (name, text) in models {
        let checked = diagnose(&text);
        let output = checked.files.render(&checked.diagnostics, Style::Plain);
        assert!(matches!(&checked.diagnostics[..], [only] if only.help.is_some()), "{name}:\n{output}");
        insta::with_settings!({ snapshot_path => "../mistakes", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, format!("{text}\n{output}"));
        });
    }
}

#[test]
fn an_offered_edit_removes_the_error() {
    let mut edited = 0;
    for (name, mut text) in files_in("tests/mistakes") {
        if let Some(edit) = diagnose(&text).diagnostics.remove(0).edit {
            text.replace_range(edit.span.range(), &edit.text);
            assert!(codes(&text).iter().all(|code| !code.is_error()), "{name}:\n{text}");
            edited += 1;
        }
    }
    assert!(edited >= 20);
}

#[test]
fn one_run_reports_all_errors_and_nothing_that_follows_from_them() {
    let text = "time in minutes
symbol Ok, Defect
param p: probability = 1.5
place queue idle = 1
const size = 2 +* 3
place stock[size]
let load = stock[0] + missing
transition make: idle -> queue after normal(5, 0) emit { Defect: p, Ok: else }
transition pack: queue -> nowhere after exponential(rate: 2 min) when load > 1
component Unused(n: integer) { place busy = m }
sensor bad = count(make emits Defect) + count(pak)
";
    let checked = diagnose(text);
    insta::with_settings!({ snapshot_path => "../mistakes", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("many_at_once", format!("{text}\n{}", checked.files.render(&checked.diagnostics, Style::Short)));
    });
}

#[test]
fn every_code_is_explained_with_a_wrong_and_a_right_example() {
    for &code in Code::ALL {
        let [wrong, right] = &code_blocks(code.explanation())[..] else {
            panic!("{code} lacks its examples")
        };
        assert_eq!(codes(wrong), [code], "{wrong}");
        assert_eq!(codes(right), [], "{right}");
    }
}

#[test]
fn a_warning_must_hold_in_every_copy() {
    let ring = "place p[3] = [1, 0, 0]\nfor i in 0..3 { transition t[i]: p[i] -> p[(i + 1) % 3] after fixed(1) when i < 2 }";
    assert_eq!(codes(ring), []);
}

#[test]
fn a_cap_beyond_the_explored_states_is_still_a_cap() {
    let queue = |guard| {
        format!(
            "place q\ntransition a: none -> q after fixed(1) {guard}\ntransition b: q -> none after fixed(2)"
        )
    };
    assert_eq!(codes(&queue("when q < 5000000")), []);
    assert_eq!(codes(&queue("when q >= 0")), [Code::Unbounded]);
}

#[test]
fn a_transition_is_dead_if_an_immediate_always_comes_first() {
    let text = "place a = 1\ntransition fast: a -> none immediate\ntransition slow: a -> none after fixed(1)";
    assert_eq!(codes(text), [Code::NeverFires]);
}

#[test]
fn limits_are_refused_and_name_a_declaration() {
    let doubling = |step: fn(usize) -> String| (1..80).map(step).collect::<String>();
    let texts = [
        format!("let x = {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
        format!("let x = {}1", "-".repeat(100_000)),
        format!("let x = 2{}", " ^ 2".repeat(10_000)),
        format!("let x = [1]{}", "[0]".repeat(10_000)),
        format!("place p let x = p{}", " * p".repeat(10_000)),
        "place p[1000][1000][1000]".to_owned(),
        "for i in 0..1e15 { transition t[i] immediate }".to_owned(),
        "for i in 0..1e5 { for j in 0..1e5 {} }".to_owned(),
        "component C() { instance a = C() instance b = C() } instance c = C()".to_owned(),
        format!("place a0 {}", doubling(|i| format!("let a{i} = a{0} + a{0} ", i - 1))),
        format!(
            "fn f0(x: real) = x {} let y = f79(1)",
            doubling(|i| format!("fn f{i}(x: real) = f{0}(x) + f{0}(x) ", i - 1))
        ),
        format!("let a0 = 1 {}", doubling(|i| format!("let a{i} = [a{0}, a{0}] ", i - 1))),
        format!(
            "let a0 = fixed(1) {}",
            doubling(|i| format!("let a{i} = mixture {{ a{0}: 1, a{0}: 1 }} ", i - 1))
        ),
        "for i in 0..5000 { let x[i] = x[i + 1] } let x[5000] = 1".to_owned(),
    ];
    for text in texts {
        assert_eq!(codes(&text), [Code::Limit], "{}", &text[..text.len().min(80)]);
    }
}
