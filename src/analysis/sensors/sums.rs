//! The first four cumulants of sensors that are sums along the path.

use super::gauge::Form;
use super::tariff::Tariff;
use crate::analysis::posterior::View;
use crate::engine::Label;

/// The first terms of a generating function: the sum over paths of their mass times their value to the
/// powers 1 to 4, each over that power's factorial.
type Series = [f64; 4];

/// The mean is taken out of the sums after this many lattices.
const CENTRING_PERIOD: usize = 16;

pub struct Sums<'a> {
    sensor: usize,
    form: &'a Form,
    /// For each node, over the rest of the paths through it.
    table: Vec<Series>,
    /// What has been taken out of those values to keep them small, so that the variance keeps its digits.
    mean: f64,
    /// Those of all paths together, at the last centring.
    centred: Series,
    visits: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Cumulants {
    pub mean: f64,
    pub variance: f64,
    pub skewness: f64,
    /// Beyond that of a normal distribution.
    pub kurtosis: f64,
}

impl<'a> Sums<'a> {
    /// `None` unless the sensor is a sum.
    pub fn new(sensor: usize, form: &'a Form) -> Option<Sums<'a>> {
        let mean = form.linear.as_ref()?.0;
        Some(Sums { sensor, form, table: Vec::new(), mean, centred: [0.0; 4], visits: 0 })
    }

    pub fn visit(&mut self, view: &View, tariff: &Tariff) {
        view.carry(&mut self.table, 1);
        for node in view.lattice.exits().filter(|_| view.is_latest) {
            let value = self.form.weigh(&tariff.at_end(view.catalog.marking(view.state(node))));
            self.table[node] = raised(view.mass(node), [0.0; 4], value);
        }
        for flow in view.flows() {
            let gain = tariff.gain(self.sensor, (view.state(flow.from), flow.dwell), flow.label);
            let (mass, later) = (view.mass(flow.to), self.table[flow.to]);
            let series =
                if flow.label == Label::TICK { ticked(mass, later, gain) } else { raised(mass, later, gain) };
            self.table[flow.from].iter_mut().zip(series).for_each(|(sum, term)| *sum += flow.share * term);
        }
        if view.is_earliest || self.visits.is_multiple_of(CENTRING_PERIOD) {
            self.centre(&view.posterior.mass[view.lattice.entries()]);
        }
        self.visits += 1;
    }

    pub fn finish(self) -> Cumulants {
        let [_, second, third, fourth] = self.centred;
        let variance = 2.0 * second;
        Cumulants {
            mean: self.mean,
            variance,
            skewness: 6.0 * third / variance.powf(1.5),
            kurtosis: 24.0 * fourth / (variance * variance) - 3.0,
        }
    }

    fn centre(&mut self, masses: &[f64]) {
        let (table, total) = (&mut self.table[..masses.len()], masses.iter().sum::<f64>());
        let mean = table.iter().map(|series| series[0]).sum::<f64>() / total;
        table.iter_mut().zip(masses).for_each(|(series, &mass)| *series = raised(mass, *series, -mean));
        self.mean += mean;
        self.centred = std::array::from_fn(|k| table.iter().map(|series| series[k]).sum::<f64>() / total);
    }
}

/// With `gain` added to the value of each path, whose masses sum to `mass`.
#[inline]
fn raised(mass: f64, [first, second, third, fourth]: Series, gain: f64) -> Series {
    let square = gain * gain * 0.5;
    let (cube, quartic) = (square * gain * (1.0 / 3.0), square * square * (1.0 / 6.0));
    [
        first + gain * mass,
        second + gain * first + square * mass,
        third + gain * second + square * first + cube * mass,
        fourth + gain * third + square * second + cube * first + quartic * mass,
    ]
}

/// The same for a [tick](Label::TICK), whose gain counts only to the first power.
#[inline]
fn ticked(mass: f64, [first, second, third, fourth]: Series, gain: f64) -> Series {
    [first + gain * mass, second + gain * first, third + gain * second, fourth + gain * third]
}
