//! `vss explain`

use crate::cli::error::{Error, Result};
use crate::cli::output::Output;
use crate::diagnostic::Code;
use crate::report::Message;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss explain E009")]
pub struct Args {
    /// The code of an error or a warning [default: list them all]
    code: Option<String>,
}

impl Args {
    pub fn run(self) -> Result {
        let Some(wanted) = self.code else {
            let titles = Code::ALL.iter().flat_map(|code| code.explanation().split_inclusive('\n').next());
            return Output::open(None)?.put(titles.collect::<String>());
        };
        let Some(code) = Code::ALL.iter().find(|code| code.as_str().eq_ignore_ascii_case(&wanted)) else {
            return Err(Error::usage(
                Message::error(format!("there is no code `{wanted}`")).help("`vss explain` lists them all"),
            ));
        };
        Output::open(None)?.put(plain(code.explanation()))
    }
}

/// Markdown with its code indented rather than fenced.
fn plain(markdown: &str) -> String {
    let indented = |code: &str| code.lines().skip(1).map(|line| format!("    {line}\n")).collect::<String>();
    let parts = markdown.split("```").enumerate();
    parts
        .map(
            |(at, part)| {
                if at % 2 == 1 { indented(part) } else { part.strip_prefix('\n').unwrap_or(part).to_owned() }
            },
        )
        .collect()
}
