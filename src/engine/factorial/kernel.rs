//! The ways on from where a part stands, laid out for the search.

use super::guide::{LANES, Outlook};
use std::ops::Range;

/// The kernels of all parts that have been needed so far.
#[derive(Default)]
pub struct Kernels {
    pub kernels: Vec<Kernel>,
    pub ways: Vec<Way>,
    pub blocks: Vec<Block>,
    /// For each look: how it moves the guide's outlook, and its terms of the totals.
    effects: Vec<Outlook>,
    terms: Vec<f64>,
}

#[derive(Clone)]
pub struct Kernel {
    /// The likeliest way, with its chance for a weight.
    pub usual: Way,
    pub effect: Outlook,
    /// The other ways, whose weights are their odds against the usual one, and the sum of those.
    pub others: Range<u32>,
    pub odds: f64,
    pub blocks: Range<u32>,
    /// The chance of more than one timed firing.
    pub doubles: f64,
}

#[derive(Clone, Copy)]
pub struct Way {
    pub weight: f64,
    pub part: u32,
    /// Where the part stands afterwards, and what the meter sees of that.
    pub to: u32,
    pub look: u32,
    /// What fires on the way; 0 for nothing.
    pub deeds: u32,
}

/// Ways that are scored together. Each lane holds those that have one look.
#[derive(Default)]
pub struct Block {
    pub odds: [f32; LANES],
    /// How each lane moves each item of the outlook.
    pub shifts: [[f32; LANES]; 4],
    /// Where each lane's ways begin, and where the last one's end.
    pub bounds: [u32; LANES + 1],
}

impl Kernels {
    pub fn add_look(&mut self, effect: Outlook, terms: &[f64]) -> u32 {
        self.effects.push(effect);
        self.terms.extend(terms);
        self.effects.len() as u32 - 1
    }

    /// The ways have their chances for weights.
    pub fn add(&mut self, mut ways: Vec<Way>, doubles: f64) -> u32 {
        let likeliest = (0..ways.len()).max_by(|&a, &b| ways[a].weight.total_cmp(&ways[b].weight));
        let usual = ways.remove(likeliest.expect("a part always has a way on"));
        ways.iter_mut().for_each(|way| way.weight /= usual.weight);
        // By first appearance, since the number of a look must not decide anything.
        let looks: Vec<u32> = ways.iter().map(|way| way.look).collect();
        ways.sort_by_cached_key(|way| looks.iter().position(|&look| look == way.look));
        let (first_way, first_block) = (self.ways.len() as u32, self.blocks.len() as u32);
        let fans: Vec<&[Way]> = ways.chunk_by(|a, b| a.look == b.look).collect();
        fans.chunks(LANES).for_each(|fans| self.add_block(fans, usual.look));
        self.kernels.push(Kernel {
            usual,
            doubles,
            effect: self.effects[usual.look as usize],
            others: first_way..self.ways.len() as u32,
            odds: ways.iter().map(|way| way.weight).sum(),
            blocks: first_block..self.blocks.len() as u32,
        });
        self.kernels.len() as u32 - 1
    }

    /// How the outlook moves if one look takes the place of another.
    #[inline]
    pub fn shift(&self, from: u32, to: u32) -> Outlook {
        let (from, to) = (self.effects[from as usize], self.effects[to as usize]);
        std::array::from_fn(|item| to[item] - from[item])
    }

    #[inline]
    pub fn terms(&self, look: u32, totals: usize) -> &[f64] {
        &self.terms[look as usize * totals..][..totals]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.kernels[..])
            + size_of_val(&self.ways[..])
            + size_of_val(&self.blocks[..])
            + size_of_val(&self.terms[..])
    }

    fn add_block(&mut self, fans: &[&[Way]], usual_look: u32) {
        let mut block = Block { bounds: [self.ways.len() as u32; LANES + 1], ..Block::default() };
        for (lane, fan) in fans.iter().enumerate() {
            self.ways.extend(*fan);
            block.odds[lane] = fan.iter().map(|way| way.weight).sum::<f64>() as f32;
            block.bounds[lane + 1..].fill(self.ways.len() as u32);
            let shift = self.shift(usual_look, fan[0].look);
            block.shifts.iter_mut().zip(shift).for_each(|(lanes, shift)| lanes[lane] = shift);
        }
        self.blocks.push(block);
    }
}
