//! Choosing which successors to weigh.
//!
//! A proxel's first successor takes the usual way in every part. Each further one adds an exception to an
//! earlier one, in a part that comes later in a fixed order, so that no set of exceptions is met twice. All
//! that add to one successor are scored in a sweep. Which successors get a sweep is sampled too.

use super::crowd::Crowd;
use super::guide::{Guide, LANES, Outlook};
use super::kernel::{Block, Kernel, Kernels, Way};
use super::sieve::Sieve;
use crate::law::Random;
use std::ops::Range;

/// For each proxel that there is room for: how many successors are weighed, and how many with one
/// exception get a sweep. Each further exception halves the latter.
const WEIGHED: usize = 2;
const SWEPT: usize = 2;
/// About the score that the best of a sweep can hope for.
const HOPE: f64 = 1.0;
/// Successors whose scores are this small a share of all are sampled even if there is room.
const LEAST_SHARE: f64 = 1e-13;

#[derive(Clone, Copy)]
pub struct Successor {
    pub proxel: u32,
    /// The swept successor that it adds an exception to, and the way that it takes instead.
    exception: Option<(u32, u32)>,
    /// Its chance before the reading, times its proxel's weight.
    pub weight: f64,
    /// By how much sampling has raised that.
    pub gain: f32,
    pub outlook: Outlook,
}

pub struct Search<'a> {
    pub kernels: &'a Kernels,
    crowd: &'a Crowd,
    /// For each proxel, each part's kernel.
    chosen: &'a [u32],
    parts: usize,
    /// The parts that are likeliest to make an exception come first.
    order: Vec<usize>,
    /// For each part, its position in that order.
    ranks: Vec<usize>,
    swept: Vec<Successor>,
    /// The blocks of the sweep under way.
    scored: Vec<Scored>,
    pub work: u64,
}

#[derive(Clone, Copy)]
struct Scored {
    block: u32,
    /// The look that its ways replace.
    usual: u32,
    scores: [f32; LANES],
    /// Of the scores times the odds.
    sum: f32,
}

impl<'a> Search<'a> {
    pub fn new(kernels: &'a Kernels, chosen: &'a [u32], crowd: &'a Crowd) -> Search<'a> {
        let parts = crowd.parts;
        let mut search = Search {
            kernels,
            crowd,
            chosen,
            parts,
            order: (0..parts).collect(),
            ranks: vec![0; parts],
            swept: Vec::new(),
            scored: Vec::new(),
            work: 0,
        };
        let mut odds = vec![0.0; parts];
        // A few proxels are enough to tell.
        for proxel in (0..crowd.len() as u32).step_by(8) {
            odds.iter_mut().zip(search.kernels_of(proxel)).for_each(|(odds, kernel)| *odds += kernel.odds);
        }
        search.order.sort_by(|&a, &b| odds[b].total_cmp(&odds[a]));
        search.order.iter().enumerate().for_each(|(rank, &part)| search.ranks[part] = rank);
        search
    }

    /// `origins` gives each proxel's outlook in the guide's marking of reference. `share` is the least share of
    /// the scores that a successor needs to be sure of a place; what it came to is left there for next time.
    pub fn run(
        &mut self,
        guide: &Guide,
        origins: impl Iterator<Item = Outlook>,
        room: usize,
        share: &mut f64,
        random: &mut Random,
    ) -> Vec<Successor> {
        self.swept = origins.enumerate().map(|(proxel, outlook)| self.usual(proxel, outlook)).collect();
        let score =
            |usual: &Successor| usual.weight * f64::from(guide.scores(usual.outlook, &[[0.0; LANES]; 4])[0]);
        let mut total: f64 = self.swept.iter().map(score).sum();
        let mut found = Sieve::new(WEIGHED * room, total * (*share / 4.0).max(LEAST_SHARE), random.fork());
        self.swept.iter().for_each(|usual| found.offer(score(usual), *usual));
        let (mut done, mut sweeps) = (0, SWEPT * room);
        while done < self.swept.len() {
            let mut promising = Sieve::new(sweeps, found.spacing() / HOPE, random.fork());
            for index in done..self.swept.len() {
                total += self.sweep(index as u32, guide, &mut found, &mut promising);
            }
            promising.fit(sweeps, found.spacing() / HOPE);
            (done, sweeps) = (self.swept.len(), (sweeps / 2).max(room / 4));
            self.swept.extend(promising.into_kept().map(raised));
        }
        found.fit(WEIGHED * room, 0.0);
        *share = found.spacing() / total;
        found.into_kept().map(raised).collect()
    }

    pub fn kernels_of(&self, proxel: u32) -> impl Iterator<Item = &'a Kernel> + use<'a> {
        let kernels = &self.kernels.kernels;
        self.chosen[proxel as usize * self.parts..][..self.parts]
            .iter()
            .map(move |&kernel| &kernels[kernel as usize])
    }

    /// The ways that a successor takes, each with the usual way that it replaces.
    pub fn exceptions(&self, successor: &Successor) -> impl Iterator<Item = (&'a Way, &'a Way)> {
        let (proxel, earlier) =
            (successor.proxel, |&(parent, _): &(u32, u32)| self.swept[parent as usize].exception);
        std::iter::successors(successor.exception, earlier).map(move |(_, way)| {
            let way = &self.kernels.ways[way as usize];
            (way, &self.kernel(proxel, way.part as usize).usual)
        })
    }

    #[inline]
    fn kernel(&self, proxel: u32, part: usize) -> &'a Kernel {
        &self.kernels.kernels[self.chosen[proxel as usize * self.parts + part] as usize]
    }

