//! Merging pieces that the future cannot tell apart.

use super::blob::Blob;
use super::piece::Piece;
use super::timer::Phase;
use super::work::Work;
use foldhash::HashMap;
use smallvec::SmallVec;

/// A node, and the pieces that it stands for with their shares of it.
pub struct Cluster {
    pub node: Piece,
    pub members: SmallVec<[(usize, f64); 4]>,
}

/// The weight of the heaviest piece of each lineage. Weight does not flow between lineages, so one that
/// is light now may be all that can explain a later row.
#[derive(Clone, Debug, Default)]
pub struct Leaders(SmallVec<[(u64, f64); 4]>);

/// A piece that is worth keeping.
struct Entry {
    piece: usize,
    group: usize,
    /// The logarithm of how many times heavier the best of its lineage is.
    lightness: f64,
}

/// How often the radius is widened to fit the pieces into a pool, before the lightest are dropped.
const MOST_WIDENINGS: i32 = 8;

impl Leaders {
    pub fn get(&self, piece: &Piece) -> f64 {
        self.0.iter().find(|entry| entry.0 == piece.site.lineage).map_or(f64::NEG_INFINITY, |entry| entry.1)
    }

    pub fn raise(&mut self, piece: &Piece, ln_importance: f64) {
        match self.0.iter_mut().find(|entry| entry.0 == piece.site.lineage) {
            Some(entry) => entry.1 = entry.1.max(ln_importance),
            None => self.0.push((piece.site.lineage, ln_importance)),
        }
    }

    pub fn best(&self) -> f64 {
        self.0.iter().map(|entry| entry.1).fold(f64::NEG_INFINITY, f64::max)
    }
}

impl Work<'_> {
    /// Drops the pieces that are negligible beside the `leaders`, which it raises, and merges the rest.
    pub fn pool(&mut self, pieces: &[Piece], leaders: &mut Leaders) -> Vec<Cluster> {
        self.effort += pieces.len() as u64;
        let entries = self.entries(pieces, leaders);
        let shapes = self.shapes(pieces, &entries);
        // The late rounds of a row carry little weight, and deserve few nodes.
        let lightness = entries.first().map_or(0.0, |entry| entry.lightness);
        let groups = entries.iter().map(|entry| entry.group + 1).max().unwrap_or(0);
        let capacity = (self.grain.capacity as f64 * (-0.3 * lightness).exp()) as usize + 2 * groups;
        let grain = self.grain;
        let radius = |widening: i32| move |lightness| grain.radius(lightness) * 1.4f64.powi(widening);
        let fitting =
            (0..MOST_WIDENINGS).find_map(|widening| gather(&entries, &shapes, radius(widening), capacity));
        let mut clusters = fitting
            .or_else(|| gather(&entries, &shapes, radius(MOST_WIDENINGS), usize::MAX))
            .unwrap_or_default();
        for members in clusters.drain(clusters.len().min(8 * self.grain.capacity)..) {
            self.lost += members.iter().map(|&member| (-entries[member].lightness).exp()).sum::<f64>();
            self.pruned = true;
        }
        clusters.iter().map(|members| self.merge(pieces, &entries, members)).collect()
    }

    /// Heaviest first.
    fn entries(&mut self, pieces: &[Piece], leaders: &mut Leaders) -> Vec<Entry> {
        let importances: Vec<f64> = pieces.iter().map(|piece| piece.ln_importance(self.plant)).collect();
        pieces.iter().zip(&importances).for_each(|(piece, &importance)| leaders.raise(piece, importance));
        let (first_switch, mut entries) = (self.plant.net.vars.len(), Vec::with_capacity(pieces.len()));
        let mut groups = HashMap::<(u32, SmallVec<[Phase; 8]>, SmallVec<[u64; 4]>), usize>::default();
        for (index, (piece, ln_importance)) in pieces.iter().zip(importances).enumerate() {
            self.ln_best = leaders.get(piece);
            if !self.keeps(ln_importance) {
                continue;
            }
            let watched = piece
                .site
                .field
                .switches()
                .iter()
                .map(|(index, _)| piece.switches[index - first_switch].to_bits());
            let next = groups.len();
            let group =
                *groups.entry((piece.site.state, piece.phases.clone(), watched.collect())).or_insert(next);
            entries.push(Entry { piece: index, group, lightness: self.ln_best - ln_importance });
        }
        entries.sort_by(|a, b| a.lightness.total_cmp(&b.lightness));
        entries
    }

    /// For each entry, the mean and standard deviation of each steering row in which the entries differ.
    fn shapes(&self, pieces: &[Piece], entries: &[Entry]) -> Shapes {
        let blobs = || entries.iter().map(|entry| &pieces[entry.piece].blob);
        let differs = |&row: &usize| {
            blobs().any(|blob| Some(blob.mean()[row]) != blobs().next().map(|first| first.mean()[row]))
        };
        let rows: SmallVec<[usize; 16]> = self.plant.steering.iter().copied().filter(differs).collect();
        let cells =
            blobs().flat_map(|blob| rows.iter().map(|&row| (blob.mean()[row], blob.variance(row).sqrt())));
        let mut shapes = Shapes { cells: cells.collect(), size: rows.len() };
        shapes.add_floors(entries);
        shapes
    }

    fn merge(&self, pieces: &[Piece], entries: &[Entry], members: &[usize]) -> Cluster {
        let first = &pieces[entries[members[0]].piece];
        let weight = |&member: &usize| {
            (
                entries[member].piece,
                (pieces[entries[member].piece].ln_weight - first.ln_weight).min(600.0).exp(),
            )
        };
        let mut members: SmallVec<[(usize, f64); 4]> = members.iter().map(weight).collect();
        let total: f64 = members.iter().map(|member| member.1).sum();
        members.iter_mut().for_each(|member| member.1 /= total);
        let blob =
            Blob::blend(members.iter().map(|&(piece, share)| (share, &pieces[piece].blob)), self.plant.rows);
        let mut node = first.with_blob(blob).weighed(total.ln());
        node.firings.clear();
        Cluster { node, members }
    }
}

