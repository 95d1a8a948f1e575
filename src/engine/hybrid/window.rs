//! The times at which a clock may fire before its piece's next stop.

use super::blob::{Blob, Linear};
use super::comb::{Comb, Edges, HERMITE, LEGENDRE};
use super::piece::{Piece, Pieces};
use super::plant::{NOW, UNTIL};
use super::timer::Hazard;
use super::work::Work;
use smallvec::{SmallVec, smallvec};

/// A running clock with a density. All exponential clocks together are one, which starts `NOW`.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub hazard: &'a Hazard,
    /// The row that holds its start.
    pub row: usize,
}

/// One point of the quadrature over the two columns that move the window's ends.
#[derive(Clone, Copy, Debug)]
struct Node {
    t: [f64; 2],
    weight: f64,
    /// The clock's age now, and the ages between which it may fire.
    age: f64,
    window: [f64; 2],
}

/// The mass of a tooth, and its first and second moments in the two columns' `t` and the clock's age.
#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    mass: f64,
    first: [f64; 3],
    second: [[f64; 3]; 3],
}

impl Work<'_> {
    /// Pieces whose `UNTIL` is the time at which the source fires, weighed by the chance of that.
    /// `all` are the sources that race, and `decay` is the rate of the exponential ones among its rivals.
    pub fn firing_times(&mut self, piece: &Piece, source: Source, all: &[Source], decay: f64) -> Pieces {
        let (mean, ln_negligible) = (piece.blob.mean(), self.grain.ln_negligible);
        let [first, _] = source.hazard.window(0.0, ln_negligible);
        let end = piece.blob.difference(UNTIL, source.row);
        if end.mean + HERMITE[4].0 * end.sd() <= first {
            self.pruned = true;
            return Pieces::new();
        }
        let mut blob = piece.blob.clone();
        let nodes = quadrature(&mut blob, source, ln_negligible);
        let Some(typical) = nodes.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)) else {
            return Pieces::new();
        };
        let edges = Edges(typical.window.map(|age| source.hazard.is_substantial_at(age, typical.age)));
        let steps = self.steps(typical, mean[source.row], piece, all, edges);
        let inherited = blob.variance(NOW).min(blob.variance(source.row)).sqrt();
        let own = ((typical.window[1] - typical.window[0]) / 3.5).min(source.hazard.width);
        let slabs = if own * self.grain.fineness < 0.5 * inherited && !edges.0[1] { 0 } else { steps };

        let survivals = nodes.iter().map(|node| source.hazard.delay.ln_survival(node.window[0]));
        let (ln_scale, origin) = (survivals.fold(f64::NEG_INFINITY, f64::max), typical.window[0]);
        let mut teeth: SmallVec<[Moments; 12]> =
            smallvec![Moments::default(); Comb::new(slabs, 0.0).sums().len()];
        for node in &nodes {
            let mut comb = Comb::new(slabs, origin);
            fill(&mut comb, node, source.hazard, (steps, edges), ln_scale, decay);
            teeth.iter_mut().zip(comb.sums()).for_each(|(tooth, sums)| tooth.add(node, sums));
        }
        let mut children = Pieces::new();
        for tooth in teeth {
            let ln_factor = ln_scale + tooth.mass.ln();
            if self.keeps(piece.ln_weight + ln_factor) {
                let blob = tooth.shape(blob.clone(), source.row, origin);
                children.push(piece.with_blob(blob).weighed(ln_factor));
            }
        }
        children
    }

    /// The age of a source at either end of the wait, if the piece is too wide there for quadrature.
    pub fn wide_age(&self, piece: &Piece, source: Source) -> Option<Linear> {
        let [first, last] = source.hazard.window(0.0, self.grain.ln_heavy);
        [NOW, UNTIL].into_iter().map(|row| piece.blob.difference(row, source.row)).find(|age| {
            let sd = age.sd();
            self.grain.is_wide(sd, source.hazard.width)
                && (first - 3.0 * sd..last + 3.0 * sd).contains(&age.mean)
        })
    }

    /// Enough slabs for each of the racing laws to be seen.
    fn steps(&self, node: &Node, start: f64, piece: &Piece, all: &[Source], edges: Edges) -> usize {
        let lengths = all.iter().map(|other| {
            let other_start = piece.blob.mean()[other.row];
            let warp = other.hazard.warp(piece.now() - other_start);
            let [first, last] = other.hazard.window(0.0, self.grain.ln_negligible);
            let [from, to] = node.window.map(|age| (start + age - other_start).max(first));
            warp(to.min(last.max(from + last - first))) - warp(from)
        });
        self.grain.slabs(lengths.fold(0.0, f64::max), edges.count())
    }
}

