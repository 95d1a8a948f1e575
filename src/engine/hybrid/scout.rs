//! Looking ahead to the row, to learn which pieces it will favour.
//!
//! After many firings, a sharp reading rules out nearly all that could have happened. So a coarse pass
//! runs ahead and notes which of its nodes lead there, and the fine pass spends its nodes near those.
//! That changes no weight, only how finely each piece is followed.

use super::piece::{Kind, Piece};
use super::plant::Plant;
use super::pool::{Cluster, Shares};
use super::wait::Endings;
use super::work::Work;
use crate::law::{ln_add, ln_sum};
use crate::trace::Row;
use foldhash::HashMap;
use smallvec::SmallVec;

/// The nodes of the coarse pass, each with the parents of its members and their shares.
#[derive(Default)]
pub struct Scout(Vec<(Piece, Shares)>);

/// What the scout found.
#[derive(Default)]
pub struct Guide(HashMap<Kind, Beacons>);

/// The scout's nodes of one kind.
struct Beacons {
    /// For each steering row: an offset and a factor that bring the nodes' means to between 0 and 1.
    scales: SmallVec<[[f64; 2]; 8]>,
    /// For each batch of nodes: their weights before and after the row, then the mean and variance of each row.
    batches: Vec<[Batch; 2]>,
}

/// Every piece is compared with every beacon, so that is done several at a time.
type Batch = [f32; 8];

/// A node, and its weight before and after the row.
type Beacon<'a> = (&'a Piece, [f64; 2]);

/// The scout may have missed something.
const LEAST_FAVOUR: f64 = 0.003;

/// The parent of the pieces that the scout sets out with.
const ROOT: usize = usize::MAX;

impl Work<'_> {
    /// Takes copies of the endings so far to the row. If that fails, the fine pass will say why.
    pub fn scout(&mut self, endings: &Endings, row: Row) -> Guide {
        let (mut endings, mut ln_whole) = (endings.clone(), f64::NEG_INFINITY);
        for piece in endings.pieces() {
            (piece.parent, piece.blob) = (ROOT, piece.blob.part(0..self.plant.rows));
            ln_whole = ln_add(ln_whole, piece.ln_importance(self.plant));
        }
        let mut coarse = Work { scout: Some(Scout::default()), ..self.fork(self.grain.for_scout()) };
        let ends =
            coarse.finish_waiting(endings, row).and_then(|endings| coarse.read_row(endings, row, None));
        self.effort += coarse.effort;
        match (ends, coarse.scout) {
            (Ok((ends, _)), Some(scout)) => scout.guide(ends, ln_whole, self.plant),
            _ => Guide::default(),
        }
    }
}

impl Scout {
    /// Returns the node's index.
    pub fn add(&mut self, cluster: &Cluster, pieces: &[Piece]) -> usize {
        let parents = cluster.members.iter().map(|&(piece, share)| (pieces[piece].parent, share));
        self.0.push((cluster.node.clone(), parents.collect()));
        self.0.len() - 1
    }

    fn guide(self, ends: Vec<Piece>, ln_whole: f64, plant: &Plant) -> Guide {
        let ends: Vec<Piece> = ends.into_iter().map(|end| end.settled(plant)).collect();
        let ln_total = ln_sum(ends.iter().map(|end| end.ln_weight));
        if !ln_total.is_finite() {
            return Guide::default();
        }
        let mut masses = vec![0.0; self.0.len() + 1];
        let position = |parent: usize| parent.min(self.0.len());
        ends.iter().for_each(|end| masses[position(end.parent)] += (end.ln_weight - ln_total).exp());
        let mut kinds = HashMap::<Kind, Vec<Beacon>>::default();
        for (index, (node, parents)) in self.0.iter().enumerate().rev() {
            let mass = masses[index];
            parents.iter().for_each(|&(parent, share)| masses[position(parent)] += mass * share);
            let before = (node.ln_importance(plant) - ln_whole).exp();
            kinds.entry(node.kind(plant)).or_default().push((node, [before, mass]));
        }
        Guide(kinds.into_iter().map(|(kind, nodes)| (kind, Beacons::new(&nodes, plant))).collect())
    }
}

impl Guide {
    /// How many times likelier the row makes a piece.
    pub fn favour(&self, piece: &Piece, plant: &Plant) -> f64 {
        let Some(beacons) = self.0.get(&piece.kind(plant)) else { return 1.0 };
        let own: SmallVec<[[f32; 2]; 8]> = beacons.shape(piece, plant).collect();
        let mut sums = [Batch::default(); 2];
        for batch in beacons.batches.chunks_exact(1 + own.len()) {
            let mut distances = Batch::default();
            for ([mean, variance], [means, variances]) in own.iter().zip(&batch[1..]) {
                for lane in 0..distances.len() {
                    distances[lane] += (mean - means[lane]).powi(2) / (variance + variances[lane]);
                }
            }
            // A bell with heavy tails, so that the nearest beacons count however far they are.
            let nearness = distances.map(|distance| (8.0 / (8.0 + distance) + 1e-3).powi(8));
            for (sums, weights) in sums.iter_mut().zip(&batch[0]) {
                (0..sums.len()).for_each(|lane| sums[lane] += nearness[lane] * weights[lane]);
            }
        }
        let [before, after] = sums.map(|sums| f64::from(sums.iter().sum::<f32>()) + 1e-40);
        LEAST_FAVOUR + after / before
    }
}

impl Beacons {
    fn new(nodes: &[Beacon], plant: &Plant) -> Beacons {
        let scale = |&row: &usize| {
            let means = || nodes.iter().map(|node| node.0.blob.mean()[row]);
            let (least, most) = (means().fold(f64::MAX, f64::min), means().fold(f64::MIN, f64::max));
            let sd = nodes[0].0.blob.variance(row).sqrt();
            [least, (most - least + sd + 1e-7 * most.abs() + 1e-100).recip()]
        };
        let mut beacons = Beacons { scales: plant.steering.iter().map(scale).collect(), batches: Vec::new() };
        for batch in nodes.chunks(Batch::default().len()) {
            let mut lines = vec![[Batch::default(); 2]; 1 + beacons.scales.len()];
            for (lane, (node, weights)) in batch.iter().enumerate() {
                let weights = weights.map(|weight| if weight > 1e-12 { weight as f32 } else { 0.0 });
                let pairs = [weights].into_iter().chain(beacons.shape(node, plant));
                lines.iter_mut().zip(pairs).for_each(|(line, pair)| [line[0][lane], line[1][lane]] = pair);
            }
            beacons.batches.extend(lines);
        }
        beacons
    }

    /// The scaled mean and variance of each steering row. No variance is nil.
    fn shape(&self, piece: &Piece, plant: &Plant) -> impl Iterator<Item = [f32; 2]> {
        plant.steering.iter().zip(&self.scales).map(|(&row, [offset, factor])| {
            let (mean, variance) = (piece.blob.mean()[row], piece.blob.variance(row));
            [(mean - offset) * factor, variance * factor * factor + 5e-5].map(|x| x.clamp(-1e9, 1e9) as f32)
        })
    }
}
