//! `vss run`

use crate::analysis::Sensing;
use crate::cli::error::Result;
use crate::cli::job::{SharedOptions, Subject};
use crate::cli::model::Loaded;
use crate::cli::output::PageOption;
use crate::report::Answer;
use crate::report::html::{self, Story};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss run tester.vss tester.csv --report tester.html")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    page: PageOption,
    #[command(flatten)]
    options: SharedOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let job = self.options.begin(&self.subject.model, &[])?;
        let page = self.page.open()?;
        let traces = self.options.read(&job, &self.subject.logs)?;
        let answers =
            self.options.engine.analyse(&job.loaded, &traces, |analyst, trace| analyst.sense(trace))?;
        if let Some(page) = page {
            page.put(self.page_text(&job.loaded, &answers)?)?;
        }
        job.deliver(&answers, |report, _| report.sensings(&answers))
    }

    fn page_text(&self, loaded: &Loaded, answers: &[Answer<Sensing>]) -> Result<String> {
        let possible = answers.iter().filter(|answer| answer.result.is_ok());
        let shown: Vec<_> = possible.take(html::MOST_STORIES).map(|answer| answer.trace.clone()).collect();
        let stories = self
            .options
            .engine
            .analyse(loaded, &shown, |analyst, trace| Story::new(analyst, &loaded.model, trace))?;
        Ok(html::run(&loaded.name, &loaded.model, answers, &stories))
    }
}
