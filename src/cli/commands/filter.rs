//! `vss filter`

use crate::analysis::{Analyst, Filter, Settings};
use crate::cli::engine::stop;
use crate::cli::error::{Error, Result, say};
use crate::cli::input;
use crate::cli::job::{SharedOptions, Show, Subject};
use crate::cli::logs::{self, LogOptions};
use crate::cli::model::Loaded;
use crate::cli::progress::Progress;
use crate::report::{Lines, Message, Report};
use crate::trace::{Stream, Trace};
use foldhash::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tail -n +1 -f door.csv | vss filter rental.vss - --show '*_queue'")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    options: SharedOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let mut job = self.options.begin(&self.subject.model, &self.show.patterns)?;
        let (loaded, log) = (&job.loaded, &self.options.log);
        let groups = log.groups(&self.subject.logs);
        let has_several = groups.len() > 1 || log.is_split(loaded.net());
        let report = Report { out: &mut job.output, format: job.format, model: &loaded.model };
        let (lines, rows_done) = (Lines::new(report, &job.selection, has_several), Arc::default());
        let settings = self.options.engine.settings(&rows_done);
        let mut monitor =
            Monitor { loaded, log, logs: groups.len(), settings, lines, has_several, setback: None };
        let progress = Progress { done: &rows_done, total: None, unit: "rows" };
        let follow = || groups.into_iter().try_for_each(|paths| monitor.follow(paths));
        let outcome = progress.show_while_writing(self.options.output.is_file(), follow);
        monitor.lines.flush()?;
        let setback = outcome.map(|()| monitor.setback)?;
        job.output.commit()?;
        setback.map_or(Ok(()), Err)
    }
}

struct Monitor<'a> {
    loaded: &'a Loaded,
    log: &'a LogOptions,
    logs: usize,
    settings: Settings,
    lines: Lines<'a>,
    has_several: bool,
    /// An impossible trace, among others that go on.
    setback: Option<Error>,
}

impl<'a> Monitor<'a> {
    /// Files are tried out first, since one that is not in order must be read whole and sorted.
    fn follow(&mut self, paths: &[PathBuf]) -> Result {
        let (net, reading) = (self.loaded.net(), self.log.reading());
        let stream = || Stream::new(net, &reading, paths.iter().map(|path| input::live(path)).collect());
        let is_live = paths.iter().any(|path| input::is_pipe(path));
        if is_live || stream()?.all(|chunk| chunk.is_ok()) {
            return self.follow_stream(stream()?, is_live);
        }
        for trace in self.log.read(net, &logs::open_all(paths)?)? {
            let trace = self.log.qualified(net, trace, self.logs);
            self.feed(&mut Some(self.filter(&trace)), &trace)?;
        }
        Ok(())
    }

    fn follow_stream(&mut self, mut stream: Stream, is_live: bool) -> Result {
        let (net, mut filters) = (self.loaded.net(), HashMap::default());
        while let Some(chunk) = stream.next().transpose()? {
            let trace =
                self.log.qualified(net, Trace { rows: chunk.rows, ..stream.trace(chunk.trace) }, self.logs);
            if filters.is_empty() && !self.has_several {
                self.log.check_start(net, std::slice::from_ref(&trace))?;
            }
            let filter = filters.entry(chunk.trace).or_insert_with(|| Some(self.filter(&trace)));
            self.feed(filter, &trace)?;
            if is_live && !stream.is_ready() {
                self.lines.flush()?;
            }
        }
        stream.notes().iter().map(Message::from).for_each(say);
        Ok(())
    }

    fn filter(&self, trace: &Trace) -> Filter<'a> {
        Analyst::new(&self.loaded.model, &self.settings).filter(trace.opening)
    }

    /// Passes the rows that `trace` holds through its filter, which is dropped if they are impossible.
    fn feed(&mut self, slot: &mut Option<Filter>, trace: &Trace) -> Result {
        let Some(filter) = slot else { return Ok(()) };
        let (mut points, mut listed) = (Vec::new(), trace.listed_rows().map(|(index, _)| index).peekable());
        for (index, row) in trace.rows.iter().enumerate() {
            match filter.push(row).map_err(|failure| stop(self.loaded, trace, failure)) {
                Ok(point) => points.push(point),
                Err(error @ Error::Impossible(_)) if self.has_several => {
                    (*slot, self.setback) = (None, Some(error.said()));
                    break;
                }
                Err(error) => return Err(error),
            }
            if listed.next_if_eq(&index).is_some() {
                self.lines.write(trace, row.symbol, &points)?;
                points.clear();
            }
        }
        Ok(())
    }
}