    fn usual(&self, proxel: usize, outlook: Outlook) -> Successor {
        let (weight, gain) = (self.crowd.weights[proxel], self.crowd.gains[proxel]);
        let mut usual = Successor { proxel: proxel as u32, exception: None, weight, gain, outlook };
        for kernel in self.kernels_of(usual.proxel) {
            (usual.weight, usual.outlook) =
                (usual.weight * kernel.usual.weight, plus(usual.outlook, kernel.effect));
        }
        usual
    }

    /// Returns the sum of the scores.
    fn sweep(
        &mut self,
        index: u32,
        guide: &Guide,
        found: &mut Sieve<Successor>,
        promising: &mut Sieve<Successor>,
    ) -> f64 {
        let (parent, kernels) = (self.swept[index as usize], self.kernels);
        let first =
            parent.exception.map_or(0, |(_, way)| self.ranks[kernels.ways[way as usize].part as usize] + 1);
        // All is scored before anything is chosen, so that no score waits for a mispredicted choice.
        self.scored.clear();
        // The odds of any exception in the parts that come later.
        let mut later = 0.0;
        for &part in self.order[first..].iter().rev() {
            let kernel = self.kernel(parent.proxel, part);
            for block in kernel.blocks.clone() {
                let Block { odds, shifts, .. } = &kernels.blocks[block as usize];
                let scores = guide.scores(parent.outlook, shifts);
                let [a, b, c, d] = std::array::from_fn(|lane| scores[lane] * odds[lane]);
                self.scored.push(Scored { block, usual: kernel.usual.look, scores, sum: (a + c) + (b + d) });
            }
            if !promising.skips(parent.weight * kernel.odds * later) {
                self.offer(promising, index, kernel.others.clone(), kernel.usual.look, later);
            }
            later += kernel.odds * (1.0 + later);
        }
        self.work += (self.parts - first) as u64;
        let total = parent.weight * f64::from(self.scored.iter().map(|scored| scored.sum).sum::<f32>());
        if !found.skips(total) {
            self.offer_scored(found, index);
        }
        total
    }

    fn offer_scored(&self, found: &mut Sieve<Successor>, parent: u32) {
        let weight = self.swept[parent as usize].weight;
        for &Scored { block, usual, scores, sum } in &self.scored {
            if found.skips(weight * f64::from(sum)) {
                continue;
            }
            let Block { odds, bounds, .. } = &self.kernels.blocks[block as usize];
            for lane in 0..LANES {
                if !found.skips(weight * f64::from(scores[lane] * odds[lane])) {
                    self.offer(found, parent, bounds[lane]..bounds[lane + 1], usual, f64::from(scores[lane]));
                }
            }
        }
    }

    /// Offers each of these ways as one more exception, in place of a way with the `usual` look.
    fn offer(&self, sieve: &mut Sieve<Successor>, index: u32, ways: Range<u32>, usual: u32, score: f64) {
        let parent = &self.swept[index as usize];
        for id in ways {
            let way = &self.kernels.ways[id as usize];
            let weight = parent.weight * way.weight;
            if !sieve.skips(weight * score) {
                let outlook = plus(parent.outlook, self.kernels.shift(usual, way.look));
                sieve.offer(
                    weight * score,
                    Successor { exception: Some((index, id)), weight, outlook, ..*parent },
                );
            }
        }
    }
}

fn raised((successor, gain): (Successor, f64)) -> Successor {
    Successor { weight: successor.weight * gain, gain: successor.gain * gain as f32, ..successor }
}

#[inline]
fn plus(a: Outlook, b: Outlook) -> Outlook {
    std::array::from_fn(|item| a[item] + b[item])
}
