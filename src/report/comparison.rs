//! `compare`: the posterior over candidates.

use super::Format;
use super::json::Json;
use super::table::{Cell, Table};
use crate::analysis::{Comparison, Verdict};
use std::io::{self, Write};

impl Comparison {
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
                Table::new(out, format, self.candidate_header()).fill(self.candidate_rows(only))
            }
            (Format::Text, _) => Table::new(out, format, self.trace_header()).fill(self.trace_rows()),
        }
    }

    fn json(&self, json: &mut Json, verdict: &Verdict) -> io::Result<()> {
        json.field("id", &verdict.id)?;
        json.field("best", verdict.best().map(|best| &self.candidates[best]))?;
        if self.has_scores {
            json.field("score", verdict.score())?;
        }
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
        let mut table = Table::new(
            out,
            Format::Csv,
            self.with_score(&["id", "best"], &[]).into_iter().map(String::from).chain(columns),
        );
        for verdict in &self.verdicts {
            let best = verdict.best().map_or(Cell::Empty, |best| Cell::text(&self.candidates[best]));
            let figures = verdict.log_likelihoods.iter().zip(&verdict.probabilities).flat_map(
                |(log_likelihood, &p)| {
                    [
                        log_likelihood.map_or(Cell::Empty, |value| Cell::Figure(value, 0.0)),
                        Cell::Probability(p),
                    ]
                },
            );
            table.row(
                [Cell::text(&verdict.id), best]
                    .into_iter()
                    .chain(self.score_cell(verdict.score()))
                    .chain(figures),
            )?;
        }
        table.flush()
    }

    pub(super) fn candidate_header(&self) -> Vec<&'static str> {
        self.with_score(&["candidate", "probability"], &["log-likelihood", ""])
    }

    pub(super) fn candidate_rows(&self, verdict: &Verdict) -> impl Iterator<Item = Vec<Cell<'_>>> {
        let impossible = (0..self.candidates.len()).filter(|&index| verdict.log_likelihoods[index].is_none());
        verdict.ranking().into_iter().chain(impossible).map(|index| {
            let figure = verdict.log_likelihoods[index]
                .map(|value| Cell::Figure(value, verdict.errors[index].max(1e-3)));
            let remark = if verdict.is_rejected { Cell::text("rejected") } else { Cell::Empty };
            let rest = figure.map_or([Cell::Empty, Cell::text("impossible")], |figure| [figure, remark]);
            self.standing(verdict, index)
                .into_iter()
                .chain(self.score_cell(verdict.scores[index]))
                .chain(rest)
                .collect()
        })
    }

    pub(super) fn trace_header(&self) -> Vec<&'static str> {
        self.with_score(&["id"], &["best", "probability", "next", "probability"])
    }

    /// A line for each trace, with its two likeliest candidates.
    pub(super) fn trace_rows(&self) -> impl Iterator<Item = Vec<Cell<'_>>> {
        self.verdicts.iter().map(|verdict| {
            let none = verdict.best().is_none().then(|| [Cell::text("(none)"), Cell::Empty]);
            let leaders = verdict.ranking().into_iter().map(|index| self.standing(verdict, index));
            let standings = none.into_iter().chain(leaders).take(2).flatten();
            [Cell::text(&verdict.id)]
                .into_iter()
                .chain(self.score_cell(verdict.score()))
                .chain(standings)
                .collect()
        })
    }

    fn with_score(&self, before: &[&'static str], after: &[&'static str]) -> Vec<&'static str> {
        [before, if self.has_scores { &["score"] } else { &[] }, after].concat()
    }

    fn score_cell(&self, score: Option<f64>) -> Option<Cell<'static>> {
        self.has_scores.then(|| Cell::score(score))
    }

    fn standing(&self, verdict: &Verdict, index: usize) -> [Cell<'_>; 2] {
        [Cell::text(&self.candidates[index]), Cell::Probability(verdict.probabilities[index])]
    }
}
