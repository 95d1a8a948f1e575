//! `compare`: the posterior over candidates.

use super::Format;
use super::json::Json;
use super::table::{Cell, Table};
use crate::analysis::{Comparison, Verdict};
use std::io::{self, Write};

impl Comparison {
    pub(super) const CANDIDATE_HEADER: [&str; 4] = ["candidate", "probability", "log-likelihood", ""];
    pub(super) const TRACE_HEADER: [&str; 5] = ["id", "best", "probability", "next", "probability"];

    pub fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        match (format, &self.verdicts[..]) {
            (Format::Json, [only]) => Json::document(out, |json| self.json(json, only)),
            (Format::Json, all) => Json::document(out, |json| {
                json.array("traces", |json| {
                    all.iter().try_for_each(|verdict| json.item(|json| self.json(json, verdict)))
                })
            }),
            (Format::Csv, _) => self.csv(out),
            (Format::Text, [only]) => {
                Table::new(out, format, Self::CANDIDATE_HEADER).fill(self.candidate_rows(only))
            }
            (Format::Text, _) => Table::new(out, format, Self::TRACE_HEADER).fill(self.trace_rows()),
        }
    }

    fn json(&self, json: &mut Json, verdict: &Verdict) -> io::Result<()> {
        json.field("id", &verdict.id)?;
        json.field("best", verdict.ranking().first().map(|&best| &self.candidates[best]))?;
        json.object("candidates", |json| {
            self.candidates.iter().enumerate().try_for_each(|(index, name)| {
                json.object(name, |json| {
                    json.field("log_likelihood", verdict.log_likelihoods[index])?;
                    json.field("error", verdict.errors[index])?;
                    json.field("probability", verdict.probabilities[index])
                })
            })
        })
    }

    fn csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let columns = self
            .candidates
            .iter()
            .flat_map(|name| [format!("{name}.log_likelihood"), format!("{name}.probability")]);
        let mut table =
            Table::new(out, Format::Csv, ["id", "best"].map(String::from).into_iter().chain(columns));
        for verdict in &self.verdicts {
            let best =
                verdict.ranking().first().map_or(Cell::Empty, |&best| Cell::text(&self.candidates[best]));
            let figures = verdict.log_likelihoods.iter().zip(&verdict.probabilities).flat_map(
                |(log_likelihood, &p)| {
                    [
                        log_likelihood.map_or(Cell::Empty, |value| Cell::Figure(value, 0.0)),
                        Cell::Probability(p),
                    ]
                },
            );
            table.row([Cell::text(&verdict.id), best].into_iter().chain(figures))?;
        }
        table.flush()
    }

    pub(super) fn candidate_rows(&self, verdict: &Verdict) -> impl Iterator<Item = Vec<Cell<'_>>> {
        let impossible = (0..self.candidates.len()).filter(|&index| verdict.log_likelihoods[index].is_none());
        verdict.ranking().into_iter().chain(impossible).map(|index| {
            let score = verdict.log_likelihoods[index]
                .map(|value| Cell::Figure(value, verdict.errors[index].max(1e-3)));
            let rest = score.map_or([Cell::Empty, Cell::text("impossible")], |score| [score, Cell::Empty]);
            [self.standing(verdict, index), rest].concat()
        })
    }

    /// A line for each trace, with its two likeliest candidates.
    pub(super) fn trace_rows(&self) -> impl Iterator<Item = Vec<Cell<'_>>> {
        self.verdicts.iter().map(|verdict| {
            let ranking = verdict.ranking();
            let none = ranking.is_empty().then(|| Cell::text("(none)"));
            let leaders = ranking.iter().take(2).flat_map(|&index| self.standing(verdict, index));
            [Cell::text(&verdict.id)].into_iter().chain(none).chain(leaders).collect()
        })
    }

    fn standing(&self, verdict: &Verdict, index: usize) -> [Cell<'_>; 2] {
        [Cell::text(&self.candidates[index]), Cell::Probability(verdict.probabilities[index])]
    }
}
