//! Keeping the firings of a long path in their places.
//!
//! If a silent cycle can pass unnoticed, the same sequence also explains the log with one round more here and one
//! less there, and every firing between them shifted. Over a long log those shifts add up until no firing has a
//! time. So where *twins*, which differ by whole rounds, are in the same state at a row, only one of them counts.

/// A path of no more moves than this is summed over all its times.
pub const MOST_UNANCHORED: usize = 16;

/// The row of each move of a long path, last first.
pub struct Anchors(Vec<u32>);

impl Anchors {
    /// Takes the rows at which the search found the moves likeliest, last first.
    pub fn new(rows: impl ExactSizeIterator<Item = u32>) -> Anchors {
        let in_order = |latest: &mut u32, row: u32| {
            *latest = row.min(*latest);
            Some(*latest)
        };
        Anchors(if rows.len() > MOST_UNANCHORED {
            rows.scan(u32::MAX, in_order).collect()
        } else {
            Vec::new()
        })
    }

    /// Whether one twin gives way to another that is nearer to the anchors, unless the log all but rules that out.
    /// Each has a number of moves at or after the row, and a weight.
    #[inline]
    pub fn gives_way(
        &self,
        (own, weight): (usize, f64),
        (other, other_weight): (usize, f64),
        row: usize,
    ) -> bool {
        const LEAST_ODDS: f64 = 1e-5;
        let has_passed = |moves: usize| self.0.get(moves).map(|&anchor| anchor as usize >= row);
        match own.cmp(&other) {
            _ if other_weight <= LEAST_ODDS * weight => false,
            std::cmp::Ordering::Less => has_passed((own + other) / 2) == Some(true),
            std::cmp::Ordering::Greater => has_passed((own + other - 1) / 2) == Some(false),
            std::cmp::Ordering::Equal => false,
        }
    }
}
