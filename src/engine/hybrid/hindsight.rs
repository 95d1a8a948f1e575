//! What later rows say about times and vars within a node.
//!
//! A lattice's shares hold for a node as a whole. But the future also favours some places in a node over
//! others, and with them some of its links. This is the Rauch-Tung-Striebel smoother, on a graph.

use super::blob::{Blob, Slopes};
use super::plant::NOW;
use super::trail::{Trail, spread};
use crate::engine::{Lattice, Moments};
use crate::law::{Random, normal_quantile};
use rand::RngExt;
use rand_distr::StandardNormal;
use smallvec::SmallVec;

/// Goes through a trace's lattices from the last to the first.
#[derive(Default)]
pub struct Hindsight {
    /// The mass and the place of each entry of the lattice that was seen last.
    carried: Vec<(f64, Blob)>,
}

/// A sampled path's place in a node, in units of that place's spread given the whole log.
#[derive(Clone, Debug, Default)]
pub struct Thread(Slopes);

/// A node with less mass than this keeps what the forward pass gave it.
const NEGLIGIBLE: f64 = 1e-10;
/// No place is taken to be known to better than this variance.
const SHARPEST: f64 = 1e-10;

impl Hindsight {
    /// Rewrites a lattice's shares, times and moments to what they are given the whole log.
    pub fn sharpen(&mut self, lattice: &mut Lattice) {
        let Some(mut trail) = lattice.trail.take() else { return };
        let (exits, mut mass) = (lattice.exits(), vec![0.0; lattice.nodes().len()]);
        mass[exits.clone()].copy_from_slice(&lattice.belief);
        for (node, (carried, place)) in exits.clone().zip(self.carried.drain(..)) {
            (mass[node], trail.places[node]) = (carried, place);
        }
        let mut onward: Vec<Vec<(f64, Blob)>> = vec![Vec::new(); exits.start];
        for node in (0..exits.end).rev() {
            if let Some(parts) = onward.get(node) {
                mass[node] = parts.iter().map(|part| part.0).sum();
                trail.places[node] = pooled(parts, trail.frames[node].rank());
            }
            if mass[node] > NEGLIGIBLE {
                trail.condition(lattice, node);
            }
            for (link, joint) in lattice.links_into(node).iter().zip(&trail.joints[lattice.link_range(node)])
            {
                let flow = mass[node] * link.share;
                if flow > 0.0 {
                    onward[link.from as usize]
                        .push((flow, joint.part(trail.frames[node].rank()..joint.rows())));
                }
            }
        }
        let width = lattice.moments.len() / exits.len();
        for (node, moments) in exits.zip(lattice.moments.chunks_mut(width.max(1))) {
            trail.vars.clone().zip(moments).for_each(|(row, moments)| *moments = trail.moments(node, row));
        }
        self.carried = lattice.entries().map(|node| (mass[node], trail.places[node].clone())).collect();
        lattice.trail = Some(trail);
    }
}

