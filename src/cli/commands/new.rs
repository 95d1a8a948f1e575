//! `vss new`

use crate::cli::error::{Result, say};
use crate::cli::output::Output;
use crate::cli::{input, logs};
use crate::draft::draft;
use crate::report::Message;
use crate::trace;
use std::path::{Path, PathBuf};

const STARTER: &str = include_str!("starter.vss");

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vss new workshop\n  vss new orders --from export.csv")]
pub struct Args {
    /// The file to write, with or without .vss
    name: PathBuf,
    /// Draft the symbols and the `log` block from this log
    #[arg(long, value_name = "LOG")]
    from: Option<PathBuf>,
    /// The column that tells traces apart, if the guess is wrong
    #[arg(long, value_name = "COLUMN", requires = "from")]
    by: Option<String>,
    /// The column of `time` or `symbol`, if the guess is wrong
    #[arg(long, value_name = "NAME=HEADER", value_parser = logs::pair, requires = "from")]
    column: Vec<(String, String)>,
}

impl Args {
    pub fn run(self) -> Result {
        let mut path = self.name.clone();
        if path.extension().is_none_or(|ending| ending != "vss") {
            path.as_mut_os_string().push(".vss");
        }
        let name = path.display();
        if path.symlink_metadata().is_ok() {
            return Err(Message::error(format!("{name} already exists")).help("choose another name").into());
        }
        let (text, next) = match &self.from {
            Some(log) => self.draft(log).map(|(text, words)| (text, format!("vss run {name} {words}")))?,
            None => (
                STARTER.into(),
                format!(
                    "vss test {name}\n  vss simulate {name} --until 8h -o log.csv\n  vss run {name} log.csv"
                ),
            ),
        };
        Output::open(Some(&path))?.put(text)?;
        say(format!("Wrote {name}. Try:\n  {next}\n"));
        Ok(())
    }

    /// The model, and the words that name the log on a command line.
    fn draft(&self, log: &Path) -> Result<(String, String)> {
        let options =
            trace::Options { by: self.by.clone(), headers: self.column.clone(), ..trace::Options::default() };
        let draft = draft(input::live(log), &options)?;
        Ok((
            draft.text,
            format!("{}{}", log.display(), if draft.begins_late { " --start first" } else { "" }),
        ))
    }
}
