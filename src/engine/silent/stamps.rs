//! What rounded stamps mean for the wait between two rows.
//!
//! A row happened anywhere within half a resolution of its stamp, so whether a clock ended before it is in
//! doubt there, and only there. A clock's survival is therefore averaged over a window that is a whole
//! resolution wide at a stamp and closes half a resolution away. Neither end of that window ever moves back.

use crate::engine::proxels::{Pass, Weight, When};
use crate::trace::{Opening, Row};

/// The share of a resolution by which `now` moves between two rows with one stamp.
const TIE: f64 = 1e-5;

#[derive(Clone, Copy, Debug)]
pub struct Stamps {
    /// Those before and after the wait; infinite where its end is no row of the log.
    ends: [f64; 2],
    resolution: f64,
    follows_event: bool,
    /// How fast time passes for exponential clocks. They get time between rows with one stamp, where
    /// the other clocks have their window, and they give it back in the next wait.
    pub pace: f64,
    /// How much they owe.
    lead: f64,
}

impl Default for Stamps {
    fn default() -> Stamps {
        Stamps {
            ends: [f64::NEG_INFINITY, f64::INFINITY],
            resolution: 0.0,
            follows_event: false,
            pace: 1.0,
            lead: 0.0,
        }
    }
}

impl Stamps {
    #[inline]
    pub fn when(&self, time: f64) -> When {
        let blur = self.resolution - 2.0 * (time - self.ends[0]).min(self.ends[1] - time);
        When { time, blur: if blur > self.slack(time) { blur } else { 0.0 } }
    }

    /// The range in which a firing in this cell truly lies. Right after an event, it can even lie before that.
    pub fn spread_of(&self, start: f64, end: f64) -> f64 {
        let (width, blur) = (end - start, self.resolution - (start + end - 2.0 * self.ends[0]));
        match (self.follows_event, start == self.ends[0]) {
            (true, true) => width + self.resolution,
            (true, false) => width.max(blur),
            (false, _) => width,
        }
    }

    /// Whether a row may have come on either side of this time.
    pub fn leave_doubt(&self, time: f64) -> bool {
        let is_close = self.ends[1] - time <= self.resolution / 2.0 + self.slack(time);
        self.when(time).blur > 0.0 || (is_close && self.resolution > 0.0)
    }

    /// Where the doubt begins and ends around each stamp that comes within `reach` of this time.
    pub fn edges_near(&self, time: f64, reach: f64) -> impl Iterator<Item = f64> + use<> {
        let half = self.resolution / 2.0;
        let near = self.ends.into_iter().filter(move |stamp| (stamp - time).abs() <= half + reach);
        near.flat_map(move |stamp| [stamp - half, stamp + half])
    }

    #[inline]
    fn slack(&self, time: f64) -> f64 {
        (1e-12 * time.abs()).min(self.resolution / 2.0)
    }
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Prepares to wait on a grid, and returns until when.
    pub(super) fn set_stamps(&mut self, row: Row) -> f64 {
        let (now, resolution, launch) = (self.present.now, self.setting.resolution, &self.setting.launch);
        if resolution == 0.0 {
            return row.time;
        }
        let Stamps { ends: [earlier, _], lead, .. } = self.present.stamps;
        let follows_row = self.present.rows > 0 && self.present.rows as usize <= launch.future;
        let until = if self.is_tie(row) { now + TIE * resolution } else { row.time.max(now) };
        let memoryless_end = self.end_of_wait(now + lead, row).max(now + lead);
        self.present.stamps = Stamps {
            ends: [
                if follows_row { now } else { earlier },
                if self.mode.blind { f64::INFINITY } else { until },
            ],
            resolution,
            follows_event: follows_row && self.present.last_instant == now,
            pace: if until > now { (memoryless_end - now - lead) / (until - now) } else { 1.0 },
            lead: memoryless_end - until,
        };
        until
    }

    /// For exponential clocks. Two rows with one stamp still leave time for silent firings between them.
    pub(super) fn end_of_wait(&self, start: f64, row: Row) -> f64 {
        if self.is_tie(row) { time_after_tie(start, row.time, self.setting.resolution) } else { row.time }
    }

    fn is_tie(&self, row: Row) -> bool {
        let is_given = self.present.rows == 0 && self.setting.launch.opening == Opening::AtFirstRow;
        row.time <= self.present.now && !is_given && is_news(row, self.setting.space.inputs())
    }
}

/// Whether a row holds more than a time. One that does not must change nothing.
pub fn is_news(row: Row, inputs: &[f64]) -> bool {
    row.symbol.is_some() || row.measurements.iter().any(|cell| !cell.is_nan()) || row.inputs != inputs
}

/// When a row is taken to come if the time has reached its stamp already. Successive ones leave a half, a
/// third, a quarter of the stamp's second half, so that there is room for any number of them.
pub fn time_after_tie(now: f64, stamp: f64, resolution: f64) -> f64 {
    let left = stamp + resolution / 2.0 - now;
    if left > 0.0 { now + left * left / (left + resolution / 2.0) } else { now }
}
