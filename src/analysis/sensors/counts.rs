//! The whole distribution of a count, or of a `which`.

use super::gauge::{Form, Gauge};
use super::tariff::Tariff;
use crate::analysis::posterior::View;
use crate::engine::{Link, Summaries, Summary};

/// Less probability than this is cut off a histogram's ends.
const NEGLIGIBLE: f64 = 1e-17;
/// This many multiplications are always spent, which is enough to show whether a count has gaps.
const LEAST_BUDGET: usize = 20_000_000;

/// Weights of consecutive whole numbers.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    pub least: i64,
    pub weights: Vec<f64>,
}

/// The distribution of what a leap adds. It has no weights if it would be too wide.
#[derive(Clone)]
struct Increase(Histogram);

pub struct Counts<'a> {
    sensor: usize,
    form: &'a Form,
    is_which: bool,
    /// Whether the last marking alone decides it.
    is_final: bool,
    /// For each node, the distribution over the rest of the path, times the node's mass.
    table: Vec<Histogram>,
    spare: Vec<Vec<f64>>,
    leaps: Summaries<Increase>,
    /// Whether a leap was too wide to follow.
    is_lost: bool,
    /// In multiplications.
    budget: usize,
    spent: usize,
    visits: usize,
}

impl<'a> Counts<'a> {
    pub fn new(sensor: usize, form: &'a Form, gauges: &[Gauge], budget: usize) -> Counts<'a> {
        let is_which = matches!(gauges[form.gauges.start], Gauge::Which(_));
        let (budget, is_final) = (
            if is_which { usize::MAX } else { budget },
            gauges[form.gauges.clone()].iter().all(Gauge::is_final),
        );
        Counts {
            sensor,
            form,
            is_which,
            is_final,
            table: Vec::new(),
            spare: Vec::new(),
            leaps: Summaries::default(),
            is_lost: false,
            budget,
            spent: 0,
            visits: 0,
        }
    }

    pub fn visit(&mut self, view: &View, tariff: &Tariff) {
        if self.is_final && !view.is_latest {
            return;
        }
        let (lattice, gauge) = (view.lattice, self.form.gauges.start);
        view.carry(&mut self.table, 1);
        for node in lattice.exits().filter(|_| view.is_latest) {
            let values = tariff.at_end(view.catalog.marking(lattice.nodes()[node].state));
            let value =
                self.form.linear.as_ref().map_or(values[gauge], |linear| linear.0 + self.form.weigh(&values));
            self.table[node] = Histogram { least: value as i64, weights: vec![view.mass(node)] };
        }
        for flow in view.flows() {
            let [earlier, later] =
                self.table.get_disjoint_mut([flow.from, flow.to]).expect("no link is a loop");
            later.trim();
            if earlier.weights.capacity() == 0 {
                earlier.weights = self.spare.pop().unwrap_or_default();
            }
            if let Some(leap) = lattice.leap_of(flow.label) {
                let gain =
                    |state, link: Link| Increase::by(tariff.gain(self.sensor, (state, 0.0), link.label));
                let Increase(increase) = self.leaps.between(leap, view.ends(&flow), gain);
                earlier.add_sum([increase, later], flow.share);
                self.spent += later.weights.len() * increase.weights.len();
                self.is_lost |= increase.weights.is_empty();
                continue;
            }
            let winner =
                flow.label.moved().filter(|_| self.is_which).map(|moved| tariff.for_move(moved)[gauge]);
            match winner.filter(|winner| !winner.is_nan()) {
                Some(winner) => earlier.add(winner as i64, &[later.weights.iter().sum()], flow.share),
                None => {
                    let gain = tariff.gain(self.sensor, (view.state(flow.from), 0.0), flow.label);
                    earlier.add(later.least + gain as i64, &later.weights, flow.share);
                }
            }
            self.spent += later.weights.len();
        }
        for mut done in self.table.drain(lattice.entries().end..).filter(|done| done.weights.capacity() > 0) {
            done.weights.clear();
            self.spare.push(done.weights);
        }
        self.visits += 1;
    }

    /// Histograms only widen, so the rows that are left cost at least as much as those so far.
    pub fn is_affordable(&self, rows_left: usize) -> bool {
        let foreseen = self.spent + self.spent / self.visits * rows_left;
        self.is_final || !self.is_lost && (self.spent < LEAST_BUDGET || foreseen <= self.budget)
    }

    /// Whether the rows so far spread the sum over neighbouring numbers without gaps, as they would not if it
    /// grew in twos. Further rows only blend such spreads.
    pub fn is_smooth(&self) -> bool {
        let mass = |histogram: &&Histogram| histogram.weights.iter().sum::<f64>();
        let heaviest = self.table.iter().max_by(|a, b| mass(a).total_cmp(&mass(b)));
        heaviest.filter(|_| !self.is_lost).is_some_and(|heaviest| {
            let changes: f64 = heaviest.weights.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
            let peak = heaviest.weights.iter().copied().fold(0.0, f64::max);
            // With one peak, the weights rise to it and fall again.
            changes < 2.01 * peak && peak < 0.6 * mass(&heaviest)
        })
    }

    pub fn finish(self) -> Histogram {
        let mut sum = Histogram::default();
        self.table.iter().for_each(|entry| sum.add(entry.least, &entry.weights, 1.0));
        sum.normalised()
    }
}

impl Increase {
    fn by(gain: f64) -> Increase {
        Increase(Histogram { least: gain as i64, weights: vec![1.0] })
    }
}

impl Default for Increase {
    fn default() -> Increase {
        Increase::by(0.0)
    }
}

impl Summary for Increase {
    fn blend(&mut self, [Increase(first), Increase(later)]: [&Increase; 2], share: f64) {
        const WIDEST: usize = 300;
        let is_known = [&self.0, first, later].iter().all(|it| (1..=WIDEST).contains(&it.weights.len()));
        if !is_known {
            return self.0.weights.clear();
        }
        self.0.weights.iter_mut().for_each(|weight| *weight *= 1.0 - share);
        self.0.add_sum([first, later], share);
        self.0.trim();
    }
}

impl Histogram {
    /// Adds the distribution of the sum of two independent numbers, times a factor.
    fn add_sum(&mut self, [first, second]: [&Histogram; 2], factor: f64) {
        for (value, weight) in (first.least..).zip(&first.weights) {
            self.add(value + second.least, &second.weights, factor * weight);
        }
    }