impl Trail {
    /// The place of the last node of one path among many. Their places are spread evenly.
    pub fn last_thread(&self, node: usize, path: usize) -> Thread {
        const PRIMES: [f64; 12] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0, 23.0, 29.0, 31.0, 37.0];
        let stride =
            |axis: usize| (PRIMES[axis % PRIMES.len()] * (1 + 40 * (axis / PRIMES.len())) as f64).sqrt();
        let score =
            |axis| normal_quantile(((path / 2) as f64).mul_add(stride(axis), 0.5 * stride(axis)).fract());
        let sign = if path.is_multiple_of(2) { 1.0 } else { -1.0 };
        Thread((0..self.frames[node].rank()).map(|axis| sign * score(axis)).collect())
    }

    /// The time and the vars of a path at a node.
    pub fn locate(&self, node: usize, thread: &Thread) -> (f64, impl Iterator<Item = f64>) {
        let (frame, place) = (&self.frames[node], draw(&self.places[node], |axis| thread.0[axis]));
        (frame.at(NOW, &place), self.vars.clone().map(move |row| frame.at(row, &place)))
    }

    /// Takes a path back along a link, which is given by its position among all the lattice's links.
    /// Adds to `sums` what the meters gain on the way.
    pub fn follow(
        &self,
        thread: &mut Thread,
        link: usize,
        [source, target]: [usize; 2],
        sums: &mut [f64],
        random: &mut Random,
    ) {
        let (joint, known) = (&self.joints[link], thread.0.len());
        let both =
            draw(joint, |axis| thread.0.get(axis).copied().unwrap_or_else(|| random.sample(StandardNormal)));
        for (sum, row) in sums.iter_mut().zip(self.vars.end..) {
            *sum += self.frames[target].at(row, &both[..known]) - self.frames[source].at(row, &both[known..]);
        }
        let place = &self.places[source];
        let scores = place.solve(|axis| both[known + axis] - place.mean()[axis]);
        thread.0 = Slopes::from_elem(0.0, place.rows());
        place.pivots().zip(scores).for_each(|(axis, score)| thread.0[axis] = score.clamp(-8.0, 8.0));
    }

    /// Weighs the links into a node by what the future says about its place, and moves them that way.
    fn condition(&mut self, lattice: &mut Lattice, node: usize) {
        let (links, time) = (lattice.link_range(node), self.moments(node, NOW));
        let news = self.places[node].widened(SHARPEST);
        let joints = self.joints[links.clone()].iter_mut().zip(lattice.links_into(node));
        let ln_shares: SmallVec<[f64; 16]> =
            joints.map(|(joint, link)| link.share.ln() + learn(joint, &news)).collect();
        let top = ln_shares.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = ln_shares.iter().map(|ln_share| (ln_share - top).exp()).sum();
        let (reached, links_in) = lattice.edit(node);
        (reached.time, reached.spread) = (time.mean, spread(time.sd));
        for ((link, joint), ln_share) in links_in.iter_mut().zip(&self.joints[links]).zip(ln_shares) {
            let (here, there) = joint.mean().split_at(news.rows());
            link.share = (ln_share - top).exp() / total;
            link.dwell = self.frames[node].at(NOW, here) - self.frames[link.from as usize].at(NOW, there);
        }
    }

    fn moments(&self, node: usize, row: usize) -> Moments {
        let (quantity, place) = (self.frames[node].row(row), &self.places[node]);
        let slope = |column: &[f64]| column.iter().zip(&quantity.slopes).map(|(a, b)| a * b).sum::<f64>();
        let variance: f64 = place.columns().map(|column| slope(column).powi(2)).sum();
        Moments { mean: self.frames[node].at(row, place.mean()), sd: variance.sqrt() }
    }
}

/// The law of a place, from those along the links that leave it.
fn pooled(parts: &[(f64, Blob)], rank: usize) -> Blob {
    match parts {
        [] => Blob::point(vec![0.0; rank]).widened(1.0),
        _ => Blob::blend(parts.iter().map(|(flow, place)| (*flow, place)), rank),
    }
}

/// Multiplies a link's law by the future's likelihood, which is the law of the node's place given the
/// future over that place's standard normal law before. Returns the logarithm of the link's gain.
fn learn(joint: &mut Blob, news: &Blob) -> f64 {
    let rank = news.rows();
    let mut scored = joint.mapped(rank + joint.rows(), |cells, is_mean, out| {
        out.extend(news.solve(|axis| if is_mean { cells[axis] - news.mean()[axis] } else { cells[axis] }));
        out.extend_from_slice(cells);
    });
    let mut absorb = |row: usize, precision: f64| {
        let quantity = scored.row(row);
        scored.absorb(&quantity, precision)
    };
    let ln_gain = (0..2 * rank).map(|row| absorb(row, if row < rank { 1.0 } else { -1.0 })).sum();
    *joint = scored.part(rank..scored.rows()).triangular();
    ln_gain
}

/// A point of a triangular blob, given the score of each column by the row in which that column begins.
fn draw(blob: &Blob, mut score: impl FnMut(usize) -> f64) -> SmallVec<[f64; 16]> {
    let mut point = SmallVec::<[f64; 16]>::from_slice(blob.mean());
    for (column, axis) in blob.columns().zip(blob.pivots()) {
        let t = score(axis);
        point.iter_mut().zip(column).for_each(|(value, cell)| *value += t * cell);
    }
    point
}
