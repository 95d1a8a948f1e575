//! The times at which a clock may fire before its piece's next stop.

use super::blob::{Blob, Linear};
use super::comb::{Bit, Comb, Edges, HERMITE, LEGENDRE, Sums};
use super::grain::Grain;
use super::piece::{Piece, Pieces};
use super::plant::{NOW, UNTIL};
use super::sigma::STEPS;
use super::timer::Hazard;
use super::work::Work;
use smallvec::SmallVec;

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

/// How each node's window is cut into bits, whose ages count from `origin` and masses from `exp(ln_scale)`.
struct Window<'a> {
    hazard: &'a Hazard,
    steps: usize,
    edges: Edges,
    origin: f64,
    ln_scale: f64,
    /// The rate of the exponential rivals.
    decay: f64,
}

/// The places and weights of three-point Gauss-Hermite quadrature, which will do where the window hardly moves.
const SHORT_HERMITE: [(f64, f64); 3] = [(0.0, 2.0 / 3.0), (-STEPS[0], 1.0 / 6.0), (STEPS[0], 1.0 / 6.0)];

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
        let (mean, ln_tail) = (piece.blob.mean(), self.grain.ln_tail);
        let [first, _] = source.hazard.window(0.0, ln_tail);
        let end = piece.blob.difference(UNTIL, source.row);
        if end.mean + HERMITE[4].0 * end.sd() <= first {
            self.pruned = true;
            return Pieces::new();
        }
        let mut blob = piece.blob.clone();
        let nodes = quadrature(&mut blob, source, ln_tail);
        let Some(typical) = nodes.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)) else {
            return Pieces::new();
        };
        let edges = Edges(typical.window.map(|age| source.hazard.is_substantial_at(age, typical.age)));
        let fineness = self.grain.fineness_for(piece.ln_weight - self.ln_whole);
        let length = self.length(typical, mean[source.row], piece, all);
        let (mut count, steps) = Grain::teeth_and_steps(length, edges.count(), fineness);
        let inherited = blob.variance(NOW).min(blob.variance(source.row)).sqrt();
        let own = ((typical.window[1] - typical.window[0]) / 3.5).min(source.hazard.width);
        // A delay that is narrow against the blur of its start needs no comb, unless the stop cuts it off.
        // One that begins with an edge is skewed, and needs a few teeth to pass that on to the vars.
        if own * fineness < 0.9 * inherited && !edges.0[1] {
            count = if edges.0[0] { count.min((2.0 + 2.0 * fineness) as usize) } else { 1 };
        }

        let survivals = nodes.iter().map(|node| source.hazard.delay.ln_survival(node.window[0]));
        let (ln_scale, origin) = (survivals.fold(f64::NEG_INFINITY, f64::max), typical.window[0]);
        let window = Window { hazard: source.hazard, steps, edges, origin, ln_scale, decay };
        let comb = Comb::fit(&window.bits(typical), count);
        let mut teeth = vec![Moments::default(); count];
        for node in &nodes {
            teeth
                .iter_mut()
                .zip(comb.sums(&window.bits(node)))
                .for_each(|(tooth, sums)| tooth.add(node, sums));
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

    /// The [warped](Hazard::warp) length of the window, for the racing law that changes most over it.
    fn length(&self, node: &Node, start: f64, piece: &Piece, all: &[Source]) -> f64 {
        let lengths = all.iter().map(|other| {
            let other_start = piece.blob.mean()[other.row];
            let warp = other.hazard.warp(piece.now() - other_start);
            let [first, last] = other.hazard.window(0.0, self.grain.ln_tail);
            let [from, to] = node.window.map(|age| (start + age - other_start).max(first));
            warp(to.min(last.max(from + last - first))) - warp(from)
        });
        lengths.fold(0.0, f64::max)
    }
}

/// Turns the blob so that its first two columns alone move the window, and lays nodes over them.
fn quadrature(blob: &mut Blob, source: Source, ln_tail: f64) -> SmallVec<[Node; 25]> {
    let mut columns = 0;
    for row in [NOW, UNTIL] {
        let age = blob.difference(row, source.row);
        columns += usize::from(blob.align(&age.slopes, columns) > 1e-6 * age.sd());
    }
    let [start, end] = [NOW, UNTIL].map(|row| blob.difference(row, source.row));
    let [first, last] = source.hazard.window(start.mean, ln_tail);
    let scale = source.hazard.width.min(0.5 * (last.min(end.mean) - first));
    let rule = |column: usize| match start.slope(column).abs().max(end.slope(column).abs()) {
        _ if column >= columns => &[(0.0, 1.0)][..],
        slope if slope < 0.4 * scale => &SHORT_HERMITE,
        _ => &HERMITE,
    };
    let grid = rule(0).iter().flat_map(|a| rule(1).iter().map(move |b| ([a.0, b.0], a.1 * b.1)));
    let nodes = grid.map(|(t, weight)| {
        let [age, last] = [&start, &end].map(|age| age.mean + age.slope(0) * t[0] + age.slope(1) * t[1]);
        let [from, to] = source.hazard.window(age, ln_tail);
        Node { t, weight, age: age.max(0.0), window: [from, to.min(last)] }
    });
    let nodes = nodes.filter(|node| node.window[0] < node.window[1]).collect();
    // Columns that the nodes do not cover must keep their spread.
    for _ in columns..2 {
        blob.insert_column(columns);
    }
    nodes
}

impl Window<'_> {
    /// Each step gets its exact mass from the survival function; the density only places it within the step.
    fn bits(&self, node: &Node) -> Vec<Bit> {
        let (delay, steps) = (&self.hazard.delay, self.steps as f64);
        let ([first, last], unwarp) =
            (node.window.map(self.hazard.warp(node.age)), self.hazard.unwarp(node.age));
        let age_at = |step: f64| unwarp(first + (last - first) * self.edges.grade(step / steps).0);
        let (mut from, mut ln_before) = (node.window[0], delay.ln_survival(node.window[0]));
        let mut bits = Vec::with_capacity(LEGENDRE.len() * self.steps);
        for step in (0..self.steps).map(|step| step as f64) {
            let (middle, to) = (age_at(step + 0.5), age_at(step + 1.0).min(node.window[1]));
            let ln_after = delay.ln_survival(to);
            let mass = (ln_before - self.ln_scale).exp() - (ln_after - self.ln_scale).exp();
            // Within the step, the age follows the parabola through its ends and its middle.
            let curve = (2.0 * (from + to) - 4.0 * middle).clamp(-(to - from).abs(), (to - from).abs());
            let points = LEGENDRE.map(|(place, weight)| {
                let age = from + place * (to - from + curve * (place - 1.0));
                let density = (delay.ln_density(age) - ln_before).exp() + 1e-200;
                (place, age, weight * density * (to - from + curve * (2.0 * place - 1.0)))
            });
            let scale = mass / points.iter().map(|point| point.2).sum::<f64>();
            bits.extend(points.map(|(place, age, height)| {
                let rivals = if self.decay != 0.0 { (-self.decay * (age - node.age)).exp() } else { 1.0 };
                // `max` also clears a step of no length, whose mass is not a number.
                Bit {
                    along: (step + place) / steps,
                    x: age - self.origin,
                    mass: (scale * height * rivals).max(0.0),
                }
            }));
            (from, ln_before) = (to, ln_after);
        }
        bits
    }
}

impl Moments {
    fn add(&mut self, node: &Node, sums: Sums) {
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
