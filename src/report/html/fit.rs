//! The page of `fit`: the estimates, and then what `run` would show with them.

use super::plot::{HEIGHT, WIDTH, label, pixel, plot};
use super::{Run, facts, page, prose, section, table};
use crate::analysis::fit::{Fit, Profile};
use crate::net::Net;
use crate::report::figure::rounded;
use crate::report::fit::{cells, profile_digit, remarks};
use crate::report::table::Cell;
use maud::{Markup, html};

/// The fall of the log-likelihood at the ends of a 95% interval.
const CRITICAL_FALL: f64 = 1.92;

/// The model of `run` has the estimates as its params.
pub fn fit(fit: &Fit, run: &Run) -> String {
    let net = run.model.net();
    let rows = net.params.iter().zip(&fit.estimates).map(|(param, estimate)| {
        let (name, doc) = (Cell::text(&param.name.text), Cell::text(&param.name.doc));
        [name].into_iter().chain(cells(estimate)).chain([doc]).collect()
    });
    let estimates = html! {
        @if !fit.converged { p.problem { "The fit stopped short of a maximum. These are the values where it stopped." } }
        (table(&["param", "value", "se", "95% interval", ""], rows))
        @for remark in remarks(net, fit) { p { (prose(&remark)) } }
        (facts(&[
            ("free params", fit.freedom.to_string()),
            ("AIC", format!("{:.2}", fit.aic())),
            ("BIC", format!("{:.2}", fit.bic())),
        ]))
    };
    let sections = html! {
        (run.answer())
        (section("Estimates", estimates))
        @if let Some(profile) = &fit.profile { (section("Profile likelihood", html! { div.cards { (curve(net, profile)) } })) }
        (run.details())
    };
    page(&run.title("fitted to"), &net.doc, sections)
}

fn curve(net: &Net, profile: &Profile) -> Markup {
    const DEEPEST: f64 = 3.0 * CRITICAL_FALL;
    let shown = || profile.points.iter().filter(|point| point.0.is_finite() && point.1 <= DEEPEST);
    let (low, high) = shown()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), point| (low.min(point.0), high.max(point.0)));
    let deepest = shown().map(|point| point.1).fold(1.5 * CRITICAL_FALL, f64::max);
    let x = |value: f64| WIDTH * (0.05 + 0.9 * (value - low) / (high - low).max(f64::MIN_POSITIVE));
    let y = |fall: f64| HEIGHT * fall.max(0.0) / deepest;
    let line: Vec<_> =
        shown().map(|&(value, fall)| format!("{},{}", pixel(x(value)), pixel(y(fall)))).collect();
    let text = |value: f64| rounded(value, profile_digit(profile));
    let shapes = html! {
        path.threshold d=(format!("M0 {}H{WIDTH}", pixel(y(CRITICAL_FALL)))) {}
        polyline.curve points=(line.join(" ")) {}
        @for &(value, fall) in shown() {
            circle.bar cx=(pixel(x(value))) cy=(pixel(y(fall))) r="2.5" { title { (text(value)) ": falls by " (rounded(fall, 0.01)) } }
        }
        @for share in [0.0, 0.5, 1.0] {
            @let value = low + share * (high - low);
            @if value.is_finite() { (label(x(value), &text(value))) }
        }
    };
    html! {
        figure.card {
            h3 { (net.params[profile.param].name.text) }
            p.remark {
                "95% interval: " (text(profile.interval.0)) " to " (text(profile.interval.1))
                ", where the log-likelihood is above the dashed line."
            }
            (plot(shapes))
        }
    }
}
