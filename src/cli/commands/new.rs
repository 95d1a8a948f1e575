//! `vss new`

use crate::cli::error::{Result, say};
use crate::cli::output::Output;
use crate::report::Message;
use std::path::PathBuf;

const STARTER: &str = include_str!("starter.vss");

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss new workshop")]
pub struct Args {
    /// The file to write, with or without .vss
    name: PathBuf,
}

impl Args {
    pub fn run(self) -> Result {
        let mut path = self.name;
        if path.extension().is_none_or(|ending| ending != "vss") {
            path.as_mut_os_string().push(".vss");
        }
        let name = path.display();
        if path.symlink_metadata().is_ok() {
            return Err(Message::error(format!("{name} already exists")).help("choose another name").into());
        }
        Output::open(Some(&path))?.put(STARTER)?;
        say(format!(
            "Wrote {name}. Try:\n  vss test {name}\n  vss simulate {name} --until 8h -o log.csv\n  vss run {name} log.csv\n"
        ));
        Ok(())
    }
}
