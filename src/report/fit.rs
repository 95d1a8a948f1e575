//! `fit`: the estimates, and what the logs leave open.

use super::figure::{counted, rounded};
use super::json::Json;
use super::summary::totals;
use super::table::{Cell, Table};
use super::{Answer, Format, Report};
use crate::analysis::fit::{Estimate, Fit, Profile, Standing};
use crate::diagnostic::quoted_list;
use crate::net::{Net, Param};
use crate::trace::Trace;
use std::io;

impl Report<'_> {
    pub fn fit(&mut self, traces: &[Trace], fit: &Fit) -> io::Result<()> {
        let (model, net) = (self.model, self.model.net());
        let answers: Vec<_> = traces
            .iter()
            .zip(&fit.evaluations)
            .map(|(trace, &it)| Answer { trace, result: Ok(it) })
            .collect();
        match (self.format, &fit.profile) {
            (Format::Json, _) => Json::document(self.out, |json| {
                fit_json(json, net, fit)?;
                totals(json, model, &answers, |_, _| Ok(()))
            }),
            (Format::Csv, Some(profile)) => self.profile_table(fit, profile),
            (Format::Csv, None) => {
                let rows = net.params.iter().zip(&fit.estimates).map(|(param, estimate)| {
                    let (se, (low, high)) = spread(estimate).unwrap_or((f64::NAN, (f64::NAN, f64::NAN)));
                    let figures = [estimate.value, se, low, high].map(|figure| Cell::Figure(figure, 0.0));
                    [Cell::text(&param.name.text)]
                        .into_iter()
                        .chain(figures)
                        .chain([Cell::text(status(estimate))])
                });
                Table::new(self.out, self.format, ["param", "value", "se", "low", "high", "status"])
                    .fill(rows)
            }
            (Format::Text, _) => {
                self.headline(&answers)?;
                self.fit_text(fit)
            }
        }
    }

    fn fit_text(&mut self, fit: &Fit) -> io::Result<()> {
        let params = self.model.net().params.iter().zip(&fit.estimates);
        let outcome = if fit.converged { "converged" } else { "NOT converged" };
        let freedom = counted(fit.freedom, "free param");
        writeln!(self.out, "{outcome}, {freedom}, AIC {:.2}, BIC {:.2}\n", fit.aic(), fit.bic())?;
        let rows =
            params.map(|(param, estimate)| [Cell::text(&param.name.text)].into_iter().chain(cells(estimate)));
        Table::new(self.out, self.format, ["param", "value", "se", "95% interval"]).fill(rows)?;
        for (index, remark) in remarks(self.model.net(), fit).enumerate() {
            writeln!(self.out, "{}{remark}", if index == 0 { "\n" } else { "" })?;
        }
        let Some(profile) = &fit.profile else { return Ok(()) };
        let [low, high] =
            [profile.interval.0, profile.interval.1].map(|end| rounded(end, profile_digit(profile)));
        let name = &self.model.net().params[profile.param].name;
        writeln!(self.out, "\nprofile of `{name}`: 95% interval {low} to {high}\n")?;
        self.profile_table(fit, profile)
    }

    fn profile_table(&mut self, fit: &Fit, profile: &Profile) -> io::Result<()> {
        let header = [&self.model.net().params[profile.param].name.text, "log_likelihood", "fall"];
        let (top, digit, is_text) =
            (fit.log_likelihood(), profile_digit(profile), self.format == Format::Text);
        let rows = profile.points.iter().map(|&(value, fall)| {
            let value = if value.abs() < digit / 1e3 && is_text { 0.0 } else { value };
            [Cell::Figure(value, digit), Cell::Figure(top - fall, 0.01), Cell::Figure(fall, 0.01)]
        });
        Table::new(self.out, self.format, header).fill(rows)
    }
}

