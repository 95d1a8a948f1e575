//! Rows as a file gives them: in its order, with its times, and with inputs only where it has them.

use super::moment::Moment;
use super::{Row, Rows};
use crate::net::Net;
use jiff::tz::Offset;

/// The entries of one trace. Each row's `time` is its moment's ticks.
#[derive(Clone, Debug)]
pub struct Entries {
    rows: Rows,
    offsets: Vec<Offset>,
}

impl Entries {
    pub fn new(net: &Net) -> Entries {
        Entries { rows: Rows::new(net), offsets: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn push(&mut self, moment: Moment, row: Row) {
        self.rows.push(Row { time: moment.ticks, ..row });
        self.offsets.push(moment.offset);
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> (Moment, Row<'_>) {
        let row = self.rows.get(index);
        (Moment { ticks: row.time, offset: self.offsets[index] }, row)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Moment, Row<'_>)> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn ticks(&self) -> &[f64] {
        self.rows.times()
    }

    pub fn append(&mut self, later: &Entries) {
        self.rows.append(&later.rows);
        self.offsets.extend_from_slice(&later.offsets);
    }

    /// Gives up all entries as rows, each with the time that its moment stands for.
    pub fn take_rows(&mut self, mut time: impl FnMut(Moment) -> f64) -> Rows {
        for (ticks, offset) in self.rows.times_mut().iter_mut().zip(self.offsets.drain(..)) {
            *ticks = time(Moment { ticks: *ticks, offset });
        }
        let none = self.rows.empty();
        std::mem::replace(&mut self.rows, none)
    }

    pub fn clear(&mut self) {
        self.rows.drop_front(self.len());
        self.offsets.clear();
    }

    /// Sorts by time, keeping ties in order. Returns the line of the first entry that was out of order.
    pub fn sort(&mut self, net: &Net) -> Option<u32> {
        let ticks = self.rows.times();
        let misplaced = self.rows.get(ticks.windows(2).position(|pair| pair[1] < pair[0])? + 1).line;
        let mut order: Vec<usize> = (0..self.len()).collect();
        // Adding zero makes -0 a tie with 0.
        order.sort_by(|&a, &b| (ticks[a] + 0.0).total_cmp(&(ticks[b] + 0.0)));
        *self = Entries::collect(net, order.into_iter().map(|index| self.get(index)));
        Some(misplaced)
    }

    pub fn correct(&mut self, net: &Net, correction: impl Fn(Moment) -> Moment) {
        *self = Entries::collect(net, self.iter().map(|(moment, row)| (correction(moment), row)));
    }

    fn collect<'a>(net: &Net, entries: impl Iterator<Item = (Moment, Row<'a>)>) -> Entries {
        let mut all = Entries::new(net);
        entries.for_each(|(moment, row)| all.push(moment, row));
        all
    }
}
