//! What proxels know of their clocks, as small numbers.
//!
//! A running clock is known by when it started, not by its age. Keys then stay the same while time passes,
//! and proxels merge exactly.

use super::{Key, Lane, Proxel};
use foldhash::HashMap;

/// 0 stands for a clock without an age.
pub type MarkId = u16;

/// When a running clock started, or the age of a paused one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mark {
    pub at: f64,
    /// The true value lies anywhere in a range of this width around `at`.
    pub spread: f64,
    /// The last `fixed` part of its law that the clock has outlived, counted from 1. With no other part,
    /// it is overdue.
    pub outlived: u32,
    /// Whether it has paused at a rounded time, so that `spread` understates the doubt.
    pub has_drifted: bool,
}

impl Mark {
    pub fn new(at: f64, spread: f64) -> Mark {
        Mark { at, spread, outlived: 0, has_drifted: false }
    }
}

/// When the firings of a stage happen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub time: f64,
    /// Whether that is only the middle of a cell.
    pub in_cell: bool,
    /// Whether the log's stamps are rounded.
    pub is_rounded: bool,
    /// The mark of the clocks that they start.
    pub born: MarkId,
    /// The spacing to which ages are rounded so that they merge; zero if they stay exact.
    pub lattice: f64,
    /// A time on the lattice of starts.
    pub origin: f64,
}

/// What happens to a `race age` clock that is interrupted or goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reflection {
    pub pausing: bool,
    /// In cells, how finely a paused age is kept.
    pub grain: u8,
}

/// One mark, or two that share the weight.
pub type Shares = [(MarkId, f64); 2];

#[derive(Clone, Debug)]
pub struct Marks {
    marks: Vec<Mark>,
    shared: HashMap<Identity, MarkId>,
    /// How many were in use at the last collection.
    survivors: usize,
}

impl Default for Marks {
    fn default() -> Marks {
        Marks { marks: vec![Mark::default()], shared: HashMap::default(), survivors: 0 }
    }
}

impl Marks {
    /// With no more than this in use, one stage cannot run out of numbers.
    pub const MOST_IN_USE: usize = MarkId::MAX as usize / 4;

    #[inline]
    pub fn get(&self, id: MarkId) -> Mark {
        self.marks[usize::from(id)]
    }

    pub fn count(&self) -> usize {
        self.marks.len()
    }

    /// Whether more were asked for than can be told apart.
    pub fn has_overflowed(&self) -> bool {
        self.marks.len() > usize::from(MarkId::MAX)
    }

    /// The mark of a new instant or cell, which is the latest one's if they are the same.
    #[inline]
    pub fn birth(&mut self, mark: Mark) -> MarkId {
        if self.marks.len() == 1 || self.marks.last() != Some(&mark) {
            self.marks.push(mark);
        }
        (self.marks.len() - 1) as MarkId
    }

    /// The same number for the same mark, on whichever path it arises.
    pub fn share(&mut self, mark: Mark) -> MarkId {
        *self.shared.entry(identity(mark)).or_insert_with(|| {
            self.marks.push(mark);
            (self.marks.len() - 1) as MarkId
        })
    }

    /// Turns a start into an age, or an age into a start: both are the time less the other. An age that is
    /// rounded goes to a multiple of `grain` cells.
    pub fn reflect(
        &mut self,
        id: MarkId,
        moment: &Moment,
        Reflection { pausing, grain }: Reflection,
    ) -> Shares {
        let mark = self.get(id);
        let at = moment.time - mark.at;
        if id == 0 || (pausing && id == moment.born && !moment.is_rounded) {
            return [(if pausing { 0 } else { moment.born }, 1.0), (0, 0.0)];
        }
        let is_sharp = self.get(moment.born).spread == 0.0;
        let has_drifted = mark.has_drifted || (moment.is_rounded && !is_sharp);
        let rounds = moment.lattice > 0.0 && (moment.in_cell || (pausing && mark.spread > 0.0));
        if !rounds || !at.is_finite() {
            return [(self.share(Mark { at, has_drifted, ..mark }), 1.0), (0, 0.0)];
        }
        let (origin, spacing) =
            if pausing { (0.0, f64::from(grain) * moment.lattice) } else { (moment.origin, moment.lattice) };
        let mut point = |index: f64| {
            self.share(Mark { has_drifted, ..Mark::new(origin + index * spacing, moment.lattice) })
        };
        // Differences between the middles and ends of cells need no rounding.
        let position = (at - origin) / spacing;
        let half = (2.0 * position).round() / 2.0;
        if (position - half).abs() < 1e-6 {
            return [(point(half), 1.0), (0, 0.0)];
        }
        // Sharing the weight between the two nearest points keeps the mean.
        let below = position.floor();
        [(point(below), 1.0 - (position - below)), (point(below + 1.0), position - below)]
    }

    pub fn wants_collection(&self) -> bool {
        self.marks.len() > (2 * self.survivors + 256).min(Marks::MOST_IN_USE)
    }

    /// Forgets the marks that no proxel holds, and numbers the others anew.
    pub fn collect<const N: usize, W>(&mut self, proxels: &mut [Proxel<N, W>], lanes: usize) {
        let old = std::mem::replace(&mut self.marks, vec![Mark::default()]);
        let mut renamed = vec![0; old.len()];
        self.shared.clear();
        for Proxel { key, .. } in proxels {
            *key = (0..lanes).map(Lane::new).fold(*key, |key: Key<N>, lane| {
                let id = usize::from(key.get(lane));
                if id > 0 && renamed[id] == 0 {
                    renamed[id] = self.share(old[id]);
                }
                key.with(lane, renamed[id])
            });
        }
        self.survivors = self.marks.len();
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.marks[..]) + 32 * self.shared.capacity()
    }
}

type Identity = (u64, u64, u32, bool);

fn identity(mark: Mark) -> Identity {
    // Adding zero turns -0 into 0.
    ((mark.at + 0.0).to_bits(), mark.spread.to_bits(), mark.outlived, mark.has_drifted)
}
