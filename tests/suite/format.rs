//! The formatter.

use crate::models::{code_blocks, files_in};
use proptest::prelude::*;
use vss::syntax::{TokenKind, format, parse, tokens};

/// Models that are in the one style.
fn corpus() -> Vec<String> {
    let files = files_in("stdlib").into_iter().map(|(_, text)| text);
    files.chain(code_blocks(include_str!("../../docs/language.md"))).collect()
}

/// The tree without its spans.
fn shape(text: &str) -> String {
    let tree = parse(0, text);
    assert_eq!(tree.mistakes, [], "{text}");
    format!("{:?}", tree.declarations)
        .split("Span {")
        .map(|part| part.split_once('}').map_or(part, |(_, rest)| rest))
        .collect()
}

fn comments(text: &str) -> Vec<&str> {
    tokens(text).filter(|token| token.kind == TokenKind::Comment).map(|token| token.text).collect()
}

#[test]
fn the_projects_models_are_formatted() {
    for text in corpus() {
        assert_eq!(format(&text).unwrap(), text);
    }
}

#[test]
fn untidy_text_comes_out_in_one_style() {
    let untidy = r#"

time   in minutes use std . queues
const means=[ 1,2 , ]    // two


place a=1,b [ 3 ] var x~normal ( - 1,.5 ) rate-x^2
transition t:a+2*b[0]->{a:0.5,none:else}after fixed(5min)
 when not(a>1) and
 x<3 do x+=1,reset u
scenario s{p=1 q=2} scenario e{  }
for i in 0 .. 3{

  transition u[i] immediate   transition v[i] immediate

  // last
}
log{time "t" gaps by "id"}
observe y~case{a=>normal(0,1), // usual
else=>normal(0,9)}
transition a_long_name: a_first_place + a_second_place -> a_third_place after weibull(scale: 16, shape: 2) emit Done
instance left = Desk(arrival: weibull(scale: 56, shape: 2), service: weibull(scale: 34, shape: 2), door: Door)
place first_place, second_place, third_place, fourth_place, fifth_place, sixth_place, seventh_place, eighth_place
table f = {
 0: 1, 1: 2,
     2: 3 }
// end"#;
    insta::assert_snapshot!(format(untidy).unwrap());
}

#[test]
fn line_ends_are_kept_and_errors_are_refused() {
    assert_eq!(format("place a\r\nplace  b").unwrap(), "place a\r\nplace b\r\n");
    assert_eq!(format(" \n").unwrap(), "");
    assert_eq!(format("place a,").unwrap_err().len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(300) })]

    #[test]
    fn any_layout_keeps_its_tree_and_comments_and_settles_at_once(model in 0..9_usize, rarity in 5..100_u8, gaps in prop::collection::vec(any::<u8>(), 1..400)) {
        let original = &corpus()[model];
        let mut text = String::new();
        for (token, gap) in tokens(original).zip(gaps.iter().cycle()) {
            let gaps = ["\n", "\n\n\n", " // after\n", "\n// alone\n\n", "\t  "];
            let gap = if token.kind == TokenKind::Comment { "\n" } else { gaps.get(usize::from(gap % rarity)).unwrap_or(&" ") };
            text.extend([token.text, gap]);
        }
        let formatted = format(&text).unwrap();
        prop_assert_eq!(shape(&formatted), shape(original));
        prop_assert_eq!(comments(&formatted), comments(&text));
        prop_assert_eq!(format(&formatted).unwrap(), formatted);
    }
}
