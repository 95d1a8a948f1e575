//! `vss test`

use crate::check::{Checked, Test};
use crate::cli::error::{Error, Result};
use crate::cli::logs::{self, LogOptions};
use crate::cli::model::{self, ModelOptions};
use crate::cli::output::Output;
use crate::cli::{engine, input, search};
use crate::diagnostic::Style;
use crate::ir::Model;
use crate::report::Message;
use crate::report::figure::counted;
use crate::syntax::{self, TokenKind};
use crate::testing::{self, Outcome, Snapshots};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vss test\n  vss test tester.vss --update")]
pub struct Args {
    /// Models, or folders to search [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Accept the snapshots as they are now, and remove the stale ones
    #[arg(long)]
    update: bool,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

/// What there is to say about one model.
#[derive(Default)]
struct Summary {
    text: String,
    passed: usize,
    failed: usize,
}

impl Args {
    pub fn run(self) -> Result {
        engine::start_threads(self.jobs)?;
        let summaries: Vec<Summary> = self.models()?.par_iter().map(|path| self.summary(path)).collect();
        let (passed, failed) =
            summaries.iter().fold((0, 0), |(passed, failed), one| (passed + one.passed, failed + one.failed));
        let text: String = summaries.iter().map(|summary| summary.text.as_str()).collect();
        let gap = if text.is_empty() { "" } else { "\n" };
        Output::open(None)?
            .put(format!("{text}{gap}{} passed, {failed} failed\n", counted(passed, "test")))?;
        if failed > 0 { Err(Error::Failed(String::new())) } else { Ok(()) }
    }

    fn models(&self) -> Result<Vec<PathBuf>> {
        // A file of snapshots whose model is gone is stale as a whole.
        let kept = search::files(&self.paths, ".vss.snap")?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|it| it == "snap"));
        let mut models = search::files(&self.paths, ".vss")?;
        models.extend(kept.map(|path| path.with_extension("")));
        models.retain(|path| path.extension().is_none_or(|it| it != "snap"));
        models.sort();
        models.dedup();
        Ok(models)
    }

    fn summary(&self, path: &Path) -> Summary {
        let mut summary = Summary::default();
        if let Err(error) = self.test_model(path, &mut summary) {
            summary.add(&path.display().to_string(), &[text_of(error)]);
        }
        summary
    }

    fn test_model(&self, path: &Path, summary: &mut Summary) -> Result {
        let mut store = path.to_owned();
        store.as_mut_os_string().push(".snap");
        let tests = if store.exists() && !path.exists() { Vec::new() } else { tests_in(path)? };
        let old = self.stored(&store)?;
        let (mut stale, mut new) = (old.clone(), Snapshots::default());
        let outcomes: Vec<_> =
            tests.par_iter().enumerate().map(|(position, test)| run_test(path, position, test)).collect();
        for (test, outcome) in tests.iter().zip(outcomes) {
            let Outcome { mut failures, snapshots } = outcome?;
            for (at, wanted) in test.snapshots.iter().enumerate() {
                let title = format!("{}: {}", test.name, wanted.words);
                let kept =
                    self.compare(stale.0.remove(&title), snapshots.get(at), &wanted.words, &mut failures);
                new.0.extend(kept.map(|text| (title, text)));
            }
            summary.add(&format!("{}: {}", path.display(), test.name), &failures);
        }
        if self.update {
            return if new == old { Ok(()) } else { save(&store, &new, summary) };
        }
        let notice = |title| {
            format!("stale   {}: no test takes \"{title}\"; `--update` removes it\n", store.display())
        };
        summary.text.extend(stale.0.keys().map(notice));
        Ok(())
    }

    fn stored(&self, store: &Path) -> Result<Snapshots> {
        match input::read_text(store).map(|text| Snapshots::parse(&text)) {
            Ok(Some(snapshots)) => Ok(snapshots),
            Ok(None) if self.update => Ok(Snapshots::default()),
            Ok(None) => {
                let error =
                    Message::error(format!("{} is not in the format of this version", store.display()));
                Err(error.help("`--update` writes it anew").into())
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Snapshots::default()),
            Err(error) => Err(Error::file("read", store, error)),
        }
    }

    /// Gives the text to keep. That is the old one while it still agrees, so that the file changes only for a reason.
    fn compare(
        &self,
        old: Option<String>,
        new: Option<&String>,
        words: &str,
        failures: &mut Vec<String>,
    ) -> Option<String> {
        let complaint = match (&old, new) {
            (Some(old), Some(new)) => testing::difference(old, new)
                .map(|diff| format!("has changed; `--update` accepts this\n{diff}")),
            (None, Some(_)) => Some("is not stored yet; `--update` stores it\n".to_owned()),
            (_, None) => None,
        };
        match complaint {
            Some(_) if self.update => return new.cloned(),
            Some(complaint) => failures.push(format!("the snapshot `{words}` {complaint}")),
            None => {}
        }
        old
    }
}

impl Summary {
    fn add(&mut self, title: &str, failures: &[String]) {
        let (word, count) =
            if failures.is_empty() { ("ok", &mut self.passed) } else { ("FAILED", &mut self.failed) };
        *count += 1;
        self.text += &format!("{word:8}{title}\n");
        self.text
            .extend(failures.iter().flat_map(|failure| failure.lines()).map(|line| format!("  {line}\n")));
    }
}

/// A file without tests is not checked, since it may be a part that only makes sense when imported.
fn tests_in(path: &Path) -> Result<Vec<Test>> {
    let text = input::required_text(path)?;
    let mut pairs = syntax::tokens(&text).zip(syntax::tokens(&text).skip(1));
    if !pairs.any(|(word, next)| word.text == "test" && next.kind == TokenKind::String) {
        return Ok(Vec::new());
    }
    let Checked { net, files, diagnostics, tests, .. } = ModelOptions::default().check(path)?;
    net.map(|_| tests).ok_or_else(|| model::refusal(&files, &diagnostics, Style::Plain))
}

fn run_test(path: &Path, position: usize, test: &Test) -> Result<Outcome> {
    let options =
        ModelOptions { set: test.overrides.settings.clone(), scenario: test.overrides.scenario.clone() };
    let read = |model: &Model, names: &[String]| {
        let paths: Vec<PathBuf> = names.iter().map(|name| path.with_file_name(name)).collect();
        logs::open_all(&paths)
            .and_then(|inputs| LogOptions::default().read(model.net(), &inputs))
            .map_err(text_of)
    };
    Ok(testing::run(options.check(path)?, position, &read))
}

fn save(store: &Path, snapshots: &Snapshots, summary: &mut Summary) -> Result {
    if snapshots.0.is_empty() {
        summary.text += &format!("removed {}\n", store.display());
        return fs::remove_file(store).map_err(|error| Error::file("remove", store, error));
    }
    summary.text += &format!("updated {}\n", store.display());
    Output::open(Some(store))?.put(snapshots.to_string())
}

fn text_of(error: Error) -> String {
    match error {
        Error::Failed(text) | Error::Usage(text) | Error::Impossible(text) => text,
        Error::ClosedPipe => String::new(),
    }
}
