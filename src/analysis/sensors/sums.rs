//! The mean and variance of sensors that are sums along the path.

use super::gauge::{Form, Tariff};
use crate::analysis::posterior::View;
use crate::engine::Label;

pub struct Sums<'a> {
    forms: &'a [Form],
    linear: Vec<&'a Form>,
    /// For each node and linear sensor: the sum over the rest of the path, and its square, each averaged
    /// over the paths through the node and times the node's mass.
    table: Vec<[f64; 2]>,
    /// What has been taken out of those sums to keep them small, so that the variance keeps its digits.
    means: Vec<f64>,
    variances: Vec<f64>,
}

impl<'a> Sums<'a> {
    pub fn new(forms: &'a [Form]) -> Sums<'a> {
        let linear: Vec<&Form> = forms.iter().filter(|form| form.linear.is_some()).collect();
        let means = forms.iter().filter_map(|form| Some(form.linear.as_ref()?.0)).collect();
        Sums { forms, variances: vec![0.0; linear.len()], linear, table: Vec::new(), means }
    }

    pub fn visit(&mut self, view: &View, tariff: &Tariff) {
        let (lattice, width) = (view.lattice, self.linear.len());
        view.carry(&mut self.table, width);
        for node in lattice.exits().filter(|_| view.is_latest) {
            let values = tariff.at_end(view.catalog.marking(lattice.nodes()[node].state));
            for (sums, form) in self.table[node * width..].iter_mut().zip(&self.linear) {
                *sums = [1, 2].map(|power| view.mass[node] * form.weigh(&values).powi(power));
            }
        }
        for node in view.live.iter().map(|&node| node as usize) {
            for link in lattice.links_into(node) {
                let rates = tariff.in_state(lattice.nodes()[link.from as usize].state);
                let amounts = link.label.moved().map(|moved| tariff.for_move(moved));
                for (sensor, form) in self.linear.iter().enumerate() {
                    let gain =
                        link.dwell * form.weigh(rates) + amounts.map_or(0.0, |amounts| form.weigh(amounts));
                    let square = if link.label == Label::TICK { 0.0 } else { gain * gain };
                    let [sum, squares] = self.table[node * width + sensor];
                    let earlier = &mut self.table[link.from as usize * width + sensor];
                    earlier[0] += link.share * (sum + view.mass[node] * gain);
                    earlier[1] += link.share * (squares + 2.0 * gain * sum + view.mass[node] * square);
                }
            }
        }
        self.centre(&view.mass[lattice.entries()]);
    }

    /// The mean and variance of each sensor.
    pub fn finish(self) -> Vec<f64> {
        let mut computed =
            self.means.into_iter().zip(self.variances).map(|(mean, variance)| [mean, variance]);
        self.forms
            .iter()
            .flat_map(|form| form.linear.as_ref().and_then(|_| computed.next()).unwrap_or([f64::NAN; 2]))
            .collect()
    }

    fn centre(&mut self, masses: &[f64]) {
        let (total, width) = (masses.iter().sum::<f64>(), self.linear.len());
        for sensor in 0..width {
            let mean = self.table[sensor..]
                .iter()
                .step_by(width)
                .take(masses.len())
                .map(|sums| sums[0])
                .sum::<f64>()
                / total;
            (self.means[sensor], self.variances[sensor]) = (self.means[sensor] + mean, 0.0);
            for ([sum, squares], mass) in self.table[sensor..].iter_mut().step_by(width).zip(masses) {
                *squares += mean * (mean * mass - 2.0 * *sum);
                *sum -= mean * mass;
                self.variances[sensor] += *squares / total;
            }
        }
    }
}
