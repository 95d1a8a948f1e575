//! `check`: each model's class.

use super::Format;
use super::figure::counted;
use super::json::Json;
use super::table::{Cell, Table};
use crate::ir::Class;
use std::io::{self, Write};

pub struct Finding {
    pub file: String,
    /// `None` if the model has errors.
    pub classification: Option<Classification>,
}

pub struct Classification {
    pub class: Class,
    pub reason: String,
    /// The number of tangible markings, if they could be counted.
    pub states: Option<usize>,
}

pub fn findings(out: &mut dyn Write, format: Format, findings: &[Finding]) -> io::Result<()> {
    match (format, findings) {
        (Format::Text, _) => findings.iter().try_for_each(|finding| finding.text(out)),
        (Format::Json, [only]) => Json::document(out, |json| only.json(json)),
        (Format::Json, _) => Json::document(out, |json| {
            json.array("models", |json| {
                findings.iter().try_for_each(|finding| json.item(|json| finding.json(json)))
            })
        }),
        (Format::Csv, _) => Table::new(out, format, ["file", "class", "states", "reason"])
            .fill(findings.iter().map(Finding::cells)),
    }
}

impl Finding {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(Classification { class, reason, states }) = &self.classification else { return Ok(()) };
        let states = states.map(|states| format!(", {}", counted(states, "state"))).unwrap_or_default();
        writeln!(out, "{}: ok{states}, class {} because {reason}", self.file, class.name())
    }

    fn json(&self, json: &mut Json) -> io::Result<()> {
        json.field("file", &self.file)?;
        json.field("ok", self.classification.is_some())?;
        let Some(Classification { class, reason, states }) = &self.classification else { return Ok(()) };
        json.field("class", class.name())?;
        json.field("reason", reason)?;
        json.field("states", states)
    }

    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let found = self.classification.iter().flat_map(|Classification { class, reason, states }| {
            [Cell::text(class.name()), states.map_or(Cell::Empty, Cell::Count), Cell::text(reason)]
        });
        [Cell::text(&self.file)].into_iter().chain(found)
    }
}
