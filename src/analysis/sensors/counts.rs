//! The whole distribution of a count, or of a `which`.

use super::gauge::{Form, Gauge, Tariff};
use crate::analysis::posterior::View;

/// Less probability than this is cut off a histogram's ends.
const NEGLIGIBLE: f64 = 1e-17;

/// Weights of consecutive whole numbers.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    pub least: i64,
    pub weights: Vec<f64>,
}

pub struct Counts<'a> {
    form: &'a Form,
    is_which: bool,
    /// Whether the last marking alone decides it.
    is_final: bool,
    /// For each node, the distribution over the rest of the path, times the node's mass.
    table: Vec<Histogram>,
    spare: Vec<Vec<f64>>,
    entries: usize,
    /// In multiplications.
    budget: usize,
    spent: usize,
    visits: usize,
}

impl<'a> Counts<'a> {
    pub fn new(form: &'a Form, gauges: &[Gauge], budget: usize) -> Counts<'a> {
        let is_which = matches!(gauges[form.gauges.start], Gauge::Which(_));
        let (budget, is_final) = (
            if is_which { usize::MAX } else { budget },
            gauges[form.gauges.clone()].iter().all(Gauge::is_final),
        );
        Counts {
            form,
            is_which,
            is_final,
            table: Vec::new(),
            spare: Vec::new(),
            entries: 0,
            budget,
            spent: 0,
            visits: 0,
        }
    }

    /// Returns whether the distribution is still affordable.
    pub fn visit(&mut self, view: &View, tariff: &Tariff) -> bool {
        if self.is_final && !view.is_latest {
            return true;
        }
        let (lattice, gauge) = (view.lattice, self.form.gauges.start);
        view.carry(&mut self.table, 1);
        for node in lattice.exits().filter(|_| view.is_latest) {
            let values = tariff.at_end(view.catalog.marking(lattice.nodes()[node].state));
            let value =
                self.form.linear.as_ref().map_or(values[gauge], |linear| linear.0 + self.form.weigh(&values));
            self.table[node] = Histogram { least: value as i64, weights: vec![view.mass[node]] };
        }
        for &node in view.live {
            let later = std::mem::take(&mut self.table[node as usize]);
            let (least, weights) = later.trimmed();
            for link in lattice.links_into(node as usize).iter().filter(|_| !weights.is_empty()) {
                let earlier = &mut self.table[link.from as usize];
                if earlier.weights.capacity() == 0 {
                    earlier.weights = self.spare.pop().unwrap_or_default();
                }
                match link.label.moved().map(|moved| tariff.for_move(moved)) {
                    Some(values) if self.is_which && !values[gauge].is_nan() => {
                        earlier.add(values[gauge] as i64, &[weights.iter().sum()], link.share);
                    }
                    values => earlier.add(
                        least + values.map_or(0.0, |values| self.form.weigh(values)) as i64,
                        weights,
                        link.share,
                    ),
                }
                self.spent += weights.len();
            }
            self.spare.push(later.weights);
            self.spare.last_mut().into_iter().for_each(Vec::clear);
        }
        self.entries = lattice.entries().len();
        self.visits += 1;
        // Histograms only widen, so the rows that are left cost at least as much as those so far.
        self.is_final || self.spent + self.spent / self.visits * view.row.unwrap_or(0) <= self.budget
    }

    pub fn finish(self) -> Histogram {
        let mut sum = Histogram::default();
        self.table[..self.entries].iter().for_each(|entry| sum.add(entry.least, &entry.weights, 1.0));
        sum.normalised()
    }
}

impl Histogram {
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

    fn trimmed(&self) -> (i64, &[f64]) {
        let start = self.weights.iter().position(|&weight| weight > NEGLIGIBLE).unwrap_or(0);
        let end = self.weights.iter().rposition(|&weight| weight > NEGLIGIBLE).map_or(0, |last| last + 1);
        (self.least + start as i64, &self.weights[start..end])
    }
}
