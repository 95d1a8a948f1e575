//! `--report`, and the analyses that a page about logs needs.

use super::engine::EngineOptions;
use super::error::Result;
use super::model::Loaded;
use super::output::Output;
use crate::analysis::Sensing;
use crate::analysis::adequacy::Adequacy;
use crate::report::Answer;
use crate::report::html::{MOST_STORIES, Run, Story};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct PageOption {
    /// Also write the result as an HTML page that works offline
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl PageOption {
    pub fn open(&self) -> Result<Option<Output>> {
        self.report.as_deref().map(|path| Output::open(Some(path))).transpose()
    }
}

/// Works out the timelines of the first possible traces, and lets `write` make a page of it all.
pub fn about_run(
    engine: &EngineOptions,
    loaded: &Loaded,
    answers: &[Answer<Sensing>],
    adequacy: &Adequacy,
    write: impl FnOnce(&Run) -> String,
) -> Result<String> {
    let possible = answers.iter().filter(|answer| answer.result.is_ok());
    let shown: Vec<_> = possible.take(MOST_STORIES).map(|answer| answer.trace.clone()).collect();
    let stories =
        &engine.analyse(loaded, &shown, |analyst, trace| Story::new(analyst, &loaded.model, trace))?;
    Ok(write(&Run { name: &loaded.name, model: &loaded.model, answers, stories, adequacy }))
}
