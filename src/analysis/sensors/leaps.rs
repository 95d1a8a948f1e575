//! Draws of what a leap adds to a sum, for chains that are too fast to be followed firing by firing.
//!
//! With some chance the sum's rate never changes. All other paths are stood in for by the beta distribution that
//! has their first four moments. That is exact for one change at an unknown time, and for very many small ones.

use super::sums::{Cumulants, Series, gain_of, shifted};
use super::tariff::Tariff;
use crate::analysis::posterior::View;
use crate::engine::{Label, Leap, Link, Summaries, Summary};
use crate::ir::StateId;
use crate::law::Random;
use rand_distr::{Beta, Distribution};
use std::sync::Arc;

/// For one sensor.
#[derive(Default)]
pub struct Leaps {
    summaries: Summaries<Paths>,
    /// For each link of the latest lattice that has been drawn for.
    gains: Vec<Option<Gain>>,
}

#[derive(Clone)]
struct Paths {
    series: Series,
    /// The share of them on which the rate never changes, and no firing adds anything.
    steady: f64,
}

struct Gain {
    /// The chance of a steady path, and what that adds.
    steady: (f64, f64),
    /// Otherwise it lies in a range from this value on, of this length.
    range: (f64, f64),
    place: Option<Beta<f64>>,
}

impl Leaps {
    pub fn forget_links(&mut self) {
        self.gains.clear();
    }

    /// For the link at this position.
    #[inline]
    pub fn draw(
        &mut self,
        sensor: usize,
        position: usize,
        view: &View,
        tariff: &Tariff,
        random: &mut Random,
    ) -> f64 {
        self.gains.resize_with(view.lattice.links().len(), || None);
        let gain = self.gains[position].get_or_insert_with(|| {
            let leap = view.lattice.leap.as_ref().expect("the link crosses a leap");
            let ends = [view.lattice.links()[position].from, view.lattice.targets()[position]];
            Gain::between(
                leap,
                ends.map(|node| view.state(node as usize)),
                sensor,
                view,
                tariff,
                &mut self.summaries,
            )
        });
        if random.uniform() < gain.steady.0 {
            return gain.steady.1;
        }
        gain.range.0 + gain.range.1 * gain.place.map_or(0.0, |place| place.sample(random))
    }
}

impl Gain {
    #[cold]
    fn between(
        leap: &Arc<Leap>,
        ends: [StateId; 2],
        sensor: usize,
        view: &View,
        tariff: &Tariff,
        summaries: &mut Summaries<Paths>,
    ) -> Gain {
        let rate = |state| tariff.gain(sensor, (state, 1.0), Label::WAIT);
        let paths = summaries.between(leap, ends, |state, link: Link| {
            let series = gain_of(tariff, sensor, state, link.label, link.dwell);
            let changes = |moved| series[0] != 0.0 || rate(view.catalog.get(moved).to) != rate(state);
            Paths { series, steady: f64::from(!link.label.moved().is_some_and(changes)) }
        });
        let steady = (paths.steady, rate(ends[0]) * leap.span);
        let others = shifted(paths.series, -steady.1).map(|term| term / (1.0 - steady.0).max(1e-12));
        let (mean, Cumulants { variance, skewness, kurtosis, .. }) =
            (steady.1 + others[0], Cumulants::new(0.0, shifted(others, -others[0])));
        // Pearson's solution. A tail that is too heavy for it gets a gamma's, and only three moments agree.
        let (square, room) = (skewness * skewness, 3.0 * skewness * skewness - 2.0 * kurtosis);
        let size = if room > 0.0 { (6.0 * (kurtosis + 2.0 - square) / room).clamp(1e-3, 1e4) } else { 1e4 };
        let stretch = ((size + 2.0).powi(2) * square + 16.0 * (size + 1.0)).sqrt();
        let (share, length) =
            ((1.0 - (size + 2.0) * skewness / stretch) / 2.0, variance.sqrt() * stretch / 2.0);
        let place = Beta::new(size * share, size * (1.0 - share)).ok().filter(|_| length.is_finite());
        Gain {
            steady,
            range: if place.is_some() { (mean - share * length, length) } else { (mean, 0.0) },
            place,
        }
    }
}

impl Default for Paths {
    fn default() -> Paths {
        Paths { series: Series::default(), steady: 1.0 }
    }
}

impl Summary for Paths {
    fn blend(&mut self, [first, later]: [&Paths; 2], share: f64) {
        self.series.blend([&first.series, &later.series], share);
        self.steady += share * (first.steady * later.steady - self.steady);
    }
}
