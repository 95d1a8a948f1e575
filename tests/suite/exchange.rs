//! PNML in both directions, and pictures.

use crate::command::Folder;
use crate::models::{code_blocks, files_in};
use vss::analysis::{Analyst, Settings};
use vss::check::from_text;
use vss::ir::{Model, STATE_LIMIT, listing};
use vss::pnml::{export, import};
use vss::report::drawing::Drawing;
use vss::trace::{Rows, Trace};

#[test]
fn each_dialect_gives_a_model_that_checks() {
    for (name, bytes) in
        [("pipe", &include_bytes!("../pnml/pipe.xml")[..]), ("mined", include_bytes!("../pnml/mined.pnml"))]
    {
        let text = import(bytes).unwrap().text;
        from_text(&text).unwrap_or_else(|errors| panic!("{errors}"));
        insta::assert_snapshot!(name, text);
    }
}

#[test]
fn what_is_no_plain_net_is_refused_with_the_reason() {
    let nested = "<page>".repeat(100_000);
    let cases = [
        ("time,symbol", "not XML"),
        (&nested, "not XML"),
        ("<svg/>", "not PNML"),
        ("<net><place id='p'><hlinitialMarking/></place></net>", "coloured"),
        (
            "<net><referencePlace id='p' ref='p'/><transition id='t'/><arc id='a' source='p' target='t'/></net>",
            "`a` does not join",
        ),
    ];
    for (text, reason) in cases {
        assert!(import(text.as_bytes()).unwrap_err().contains(reason), "{reason}");
    }
}

#[test]
fn an_exported_net_comes_back_with_the_same_behaviour() {
    let original = from_text(
        "param speed: rate = 2  place raw = 3, good, scrap, spare, boost
         initial { boost: 0.3, none: else }
         transition make: raw -> { good: 0.75, 2 * scrap: else } after exponential(rate: speed) when good < 2 and raw > 1
         transition rush: raw -> good after exponential(mean: 2) when boost and not (scrap or spare >= 2)
         transition keep: 2 * scrap -> spare immediate weight 3
         transition redo: 2 * scrap -> raw immediate",
    )
    .unwrap();
    let exported = export(&original, "a <&> b");
    assert_eq!(exported.omissions, [] as [&str; 0]);
    let [before, after] = [original, from_text(&import(exported.text.as_bytes()).unwrap().text).unwrap()]
        .map(|net| {
            let (blank, model) =
                (Trace { rows: Rows::new(&net), ..Trace::default() }, Model::new(net).unwrap());
            let timeline =
                Analyst::new(&model, &Settings::default()).predict(&blank, 1.0, None).unwrap().timeline;
            timeline.places(timeline.times.len() - 1)[..5].to_vec()
        });
    assert!(
        before[3] > 0.1 && before.iter().zip(&after).all(|(x, y)| (x - y).abs() < 1e-7),
        "{before:?} {after:?}"
    );
}

#[test]
fn the_commands_name_what_they_leave_out() {
    let folder = Folder::new();
    insta::assert_snapshot!(folder.transcript(&[
        "compile rental.vss --emit pnml -o rental.pnml",
        "import rental.pnml",
        "import rental.csv",
        "compile rental.vss --emit svg --states",
        "compile tester.vss --emit dot --states",
    ]));
}

#[test]
fn a_drawing_has_the_classical_notation() {
    let net = from_text(
        "symbol Done  var heat = 0  place queue = 5
         component Desk() {
           place busy
           transition call: 2 * queue -> busy immediate priority 1 when not busy and (heat - 1) * 2 < 9
           transition serve: busy -> { queue: 0.25, none: else } after weibull(scale: 3, shape: 2) race age when queue emit Done do heat += 1
         }
         instance desk = Desk()",
    );
    insta::assert_snapshot!(Drawing::of_net(&net.unwrap()).unwrap().dot());
}

#[test]
fn pictures_are_well_formed_and_nothing_in_them_overlaps() {
    let pages = [include_str!("../../docs/language.md"), include_str!("../../docs/library.md")];
    let examples =
        files_in("examples").into_iter().map(|(_, text)| text).filter(|text| !text.contains("use \""));
    for text in examples.chain(pages.into_iter().flat_map(code_blocks)).chain([String::new()]) {
        let svg = Drawing::of_net(&from_text(&text).unwrap()).unwrap().svg().into_string();
        assert!(!svg.contains("NaN") && !svg.contains("inf\""), "{text}");
        let document = roxmltree::Document::parse(&svg).unwrap();
        let rectangle = |node: roxmltree::Node| {
            let number = |name| node.attribute(name)?.parse::<f64>().ok();
            match node.tag_name().name() {
                "ellipse" => Some([
                    number("cx")? - number("rx")?,
                    number("cy")? - number("ry")?,
                    2.0 * number("rx")?,
                    2.0 * number("ry")?,
                ]),
                _ => Some([number("x")?, number("y")?, number("width")?, number("height")?]),
            }
        };
        for is_group in [true, false] {
            let nodes =
                document.descendants().filter(|node| (node.attribute("class") == Some("group")) == is_group);
            let shapes: Vec<[f64; 4]> = nodes.filter_map(rectangle).collect();
            for (at, [x, y, width, height]) in shapes.iter().enumerate() {
                let meets = |other: &[f64; 4]| {
                    other[0] < x + width
                        && *x < other[0] + other[2]
                        && other[1] < y + height
                        && *y < other[1] + other[3]
                };
                assert!(*x >= 0.0 && *y >= 0.0 && !shapes[..at].iter().any(meets), "{text}");
            }
        }
    }
}

#[test]
fn a_classical_net_is_counted_beyond_the_census() {
    let states = |text: &str| listing(&Model::new(from_text(text).unwrap()).unwrap()).unwrap().states;
    let small = "place a = 5, b, c, done
        transition x: 2 * a -> { b: 0.5, b + c + done: else } after fixed(1) when c < 2
        transition y: b -> a after exponential(rate: 1) when a >= 1 and not c
        transition z: c -> a after fixed(2)";
    // Twelve tokens in a ring of eight places can lie in 19 choose 7 ways.
    let ring = "place p[8] = [12, 0, 0, 0, 0, 0, 0, 0]
        for i in 0..8 { transition t[i]: p[i] -> p[(i + 1) % 8] after exponential(rate: 1) }";
    let product = states(small).unwrap() * 50_388;
    assert!(product > STATE_LIMIT);
    assert_eq!(states(&format!("{small} {ring}")), Some(product));
}
