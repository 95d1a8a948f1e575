//! `run`: the sensors' posteriors.

use super::figure::{counted, probability, rounded};
use super::histogram::Histogram;
use super::json::{Json, Map};
use super::summary::{by_trace, id_cell, id_heading, score};
use super::table::{Cell, Table, printable};
use super::{Answer, Format, Report, adequacy};
use crate::analysis::adequacy::Adequacy;
use crate::analysis::{Reading, Sensing};
use crate::net::{Measure, Net, Sensor};
use crate::trace::Trace;
use std::io;

impl Report<'_> {
    pub fn sensings(&mut self, answers: &[Answer<Sensing>], adequacy: &Adequacy) -> io::Result<()> {
        let (model, net) = (self.model, self.model.net());
        match self.format {
            Format::Json => Json::document(self.out, |json| {
                by_trace(json, model, answers, |json, _, sensing| {
                    sensors_json(json, net, &sensing.readings)
                })?;
                adequacy::json(adequacy, json, net)
            }),
            Format::Csv => self.sensors_csv(answers),
            Format::Text => {
                self.headline(answers)?;
                if net.typical.is_some() && answers.len() > 1 {
                    writeln!(self.out)?;
                    self.table_of_traces(answers)?;
                }
                let found =
                    answers.iter().filter_map(|answer| Some((answer.trace, &answer.found()?.readings[..])));
                self.sensors_text(&found.collect::<Vec<_>>())?;
                adequacy::text(adequacy, self.out, net)
            }
        }
    }

    /// A blank line, a line for each sensor of each trace, and what the model says of the sensors.
    pub(super) fn sensors_text(&mut self, found: &[(&Trace, &[Reading])]) -> io::Result<()> {
        let net = self.model.net();
        if net.sensors.is_empty() || found.is_empty() {
            return Ok(());
        }
        writeln!(self.out)?;
        let has_figures = net.sensors.iter().any(|sensor| alternatives(net, sensor).is_none());
        let hidden = if has_figures { 0 } else { 3 };
        let figures = ["mean", "sd", "95% interval", "distribution"].into_iter().skip(hidden);
        let header = id_heading(found).chain(["sensor"].into_iter().chain(figures).map(String::from));
        let mut table = Table::new(self.out, self.format, header);
        for (trace, readings) in found {
            for (sensor, reading) in net.sensors.iter().zip(*readings) {
                table.row(
                    id_cell(found, trace)
                        .chain([Cell::text(&sensor.name.text)])
                        .chain(cells(net, sensor, reading).into_iter().skip(hidden)),
                )?;
            }
        }
        table.flush()?;
        let remarks =
            net.sensors.iter().zip(found[0].1).filter_map(|(sensor, reading)| remark(sensor, reading));
        for (index, remark) in remarks.enumerate() {
            writeln!(self.out, "{}{}", if index == 0 { "\n" } else { "" }, printable(&remark))?;
        }
        Ok(())
    }

    /// A line for each trace.
    fn sensors_csv(&mut self, answers: &[Answer<Sensing>]) -> io::Result<()> {
        let net = self.model.net();
        let parts = net.sensors.iter().flat_map(|sensor| {
            let parts = alternatives(net, sensor).unwrap_or_else(|| summary_parts(sensor));
            parts.into_iter().map(move |part| format!("{}.{part}", sensor.name))
        });
        let leading = ["id", "log_likelihood"].into_iter().chain(net.typical.map(|_| "score"));
        let header = leading.map(String::from).chain(parts);
        let mut table = Table::new(self.out, self.format, header);
        for answer in answers {
            let values = answer.found().into_iter().flat_map(|sensing| {
                let readings = net.sensors.iter().zip(&sensing.readings);
                let values = readings.flat_map(|(sensor, reading)| csv_values(net, sensor, reading));
                [sensing.evaluation.log_likelihood]
                    .into_iter()
                    .chain(score(self.model, answer).flatten())
                    .chain(values)
            });
            table.row(
                [Cell::text(&answer.trace.id)]
                    .into_iter()
                    .chain(values.map(|value| Cell::Figure(value, 0.0))),
            )?;
        }
        table.flush()
    }
}

pub(super) fn sensors_json(json: &mut Json, net: &Net, readings: &[Reading]) -> io::Result<()> {
    let mut sensors = net.sensors.iter().zip(readings);
    json.object("sensors", |json| {
        sensors.try_for_each(|(sensor, reading)| {
            json.object(&sensor.name.text, |json| reading_json(json, net, sensor, reading))
        })
    })
}

