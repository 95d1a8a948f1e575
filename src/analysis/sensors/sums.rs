//! The first four cumulants of sensors that are sums along the path.

use super::gauge::Form;
use super::tariff::Tariff;
use crate::analysis::posterior::View;
use crate::engine::{Label, Link, Summaries, Summary};
use crate::ir::StateId;

/// The first terms of a generating function: the sum over paths of their mass times their value to the
/// powers 1 to 4, each over that power's factorial.
pub type Series = [f64; 4];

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
    leaps: Summaries<Series>,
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
        Some(Sums {
            sensor,
            form,
            table: Vec::new(),
            mean,
            centred: [0.0; 4],
            leaps: Summaries::default(),
            visits: 0,
        })
    }

    pub fn visit(&mut self, view: &View, tariff: &Tariff) {
        view.carry(&mut self.table, 1);
        for node in view.lattice.exits().filter(|_| view.is_latest) {
            let value = self.form.weigh(&tariff.at_end(view.catalog.marking(view.state(node))));
            self.table[node] = raised(view.mass(node), [0.0; 4], powers(value));
        }
        let gain = |state, label, dwell| gain_of(tariff, self.sensor, state, label, dwell);
        for flow in view.flows() {
            let gain = match view.lattice.leap_of(flow.label) {
                Some(leap) => *self
                    .leaps
                    .between(leap, view.ends(&flow), |state, it: Link| gain(state, it.label, it.dwell)),
                None => gain(view.state(flow.from), flow.label, flow.dwell),
            };
            let series = raised(view.mass(flow.to), self.table[flow.to], gain);
            self.table[flow.from].iter_mut().zip(series).for_each(|(sum, term)| *sum += flow.share * term);
        }
        if view.is_earliest || self.visits.is_multiple_of(CENTRING_PERIOD) {
            self.centre(&view.posterior.mass[view.lattice.entries()]);
        }
        self.visits += 1;
    }

    pub fn finish(self) -> Cumulants {
        Cumulants::new(self.mean, self.centred)
    }

    fn centre(&mut self, masses: &[f64]) {
        let (table, total) = (&mut self.table[..masses.len()], masses.iter().sum::<f64>());
        let mean = table.iter().map(|series| series[0]).sum::<f64>() / total;
        table
            .iter_mut()
            .zip(masses)
            .for_each(|(series, &mass)| *series = raised(mass, *series, powers(-mean)));
        self.mean += mean;
        self.centred = std::array::from_fn(|k| table.iter().map(|series| series[k]).sum::<f64>() / total);
    }
}

impl Cumulants {
    /// From the series about the mean.
    pub fn new(mean: f64, [_, second, third, fourth]: Series) -> Cumulants {
        let variance = 2.0 * second;
        Cumulants {
            mean,
            variance,
            skewness: 6.0 * third / variance.powf(1.5),
            kurtosis: 24.0 * fourth / (variance * variance) - 3.0,
        }
    }
}

impl Summary for Series {
    fn blend(&mut self, [first, later]: [&Series; 2], share: f64) {
        let terms = self.iter_mut().zip(raised(1.0, *later, *first));
        terms.for_each(|(own, term)| *own = (1.0 - share) * *own + share * term);
    }
}

/// The series of what a link out of a state adds to a sensor.
#[inline]
pub fn gain_of(tariff: &Tariff, sensor: usize, state: StateId, label: Label, dwell: f64) -> Series {
    match tariff.gain(sensor, (state, dwell), label) {
        gain if label == Label::TICK => [gain, 0.0, 0.0, 0.0],
        gain => powers(gain),
    }
}

/// With an amount added to the value of each path, whose masses sum to 1.
pub fn shifted(series: Series, amount: f64) -> Series {
    raised(1.0, series, powers(amount))
}

/// The series of a value that is certain.
#[inline]
fn powers(value: f64) -> Series {
    let square = value * value * 0.5;
    [value, square, square * value * (1.0 / 3.0), square * square * (1.0 / 6.0)]
}

/// With a gain of mass 1 added to the value of each path, whose masses sum to `mass`.
#[inline]
fn raised(
    mass: f64,
    [first, second, third, fourth]: Series,
    [gain, square, cube, quartic]: Series,
) -> Series {
    [
        first + gain * mass,
        second + gain * first + square * mass,
        third + gain * second + square * first + cube * mass,
        fourth + gain * third + square * second + cube * first + quartic * mass,
    ]
}
