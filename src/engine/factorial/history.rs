//! How the proxels came to be. Most of that is dead ends, which are cut away as it grows.

use crate::engine::proxels::Comb;
use crate::law::Random;
use smallvec::SmallVec;

/// It is trimmed after this many new stages, and this far back.
const TRIM_EVERY: usize = 96;
const TRIM_DEPTH: usize = 4 * TRIM_EVERY;

pub struct History {
    /// The first has no arrivals.
    stages: Vec<Stage>,
    /// Whether it reaches back to the start of the trace.
    pub is_whole: bool,
    /// Arrivals that are less likely than this are sampled, but for each proxel's likeliest.
    negligible: f64,
    untrimmed: usize,
    bytes: usize,
}

/// The proxels after a cell, or after an instant.
#[derive(Default)]
pub struct Stage {
    /// The row that it leads up to; `None` for the start of the trace.
    pub row: Option<usize>,
    pub time: f64,
    /// For each proxel, where each part stands.
    pub standings: Vec<u32>,
    pub weights: Vec<f64>,
    /// In the order of their targets.
    pub arrivals: Vec<Arrival>,
}

#[derive(Clone)]
pub struct Arrival {
    pub from: u32,
    pub to: u32,
    pub share: f64,
    /// By how much sampling raised its weight.
    pub gain: f32,
    /// The parts in which something fired, and what.
    pub deeds: SmallVec<[(u32, u32); 2]>,
}

impl Stage {
    fn bytes(&self) -> usize {
        size_of::<Stage>()
            + size_of_val(&self.standings[..])
            + size_of_val(&self.weights[..])
            + size_of_val(&self.arrivals[..])
    }

    /// Keeps the proxels that have a mass, and the arrivals that matter to them. Returns the masses of the
    /// `entries` before it.
    fn trim(&mut self, masses: &[Option<f64>], entries: usize, comb: &mut Comb) -> Vec<Option<f64>> {
        let (mut earlier, mut kept) = (vec![None; entries], Vec::<Arrival>::new());
        for arrivals in self.arrivals.chunk_by_mut(|a, b| a.to == b.to) {
            let Some(mass) = masses[arrivals[0].to as usize] else { continue };
            let likeliest =
                (0..arrivals.len()).max_by(|&a, &b| arrivals[a].share.total_cmp(&arrivals[b].share));
            let first = kept.len();
            for (index, arrival) in arrivals.iter_mut().enumerate() {
                let gain = if Some(index) == likeliest { Some(1.0) } else { comb.take(mass * arrival.share) };
                let Some(gain) = gain.map(|gain| gain.min(1.0 / arrival.share)) else { continue };
                let deeds = std::mem::take(&mut arrival.deeds);
                kept.push(Arrival {
                    share: arrival.share * gain,
                    gain: arrival.gain * gain as f32,
                    deeds,
                    ..*arrival
                });
            }
            let total: f64 = kept[first..].iter().map(|arrival| arrival.share).sum();
            for arrival in &mut kept[first..] {
                (arrival.share, arrival.gain) = (arrival.share / total, arrival.gain / total as f32);
                *earlier[arrival.from as usize].get_or_insert(0.0) += mass * arrival.share;
            }
        }
        let (ranks, parts) = (ranks(masses), self.standings.len() / masses.len());
        kept.iter_mut().for_each(|arrival| arrival.to = ranks[arrival.to as usize]);
        let live = || (0..masses.len()).filter(|&proxel| masses[proxel].is_some());
        self.standings =
            live().flat_map(|proxel| &self.standings[proxel * parts..][..parts]).copied().collect();
        self.weights = live().map(|proxel| self.weights[proxel]).collect();
        self.arrivals = kept;
        earlier
    }
}

impl History {
    pub fn new(first: Stage, negligible: f64) -> History {
        History { bytes: first.bytes(), stages: vec![first], is_whole: false, negligible, untrimmed: 0 }
    }

    pub fn restart(&mut self, first: Stage) {
        *self = History::new(first, self.negligible);
    }

    /// `budget` is in bytes. Past it, less of what is unlikely is kept.
    pub fn push(&mut self, stage: Stage, budget: usize) {
        (self.bytes, self.untrimmed) = (self.bytes + stage.bytes(), self.untrimmed + 1);
        self.stages.push(stage);
        if self.is_whole && self.bytes > budget && self.negligible < 1.0 {
            self.negligible *= 30.0;
            self.trim(usize::MAX);
        } else if self.is_whole && self.untrimmed >= TRIM_EVERY {
            self.trim(TRIM_DEPTH);
        }
    }

    /// The stages that lead up to a row or to the start, after the one that they begin from.
    pub fn stages_of(&self, row: Option<usize>) -> &[Stage] {
        let first = self.stages.partition_point(|stage| stage.row < row).saturating_sub(1);
        &self.stages[first..self.stages.partition_point(|stage| stage.row <= row)]
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Any of the latest proxels may yet turn out to be right, so each counts for something.
    fn trim(&mut self, depth: usize) {
        let (first, latest) =
            (self.stages.len().saturating_sub(depth).max(1), &self.stages[self.stages.len() - 1].weights);
        let mut masses: Vec<_> =
            latest.iter().map(|weight| Some(weight + 1.0 / latest.len() as f64)).collect();
        let mut comb = Comb::new(self.negligible, &mut Random::new(1, self.stages.len() as u64));
        for index in (first..self.stages.len()).rev() {
            let entries = self.stages[index - 1].weights.len();
            let stage = &mut self.stages[index];
            self.bytes -= stage.bytes();
            masses = stage.trim(&masses, entries, &mut comb);
            self.bytes += stage.bytes();
            if index > first {
                let ranks = ranks(&masses);
                stage.arrivals.iter_mut().for_each(|arrival| arrival.from = ranks[arrival.from as usize]);
            }
        }
        self.untrimmed = 0;
    }
}

/// For each proxel, how many before it have a mass.
fn ranks(masses: &[Option<f64>]) -> Vec<u32> {
    let rank = |count: &mut u32, mass: &Option<f64>| {
        Some(std::mem::replace(count, *count + u32::from(mass.is_some())))
    };
    masses.iter().scan(0, rank).collect()
}
