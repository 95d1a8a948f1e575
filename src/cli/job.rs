//! What the commands that analyse logs have in common.

use super::engine::EngineOptions;
use super::error::{Error, Result};
use super::logs::{self, LogOptions};
use super::model::{Loaded, ModelOptions};
use super::output::{Output, OutputOptions};
use crate::report::{Answer, Format, Message, Report, Selection, figure};
use crate::trace::Trace;
use std::io;
use std::path::{Path, PathBuf};

/// A model and its logs.
#[derive(clap::Args)]
pub struct Subject {
    /// A .vss file
    pub model: PathBuf,
    /// One or more logs; - is standard input
    #[arg(value_name = "LOG", required = true)]
    pub logs: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Show {
    /// Print only these places, vars and lets; * stands for any text
    #[arg(long = "show", value_name = "NAMES", value_delimiter = ',')]
    pub patterns: Vec<String>,
}

#[derive(clap::Args)]
pub struct SharedOptions {
    #[command(flatten)]
    pub model: ModelOptions,
    #[command(flatten)]
    pub log: LogOptions,
    #[command(flatten)]
    pub output: OutputOptions,
    #[command(flatten)]
    pub engine: EngineOptions,
}

/// A command under way: its model is loaded and its output is open.
pub struct Job {
    pub loaded: Loaded,
    pub selection: Selection,
    pub output: Output,
    pub format: Format,
}

impl SharedOptions {
    pub fn begin(&self, model: &Path, show: &[String]) -> Result<Job> {
        self.engine.start_threads()?;
        let (loaded, selection) = self.model.load_showing(model, show)?;
        self.engine.note_unused(&loaded);
        Ok(Job { loaded, selection, output: self.output.open()?, format: self.output.format() })
    }

    pub fn read(&self, job: &Job, paths: &[PathBuf]) -> Result<Vec<Trace>> {
        self.log.read(job.loaded.net(), &logs::open_all(paths)?)
    }
}

impl Job {
    /// Writes the report, and then ends with status 3 if a trace was impossible. Text about nothing but
    /// impossible traces is left out, since the messages say it all.
    pub fn deliver<T>(
        mut self,
        answers: &[Answer<T>],
        write: impl FnOnce(&mut Report, &Selection) -> io::Result<()>,
    ) -> Result {
        let complaints = complaints(&self.loaded.name, answers);
        if self.format != Format::Text || answers.iter().any(|answer| answer.result.is_ok()) {
            write(
                &mut Report { out: &mut self.output, format: self.format, model: &self.loaded.model },
                &self.selection,
            )?;
            self.output.commit()?;
        }
        if complaints.is_empty() { Ok(()) } else { Err(Error::Impossible(complaints)) }
    }
}

/// The messages about the first few impossible traces.
pub fn complaints<T>(model: &str, answers: &[Answer<T>]) -> String {
    const MOST: usize = 5;
    let mut impossible =
        answers.iter().filter_map(|answer| Some((answer.trace, answer.result.as_ref().err()?)));
    let first = impossible.by_ref().take(MOST);
    let text: String = first.map(|(trace, why)| Message::impossible(model, trace, why).to_string()).collect();
    match impossible.count() {
        0 => text,
        more => {
            text + &Message::note(format!("and {}", figure::counted(more, "more impossible trace")))
                .to_string()
        }
    }
}
