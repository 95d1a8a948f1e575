//! The page of `assess`.

use super::{drawing, facts, page, prose, section, table, without_folder};
use crate::analysis::assess::Assessment;
use crate::net::Net;
use crate::report::assessment::{error_digit, lines, log_name, unreadable};
use crate::report::figure::{counted, rounded};
use crate::report::table::Cell;
use maud::{Markup, html};

/// `name` is the model's.
pub fn assessment(name: &str, net: &Net, assessment: &Assessment) -> String {
    let sensors = html! {
        p.remark {
            "The error is the root mean square error to expect if the model is right, or for a " code { "which" }
            " sensor the chance of naming the wrong transition. The bars show how much of the error without a log is removed."
        }
        div.cards.wide { @for sensor in 0..net.sensors.len() { (card(net, assessment, sensor)) } }
        @for sentence in unreadable(net, assessment) { p { (prose(&sentence)) } }
    };
    let sections = html! {
        (facts(&[
            ("simulated", counted(assessment.runs, "log")),
            ("mean length", counted(assessment.mean_rows.round() as usize, "row")),
        ]))
        (section("Sensors", sensors))
        (drawing(net))
    };
    page(&format!("What a log of {} can reveal", without_folder(name)), &net.doc, sections)
}

fn card(net: &Net, assessment: &Assessment, sensor: usize) -> Markup {
    let (name, prior) = (&net.sensors[sensor].name, assessment.priors[sensor]);
    let digit = error_digit(prior);
    let rows = lines(assessment, sensor).map(|(omission, accuracy)| {
        let removed = Some(accuracy.removed(prior)).filter(|share| !share.is_nan());
        let log = Cell::text(log_name(net, omission));
        vec![log, Cell::Figure(accuracy.error, digit), removed.map_or(Cell::Empty, Cell::Probability)]
    });
    html! {
        figure.card {
            h3 { (name.text) }
            @if !name.doc.is_empty() { p.remark { (name.doc) } }
            @if let Some((_, whole)) = lines(assessment, sensor).next() {
                p.reading {
                    strong { (rounded(whole.error, digit)) } " is the error to expect"
                    span.remark { "Without a log it is " (rounded(prior, digit)) "." }
                }
            }
            (table(&["log", "error", "share removed"], rows))
        }
    }
}