    /// Adds weights that begin at `least`, times a factor.
    pub fn add(&mut self, least: i64, weights: &[f64], factor: f64) {
        if weights.is_empty() {
            return;
        } else if self.weights.is_empty() {
            self.least = least;
        } else if least < self.least {
            self.weights.splice(..0, std::iter::repeat_n(0.0, (self.least - least) as usize));
            self.least = least;
        }
        let start = (least - self.least) as usize;
        self.weights.resize(self.weights.len().max(start + weights.len()), 0.0);
        self.weights[start..].iter_mut().zip(weights).for_each(|(sum, weight)| *sum += factor * weight);
    }

    /// With no negative weights, and a sum of 1.
    pub fn normalised(mut self) -> Histogram {
        let total: f64 = self.weights.iter().map(|weight| weight.max(0.0)).sum();
        self.weights.iter_mut().for_each(|weight| *weight = weight.max(0.0) / total);
        self
    }

    #[inline]
    fn trim(&mut self) {
        self.weights
            .truncate(self.weights.iter().rposition(|&it| it > NEGLIGIBLE).map_or(0, |last| last + 1));
        let start = self.weights.iter().position(|&weight| weight > NEGLIGIBLE).unwrap_or(0);
        if start > 0 {
            self.weights.drain(..start);
            self.least += start as i64;
        }
    }
}
