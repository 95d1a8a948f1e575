//! `run`: whether the log looks like one that the model could have written.

use super::figure::{probability, rounded};
use super::json::Json;
use super::table::printable;
use crate::analysis::adequacy::{Adequacy, Aspect, Check, Levels, Surprise};
use crate::net::Net;
use std::io::{self, Write};

/// A paragraph, unless the log is too short to say anything.
pub(super) fn text(adequacy: &Adequacy, out: &mut dyn Write, net: &Net) -> io::Result<()> {
    let Adequacy { checks, surprises, usual_share } = adequacy;
    let Some(least) = checks.iter().map(|check| check.p_value).reduce(f64::min) else { return Ok(()) };
    if checks.iter().any(|check| check.fails) {
        writeln!(out, "\nThe model does not fit the log, so the figures above may be wrong:")?;
    } else {
        writeln!(
            out,
            "\nThe log agrees with the model's predictions (least p-value {}).",
            probability(least)
        )?;
    }
    for check in checks.iter().filter(|check| check.fails) {
        writeln!(out, "- {} (p-value {})", complaint(net, check), p_value(check))?;
    }
    writeln!(
        out,
        "The median row has a log-likelihood of {}, and the least likely are:",
        rounded(*usual_share, 0.1)
    )?;
    surprises.iter().try_for_each(|Surprise { trace, row, share }| {
        let location = trace.files.locate(trace.rows.get(*row).line).to_string();
        writeln!(out, "  {}  {}", rounded(*share, 0.1), printable(&location))
    })
}

pub(super) fn json(adequacy: &Adequacy, json: &mut Json, net: &Net) -> io::Result<()> {
    let Adequacy { checks, surprises, usual_share } = adequacy;
    json.object("goodness_of_fit", |json| {
        json.field("agrees", (!checks.is_empty()).then(|| checks.iter().all(|check| !check.fails)))?;
        json.array("checks", |json| {
            checks.iter().try_for_each(|check| json.short_item(|json| check_json(json, net, check)))
        })?;
        json.field("median_log_likelihood", usual_share)?;
        json.array("surprises", |json| {
            surprises.iter().try_for_each(|surprise| {
                let trace = surprise.trace;
                let row = trace.rows.get(surprise.row);
                json.short_item(|json| {
                    json.field("id", &trace.id)?;
                    json.field("line", trace.files.locate(row.line).line)?;
                    json.time(&trace.clock, row.time)?;
                    json.field("log_likelihood", surprise.share)
                })
            })
        })
    })
}

fn check_json(json: &mut Json, net: &Net, check: &Check) -> io::Result<()> {
    match &check.aspect {
        Aspect::Timing(levels) => {
            json.field("of", "timing")?;
            json.field("tenths", levels.tenths)?;
        }
        Aspect::Column(column, levels) => {
            json.field("of", "column")?;
            json.field("name", &net.columns[*column].name.text)?;
            json.field("tenths", levels.tenths)?;
        }
        Aspect::Symbol { symbol, observed, expected } => {
            json.field("of", "symbol")?;
            json.field("name", &net.symbols[*symbol].name.text)?;
            json.field("observed", *observed as usize)?;
            json.field("expected", expected)?;
        }
    }
    json.field("predictions", check.forecasts)?;
    json.field("p_value", check.p_value)?;
    json.field("fails", check.fails)
}

pub(super) fn complaint(net: &Net, check: &Check) -> String {
    match &check.aspect {
        Aspect::Timing(levels) => {
            let how = how(levels, ["shorter", "longer"]);
            let may_be_rounded = net.resolution.is_none() && how.starts_with("not");
            let advice =
                if may_be_rounded { "; if the stamps are rounded, declare their `resolution`" } else { "" };
            format!("the waits between events are {how} predicted{advice}")
        }
        Aspect::Column(column, levels) => {
            format!(
                "the values of `{}` are {} predicted",
                net.columns[*column].name,
                how(levels, ["lower", "higher"])
            )
        }
        Aspect::Symbol { symbol, observed, expected } => format!(
            "`{}` came in {observed} of {} events looked at, against {expected:.1} predicted",
            net.symbols[*symbol].name, check.forecasts
        ),
    }
}

fn how(levels: &Levels, shifts: [&str; 2]) -> String {
    match (levels.shift.abs(), levels.scatter.abs()) {
        (..2.0, ..2.0) => "not distributed as".into(),
        (shift, scatter) if shift > scatter / 2.0 => {
            format!("{} than", shifts[usize::from(levels.shift > 0.0)])
        }
        _ => format!("{} scattered than", if levels.scatter > 0.0 { "more" } else { "less" }),
    }
}

pub(super) fn p_value(check: &Check) -> String {
    probability(check.p_value.max(1e-99))
}
