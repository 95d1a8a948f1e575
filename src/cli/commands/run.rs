//! `vss run`

use crate::analysis::Sensing;
use crate::analysis::adequacy::Adequacy;
use crate::cli::error::Result;
use crate::cli::job::{SharedOptions, Subject};
use crate::cli::model::Loaded;
use crate::cli::output::PageOption;
use crate::report::html::{self, Story};
use crate::report::{Answer, Format};
use std::sync::Arc;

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
        // CSV has a line for each trace, and no place for a judgement of them all.
        let judged = answers.iter().filter(|answer| answer.result.is_ok() && job.format != Format::Csv);
        let judged: Vec<_> = judged.map(|answer| answer.trace).collect();
        let adequacy =
            Adequacy::judge(&job.loaded.model, &judged, &self.options.engine.settings(&Arc::default()));
        job.deliver(&answers, |report, _| report.sensings(&answers, &adequacy))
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
