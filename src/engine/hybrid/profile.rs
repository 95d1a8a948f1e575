//! A standard normal law times any function, however narrow, skewed or sharp-edged.

use super::comb::{Bit, Comb, LEGENDRE, Tooth};
use super::grain::Grain;
use crate::law::normal_density;
use smallvec::SmallVec;

/// One part of a measurement's law, against the value that was measured.
#[derive(Clone, Copy, Debug)]
pub struct Peak {
    /// Its centre less the value.
    pub miss: f64,
    pub width: f64,
}

/// Where on the line to look closely, and at what scale.
pub type Hint = (f64, f64);

/// Places on the line, in order, with the logarithm of the product there.
type Knots = Vec<(f64, f64)>;

/// Where the product has fallen by this much in the logarithm, it no longer counts.
const DEPTH: f64 = 14.0;

impl Peak {
    /// Finds, by the secant method, the `t` at which each peak lies on the value.
    pub fn locate(mut peaks: impl FnMut(f64) -> SmallVec<[Peak; 2]>) -> SmallVec<[Hint; 2]> {
        let (at_zero, at_half) = (peaks(0.0), peaks(0.5));
        let starts = at_zero.iter().zip(&at_half).enumerate().filter(|(_, (a, b))| a.miss != b.miss);
        let hints = starts.map(|(part, (a, b))| {
            let (mut t, mut peak, mut slope) = (0.5, *b, (b.miss - a.miss) / 0.5);
            for _ in 0..4 {
                let next = t - peak.miss / slope;
                match peaks(next).get(part) {
                    Some(closer) if closer.miss.abs() < peak.miss.abs() => {
                        (slope, t, peak) = ((closer.miss - peak.miss) / (next - t), next, *closer);
                    }
                    _ => break,
                }
            }
            (t, peak.width / slope.abs())
        });
        hints.filter(|hint| (hint.0 + hint.1).is_finite()).collect()
    }
}

/// The product as teeth: one if the function, given as its logarithm, is gentle or if `may_split` is not set.
pub fn profile(
    mut ln_factor: impl FnMut(f64) -> f64,
    hints: &[Hint],
    grain: &Grain,
    may_split: bool,
) -> SmallVec<[Tooth; 8]> {
    let mut height = |t: f64| match ln_factor(t) - 0.5 * t * t {
        height if height < f64::INFINITY => height,
        _ => f64::NEG_INFINITY,
    };
    let around = |&(centre, scale): &Hint| (-3..=3).map(move |step| centre + 1.6 * scale * f64::from(step));
    let narrow = hints.iter().filter(|hint| hint.1 < 1.0 || hint.0.abs() > 4.0);
    let mut knots: Knots = narrow.chain(&[(0.0, 1.1)]).flat_map(around).map(|t| (t, height(t))).collect();
    knots.sort_by(|a, b| a.0.total_cmp(&b.0));
    let has_edge = find_edges(&mut knots, &mut height);
    let top = refine(&mut knots, &mut height);
    let counts =
        |pair: &&[(f64, f64)]| pair[0].1.max(pair[1].1) > top - DEPTH && pair[0].1.min(pair[1].1).is_finite();
    let slabs: Vec<[f64; 2]> = knots.windows(2).filter(counts).map(|pair| [pair[0].0, pair[1].0]).collect();
    let (Some(&[first, _]), Some(&[_, last])) = (slabs.first(), slabs.last()) else { return SmallVec::new() };
    let mut bits = Vec::new();
    for (index, [from, to]) in slabs.iter().enumerate() {
        for (place, weight) in LEGENDRE {
            let t = from + place * (to - from);
            // Knots crowd where the product is sharp, so going by their count gives that part more teeth.
            let along = 0.5 * ((index as f64 + place) / slabs.len() as f64 + (t - first) / (last - first));
            bits.push(Bit { along, x: t - first, mass: weight * (to - from) * (height(t) - top).exp() });
        }
    }
    let teeth = |count| Comb::teeth(&bits, count, first, top + normal_density(0.0).ln()).collect();
    let single: SmallVec<[Tooth; 8]> = teeth(1);
    let misfit = |tooth: &Tooth| {
        let normal = |t: f64| tooth.ln_mass - tooth.sd.ln() - 0.5 * ((t - tooth.mean) / tooth.sd).powi(2);
        let gaps = knots.iter().map(|&(t, height)| ((height - top).exp() - (normal(t) - top).exp()).abs());
        gaps.fold(0.0, f64::max)
    };
    let is_misshapen = has_edge || single.iter().any(|tooth| misfit(tooth) * grain.fineness > 0.05);
    if may_split && is_misshapen {
        teeth(slabs.len().min(2 + (4.0 * grain.fineness) as usize))
    } else {
        single
    }
}

/// Adds a knot just inside each place where the product drops to zero. Says whether one of them is steep.
fn find_edges(knots: &mut Knots, height: &mut impl FnMut(f64) -> f64) -> bool {
    let (top, mut is_steep) = (highest(knots), false);
    for index in (1..knots.len()).rev() {
        let (a, b) = (knots[index - 1], knots[index]);
        let (mut inside, mut outside) = if a.1 > b.1 { (a, b) } else { (b, a) };
        if outside.1 == f64::NEG_INFINITY && inside.1.is_finite() {
            for _ in 0..14 {
                let middle = 0.5 * (inside.0 + outside.0);
                let knot = (middle, height(middle));
                if knot.1.is_finite() { inside = knot } else { outside = knot }
            }
            knots.insert(index, inside);
            is_steep |= inside.1 > top - 3.0;
        }
    }
    is_steep
}

/// Halves the slabs near the top that are too long or too steep, and returns the top.
fn refine(knots: &mut Knots, height: &mut impl FnMut(f64) -> f64) -> f64 {
    for _ in 0..16 {
        let (top, before) = (highest(knots), knots.len());
        for index in (1..knots.len()).rev() {
            let (a, b) = (knots[index - 1], knots[index]);
            let (fall, drop) = (top - a.1.max(b.1), (a.1 - b.1).abs());
            if fall < 0.7 * DEPTH && drop.is_finite() && (drop > 2.5 + 1.5 * fall || b.0 - a.0 > 2.0) {
                let middle = 0.5 * (a.0 + b.0);
                knots.insert(index, (middle, height(middle)));
            }
        }
        if knots.len() == before || knots.len() > 200 {
            break;
        }
    }
    highest(knots)
}

fn highest(knots: &Knots) -> f64 {
    knots.iter().map(|knot| knot.1).fold(f64::NEG_INFINITY, f64::max)
}
