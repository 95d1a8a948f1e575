//! `vss compare`

use crate::analysis::{Comparison, Entrant, Incomparable, check_same_columns, common_unit};
use crate::cli::error::{Error, Result, say};
use crate::cli::input::Input;
use crate::cli::job::{SharedOptions, complaints};
use crate::cli::logs;
use crate::cli::model::{Loaded, ModelOptions};
use crate::cli::page::{PageOption, about_run};
use crate::cli::progress::Progress;
use crate::report::{Answer, Message, html};
use crate::trace::{self, Trace};
use rayon::prelude::*;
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
    /// Name no candidate for a stroke whose score is below this
    #[arg(long, value_name = "SCORE", num_args = 0..=1, default_missing_value = "-1", require_equals = true, value_parser = finite)]
    reject: Option<f64>,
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

/// What a candidate made of the traces, and what there is to say about it.
struct Scores<'a> {
    entrant: Entrant<'a>,
    /// Why traces are impossible, in full and, if there is only one trace, in a line.
    complaints: String,
    objection: Option<Message>,
    /// Why it cannot have started the traces at 0.
    late_start: Result,
}

impl Args {
    pub fn run(self) -> Result {
        self.options.engine.start_threads()?;
        let candidates = self.candidates()?;
        check_same_columns(candidates.iter().map(|it| (it.name.as_str(), it.loaded.net())))
            .map_err(refusal)?;
        self.check_scores(&candidates)?;
        candidates.iter().for_each(|it| self.options.engine.note_unused(&it.loaded));
        let (mut output, page) = (self.options.output.open()?, self.page.open()?);
        let inputs = logs::open_all(&self.logs)?;
        let mut scores = self.score_all(&candidates, &inputs)?;
        if scores.iter().all(|scores| scores.late_start.is_err()) {
            return scores.swap_remove(0).late_start;
        }
        let (entrants, remarks): (Vec<_>, Vec<_>) =
            scores.into_iter().map(|it| (it.entrant, (it.complaints, it.objection))).unzip();
        let mut comparison = Comparison::new(&entrants, self.pool).map_err(refusal)?;
        self.reject.into_iter().for_each(|least| comparison.reject_below(least));
        page.map_or(Ok(()), |page| page.put(self.page_text(&comparison, &candidates, &inputs)?))?;
        comparison.write(&mut output, self.options.output.format())?;
        output.commit()?;
        if comparison.verdicts.iter().all(|verdict| verdict.ranking().is_empty()) {
            return Err(Error::Impossible(remarks.into_iter().map(|(complaints, _)| complaints).collect()));
        }
        remarks.into_iter().filter_map(|(_, objection)| objection).for_each(say);
        if comparison.verdicts.iter().all(|verdict| verdict.best().is_none()) {
            return Err(Error::Impossible(
                Message::note("no stroke has a score that is high enough").to_string(),
            ));
        }
        Ok(())
    }

    fn page_text(
        &self,
        comparison: &Comparison,
        candidates: &[Candidate],
        inputs: &[Input],
    ) -> Result<String> {
        let best = match &comparison.verdicts[..] {
            [only] => only.best().map(|best| &candidates[best]),
            _ => None,
        };
        let Some(Candidate { name, loaded, .. }) = best else {
            return Ok(html::comparison(comparison, None));
        };
        let SharedOptions { log, engine, .. } = &self.options;
        let unit = common_unit(candidates.iter().map(|candidate| candidate.loaded.net()));
        let (traces, _) = log.read_with(loaded.net(), &trace::Options { unit, ..log.reading() }, inputs)?;
        let answers = engine.analyse(loaded, &traces, |analyst, trace| analyst.sense(trace))?;
        let write = |run: &html::Run| html::comparison(comparison, Some(&html::Run { name, ..*run }));
        about_run(
            engine,
            loaded,
            &answers,
            &engine.judge(loaded, answers.iter().map(|answer| answer.trace)),
            write,
        )
    }

    fn check_scores(&self, candidates: &[Candidate]) -> Result {
        let unscored =
            candidates.iter().find(|it| self.reject.is_some() && it.loaded.net().typical.is_none());
        let Some(Candidate { name, .. }) = unscored else { return Ok(()) };
        let error = Message::error(format!("`--reject` needs scores, and {name} gives none"));
        Err(Error::usage(error.help("`vss learn strokes` writes the `typical` line that defines them")))
    }

    fn candidates(&self) -> Result<Vec<Candidate>> {
        let [path] = &self.models[..] else { return self.model_candidates() };
        let base = self.options.model.load(path)?;
        if base.net().scenarios.is_empty() || self.options.model.scenario.is_some() {
            if self.reject.is_some() {
                return self.model_candidates();
            }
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
        names.into_par_iter().zip(&self.models).map(candidate).collect::<Vec<_>>().into_iter().collect()
    }

    fn score_all<'a>(&self, candidates: &'a [Candidate], inputs: &[Input]) -> Result<Vec<Scores<'a>>> {
        let nets = || candidates.iter().map(|candidate| candidate.loaded.net());
        let unit = common_unit(nets());
        if let Some(unit) =
            unit.filter(|&unit| nets().any(|net| net.time_unit.is_some_and(|own| own != unit)))
        {
            let what = "log-likelihoods, and times that are numbers,";
            say(Message::note(format!("the units of time differ; {what} are in {}", unit.name())));
        }
        let done = AtomicU64::new(0);
        let reading = trace::Options { unit, ..self.options.log.reading() };
        let score_alike = |alike: &&'a [Candidate]| -> Result<_> {
            let (traces, notes) = self.options.log.read_with(alike[0].loaded.net(), &reading, inputs)?;
            let all = alike.par_iter().map(|candidate| self.score(candidate, &traces));
            let counted = all.inspect(|_| _ = done.fetch_add(1, Ordering::Relaxed));
            Ok((counted.collect::<Vec<_>>(), notes))
        };
        let groups: Vec<_> =
            candidates.chunk_by(|a, b| trace::read_alike(a.loaded.net(), b.loaded.net())).collect();
        let progress = Progress { done: &done, total: Some(candidates.len() as u64), unit: "candidates" };
        let scored = progress.show_during(|| groups.par_iter().map(score_alike).collect::<Vec<_>>());
        let scored = scored.into_iter().collect::<Result<Vec<_>>>()?;
        scored[0].1.iter().for_each(say);
        scored.into_iter().flat_map(|(scores, _)| scores).collect()
    }

    fn score<'a>(&self, candidate: &'a Candidate, traces: &[Trace]) -> Result<Scores<'a>> {
        let (SharedOptions { log, engine, .. }, Candidate { name, prior, loaded }) =
            (&self.options, candidate);
        let net = loaded.net();
        let answers = engine.analyse(loaded, traces, |analyst, trace| analyst.evaluate(trace))?;
        let objection = match &answers[..] {
            [Answer { trace, result: Err(why) }] => {
                Some(Message::note(format!("{}: for {name}, {}", trace.files.locate(why.line), why.cause)))
            }
            _ => None,
        };
        let ids = traces.iter().map(|trace| trace.id.clone()).collect();
        let evaluations = answers.iter().map(|answer| answer.found().copied()).collect();
        let entrant = Entrant { name, prior: *prior, net, ids, evaluations };
        Ok(Scores {
            entrant,
            complaints: complaints(name, &answers),
            objection,
            late_start: log.check_start(net, traces),
        })
    }
}

fn finite(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("give a number, such as -1.5")
}

fn refusal(why: Incomparable) -> Error {
    let help = "candidates can be compared only if they account for the same rows and columns";
    Message::error(why.to_string()).help(help).into()
}
