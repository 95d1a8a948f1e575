//! How much an engine keeps of what looks unlikely so far.

/// A level of caution. A pass starts at the lowest, and goes back with a higher one when in doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Care(u8);

/// For each level, in nats: how much deeper than usual the beam reaches, and how deep it reaches
/// below each single marking's own weight.
const DEPTHS: [(f64, Option<f64>); 7] = [
    (0.0, None),
    (10.0, None),
    (25.0, Some(5.0)),
    (50.0, Some(7.0)),
    (100.0, Some(16.0)),
    (300.0, Some(50.0)),
    (f64::INFINITY, None),
];

impl Care {
    pub const USUAL: Care = Care(0);
    /// Enough for a row that is far less likely than those before it: no marking is dropped whole.
    pub const WARY: Care = Care(2);
    /// Nothing is pruned.
    pub const UTMOST: Care = Care(DEPTHS.len() as u8 - 1);

    pub fn more(self) -> Care {
        Care(self.0 + 1).min(Care::UTMOST)
    }

    pub fn less(self) -> Care {
        Care(self.0.saturating_sub(1))
    }

    /// From 0 for the usual level.
    pub fn level(self) -> u8 {
        self.0
    }

    pub fn extra_depth(self) -> f64 {
        DEPTHS[usize::from(self.0)].0
    }

    pub fn marking_depth(self) -> Option<f64> {
        DEPTHS[usize::from(self.0)].1
    }
}