/// Turns the blob so that its first two columns alone move the window, and lays nodes over them.
fn quadrature(blob: &mut Blob, source: Source, ln_negligible: f64) -> SmallVec<[Node; 25]> {
    let mut columns = 0;
    for row in [NOW, UNTIL] {
        let age = blob.difference(row, source.row);
        columns += usize::from(blob.align(&age.slopes, columns) > 1e-6 * age.sd());
    }
    let [start, end] = [NOW, UNTIL].map(|row| blob.difference(row, source.row));
    let rule = |column: usize| if column < columns { &HERMITE[..] } else { &[(0.0, 1.0)] };
    let grid = rule(0).iter().flat_map(|a| rule(1).iter().map(move |b| ([a.0, b.0], a.1 * b.1)));
    let nodes = grid.filter(|node| node.1 > 1e-3).map(|(t, weight)| {
        let [age, last] = [&start, &end].map(|age| age.mean + age.slope(0) * t[0] + age.slope(1) * t[1]);
        let [from, to] = source.hazard.window(age, ln_negligible);
        Node { t, weight, age: age.max(0.0), window: [from, to.min(last)] }
    });
    let nodes = nodes.filter(|node| node.window[0] < node.window[1]).collect();
    // Columns that the nodes do not cover must keep their spread.
    for _ in columns..2 {
        blob.insert_column(columns);
    }
    nodes
}

/// Each step gets its exact mass from the survival function; the density only places it within the step.
fn fill(
    comb: &mut Comb,
    node: &Node,
    hazard: &Hazard,
    (steps, edges): (usize, Edges),
    ln_scale: f64,
    decay: f64,
) {
    let ([first, last], unwarp) = (node.window.map(hazard.warp(node.age)), hazard.unwarp(node.age));
    let age_at = |step: f64| unwarp(first + (last - first) * edges.grade(step / steps as f64).0);
    let (mut from, mut ln_before) = (node.window[0], hazard.delay.ln_survival(node.window[0]));
    for step in (0..steps).map(|step| step as f64) {
        let (middle, to) = (age_at(step + 0.5), age_at(step + 1.0).min(node.window[1]));
        let ln_after = hazard.delay.ln_survival(to);
        let mass = (ln_before - ln_scale).exp() - (ln_after - ln_scale).exp();
        if mass > 0.0 {
            // Within the step, the age follows the parabola through its ends and its middle.
            let curve = (2.0 * (from + to) - 4.0 * middle).clamp(-(to - from).abs(), (to - from).abs());
            let points = LEGENDRE.map(|(place, weight)| {
                let age = from + place * (to - from + curve * (place - 1.0));
                let density = (hazard.delay.ln_density(age) - ln_before).exp() + 1e-200;
                (place, age, weight * density * (to - from + curve * (2.0 * place - 1.0)))
            });
            let scale = mass / points.iter().map(|point| point.2).sum::<f64>();
            for (place, age, height) in points {
                let rivals = if decay > 0.0 { (-decay * (age - node.age)).exp() } else { 1.0 };
                comb.add((step + place) / steps as f64, age, scale * height * rivals);
            }
        }
        (from, ln_before) = (to, ln_after);
    }
}

impl Moments {
    fn add(&mut self, node: &Node, sums: &[f64; 3]) {
        let ([mass, first, second], [a, b]) = (sums.map(|sum| node.weight * sum), node.t);
        self.mass += mass;
        let firsts = [a * mass, b * mass, first];
        for (row, moment) in firsts.into_iter().enumerate() {
            self.first[row] += moment;
            self.second[row][0] += a * moment;
            self.second[row][1] += b * moment;
        }
        self.second[2][2] += second;
    }

    /// Gives the blob these moments, with the age as the time from `start` to `UNTIL`.
    fn shape(&self, mut blob: Blob, start: usize, origin: f64) -> Blob {
        let mean = self.first.map(|moment| moment / self.mass);
        let mut factor = [[0.0; 3]; 3];
        for row in 0..3 {
            for column in 0..=row {
                let known: f64 = (0..column).map(|k| factor[row][k] * factor[column][k]).sum();
                let left = self.second[row][column] / self.mass - mean[row] * mean[column] - known;
                factor[row][column] = match factor[column][column] {
                    _ if row == column => left.max(0.0).sqrt(),
                    pivot if pivot > 1e-6 => left / pivot,
                    _ => 0.0,
                };
            }
        }
        blob.narrow(0, mean[0], factor[0][0]);
        blob.shear(0, 1, factor[1][0]);
        blob.narrow(1, mean[1], factor[1][1]);
        let mut until = blob.row(start).scaled(1.0, origin + mean[2]);
        (0..2).for_each(|column| until.slopes[column] += factor[2][column]);
        blob.set_row(UNTIL, &until);
        blob.add_column()[UNTIL] = factor[2][2];
        blob.drop_empty_columns(2);
        blob
    }
}
