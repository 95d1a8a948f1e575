//! A progress bar, for work that keeps someone at a terminal waiting.

use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(1);
const FRAME: Duration = Duration::from_millis(100);

/// How far the work has come. A count beyond `total` means another pass.
pub struct Progress<'a> {
    pub done: &'a AtomicU64,
    pub total: Option<u64>,
    /// What is counted, in the plural.
    pub unit: &'a str,
}

impl Progress<'_> {
    /// Work within work that has a bar gets none of its own.
    pub fn show_during<T>(self, work: impl FnOnce() -> T) -> T {
        static HAS_BAR: AtomicBool = AtomicBool::new(false);
        if !io::stderr().is_terminal() || HAS_BAR.swap(true, Ordering::Relaxed) {
            return work();
        }
        let result = std::thread::scope(|scope| {
            let (_working, ended) = mpsc::channel();
            scope.spawn(move || self.draw_until(&ended));
            work()
        });
        HAS_BAR.store(false, Ordering::Relaxed);
        result
    }

    /// For work that writes as it goes: lines on their way to a terminal are progress enough.
    pub fn show_while_writing<T>(self, is_to_file: bool, work: impl FnOnce() -> T) -> T {
        if is_to_file { self.show_during(work) } else { work() }
    }

    fn draw_until(&self, ended: &Receiver<()>) {
        let goes_on = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        if !goes_on(PATIENCE) {
            return;
        }
        let template = match self.total {
            Some(_) => "{bar:30} {human_pos}/{human_len} {msg} {elapsed}",
            None => "{spinner} {human_pos} {msg} {elapsed}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = ProgressBar::new(self.total.unwrap_or(0)).with_style(style).with_elapsed(PATIENCE);
        while goes_on(FRAME) {
            let (done, total) = (self.done.load(Ordering::Relaxed), self.total.unwrap_or(u64::MAX).max(1));
            let passes = done.saturating_sub(1) / total;
            bar.set_position(done - passes * total);
            bar.set_message(if passes == 0 {
                self.unit.to_string()
            } else {
                format!("{}, pass {}", self.unit, passes + 1)
            });
        }
        bar.finish_and_clear();
    }
}
