//! Dividing pieces into cells whose members can be merged.
//!
//! Each kind of piece begins as one cell. The cell that merging would blur most is halved, again and again.

use super::piece::Piece;
use super::plant::Plant;
use super::pool::Entry;
use smallvec::{SmallVec, smallvec};
use std::collections::BinaryHeap;
use std::ops::Range;

pub struct Partition {
    /// The members of a cell stand together.
    members: Vec<Member>,
    /// For each member, its [shape](super::piece::Parcel::shape) as means and logarithms of widths.
    shapes: Vec<f64>,
    axes: usize,
    cells: BinaryHeap<Cell>,
}

#[derive(Clone, Copy)]
struct Member {
    entry: Entry,
    share: f64,
    /// How much it counts in the shape of its cell. That is far more than its share if it is light, so that
    /// a tail, which may be all that explains a surprise, is not swallowed by the bulk.
    voice: f64,
    shape: usize,
}

struct Cell {
    members: Range<usize>,
    ln_blur: f64,
    /// Where to halve it.
    axis: usize,
    middle: f64,
}

/// The powers of a share that give a member's voice, and the factor of a cell's blur.
const VOICE: f64 = 0.35;
const THRIFT: f64 = 0.45;

type Sums = SmallVec<[[f64; 2]; 12]>;

impl Partition {
    /// No piece counts as narrower than `floor` times its kind's spread.
    pub fn new(pieces: &[Piece], kinds: &[Vec<Entry>], plant: &Plant, floor: f64) -> Partition {
        let axes = pieces.first().map_or(0, |piece| 2 * piece.shape(plant).count());
        let (members, shapes, cells) = Default::default();
        let mut partition = Partition { members, shapes, axes, cells };
        kinds.iter().for_each(|entries| partition.add_kind(pieces, entries, plant, floor));
        partition
    }

    /// The cells, each with its heaviest entry first, once none blurs more than this or there are `most`.
    pub fn refine(&mut self, ln_blur: f64, most: usize) -> Vec<SmallVec<[Entry; 4]>> {
        while self.cells.len() < most && self.cells.peek().is_some_and(|worst| worst.ln_blur > ln_blur) {
            self.halve_worst();
        }
        let entries = |cell: &Cell| {
            let mut entries: SmallVec<[Entry; 4]> =
                self.members[cell.members.clone()].iter().map(|member| member.entry).collect();
            let heaviest = (0..entries.len()).max_by(|&a, &b| entries[a].1.total_cmp(&entries[b].1));
            entries.swap(0, heaviest.unwrap_or(0));
            entries
        };
        self.cells.iter().map(entries).collect()
    }

    fn add_kind(&mut self, pieces: &[Piece], entries: &[Entry], plant: &Plant, floor: f64) {
        let first = self.members.len();
        for &entry in entries {
            let (share, voice) = (entry.1.exp(), (VOICE * entry.1).exp());
            self.members.push(Member { entry, share, voice, shape: self.shapes.len() });
            self.shapes.extend(pieces[entry.0].shape(plant).flatten());
        }
        let members = &self.members[first..];
        let (_, moments) = self.moments(members, |member| member.share);
        let floors = moments
            .chunks(2)
            .map(|row| floor.powi(2) * (row[0][1] + row[1][0]) + (1e-9 * row[0][0]).powi(2) + 1e-200);
        for (row, floor) in floors.enumerate() {
            for member in members {
                let variance = &mut self.shapes[member.shape + 2 * row + 1];
                *variance = 0.5 * (*variance + floor).ln();
            }
        }
        self.add_cell(first..self.members.len());
    }

    fn halve_worst(&mut self) {
        let Some(cell) = self.cells.pop() else { return };
        let mut border = cell.members.start;
        for index in cell.members.clone() {
            if self.shapes[self.members[index].shape + cell.axis] < cell.middle {
                self.members.swap(border, index);
                border += 1;
            }
        }
        let border = border.clamp(cell.members.start + 1, cell.members.end - 1);
        self.add_cell(cell.members.start..border);
        self.add_cell(border..cell.members.end);
    }

    /// A cell blurs by how far its members differ, in units of their widths, and less so if it is light.
    fn add_cell(&mut self, range: Range<usize>) {
        let members = &self.members[range.clone()];
        let mut cell = Cell { members: range, ln_blur: f64::NEG_INFINITY, axis: 0, middle: 0.0 };
        if members.len() > 1 {
            let (share, moments) = self.moments(members, |member| member.voice);
            let (mut total, mut most) = (0.0, 0.0);
            for (axis, &[mean, variance]) in moments.iter().enumerate() {
                let ln_unit = if axis % 2 == 0 { moments[axis + 1][0] } else { 0.0 };
                let blur = variance * (-2.0 * ln_unit).exp();
                total += blur;
                if blur > most {
                    (most, cell.axis, cell.middle) = (blur, axis, mean);
                }
            }
            cell.ln_blur = f64::ln(total) + THRIFT * share.ln();
        }
        self.cells.push(cell);
    }

    /// The share of some members, and their mean and variance along each axis.
    fn moments(&self, members: &[Member], weight: impl Fn(&Member) -> f64) -> (f64, Sums) {
        let shape = |member: &Member| &self.shapes[member.shape..][..self.axes];
        let (origin, mut sums): (_, Sums) = (shape(&members[0]), smallvec![[0.0; 2]; self.axes]);
        let (mut total, mut share) = (0.0, 0.0);
        for member in members {
            let weight = weight(member);
            (total, share) = (total + weight, share + member.share);
            for ((sums, x), origin) in sums.iter_mut().zip(shape(member)).zip(origin) {
                let offset = x - origin;
                *sums = [sums[0] + weight * offset, sums[1] + weight * offset * offset];
            }
        }
        for (sums, origin) in sums.iter_mut().zip(origin) {
            let mean = sums[0] / total;
            *sums = [origin + mean, (sums[1] / total - mean * mean).max(0.0)];
        }
        (share, sums)
    }
}

impl Ord for Cell {
    fn cmp(&self, other: &Cell) -> std::cmp::Ordering {
        self.ln_blur.total_cmp(&other.ln_blur).then(self.members.start.cmp(&other.members.start))
    }
}

impl PartialOrd for Cell {
    fn partial_cmp(&self, other: &Cell) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Cell) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cell {}
