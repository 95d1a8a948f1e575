//! The thread that explores models' states.

use super::analysis::Analysis;
use crate::diagnostic::Diagnostic;
use crate::ir::Model;
use crate::lint;
use crossbeam_channel::{Receiver, Sender, unbounded};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// Fewer than `vss check` explores, since the work is repeated after every pause in typing.
const STATE_LIMIT: usize = 12_000;
const PAUSE: Duration = Duration::from_millis(150);

pub struct Reachability {
    jobs: Sender<(Weak<Analysis>, Instant)>,
    pub findings: Receiver<Findings>,
}

pub struct Findings {
    pub analysis: Arc<Analysis>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reachability {
    /// The thread ends when this is dropped.
    pub fn start() -> Reachability {
        let ((jobs, queue), (results, findings)) = (unbounded::<(Weak<Analysis>, Instant)>(), unbounded());
        std::thread::spawn(move || {
            for (analysis, asked) in queue {
                std::thread::sleep(PAUSE.saturating_sub(asked.elapsed()));
                // An edit in the meantime has dropped the analysis.
                if let Some(analysis) = analysis.upgrade() {
                    _ = results.send(Findings { diagnostics: diagnose(&analysis), analysis });
                }
            }
        });
        Reachability { jobs, findings }
    }

    pub fn explore(&self, analysis: &Arc<Analysis>) {
        _ = self.jobs.send((Arc::downgrade(analysis), Instant::now()));
    }
}

fn diagnose(analysis: &Analysis) -> Vec<Diagnostic> {
    let Some(net) = analysis.checked.net.clone() else { return Vec::new() };
    let warnings = Model::new(net).and_then(|model| Ok(lint::warnings(&model, &*model.census(STATE_LIMIT)?)));
    warnings.unwrap_or_else(|fault| fault.diagnostic().into_iter().collect())
}
