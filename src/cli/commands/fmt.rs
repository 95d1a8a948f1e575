//! `vss fmt`

use crate::cli::error::{Error, Result};
use crate::cli::output::Output;
use crate::cli::{input, model, search};
use crate::diagnostic::Files;
use crate::report::Message;
use crate::testing::diff;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vss fmt rental.vss\n  vss fmt --check")]
pub struct Args {
    /// Models, or folders to search; - formats standard input [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing; show what would change, and fail if anything would
    #[arg(long)]
    check: bool,
}

impl Args {
    pub fn run(self) -> Result {
        let outcomes = search::files(&self.paths, ".vss")?
            .into_iter()
            .map(|path| self.format(&path).map_err(Error::said));
        outcomes.fold(Ok(()), Result::and)
    }

    fn format(&self, path: &Path) -> Result {
        let (name, text) = (input::name(path), input::required_text(path)?);
        let formatted = crate::syntax::format(&text).map_err(|mistakes| {
            let mut files = Files::default();
            files.add(&name, &text);
            model::refusal(&files, &mistakes, model::style())
        })?;
        match (self.check, formatted == text) {
            (true, false) => {
                Output::open(None)?.put(diff((&name, &text), (&name, &formatted)))?;
                Err(Message::error(format!("{name} is not formatted")).into())
            }
            (false, _) if input::is_pipe(path) => Output::open(None)?.put(formatted),
            (false, false) => Output::open(Some(path))?.put(formatted),
            (_, true) => Ok(()),
        }
    }
}
