//! `vss simulate`

use crate::cli::course::Course;
use crate::cli::error::Result;
use crate::cli::model::{Loaded, ModelOptions};
use crate::cli::output::{Output, OutputOptions};
use crate::cli::progress::Progress;
use crate::expr::Scope;
use crate::law::Random;
use crate::report::Format;
use crate::report::json::Json;
use crate::report::simulation::{Truth, row_json};
use crate::simulate::{Firing, Plan, Simulator, Witness};
use crate::trace::{Row, Writer};
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss simulate rental.vss --until 8h --seed 3 -o day.csv --truth path.csv")]
pub struct Args {
    /// A .vss file
    model: PathBuf,
    #[command(flatten)]
    course: Course,
    /// Make N traces, told apart by a column `id`
    #[arg(long, value_name = "N")]
    traces: Option<std::num::NonZeroUsize>,
    /// Write the hidden path to FILE, as CSV
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    options: ModelOptions,
    #[command(flatten)]
    output: OutputOptions,
}

/// Takes a row, and the number of its trace if there are several.
type Log<'a> = &'a mut dyn FnMut(Option<usize>, Row) -> io::Result<()>;

impl Args {
    pub fn run(self) -> Result {
        let loaded = self.options.load(&self.model)?;
        let net = loaded.net();
        let (until, script) = self.course.script(net)?;
        let plan = self.course.plan(net, until, &script.rows)?;
        let mut output = self.output.open()?;
        let mut truth_file = self.truth.as_deref().map(|path| Output::open(Some(path))).transpose()?;
        let truth = truth_file.as_mut().map(|file| Truth::new(file, net, self.traces.is_some()));
        if self.output.format() == Format::Json {
            self.simulate_json(&loaded, &plan, &mut output, truth)?;
        } else {
            let mut writer =
                Writer::new(net, self.traces.map(|_| "id"), &mut output)?.dated_by(&script.clock);
            self.simulate(&loaded, &plan, &mut |trace, row| writer.write(trace.unwrap_or(1), row), truth)?;
            writer.finish()?;
        }
        truth_file.map_or(Ok(()), Output::commit)?;
        output.commit()
    }

    fn simulate_json(
        &self,
        loaded: &Loaded,
        plan: &Plan,
        output: &mut Output,
        truth: Option<Truth>,
    ) -> Result {
        let mut outcome = Ok(());
        Json::document(output, |json| {
            json.array("rows", |json| {
                let mut log = |trace, row: Row| row_json(json, loaded.net(), trace, row);
                outcome = self.simulate(loaded, plan, &mut log, truth);
                Ok(())
            })
        })?;
        outcome
    }

    fn simulate(&self, loaded: &Loaded, plan: &Plan, log: Log, truth: Option<Truth>) -> Result {
        let (mut simulator, rows) = (Simulator::new(loaded.net()), AtomicU64::new(0));
        let mut recorder = Recorder { log, truth, rows: &rows, trace: None, written: Ok(()) };
        let one = |index: usize| -> Result {
            recorder.trace = self.traces.map(|_| index + 1);
            let run = simulator.run(plan, Random::new(self.course.seed, index as u64), &mut recorder);
            run.map_err(|fault| loaded.diagnosis(*fault))?;
            Ok(std::mem::replace(&mut recorder.written, Ok(()))?)
        };
        let progress = Progress { done: &rows, total: None, unit: "rows" };
        progress.show_while_writing(self.output.is_file(), || {
            (0..self.traces.map_or(1, usize::from)).try_for_each(one)
        })?;
        Ok(recorder.truth.map_or(Ok(()), Truth::finish)?)
    }
}

struct Recorder<'a, 'b, 'c> {
    rows: &'c AtomicU64,
    log: Log<'a>,
    truth: Option<Truth<'b>>,
    trace: Option<usize>,
    written: io::Result<()>,
}

impl Witness for Recorder<'_, '_, '_> {
    fn row(&mut self, row: Row, _: &Scope) -> ControlFlow<()> {
        // It is the only writer, so it needs no locked addition.
        self.rows.store(self.rows.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        if self.written.is_ok() {
            self.written = (self.log)(self.trace, row);
        }
        if self.written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn firing(&mut self, firing: Firing, state: &Scope) {
        if let (Some(truth), Ok(())) = (&mut self.truth, &self.written) {
            self.written = truth.write(self.trace, firing, state);
        }
    }
}
