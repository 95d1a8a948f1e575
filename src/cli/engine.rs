//! The options of the engines, and an analysis of many traces on all cores.

use super::error::{Error, Result, say};
use super::memory::{self, Limit};
use super::model::Loaded;
use super::progress::Progress;
use super::times::positive;
use crate::analysis::adequacy::Adequacy;
use crate::analysis::{Analyst, Failure, Settings};
use crate::engine::Method;
use crate::ir::Class;
use crate::report::{Answer, Message};
use crate::trace::Trace;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// As much as a main thread usually has.
const STACK: usize = 8 << 20;
const METHOD: &str = "Method (for study; the defaults need no tuning)";

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Effort")]
pub struct EngineOptions {
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// The error to aim for in the log-likelihood, per row [default: by the model's class]
    #[arg(long, value_name = "ERROR", value_parser = positive)]
    tolerance: Option<f64>,
    #[arg(from_global)]
    max_memory: Option<Limit>,
    /// Use a more general engine than the model needs
    #[arg(long, help_heading = METHOD, value_parser = class())]
    engine: Option<Class>,
    /// Fix the step of the time grid
    #[arg(long, help_heading = METHOD, value_name = "DT", value_parser = positive)]
    step: Option<f64>,
    /// Drop proxels lighter than this share of the heaviest
    #[arg(long, help_heading = METHOD, value_name = "SHARE", value_parser = share, conflicts_with = "exact")]
    beam: Option<f64>,
    /// Drop nothing
    #[arg(long, help_heading = METHOD)]
    exact: bool,
}

/// Without a number, there is one for each core.
pub fn start_threads(jobs: Option<u16>) -> Result {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK).num_threads(jobs.map_or(0, usize::from));
    pool.build_global().map_err(|error| Message::error(format!("cannot start threads: {error}")).into())
}

impl EngineOptions {
    /// Call this before anything runs in parallel.
    pub fn start_threads(&self) -> Result {
        let fitting = |limit: Limit| limit.most_threads().min(memory::cores()) as u16;
        start_threads(self.jobs.or(self.max_memory.map(fitting)))
    }

    /// Says which of the options given mean nothing for this model.
    pub fn note_unused(&self, loaded: &Loaded) {
        let given = [("`--step`", self.step), ("`--beam`", self.beam)];
        let names: Vec<_> = given.iter().filter(|option| option.1.is_some()).map(|option| option.0).collect();
        if !names.is_empty()
            && Method::choose(&loaded.model, &self.settings(&Arc::default()), false) == Method::Hybrid
        {
            let (name, options) = (&loaded.name, names.join(" or "));
            say(Message::note(format!(
                "{name} runs on the hybrid engine, which has no {options}; `--tolerance` sets its effort"
            )));
        }
    }

    /// `rows_done` counts the rows that analyses with these settings pass.
    pub fn settings(&self, rows_done: &Arc<AtomicU64>) -> Settings {
        let EngineOptions { tolerance, engine, step, beam, exact, .. } = *self;
        let max_memory = self.max_memory.map_or(Settings::default().max_memory, Limit::share);
        Settings { tolerance, max_memory, engine, step, beam, exact, progress: Some(rows_done.clone()) }
    }

    /// Runs `analysis` on each trace. An impossible trace is an answer; a fault of the model ends them all.
    pub fn analyse<'t, T: Send>(
        &self,
        loaded: &Loaded,
        traces: &'t [Trace],
        analysis: impl Fn(&mut Analyst, &Trace) -> std::result::Result<T, Failure> + Sync,
    ) -> Result<Vec<Answer<'t, T>>> {
        self.analyse_each(loaded, traces, |analyst, index| analysis(analyst, &traces[index]))
    }

    /// The goodness of fit on the traces that are possible. Strokes with a score are judged by that instead.
    pub fn judge<'t>(&self, loaded: &Loaded, traces: impl Iterator<Item = &'t Trace>) -> Adequacy<'t> {
        let judged: Vec<_> = traces.filter(|_| loaded.net().typical.is_none()).collect();
        Adequacy::judge(&loaded.model, &judged, &self.settings(&Arc::default()))
    }

    /// Like [`analyse`](EngineOptions::analyse), for an analysis that takes a trace's index.
    pub fn analyse_each<'t, T: Send>(
        &self,
        loaded: &Loaded,
        traces: &'t [Trace],
        analysis: impl Fn(&mut Analyst, usize) -> std::result::Result<T, Failure> + Sync,
    ) -> Result<Vec<Answer<'t, T>>> {
        let (rows_done, traces_done) = (Arc::default(), AtomicU64::new(0));
        let settings = self.settings(&rows_done);
        let progress = match traces {
            [only] => Progress { done: &rows_done, total: Some(only.rows.len() as u64), unit: "rows" },
            _ => Progress { done: &traces_done, total: Some(traces.len() as u64), unit: "traces" },
        };
        let first_fault = AtomicU64::new(u64::MAX);
        let one = |analyst: &mut Analyst, (index, trace): (usize, &'t Trace)| {
            // Only the traces after a fault are passed over, so the one reported does not depend on the threads.
            (first_fault.load(Ordering::Relaxed) > index as u64).then_some(())?;
            let answer = answer(loaded, trace, analysis(analyst, index));
            first_fault.fetch_min(if answer.is_err() { index as u64 } else { u64::MAX }, Ordering::Relaxed);
            traces_done.fetch_add(1, Ordering::Relaxed);
            Some(answer)
        };
        let all = traces.par_iter().enumerate().map_init(|| Analyst::new(&loaded.model, &settings), one);
        progress.show_during(|| all.collect::<Vec<_>>()).into_iter().flatten().collect()
    }
}

pub fn answer<'t, T>(
    loaded: &Loaded,
    trace: &'t Trace,
    result: std::result::Result<T, Failure>,
) -> Result<Answer<'t, T>> {
    match result {
        Ok(found) => Ok(Answer { trace, result: Ok(found) }),
        Err(Failure::Impossible(impossible)) => Ok(Answer { trace, result: Err(impossible) }),
        Err(failure) => Err(stop(loaded, trace, failure)),
    }
}

/// A failure as the end of the command.
pub fn stop(loaded: &Loaded, trace: &Trace, failure: Failure) -> Error {
    match failure {
        Failure::Impossible(impossible) => {
            Error::Impossible(Message::impossible(&loaded.name, trace, &impossible).to_string())
        }
        Failure::Fault(fault) => loaded.fault_on(trace, &fault),
    }
}

fn share(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("give a number from 0 to below 1")
}

fn class() -> impl TypedValueParser<Value = Class> {
    use clap::builder::PossibleValue;
    let names = [("conversive", "chnmm"), ("silent", "hnmm"), ("hybrid", "hhnmm")];
    PossibleValuesParser::new(names.map(|(name, class)| PossibleValue::new(name).alias(class))).map(|name| {
        match &*name {
            "conversive" | "chnmm" => Class::Conversive,
            "silent" | "hnmm" => Class::Silent,
            _ => Class::Hybrid,
        }
    })
}