fn reading_json(json: &mut Json, net: &Net, sensor: &Sensor, reading: &Reading) -> io::Result<()> {
    json.field("mean", reading.mean)?;
    json.field("sd", reading.sd)?;
    json.field("interval", reading.interval)?;
    json.field("error", reading.error)?;
    if let Some(never) = reading.never {
        json.field("never", never)?;
    }
    if let Some(undefined) = reading.undefined {
        json.field("undefined", undefined)?;
    }
    if let Some(paths) = reading.paths {
        json.field("sampled_paths", paths)?;
    }
    match (chances(net, sensor, reading), &reading.distribution) {
        (Some(chances), _) => json.field("distribution", Map(chances.into_iter())),
        (None, Some(distribution)) => json.field("distribution", Map(distribution.iter().copied())),
        (None, None) => Ok(()),
    }
}

/// The mean, the spread, the interval and the shape.
fn cells<'a>(net: &Net, sensor: &Sensor, reading: &Reading) -> [Cell<'a>; 4] {
    if let Some(mut chances) = chances(net, sensor, reading) {
        chances.retain(|(_, p)| *p >= 5e-4);
        chances.sort_by(|a, b| b.1.total_cmp(&a.1));
        let chances: Vec<_> = chances.iter().map(|(name, p)| format!("{name} {}", probability(*p))).collect();
        return [Cell::Empty, Cell::Empty, Cell::Empty, Cell::text(chances.join(", "))];
    }
    let error = precision(reading);
    let interval = if reading.mean.is_nan() { String::new() } else { interval(reading).join(" to ") };
    let never =
        reading.never.filter(|never| *never > 0.0).map(|never| format!("never: {}", probability(never)));
    let undefined = reading.undefined.map(|chance| format!("undefined: {}", probability(chance)));
    let shape = Histogram::of(reading, 24).map(|histogram| histogram.sparkline());
    let shape = shape.into_iter().chain(never).chain(undefined).collect::<Vec<_>>().join("  ");
    [
        Cell::Figure(reading.mean, error),
        Cell::Figure(reading.sd, error),
        Cell::text(interval),
        Cell::text(shape),
    ]
}

/// The last digit worth showing: that of the mean's error, or the second of the spread, or the fifth.
pub(super) fn precision(reading: &Reading) -> f64 {
    let is_whole = reading.sd < 1e-9 && (reading.mean - reading.mean.round()).abs() < 1e-9;
    let finest = if is_whole { 1.0 } else { reading.mean.abs() * 1e-4 };
    reading.error.max(reading.sd / 10.0).max(finest)
}

pub(super) fn interval(reading: &Reading) -> [String; 2] {
    let error = if reading.distribution.is_some() { 1.0 } else { precision(reading) };
    [reading.interval.0, reading.interval.1].map(|end| rounded(end, error))
}

/// Which of a reading's figures rest on sampling.
pub(super) fn sampling(reading: &Reading) -> Option<String> {
    let what = if reading.computed { "The interval comes" } else { "The figures come" };
    reading.paths.map(|paths| format!("{what} from {}.", counted(paths, "sampled path")))
}

fn remark(sensor: &Sensor, reading: &Reading) -> Option<String> {
    let sampling = sampling(reading);
    let sentences: Vec<&str> = sensor.name.doc.lines().chain(sampling.as_deref()).collect();
    (!sentences.is_empty()).then(|| format!("{}: {}", sensor.name, sentences.join(" ")))
}

/// The values of a `which` sensor.
fn alternatives<'a>(net: &'a Net, sensor: &Sensor) -> Option<Vec<&'a str>> {
    let [Measure::Which(transitions)] = &sensor.measures[..] else { return None };
    Some(transitions.iter().map(|&id| net.transitions[id].name.text.as_str()).chain(["none"]).collect())
}

/// The values of a `which` sensor with their probabilities.
pub(super) fn chances<'a>(net: &'a Net, sensor: &Sensor, reading: &Reading) -> Option<Vec<(&'a str, f64)>> {
    let mut chances: Vec<_> = alternatives(net, sensor)?.into_iter().map(|name| (name, 0.0)).collect();
    reading.distribution.iter().flatten().for_each(|&(position, p)| chances[position as usize].1 = p);
    Some(chances)
}

fn summary_parts(sensor: &Sensor) -> Vec<&'static str> {
    let may_never =
        sensor.measures.iter().any(|it| matches!(it, Measure::FirstFiring(_) | Measure::FirstTrue(_)));
    ["mean", "sd", "low", "high"].into_iter().chain(may_never.then_some("never")).collect()
}

fn csv_values(net: &Net, sensor: &Sensor, reading: &Reading) -> Vec<f64> {
    let summary =
        [reading.mean, reading.sd, reading.interval.0, reading.interval.1, reading.never.unwrap_or(0.0)];
    match chances(net, sensor, reading) {
        Some(chances) => chances.into_iter().map(|(_, p)| p).collect(),
        None => summary[..summary_parts(sensor).len()].to_vec(),
    }
}
