//! The goodness of fit: a verdict, the checks behind it, and where the outcomes fell in their predictions.

use super::plot::{HEIGHT, WIDTH, label, pixel, plot};
use super::{prose, section, table};
use crate::analysis::adequacy::{Adequacy, Aspect, Check, Levels};
use crate::net::Net;
use crate::report::adequacy::{complaint, p_value};
use crate::report::figure::{counted, probability};
use crate::report::table::Cell;
use maud::{Markup, html};

/// Nothing, unless a check fails.
pub fn warning(net: &Net, adequacy: &Adequacy) -> Markup {
    let failed: Vec<&Check> = adequacy.checks.iter().filter(|check| check.fails).collect();
    html! {
        @if !failed.is_empty() {
            div.problem {
                "The model does not fit the log, so the figures on this page may be wrong:"
                ul { @for check in failed { li { (prose(&complaint(net, check))) } } }
            }
        }
    }
}

/// Nothing, if the log is too short to say anything.
pub fn checks(net: &Net, adequacy: &Adequacy) -> Markup {
    if adequacy.checks.is_empty() {
        return html! {};
    }
    let agrees = adequacy.checks.iter().all(|check| !check.fails);
    let body = html! {
        p {
            @if agrees { "The log agrees with the model's predictions. " } @else { "The model does not fit the log. " }
            span.remark { "Each row is predicted from those before it. A right model gives bars that are level, mostly within the band." }
        }
        div.cards {
            @for check in &adequacy.checks {
                @match &check.aspect {
                    Aspect::Timing(levels) => (card("Waits between events", ["shorter", "longer"], check, levels)),
                    Aspect::Column(column, levels) => (card(&net.columns[*column].name.text, ["lower", "higher"], check, levels)),
                    Aspect::Symbol { .. } => {},
                }
            }
            (symbols(net, &adequacy.checks))
        }
    };
    section("Goodness of fit", body)
}

fn card(title: &str, [low, high]: [&str; 2], check: &Check, levels: &Levels) -> Markup {
    let reach = 1.96 * (0.1 * 0.9 / check.forecasts as f64).sqrt();
    let tallest = levels.tenths.into_iter().fold(0.1 + reach, f64::max);
    let (y, step) = (|share: f64| HEIGHT * (1.0 - share.max(0.0) / tallest), WIDTH / 10.0);
    let shapes = html! {
        @for (index, &share) in levels.tenths.iter().enumerate() {
            rect.bar x=(pixel(step * (index as f64 + 0.06))) y=(pixel(y(share))) width=(pixel(step * 0.88)) height=(pixel(HEIGHT - y(share))) {
                title { (probability(share)) " fell in tenth " (index + 1) }
            }
        }
        rect.allowed y=(pixel(y(0.1 + reach))) width=(WIDTH) height=(pixel(y(0.1 - reach) - y(0.1 + reach))) {}
        (label(step, low)) (label(WIDTH / 2.0, "as predicted")) (label(WIDTH - step, high))
    };
    html! {
        figure.card.fails[check.fails] {
            h3 { (title) }
            p.remark { (counted(check.forecasts, "prediction")) ", p-value " (p_value(check)) }
            (plot(shapes))
        }
    }
}

fn symbols(net: &Net, checks: &[Check]) -> Markup {
    let row = |check: &Check| {
        let Aspect::Symbol { symbol, observed, expected } = check.aspect else { return None };
        let name = Cell::text(&net.symbols[symbol].name.text);
        Some(vec![
            name,
            Cell::Count(observed as usize),
            Cell::Figure(expected, 0.1),
            Cell::text(p_value(check)),
        ])
    };
    let rows: Vec<_> = checks.iter().filter_map(row).collect();
    let fails = checks.iter().any(|check| check.fails && matches!(check.aspect, Aspect::Symbol { .. }));
    html! {
        @if !rows.is_empty() {
            figure.card.fails[fails] {
                h3 { "Symbols" }
                p.remark { "Among the events that were looked at" }
                (table(&["", "seen", "predicted", "p-value"], rows))
            }
        }
    }
}
