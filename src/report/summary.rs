//! What every analysis reports: how well the model explains the traces.

use super::figure::{counted, with_error};
use super::json::{Json, Time};
use super::table::{Cell, printable};
use super::{Answer, Report};
use crate::analysis::{Decoding, Evaluation, Prediction, Sensing, Timeline};
use crate::ir::Model;
use crate::net::Start;
use crate::trace::{Opening, Trace};
use std::io;

/// A result that comes with the evaluation of its trace.
pub trait Evaluated {
    fn evaluation(&self) -> &Evaluation;
}

impl Evaluated for Evaluation {
    fn evaluation(&self) -> &Evaluation {
        self
    }
}

impl<T> Evaluated for (Evaluation, T) {
    fn evaluation(&self) -> &Evaluation {
        &self.0
    }
}

impl Evaluated for Sensing {
    fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }
}

impl Evaluated for Decoding {
    fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }
}

impl Evaluated for Timeline {
    fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }
}

impl Evaluated for Prediction {
    fn evaluation(&self) -> &Evaluation {
        &self.timeline.evaluation
    }
}

/// The sums over the possible traces.
pub(super) struct Total {
    pub rows: usize,
    pub log_likelihood: f64,
    pub error: f64,
    pub work: u64,
    pub impossible: usize,
}

impl Total {
    pub fn of<T: Evaluated>(answers: &[Answer<T>]) -> Total {
        let mut total = Total { rows: 0, log_likelihood: 0.0, error: 0.0, work: 0, impossible: 0 };
        for answer in answers {
            let Some(evaluation) = answer.found().map(T::evaluation) else {
                total.impossible += 1;
                continue;
            };
            total.rows += evaluation.rows;
            total.log_likelihood += evaluation.log_likelihood;
            total.error += evaluation.error;
            total.work += evaluation.work;
        }
        total
    }
}

impl Report<'_> {
    /// The two lines that open a text report.
    pub(super) fn headline<T: Evaluated>(&mut self, answers: &[Answer<T>]) -> io::Result<()> {
        let total = Total::of(answers);
        let subject = match answers {
            [only] => printable(&only.trace.id).into_owned(),
            _ => counted(answers.len(), "trace"),
        };
        let start =
            answers.iter().find_map(|answer| Some(start_phrase(answer.trace, answer.found()?.evaluation())));
        let Some(start) = start else { return writeln!(self.out, "{subject}: impossible") };
        writeln!(
            self.out,
            "{subject}: {}, class {}, {start}",
            counted(total.rows, "row"),
            self.model.class().name()
        )?;
        write!(self.out, "log-likelihood {}", with_error(total.log_likelihood, total.error))?;
        if let ([_], Some(score)) = (answers, score(self.model, &answers[0])) {
            write!(self.out, ", score {}", Cell::score(score).rounded())?;
        }
        match total.impossible {
            0 => writeln!(self.out),
            count => writeln!(self.out, ", without {}", counted(count, "impossible trace")),
        }
    }

    /// A JSON report whose `details` stand at the top for one trace, and in each entry of `traces` for several.
    pub(super) fn json_by_trace<T: Evaluated>(
        &mut self,
        answers: &[Answer<T>],
        details: impl Fn(&mut Json, &Trace, &T) -> io::Result<()>,
    ) -> io::Result<()> {
        Json::document(self.out, |json| by_trace(json, self.model, answers, details))
    }
}

/// The fields of such a report.
pub(super) fn by_trace<T: Evaluated>(
    json: &mut Json,
    model: &Model,
    answers: &[Answer<T>],
    details: impl Fn(&mut Json, &Trace, &T) -> io::Result<()>,
) -> io::Result<()> {
    let of = |json: &mut Json, answer: &Answer<T>| {
        answer.found().map_or(Ok(()), |it| details(json, answer.trace, it))
    };
    json.field("rows", Total::of(answers).rows)?;
    if let [only] = answers {
        totals(json, model, answers, |_, _| Ok(()))?;
        return of(json, only);
    }
    totals(json, model, answers, of)
}

/// Writes the class, the total and `traces`, with `more` in each of its entries.
pub(super) fn totals<T: Evaluated>(
    json: &mut Json,
    model: &Model,
    answers: &[Answer<T>],
    more: impl Fn(&mut Json, &Answer<T>) -> io::Result<()>,
) -> io::Result<()> {
    let total = Total::of(answers);
    json.field("class", model.class().name())?;
    json.field("log_likelihood", (total.impossible == 0).then_some(total.log_likelihood))?;
    json.field("error", total.error)?;
    json.field("work", total.work)?;
    json.array("traces", |json| {
        answers.iter().try_for_each(|answer| {
            json.item(|json| entry(json, model, answer).and_then(|()| more(json, answer)))
        })
    })
}

fn entry<T: Evaluated>(json: &mut Json, model: &Model, answer: &Answer<T>) -> io::Result<()> {
    let trace = answer.trace;
    json.field("id", &trace.id)?;
    json.field("log_likelihood", answer.found().map(|found| found.evaluation().log_likelihood))?;
    if let Some(score) = score(model, answer) {
        json.field("score", score)?;
    }
    match answer.result.as_ref().map(T::evaluation) {
        Ok(evaluation) => {
            json.field("error", evaluation.error)?;
            json.field("start", start_name(evaluation.start))
        }
        Err(impossible) => json.object("impossible", |json| {
            let location = trace.files.locate(impossible.line);
            json.field("file", location.file)?;
            json.field("line", location.line)?;
            json.field("time", Time(&trace.clock, impossible.time))?;
            json.field("cause", &impossible.cause)
        }),
    }
}

/// `None` if the model does not say what is typical, and `Some(None)` for an impossible trace.
pub(super) fn score<T: Evaluated>(model: &Model, answer: &Answer<T>) -> Option<Option<f64>> {
    model.net().typical.map(|typical| Some(typical.score(answer.found()?.evaluation().log_likelihood)))
}

fn start_name(start: Start) -> &'static str {
    match start {
        Start::Fresh => "fresh",
        Start::Steady => "steady",
    }
}

pub(super) fn start_phrase(trace: &Trace, evaluation: &Evaluation) -> String {
    let start = start_name(evaluation.start);
    match trace.opening {
        Opening::AtZero => format!("{start} start at {}", trace.clock.show(0.0)),
        Opening::AtFirstRow => format!("{start} start at the first row"),
    }
}

/// The heading of the column that tells several traces apart.
pub(super) fn id_heading<T>(answers: &[T]) -> impl Iterator<Item = String> + use<T> {
    (answers.len() > 1).then(|| "id".to_string()).into_iter()
}

/// A trace's cell in that column.
pub(super) fn id_cell<'a, T>(answers: &[T], trace: &'a Trace) -> impl Iterator<Item = Cell<'a>> + use<'a, T> {
    (answers.len() > 1).then(|| Cell::text(&trace.id)).into_iter()
}
