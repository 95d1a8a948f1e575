//! `assess`: the errors to expect of the sensors.

use super::figure::counted;
use super::json::Json;
use super::table::{Cell, Table, printable};
use super::{Format, Report};
use crate::analysis::assess::{Accuracy, Assessment, Omission, Variant};
use crate::net::Net;
use std::io;

impl Report<'_> {
    pub fn assessment(&mut self, assessment: &Assessment) -> io::Result<()> {
        let net = self.model.net();
        match self.format {
            Format::Json => Json::document(self.out, |json| assessment_json(json, net, assessment)),
            Format::Csv => self.assessment_csv(assessment),
            Format::Text => self.assessment_text(assessment),
        }
    }

    fn assessment_csv(&mut self, assessment: &Assessment) -> io::Result<()> {
        let net = self.model.net();
        let header =
            ["sensor", "without", "prior_error", "error", "uncertainty", "observed_error", "removed"];
        let mut table = Table::new(self.out, self.format, header);
        for (index, (sensor, &prior)) in net.sensors.iter().zip(&assessment.priors).enumerate() {
            for (omission, accuracy) in lines(assessment, index) {
                let Accuracy { error, uncertainty, observed_error, .. } = accuracy;
                let names = [sensor.name.text.as_str(), omission.map_or("", |it| name(net, it))];
                let figures = [prior, error, uncertainty, observed_error, accuracy.removed(prior)];
                table
                    .row(names.map(Cell::text).into_iter().chain(figures.map(|it| Cell::Figure(it, 0.0))))?;
            }
        }
        table.flush()
    }

    fn assessment_text(&mut self, assessment: &Assessment) -> io::Result<()> {
        let net = self.model.net();
        let rows = counted(assessment.mean_rows.round() as usize, "row");
        writeln!(self.out, "{} of about {rows}\n", counted(assessment.runs, "simulated log"))?;
        let mut table = Table::new(self.out, self.format, ["sensor", "log", "error", "removed"]);
        for (sensor, &prior) in assessment.priors.iter().enumerate() {
            let digit = error_digit(prior);
            table.row([
                Cell::text(&net.sensors[sensor].name.text),
                Cell::text("none"),
                Cell::Figure(prior, digit),
            ])?;
            for (omission, accuracy) in lines(assessment, sensor) {
                let log = log_name(net, omission);
                let removed = Some(accuracy.removed(prior)).filter(|share| !share.is_nan());
                let removed =
                    removed.map_or(Cell::Empty, |share| Cell::text(format!("{:6.0}%", 100.0 * share)));
                table.row([Cell::Empty, Cell::text(log), Cell::Figure(accuracy.error, digit), removed])?;
            }
        }
        table.flush()?;
        unreadable(net, assessment).try_for_each(|sentence| writeln!(self.out, "\n{}", printable(&sentence)))
    }
}

/// A sentence for each omission that left the logs unreadable.
pub(super) fn unreadable(net: &Net, assessment: &Assessment) -> impl Iterator<Item = String> {
    assessment.variants.iter().filter_map(move |Variant { omission, accuracies }| {
        let (name, reason) = (name(net, (*omission)?), accuracies.as_ref().err()?.to_string());
        Some(format!("Without {name}, the logs could not be read: {}", reason.lines().next()?))
    })
}

pub(super) fn log_name(net: &Net, omission: Option<Omission>) -> String {
    omission.map_or("whole".into(), |omission| format!("without {}", name(net, omission)))
}

/// The last digit worth showing of a sensor's errors.
pub(super) fn error_digit(prior: f64) -> f64 {
    if prior > 0.0 { prior / 100.0 } else { 1.0 }
}

fn assessment_json(json: &mut Json, net: &Net, assessment: &Assessment) -> io::Result<()> {
    json.field("runs", assessment.runs)?;
    json.field("mean_rows", assessment.mean_rows)?;
    json.object("sensors", |json| {
        net.sensors.iter().zip(&assessment.priors).enumerate().try_for_each(|(index, (sensor, &prior))| {
            json.object(&sensor.name.text, |json| {
                json.field("prior_error", prior)?;
                let mut lines = lines(assessment, index);
                lines.next().map_or(Ok(()), |(_, whole)| accuracy_json(json, whole, prior))?;
                json.object("without", |json| {
                    lines.filter_map(|(omission, accuracy)| Some((omission?, accuracy))).try_for_each(
                        |(omission, accuracy)| {
                            json.object(name(net, omission), |json| accuracy_json(json, accuracy, prior))
                        },
                    )
                })
            })
        })
    })?;
    json.object("unreadable", |json| {
        assessment.variants.iter().try_for_each(|variant| match (variant.omission, &variant.accuracies) {
            (Some(omission), Err(failure)) => json.field(name(net, omission), failure.to_string()),
            _ => Ok(()),
        })
    })
}

fn accuracy_json(json: &mut Json, accuracy: Accuracy, prior: f64) -> io::Result<()> {
    json.field("error", accuracy.error)?;
    json.field("uncertainty", accuracy.uncertainty)?;
    json.field("observed_error", accuracy.observed_error)?;
    json.field("removed", accuracy.removed(prior))
}

/// One sensor's accuracy in each variant that could be read.
pub(super) fn lines(
    assessment: &Assessment,
    sensor: usize,
) -> impl Iterator<Item = (Option<Omission>, Accuracy)> {
    assessment
        .variants
        .iter()
        .filter_map(move |variant| Some((variant.omission, variant.accuracies.as_ref().ok()?[sensor])))
}

fn name(net: &Net, omission: Omission) -> &str {
    match omission {
        Omission::Symbol(symbol) => &net.symbols[symbol].name.text,
        Omission::Column(column) => &net.columns[column].name.text,
    }
}
