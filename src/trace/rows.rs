//! Rows in memory.

use crate::net::{Net, SymbolId};

/// A run of rows, stored by column.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    times: Vec<f64>,
    symbols: Vec<u32>,
    lines: Vec<u32>,
    /// For each row, its measurements and then its inputs.
    cells: Vec<f64>,
    measured: usize,
    width: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Row<'a> {
    /// Model time.
    pub time: f64,
    pub symbol: Option<SymbolId>,
    /// One for each of the net's columns; NaN where nothing was measured.
    pub measurements: &'a [f64],
    /// The value of each input from this row on; never NaN.
    pub inputs: &'a [f64],
    /// Its line in the file, or 0 for a row that stands in no file.
    pub line: u32,
}

const NO_SYMBOL: u32 = u32::MAX;

impl Rows {
    pub fn new(net: &Net) -> Rows {
        Rows { measured: net.columns.len(), width: net.columns.len() + net.inputs.len(), ..Rows::default() }
    }

    /// No rows, but of the same width.
    pub fn empty(&self) -> Rows {
        Rows { measured: self.measured, width: self.width, ..Rows::default() }
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, row: Row) {
        debug_assert_eq!(row.measurements.len() + row.inputs.len(), self.width);
        self.times.push(row.time);
        self.symbols.push(row.symbol.map_or(NO_SYMBOL, |symbol| symbol as u32));
        self.lines.push(row.line);
        if self.width > 0 {
            self.cells.extend_from_slice(row.measurements);
            self.cells.extend_from_slice(row.inputs);
        }
    }

    /// Adds a row that stands in no file, and has no event and no measurement.
    pub fn push_bare(&mut self, time: f64, inputs: &[f64]) {
        self.push(Row { time, measurements: &vec![f64::NAN; self.measured], inputs, ..Row::default() });
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Row<'_> {
        let (measurements, inputs) = self.cells[index * self.width..][..self.width].split_at(self.measured);
        let symbol = (self.symbols[index] != NO_SYMBOL).then_some(self.symbols[index] as usize);
        Row { time: self.times[index], symbol, measurements, inputs, line: self.lines[index] }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn times(&self) -> &[f64] {
        &self.times
    }

    pub(super) fn times_mut(&mut self) -> &mut [f64] {
        &mut self.times
    }

    pub fn append(&mut self, later: &Rows) {
        self.times.extend_from_slice(&later.times);
        self.symbols.extend_from_slice(&later.symbols);
        self.lines.extend_from_slice(&later.lines);
        self.cells.extend_from_slice(&later.cells);
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.times.reserve(more);
        self.symbols.reserve(more);
        self.lines.reserve(more);
        self.cells.reserve(more * self.width);
    }

    /// Gives one input the same value in every row.
    pub(super) fn fill_input(&mut self, input: usize, value: f64) {
        self.cells.iter_mut().skip(self.measured + input).step_by(self.width).for_each(|cell| *cell = value);
    }

    /// Forgets the first `count` rows.
    pub fn drop_front(&mut self, count: usize) {
        self.times.drain(..count);
        self.symbols.drain(..count);
        self.lines.drain(..count);
        self.cells.drain(..count * self.width);
    }
}
