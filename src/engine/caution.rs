//! How much care a forward pass takes, and how far it goes back when in doubt.

use super::Care;

/// The fewest rows for which care lasts past the row that called for it.
const LEAST_HOLD: usize = 32;
const MOST_ATTEMPTS: u32 = 10;

#[derive(Default)]
pub struct Caution {
    pub care: Care,
    /// The row from which less will do.
    until: usize,
    /// The latest row that sent the pass back, and how often it has.
    trouble: usize,
    attempts: u32,
    /// How many rows the care lasts past that row. It grows while trouble keeps coming.
    hold: usize,
}

/// One way to get past a row in doubt.
pub struct Remedy {
    pub care: Care,
    /// How many rows to go back at least.
    pub distance: usize,
}

impl Caution {
    pub fn new(care: Care) -> Caution {
        Caution { care, ..Caution::default() }
    }

    /// A row that is some nats less likely than usual may favour what was pruned by as many. While few
    /// proxels are left, the beam is made that much deeper; otherwise the core has to show the need.
    #[inline]
    pub fn care_for(&self, surprise: f64, work: u64) -> Care {
        const FEW_LINKS: u64 = 3000;
        match surprise {
            ..8.0 => Care::USUAL,
            _ if work < FEW_LINKS && surprise > 8.0 + self.care.extra_depth() => self.care.more(),
            25.0.. => Care::WARY,
            12.0.. => Care::USUAL.more(),
            _ => Care::USUAL,
        }
    }

    /// On the way back to the row in doubt, losses from before the checkpoint still come to light.
    pub fn is_past_trouble(&self, row: usize) -> bool {
        row >= self.trouble
    }

    pub fn may_relax(&self, row: usize, needed: Care) -> bool {
        row >= self.until && self.care > needed
    }

    /// What to try next for a row that needs at least this care, if anything is left.
    pub fn remedy(&mut self, row: usize, needed: Care) -> Option<Remedy> {
        if row > self.trouble + 1 {
            let soon_again = row < self.until + 2 * self.hold;
            self.hold = if soon_again { (2 * self.hold).min(usize::MAX / 4) } else { 0 }.max(LEAST_HOLD);
            (self.trouble, self.attempts) = (row, 0);
        }
        // The cause may lie deeper or further back, so the attempts take turns at both.
        let goes_further = self.attempts == 1 || (self.attempts == 0 && self.care >= Care::WARY);
        let care = if goes_further { self.care } else { self.care.more() }.max(needed);
        let distance = 48 << (self.attempts + u32::from(self.attempts > 0) + u32::from(care >= Care::WARY));
        (self.attempts < MOST_ATTEMPTS).then_some(Remedy { care, distance })
    }

    /// Notes that the latest remedy has been used up.
    pub fn count_attempt(&mut self) {
        self.attempts += 1;
    }

    /// Keeps the care up for a while past this row.
    pub fn hold_past(&mut self, row: usize) {
        self.until = row + self.hold;
    }
}
