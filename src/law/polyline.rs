//! Densities made of straight pieces: uniform, triangular and histogram.

use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq)]
pub struct Polyline {
    /// In order, each with some mass.
    pieces: SmallVec<[Piece; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Piece {
    from: f64,
    to: f64,
    /// The density at `from` and at `to`.
    heights: [f64; 2],
    /// The mass of the earlier and of the later pieces; both are kept so that neither tail cancels.
    before: f64,
    after: f64,
}

impl Polyline {
    /// Takes each piece's ends and its density at them. The area must be 1.
    pub fn new(pieces: impl IntoIterator<Item = ([f64; 2], [f64; 2])>) -> Polyline {
        let mut pieces: SmallVec<[Piece; 1]> = pieces
            .into_iter()
            .map(|([from, to], heights)| Piece { from, to, heights, before: 0.0, after: 0.0 })
            .filter(|piece| piece.mass() > 0.0)
            .collect();
        for index in 1..pieces.len() {
            pieces[index].before = pieces[index - 1].before + pieces[index - 1].mass();
            let mirrored = pieces.len() - 1 - index;
            pieces[mirrored].after = pieces[mirrored + 1].after + pieces[mirrored + 1].mass();
        }
        Polyline { pieces }
    }

    pub fn density(&self, x: f64) -> f64 {
        let piece = self.piece_at(x);
        if (piece.from..=piece.to).contains(&x) { piece.height(x) } else { 0.0 }
    }

    /// The mass below and above `x`.
    pub fn shares(&self, x: f64) -> (f64, f64) {
        let piece = self.piece_at(x);
        let x = x.clamp(piece.from, piece.to);
        let height = piece.height(x);
        let below = piece.before + 0.5 * (piece.heights[0] + height) * (x - piece.from);
        let above = piece.after + 0.5 * (piece.heights[1] + height) * (piece.to - x);
        if below < above { (below, 1.0 - below) } else { (1.0 - above, above) }
    }

    /// The point with these masses below and above it.
    pub fn split_at(&self, below: f64, above: f64) -> f64 {
        let last = self.pieces.len() - 1;
        if below <= above {
            let piece = self.pieces[self.pieces[1..].partition_point(|piece| piece.before < below)];
            piece.from + piece.reach(0, below - piece.before)
        } else {
            let piece = self.pieces[self.pieces[..last].partition_point(|piece| piece.after > above)];
            piece.to - piece.reach(1, above - piece.after)
        }
    }

    /// The integral from `from` on of the density times a polynomial of degree 2 at most.
    pub fn integral(&self, from: f64, polynomial: impl Fn(f64) -> f64) -> f64 {
        let simpson = |piece: &Piece| {
            let (from, at) = (piece.from.max(from), |x| piece.height(x) * polynomial(x));
            (piece.to - from) / 6.0 * (at(from) + 4.0 * at(0.5 * (from + piece.to)) + at(piece.to))
        };
        self.pieces.iter().filter(|piece| piece.to > from).map(simpson).sum()
    }

    /// The mean and variance of the part above `from`.
    pub fn moments_above(&self, from: f64) -> (f64, f64) {
        let mass = self.shares(from).1;
        let mean = self.integral(from, |x| x) / mass;
        (mean, self.integral(from, |x| (x - mean).powi(2)) / mass)
    }

    pub fn corners(&self) -> impl Iterator<Item = f64> {
        self.pieces.iter().flat_map(|piece| [piece.from, piece.to])
    }

    /// The least standard deviation of the whole and of its flat pieces.
    pub fn width(&self) -> f64 {
        let flat = self.pieces.iter().filter(|piece| piece.heights[0] == piece.heights[1]);
        let whole = self.moments_above(f64::NEG_INFINITY).1.sqrt();
        flat.map(|piece| (piece.to - piece.from) / 12f64.sqrt()).fold(whole, f64::min)
    }

    /// The last piece that starts by `x`, or else the first.
    fn piece_at(&self, x: f64) -> &Piece {
        &self.pieces[self.pieces[1..].partition_point(|piece| piece.from <= x)]
    }
}

impl Piece {
    fn mass(&self) -> f64 {
        0.5 * (self.heights[0] + self.heights[1]) * (self.to - self.from)
    }

    fn height(&self, x: f64) -> f64 {
        let [left, right] = self.heights;
        if left == right {
            left
        } else {
            (left * (self.to - x) + right * (x - self.from)) / (self.to - self.from)
        }
    }

    /// How far from one end (0 or 1) the piece has gathered `mass`.
    fn reach(&self, end: usize, mass: f64) -> f64 {
        if mass <= 0.0 {
            return 0.0;
        }
        let (height, length) = (self.heights[end], self.to - self.from);
        let slope = (self.heights[1 - end] - height) / length;
        (2.0 * mass / (height + (height * height + 2.0 * slope * mass).max(0.0).sqrt())).min(length)
    }
}
