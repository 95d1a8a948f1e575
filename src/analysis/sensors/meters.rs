//! Sums that the hybrid engine carries along.
//!
//! A walk over its lattices sees neither the vars nor how much the time varies within a node.

use super::Panel;
use super::gauge::{Gauge, terms};
use crate::analysis::analyst::Job;
use crate::engine::{Meters, Method, Terms};
use crate::expr::{Leaf, Scope};
use crate::net::Measure;

/// A sensor as a constant and a sum.
pub struct Meter {
    pub sensor: usize,
    pub constant: f64,
    terms: Terms,
}

impl Panel<'_> {
    /// Leaves to the job's engine the sensors that it can compute.
    pub fn with_meters(mut self, job: &mut Job) -> Self {
        if job.method == Method::Hybrid {
            self.meters = (0..self.forms.len()).filter_map(|sensor| self.meter(sensor)).collect();
            let sums = self.meters.iter().map(|meter| meter.terms.clone()).collect();
            job.launch.meters = Meters { sums, end: self.span.1 };
        }
        self
    }

    /// The position of a sensor's meter.
    pub(super) fn meter_of(&self, sensor: usize) -> Option<usize> {
        self.meters.iter().position(|meter| meter.sensor == sensor)
    }

    /// Those of the sensors that have no meter.
    pub(super) fn unmetered_gauges(&self) -> impl Iterator<Item = &Gauge> {
        let forms = self.forms.iter().enumerate().filter(|&(sensor, _)| self.meter_of(sensor).is_none());
        forms.flat_map(|(_, form)| &self.gauges[form.gauges.clone()])
    }

    fn meter(&self, sensor: usize) -> Option<Meter> {
        let (form, measures) = (&self.forms[sensor], &self.model.net().sensors[sensor].measures);
        let is_counter = |leaf| matches!(leaf, Leaf::Place(place) if self.model.counters()[place]);
        let term = |(at, factor): (usize, f64)| match &measures[at] {
            Measure::Final(expr) if !expr.reads(&is_counter) => {
                Some((Measure::Final(self.model.bind(expr)), factor))
            }
            sum @ (Measure::Firings(_) | Measure::Entries(_) | Measure::Integral(_)) => {
                Some((sum.clone(), factor))
            }
            _ => None,
        };
        let (constant, terms) = terms(&form.formula).filter(|_| !form.is_countable)?;
        Some(Meter { sensor, constant, terms: terms.into_iter().map(term).collect::<Option<_>>()? })
    }
}

impl Meter {
    /// Its value for a path that is nothing but its last state.
    pub fn at_end(&self, state: &Scope) -> f64 {
        let finals = self.terms.iter().filter_map(|(measure, factor)| match measure {
            Measure::Final(expr) => Some(factor * expr.eval(state)),
            _ => None,
        });
        self.constant + finals.sum::<f64>()
    }

    /// Clears the rounding from a path's value, if that must be a whole number.
    pub fn tidy(&self, value: f64) -> f64 {
        let is_count = |(measure, factor): &(Measure, f64)| {
            matches!(measure, Measure::Firings(_) | Measure::Entries(_)) && factor.fract() == 0.0
        };
        if self.constant.fract() == 0.0 && self.terms.iter().all(is_count) { value.round() } else { value }
    }
}
