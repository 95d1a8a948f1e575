//! The limit on the memory of the whole process.
//!
//! The engines plan their work to fit a share of it. What they cannot foresee, such as the size of a log, is
//! caught by a thread that watches the process and ends it before it passes the limit.

use super::error::say;
use crate::report::Message;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// What the program takes before it does any work, with room to spare.
const IDLE: usize = 12_000_000;
/// Without `--max-memory`, the process may take this much of the machine's, or of its container's.
const MACHINE_SHARE: f64 = 0.85;
/// In bytes a second: no thread fills new memory faster.
const FASTEST_GROWTH: f64 = 3e9;
const SHORTEST_NAP: Duration = Duration::from_micros(500);
/// A command that ends sooner need not find out about the machine.
const FIRST_NAP: Duration = Duration::from_millis(20);

/// In bytes.
#[derive(Clone, Copy)]
pub struct Limit(usize);

/// What the process is busy with.
#[derive(Clone, Copy)]
pub enum Stage {
    Model,
    Logs,
    Analysis,
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::Model);

impl Limit {
    pub fn parse(text: &str) -> Result<Limit, &'static str> {
        let text = text.to_ascii_uppercase();
        let sized = text.trim_end_matches('B').trim_end_matches('I');
        let units = [('K', 1e3), ('M', 1e6), ('G', 1e9), ('T', 1e12)];
        let size = units.iter().find_map(|(letter, unit)| {
            Some(super::times::positive(sized.strip_suffix(*letter)?.trim()).ok()? * unit)
        });
        let size = size.ok_or("give a size with its unit, such as 500MB or 4GB")? as usize;
        if size < IDLE { Err("the program itself takes 12MB") } else { Ok(Limit(size)) }
    }

    /// For one engine, of which even a single trace may run two at once. It must not depend on the number
    /// of threads, because results depend on it.
    pub fn share(self) -> usize {
        self.0.saturating_sub(IDLE).max(self.0 / 4) / 5 * 2
    }

    /// No engine needs more than a gigabyte unless its states explode.
    pub fn most_threads(self) -> usize {
        (self.0 / 1_000_000_000).max(2)
    }
}

impl Stage {
    pub fn enter(self) {
        *STAGE.lock().unwrap_or_else(PoisonError::into_inner) = self;
    }
}

/// Ends the process with status 1 if it is about to pass the limit. Files under way have no name yet.
pub fn watch(limit: Option<Limit>) {
    let Ok(process) = sysinfo::get_current_pid() else { return };
    std::thread::spawn(move || {
        std::thread::sleep(if limit.is_some() { SHORTEST_NAP } else { FIRST_NAP });
        let mut system = System::new();
        let Some(most) = limit.map(|limit| limit.0 as f64).or_else(|| machine_limit(&mut system)) else {
            return;
        };
        let growth = FASTEST_GROWTH * cores() as f64;
        let margin = (growth * SHORTEST_NAP.as_secs_f64()).min(most / 8.0);
        while let Some(taken) = resident(&mut system, process) {
            if taken + margin > most {
                say(refusal(most, limit.is_some()));
                std::process::exit(1);
            }
            std::thread::sleep(Duration::from_secs_f64((most - margin - taken) / growth).max(SHORTEST_NAP));
        }
    });
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn machine_limit(system: &mut System) -> Option<f64> {
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Some(system.total_memory()).filter(|&total| total > 0)?;
    Some(MACHINE_SHARE * system.cgroup_limits().map_or(machine, |limits| limits.total_memory) as f64)
}

fn resident(system: &mut System, process: Pid) -> Option<f64> {
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process]), false, memory);
    Some(system.process(process)?.memory() as f64)
}

fn refusal(most: f64, is_given: bool) -> Message {
    let (work, remedy) = match *STAGE.lock().unwrap_or_else(PoisonError::into_inner) {
        Stage::Model => ("compiling the model", "make the model smaller"),
        Stage::Logs => {
            ("reading the logs", "give fewer rows; `eval` and `filter` need not hold one sorted log")
        }
        Stage::Analysis => ("the analysis", "use fewer rows, fewer states or `--jobs 1`"),
    };
    let source = if is_given { "of `--max-memory`" } else { "that this machine can spare" };
    let error = Message::error(format!("{work} takes more than the {:.0} MB {source}", most / 1e6));
    error.help(if is_given { format!("raise `--max-memory`, or {remedy}") } else { remedy.into() })
}
