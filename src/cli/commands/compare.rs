//! `vss compare`

use crate::analysis::{Evaluation, posterior};
use crate::cli::error::{Error, Result, say};
use crate::cli::input::Input;
use crate::cli::job::{SharedOptions, complaints};
use crate::cli::logs;
use crate::cli::model::{Loaded, ModelOptions};
use crate::cli::output::PageOption;
use crate::cli::progress::Progress;
use crate::diagnostic::quoted_list;
use crate::net::{Net, TimeUnit};
use crate::report::{Comparison, Message, Verdict, html};
use crate::trace;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vss compare tester.vss --trace tester.csv\n  vss compare old.vss new.vss --trace week*.csv --pool"
)]
pub struct Args {
    /// Several models, or one that has scenarios
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// One or more logs; - is standard input
    #[arg(long = "trace", value_name = "LOG", required = true, num_args = 1..)]
    logs: Vec<PathBuf>,
    /// Assume that one candidate produced all the traces
    #[arg(long)]
    pool: bool,
    #[command(flatten)]
    page: PageOption,
    #[command(flatten)]
    options: SharedOptions,
}

struct Candidate {
    name: String,
    prior: f64,
    loaded: Loaded,
}

/// What a candidate made of the traces.
struct Scores {
    ids: Vec<String>,
    /// In the common unit of time; `None` for an impossible trace.
    evaluations: Vec<Option<Evaluation>>,
    complaints: String,
    /// Why it cannot have started the traces at 0.
    late_start: Option<Error>,
}

impl Args {
    pub fn run(self) -> Result {
        self.options.engine.start_threads()?;
        let candidates = self.candidates()?;
        check_comparable(&candidates)?;
        let (mut output, page) = (self.options.output.open()?, self.page.open()?);
        let mut scores = self.score_all(&candidates, &logs::open_all(&self.logs)?)?;
        if scores.iter().all(|scores| scores.late_start.is_some()) {
            return scores.swap_remove(0).late_start.map_or(Ok(()), Err);
        }
        check_same_evidence(&candidates, &scores)?;
        let verdicts = self.verdicts(&candidates, &scores);
        let comparison =
            Comparison { candidates: candidates.into_iter().map(|it| it.name).collect(), verdicts };
        page.map_or(Ok(()), |page| page.put(html::comparison(&comparison)))?;
        comparison.write(&mut output, self.options.output.format())?;
        output.commit()?;
        match comparison.verdicts.iter().all(|verdict| verdict.ranking().is_empty()) {
            true => Err(Error::Impossible(scores.into_iter().map(|scores| scores.complaints).collect())),
            false => Ok(()),
        }
    }

    fn candidates(&self) -> Result<Vec<Candidate>> {
        let [path] = &self.models[..] else { return self.model_candidates() };
        let base = self.options.model.load(path)?;
        if base.net().scenarios.is_empty() || self.options.model.scenario.is_some() {
            let error = Message::error("there is only one candidate");
            return Err(Error::usage(
                error.help("name several models, or one with `scenario` blocks and no `--scenario`"),
            ));
        }
        let candidates = base.net().scenarios.iter().map(|scenario| {
            let name = scenario.name.text.clone();
            let loaded =
                ModelOptions { scenario: Some(name.clone()), ..self.options.model.clone() }.load(path)?;
            Ok(Candidate { name, prior: scenario.prior, loaded })
        });
        candidates.collect()
    }

    /// Models go by their file's stem or, if those are not all different, by their path.
    fn model_candidates(&self) -> Result<Vec<Candidate>> {
        let stems = self
            .models
            .iter()
            .map(|path| path.file_stem().unwrap_or_default().display().to_string())
            .collect();
        let paths = self.models.iter().map(|path| path.display().to_string()).collect();
        let are_distinct = |names: &Vec<String>| names.iter().collect::<BTreeSet<_>>().len() == names.len();
        let names = [stems, paths].into_iter().find(are_distinct);
        let names = names.ok_or_else(|| Error::usage(Message::error("a model is named twice")))?;
        let prior = 1.0 / names.len() as f64;
        let candidate = |(name, path): (String, &PathBuf)| {
            Ok(Candidate { name, prior, loaded: self.options.model.load(path)? })
        };
        names.into_iter().zip(&self.models).map(candidate).collect()
    }