fn fit_json(json: &mut Json, net: &Net, fit: &Fit) -> io::Result<()> {
    json.field("converged", fit.converged)?;
    json.field("steps", fit.steps)?;
    json.field("free_params", fit.freedom)?;
    json.field("aic", fit.aic())?;
    json.field("bic", fit.bic())?;
    json.object("params", |json| {
        net.params.iter().zip(&fit.estimates).try_for_each(|(param, estimate)| {
            json.object(&param.name.text, |json| {
                json.field("value", estimate.value)?;
                json.field("se", spread(estimate).map(|spread| spread.0))?;
                json.field("interval", spread(estimate).map(|spread| spread.1))?;
                json.field("status", status(estimate))?;
                if let Standing::Tied(others) = &estimate.standing {
                    json.field(
                        "tied_to",
                        others.iter().map(|&other| &net.params[other].name.text).collect::<Vec<_>>(),
                    )?;
                }
                remark(net, param, estimate).map_or(Ok(()), |remark| json.field("remark", remark))
            })
        })
    })?;
    let Some(profile) = &fit.profile else { return Ok(()) };
    json.object("profile", |json| {
        json.field("param", &net.params[profile.param].name.text)?;
        json.field("interval", profile.interval)?;
        json.array("points", |json| {
            profile.points.iter().try_for_each(|(value, fall)| {
                json.short_item(|json| {
                    json.field("value", value)?;
                    json.field("log_likelihood", fit.log_likelihood() - fall)
                })
            })
        })
    })
}

pub(super) fn cells<'a>(estimate: &Estimate) -> [Cell<'a>; 3] {
    if let Some((se, (low, high))) = spread(estimate) {
        let digit = se.min(estimate.value.abs().max(se / 100.0)) / 10.0;
        let interval = format!("{} to {}", rounded(low, digit), rounded(high, digit));
        return [Cell::Figure(estimate.value, digit), Cell::Figure(se, digit), Cell::text(interval)];
    }
    let value = match estimate.standing {
        Standing::AtBound(bound) if bound.is_finite() => bound,
        _ => estimate.value,
    };
    let digit = if value.fract() == 0.0 { 1.0 } else { value.abs() / 1e3 };
    [Cell::Figure(value, digit), Cell::Empty, Cell::text(status(estimate).replace('_', " "))]
}

fn spread(estimate: &Estimate) -> Option<(f64, (f64, f64))> {
    match estimate.standing {
        Standing::Determined { se, interval } => Some((se, interval)),
        _ => None,
    }
}

fn status(estimate: &Estimate) -> &'static str {
    match estimate.standing {
        Standing::Determined { .. } => "determined",
        Standing::Fixed => "fixed",
        Standing::AtBound(_) | Standing::FillsChoice => "at_bound",
        Standing::AtCorner => "at_corner",
        Standing::Idle | Standing::Tied(_) => "undetermined",
    }
}

/// What the logs leave open. Params that are tied to each other share one remark.
pub(super) fn remarks(net: &Net, fit: &Fit) -> impl Iterator<Item = String> {
    let params = net.params.iter().zip(&fit.estimates).enumerate();
    params.filter_map(move |(index, (param, estimate))| match &estimate.standing {
        Standing::Tied(others) if others.iter().any(|&other| other < index) => None,
        _ => remark(net, param, estimate),
    })
}

fn remark(net: &Net, param: &Param, estimate: &Estimate) -> Option<String> {
    let name = &param.name;
    let profile = format!("`--profile {name}` gives an interval");
    Some(match &estimate.standing {
        Standing::Determined { .. } | Standing::Fixed => return None,
        Standing::AtBound(bound) if bound.is_finite() => {
            format!("`{name}` is at its bound of {bound}; {profile}.")
        }
        Standing::AtBound(bound) => {
            let way = if *bound > 0.0 { "larger" } else { "smaller" };
            format!("`{name}` has no best value: the {way} it is, the likelier the log; {profile}.")
        }
        Standing::FillsChoice => {
            format!("`{name}` takes all that the other probabilities of its choice leave; {profile}.")
        }
        Standing::AtCorner => {
            format!("The likelihood has a sharp peak or a cliff at this value of `{name}`; {profile}.")
        }
        Standing::Idle => {
            format!("The log says nothing about `{name}`: its likelihood is the same for other values.")
        }
        Standing::Tied(others) if others.is_empty() => {
            format!("The log says too little about `{name}` for a standard error; {profile}.")
        }
        Standing::Tied(others) => {
            let others = quoted_list(others.iter().map(|&other| &net.params[other].name), "and");
            format!("The log cannot separate `{name}` from {others}; hold one of them with `--fix`.")
        }
    })
}

/// The last digit worth showing of the curve's values.
pub(super) fn profile_digit(profile: &Profile) -> f64 {
    let width = profile.interval.1 - profile.interval.0;
    if width.is_normal() { width / 200.0 } else { 1e-4 }
}
