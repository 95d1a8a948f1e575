//! `vss check`

use crate::check::Checked;
use crate::cli::error::{Error, Result, say};
use crate::cli::input;
use crate::cli::model::{self, ModelOptions};
use crate::cli::output::OutputOptions;
use crate::diagnostic::Style;
use crate::ir::{Model, STATE_LIMIT};
use crate::report::{self, Classification, Finding};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss check models/*.vss")]
pub struct Args {
    /// One or more .vss files
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// How to write errors and warnings
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
    #[command(flatten)]
    options: ModelOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MessageFormat {
    /// With the lines they point at
    Human,
    /// One line each, for tools
    Short,
}

impl Args {
    pub fn run(self) -> Result {
        let mut output = self.output.open()?;
        let (mut findings, mut failure) = (Vec::new(), None);
        for path in &self.models {
            let classification = self.check(path).map_err(|error| failure = Some(error.said())).ok();
            findings.push(Finding { file: input::name(path), classification });
        }
        report::findings(&mut output, self.output.format(), &findings)?;
        output.commit()?;
        failure.map_or(Ok(()), Err)
    }

    fn check(&self, path: &Path) -> Result<Classification> {
        let style = match self.message_format {
            MessageFormat::Human => model::style(),
            MessageFormat::Short => Style::Short,
        };
        let Checked { net, files, mut diagnostics, .. } = self.options.check(path)?;
        let net = net.ok_or_else(|| model::refusal(&files, &diagnostics, style))?;
        let failed = |fault| Error::Failed(report::fault_text(&files, &fault, style));
        let model = Model::new(net).map_err(failed)?;
        let census = model.census(STATE_LIMIT).map_err(failed)?;
        diagnostics.extend(crate::lint::warnings(&model, &census));
        diagnostics.sort_by_key(|warning| warning.span);
        say(files.render(&diagnostics, style));
        Ok(Classification { class: model.class(), reason: model.class_reason(), states: census.states })
    }
}