    fn score_all(&self, candidates: &[Candidate], inputs: &[Input]) -> Result<Vec<Scores>> {
        let unit = candidates.iter().find_map(|candidate| candidate.loaded.net().time_unit);
        if let Some(unit) = unit.filter(|&unit| {
            candidates.iter().any(|it| it.loaded.net().time_unit.is_some_and(|own| own != unit))
        }) {
            let unit = unit.name();
            say(Message::note(format!(
                "the units of time differ; log-likelihoods, and times that are numbers, are in {unit}"
            )));
        }
        let done = AtomicU64::new(0);
        let score =
            |candidate| self.score(candidate, inputs, unit, done.fetch_add(1, Ordering::Relaxed) == 0);
        let progress = Progress { done: &done, total: Some(candidates.len() as u64), unit: "candidates" };
        progress.show_during(|| candidates.iter().map(score).collect())
    }

    fn score(
        &self,
        candidate: &Candidate,
        inputs: &[Input],
        unit: Option<TimeUnit>,
        says_notes: bool,
    ) -> Result<Scores> {
        let (SharedOptions { log, engine, .. }, net) = (&self.options, candidate.loaded.net());
        let (traces, notes) = log.read_with(net, &trace::Options { unit, ..log.reading() }, inputs)?;
        notes.iter().filter(|_| says_notes).for_each(say);
        let answers = engine.analyse(&candidate.loaded, &traces, |analyst, trace| analyst.evaluate(trace))?;
        let per_event =
            unit.zip(net.time_unit).map_or(0.0, |(unit, own)| (unit.seconds() / own.seconds()).ln());
        let converted = |it: &Evaluation| Evaluation {
            log_likelihood: it.log_likelihood + per_event * it.events as f64,
            ..*it
        };
        Ok(Scores {
            ids: traces.iter().map(|trace| trace.id.clone()).collect(),
            evaluations: answers.iter().map(|answer| answer.found().map(converted)).collect(),
            complaints: complaints(&candidate.name, &answers),
            late_start: log.check_start(net, &traces).err(),
        })
    }

    fn verdicts(&self, candidates: &[Candidate], scores: &[Scores]) -> Vec<Verdict> {
        let verdict = |id: &str, traces: std::ops::Range<usize>| {
            let sums = |part: fn(&Evaluation) -> f64| -> Vec<Option<f64>> {
                let sum = |scores: &Scores| {
                    scores.evaluations[traces.clone()].iter().map(|it| it.as_ref().map(part)).sum()
                };
                scores.iter().map(sum).collect()
            };
            let log_likelihoods = sums(|evaluation| evaluation.log_likelihood);
            let weighed: Vec<_> =
                log_likelihoods.iter().zip(candidates).map(|(sum, it)| (*sum, it.prior)).collect();
            let errors =
                sums(|evaluation| evaluation.error).into_iter().map(Option::unwrap_or_default).collect();
            Verdict { id: id.to_string(), probabilities: posterior(&weighed), log_likelihoods, errors }
        };
        let ids = &scores[0].ids;
        match self.pool {
            true => vec![verdict("all", 0..ids.len())],
            false => ids.iter().enumerate().map(|(index, id)| verdict(id, index..index + 1)).collect(),
        }
    }
}

/// Likelihoods of different data say nothing about each other.
fn check_comparable(candidates: &[Candidate]) -> Result {
    fn scored(net: &Net) -> BTreeSet<&str> {
        net.columns
            .iter()
            .map(|column| column.name.text.as_str())
            .chain(net.has_events().then_some("symbol"))
            .collect()
    }
    let first = &candidates[0];
    let Some(other) = candidates.iter().find(|it| scored(it.loaded.net()) != scored(first.loaded.net()))
    else {
        return Ok(());
    };
    let says = |it: &Candidate| match quoted_list(scored(it.loaded.net()), "and") {
        columns if columns.is_empty() => format!("{} scores no column", it.name),
        columns => format!("{} scores {columns}", it.name),
    };
    Err(incomparable(format!("{}, but {}", says(first), says(other))))
}

fn check_same_evidence(candidates: &[Candidate], scores: &[Scores]) -> Result {
    if let Some(other) = scores.iter().position(|it| it.ids != scores[0].ids) {
        let (first, other) = (&candidates[0].name, &candidates[other].name);
        return Err(incomparable(format!("{first} and {other} find different traces in the log")));
    }
    for (trace, id) in scores[0].ids.iter().enumerate() {
        let events = candidates.iter().zip(scores);
        let mut events =
            events.filter_map(|(it, scores)| Some((&it.name, scores.evaluations[trace].as_ref()?.events)));
        if let Some(first) = events.next()
            && let Some(other) = events.find(|other| other.1 != first.1)
        {
            return Err(incomparable(format!(
                "{} scores {} events of {id}, but {} scores {}",
                first.0, first.1, other.0, other.1
            )));
        }
    }
    Ok(())
}

fn incomparable(why: String) -> Error {
    Message::error(why)
        .help("candidates can be compared only if they account for the same rows and columns")
        .into()
}