struct Shapes {
    cells: Vec<(f64, f64)>,
    size: usize,
}

impl Shapes {
    fn of(&self, entry: usize) -> &[(f64, f64)] {
        &self.cells[entry * self.size..][..self.size]
    }

    /// Widens each by a little of its group's whole spread, so that pieces with no spread can merge too.
    fn add_floors(&mut self, entries: &[Entry]) {
        const FLOOR: f64 = 0.02;
        let groups = entries.iter().map(|entry| entry.group + 1).max().unwrap_or(0);
        let weights: Vec<f64> = entries.iter().map(|entry| (-entry.lightness.min(600.0)).exp()).collect();
        for row in 0..self.size {
            // For each group: its first mean, its weight, and its squared distance from that mean.
            let mut sums = vec![(0.0, 0.0, 0.0); groups];
            for (index, entry) in entries.iter().enumerate() {
                let ((mean, sd), sum) = (self.of(index)[row], &mut sums[entry.group]);
                let first = if sum.1 == 0.0 { mean } else { sum.0 };
                *sum = (
                    first,
                    sum.1 + weights[index],
                    sum.2 + weights[index] * ((mean - first).powi(2) + sd * sd),
                );
            }
            for (index, entry) in entries.iter().enumerate() {
                let ((mean, sd), (_, weight, squares)) =
                    (&mut self.cells[index * self.size + row], sums[entry.group]);
                *sd =
                    (*sd * *sd + FLOOR * FLOOR * squares / weight + (1e-12 * *mean).powi(2) + 1e-300).sqrt();
            }
        }
    }
}

/// Each entry joins the nearest heavier one that founded a cluster, or else founds its own.
/// `None` if that makes more clusters than `capacity`.
fn gather(
    entries: &[Entry],
    shapes: &Shapes,
    radius: impl Fn(f64) -> f64,
    capacity: usize,
) -> Option<Vec<SmallVec<[usize; 4]>>> {
    let mut clusters: Vec<SmallVec<[usize; 4]>> = Vec::new();
    // For each group: its clusters, and their founders' shapes.
    let mut groups: Vec<(Vec<usize>, Shapes)> = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        if groups.len() <= entry.group {
            groups.resize_with(entry.group + 1, || {
                (Vec::new(), Shapes { cells: Vec::new(), size: shapes.size })
            });
        }
        let ((known, founders), own) = (&mut groups[entry.group], shapes.of(index));
        let (mut nearest, mut limit) = (None, radius(entry.lightness).powi(2));
        for (founder, &cluster) in known.iter().enumerate() {
            let distance = distance(own, founders.of(founder));
            if distance < limit {
                (nearest, limit) = (Some(cluster), distance);
            }
        }
        match nearest {
            Some(cluster) => clusters[cluster].push(index),
            None if clusters.len() == capacity => return None,
            None => {
                known.push(clusters.len());
                founders.cells.extend_from_slice(own);
                clusters.push(SmallVec::from_slice(&[index]));
            }
        }
    }
    Some(clusters)
}

/// How far two shapes differ in place and in width, squared and in units of their widths.
#[inline]
fn distance(a: &[(f64, f64)], b: &[(f64, f64)]) -> f64 {
    a.iter().zip(b).map(|(a, b)| ((a.0 - b.0).powi(2) + 2.0 * (a.1 - b.1).powi(2)) / (a.1 * b.1)).sum()
}
