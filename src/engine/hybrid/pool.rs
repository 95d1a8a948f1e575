//! Merging pieces that the future cannot tell apart.

use super::blob::Blob;
use super::partition::Partition;
use super::piece::{Kind, Piece};
use super::plant::Plant;
use super::work::Work;
use crate::law::{ln_add, ln_sum};
use foldhash::HashMap;
use smallvec::SmallVec;

/// A node, and the pieces that it stands for with their shares of it.
pub struct Cluster {
    pub node: Piece,
    pub members: Shares,
}

/// Positions in a list, each with its share.
pub type Shares = SmallVec<[(usize, f64); 4]>;

/// The logarithm of the importance of each lineage. Weight does not flow between lineages, so one that
/// is light now may be all that can explain a later row, and a piece is judged by its share of its own.
#[derive(Clone, Debug, Default)]
pub struct Totals(SmallVec<[(u64, f64); 4]>);

/// A piece that is worth keeping, and the logarithm of its share.
pub type Entry = (usize, f64);

impl Totals {
    pub fn of(pieces: &[Piece], plant: &Plant) -> Totals {
        let mut totals = Totals::default();
        totals.extend(pieces, plant);
        totals
    }

    pub fn get(&self, piece: &Piece) -> f64 {
        self.0.iter().find(|entry| entry.0 == piece.site.lineage).map_or(f64::NEG_INFINITY, |entry| entry.1)
    }

    pub fn extend(&mut self, pieces: &[Piece], plant: &Plant) {
        pieces.iter().for_each(|piece| self.add(piece, piece.ln_importance(plant)));
    }

    pub fn whole(&self) -> f64 {
        ln_sum(self.0.iter().map(|entry| entry.1))
    }

    fn add(&mut self, piece: &Piece, ln_importance: f64) {
        match self.0.iter_mut().find(|entry| entry.0 == piece.site.lineage) {
            Some(entry) => entry.1 = ln_add(entry.1, ln_importance),
            None => self.0.push((piece.site.lineage, ln_importance)),
        }
    }
}

impl Work<'_> {
    /// Adds the pieces to the `totals`, drops those that are negligible and merges the rest, heaviest first.
    pub fn pool(&mut self, pieces: &[Piece], totals: &mut Totals) -> Vec<Cluster> {
        self.effort += pieces.len() as u64;
        let kinds = self.kinds(pieces, totals);
        let share: f64 = kinds.iter().flatten().map(|entry| entry.1.exp()).sum();
        let mut partition = Partition::new(pieces, &kinds, self.plant, self.grain.floor());
        // The late rounds of a row carry little weight, and deserve few nodes.
        let capacity = (self.grain.capacity as f64 * share.min(1.0).sqrt()) as usize + 2 * kinds.len();
        let mut cells = partition.refine(self.grain.ln_blur, capacity);
        cells.sort_by(|a, b| b[0].1.total_cmp(&a[0].1));
        for entries in cells.drain(cells.len().min(8 * self.grain.capacity)..) {
            self.lost += entries.iter().map(|entry| entry.1.exp()).sum::<f64>();
            self.pruned = true;
        }
        cells.iter().map(|entries| self.merge(pieces, entries, totals)).collect()
    }

    /// The entries of each kind.
    fn kinds(&mut self, pieces: &[Piece], totals: &mut Totals) -> Vec<Vec<Entry>> {
        let importances: Vec<f64> = pieces.iter().map(|piece| piece.ln_importance(self.plant)).collect();
        pieces.iter().zip(&importances).for_each(|(piece, &importance)| totals.add(piece, importance));
        let (mut positions, mut kinds) = (HashMap::<Kind, usize>::default(), Vec::<Vec<Entry>>::new());
        for (index, (piece, ln_importance)) in pieces.iter().zip(importances).enumerate() {
            self.ln_whole = totals.get(piece);
            if self.keeps(ln_importance) {
                let position = *positions.entry(piece.kind(self.plant)).or_insert(kinds.len());
                kinds.resize_with(kinds.len().max(position + 1), Vec::new);
                kinds[position].push((index, ln_importance - self.ln_whole));
            }
        }
        kinds
    }

    fn merge(&self, pieces: &[Piece], entries: &[Entry], totals: &Totals) -> Cluster {
        let first = &pieces[entries[0].0];
        let weight =
            |&(piece, _): &Entry| (piece, (pieces[piece].ln_weight - first.ln_weight).min(600.0).exp());
        let mut members: Shares = entries.iter().map(weight).collect();
        let total: f64 = members.iter().map(|member| member.1).sum();
        members.iter_mut().for_each(|member| member.1 /= total);
        let blob =
            Blob::blend(members.iter().map(|&(piece, share)| (share, &pieces[piece].blob)), self.plant.rows);
        let mut node = first.with_blob(blob).weighed(total.ln());
        node.favour = members.iter().map(|&(piece, share)| share * pieces[piece].favour).sum();
        node.firings.clear();
        if entries.len() > 1 {
            // The merged law has other tails than its parts, and so another chance that its clocks have lasted.
            let share: f64 =
                entries.iter().map(|&(piece, ln_share)| ln_share.exp() / pieces[piece].favour).sum();
            let excess = node.ln_importance(self.plant) - (share * node.favour).ln() - totals.get(&node);
            node.ln_weight -= if excess.is_finite() { excess } else { 0.0 };
        }
        Cluster { node, members }
    }
}
