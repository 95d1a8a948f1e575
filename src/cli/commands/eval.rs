//! `vss eval`

use crate::analysis::{Analyst, Evaluation, Failure};
use crate::cli::engine::answer;
use crate::cli::error::{Result, say};
use crate::cli::input::Input;
use crate::cli::job::{Job, SharedOptions, Subject};
use crate::cli::logs;
use crate::cli::progress::Progress;
use crate::report::Message;
use crate::trace::{Rows, Stream, Trace};
use std::sync::{Arc, mpsc};

/// How many chunks the reader may be ahead of the engine.
const READ_AHEAD: usize = 16;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss eval tester.vss tester.csv --rows --format csv")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Give each row's share, to find the surprising ones
    #[arg(long)]
    rows: bool,
    #[command(flatten)]
    options: SharedOptions,
}

type Outcome = std::result::Result<Evaluation, Failure>;

impl Args {
    pub fn run(self) -> Result {
        let SharedOptions { log, engine, .. } = &self.options;
        let job = self.options.begin(&self.subject.model, &[])?;
        let inputs = logs::open_all(&self.subject.logs)?;
        let is_one_trace = log.groups(&inputs).len() == 1 && !log.is_split(job.loaded.net());
        if is_one_trace
            && !self.rows
            && let Some((trace, outcome)) = self.stream(&job, &inputs)
        {
            let answers = [answer(&job.loaded, &trace, outcome)?];
            return job.deliver(&answers, |report, _| report.evaluations(&answers));
        }
        let traces = log.read(job.loaded.net(), &inputs)?;
        if self.rows {
            let answers =
                engine.analyse(&job.loaded, &traces, |analyst, trace| analyst.evaluate_rows(trace))?;
            return job.deliver(&answers, |report, _| report.shares(&answers));
        }
        let answers = engine.analyse(&job.loaded, &traces, |analyst, trace| analyst.evaluate(trace))?;
        job.deliver(&answers, |report, _| report.evaluations(&answers))
    }

    /// Evaluates one trace in constant memory. Gives up if anything is amiss with the log, since reading it
    /// whole either mends that or finds the best message.
    fn stream(&self, job: &Job, inputs: &[Input]) -> Option<(Trace, Outcome)> {
        let (net, reading) = (job.loaded.net(), self.options.log.reading());
        let mut stream = Stream::new(net, &reading, inputs.iter().map(Input::source).collect()).ok()?;
        let head = Trace { rows: stream.next()?.ok()?.rows, ..stream.trace(0) };
        self.options.log.check_start(net, std::slice::from_ref(&head)).ok()?;
        let rows_done = Arc::default();
        let settings = self.options.engine.settings(&rows_done);
        let evaluate = |rest: &mut dyn Iterator<Item = Rows>| {
            Analyst::new(&job.loaded.model, &settings)
                .evaluate_stream(head.opening, [head.rows].into_iter().chain(rest))
        };
        let mut is_sound = true;
        let chunks =
            stream.by_ref().map_while(|chunk| chunk.inspect_err(|_| is_sound = false).ok().map(|it| it.rows));
        let progress = Progress { done: &rows_done, total: None, unit: "rows" };
        let outcome = progress.show_during(|| consume(chunks, evaluate));
        is_sound.then(|| {
            stream.notes().iter().map(Message::from).for_each(say);
            (stream.trace(0), outcome)
        })
    }
}

/// Hands `chunks` to `work`, reading on a thread of their own if there may be two. They are read to the end in
/// any case: a later row may show that the earlier ones were out of order.
fn consume<T>(
    mut chunks: impl Iterator<Item = Rows> + Send,
    work: impl FnOnce(&mut dyn Iterator<Item = Rows>) -> T,
) -> T {
    if rayon::current_num_threads() == 1 {
        let result = work(&mut chunks);
        chunks.for_each(drop);
        return result;
    }
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(READ_AHEAD);
        scope.spawn(move || chunks.for_each(|rows| drop(sender.send(rows))));
        work(&mut receiver.into_iter())
    })
}
