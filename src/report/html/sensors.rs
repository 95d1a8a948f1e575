//! A card for each sensor: its figures, and its distribution drawn.

use super::plot::{HEIGHT, WIDTH, label, pixel, plot};
use super::table;
use crate::analysis::Reading;
use crate::net::{Net, Sensor};
use crate::report::figure::{probability, rounded};
use crate::report::histogram::Histogram;
use crate::report::sensing::{chances, interval, precision, sampling};
use crate::report::table::Cell;
use maud::{Markup, html};

const MARGIN: f64 = 16.0;
const MOST_BARS: usize = 60;

pub fn cards(net: &Net, readings: &[Reading]) -> Markup {
    html! {
        div.cards { @for (sensor, reading) in net.sensors.iter().zip(readings) {
            figure.card {
                h3 { (sensor.name.text) }
                (figures(net, sensor, reading))
                @for remark in [Some(sensor.name.doc.clone()), sampling(reading)].into_iter().flatten() {
                    @if !remark.is_empty() { p.remark { (remark) } }
                }
                @let histogram = Histogram::of(reading, MOST_BARS).filter(|_| chances(net, sensor, reading).is_none());
                @if let Some(histogram) = histogram { (bars(&histogram, reading)) }
            }
        } }
    }
}

fn figures(net: &Net, sensor: &Sensor, reading: &Reading) -> Markup {
    if let Some(chances) = chances(net, sensor, reading) {
        return table(
            &["first to fire", "probability"],
            chances.into_iter().map(|(name, p)| vec![Cell::text(name), Cell::Probability(p)]),
        );
    }
    let error = precision(reading);
    html! {
        @if !reading.mean.is_nan() {
            p.reading {
                strong { (rounded(reading.mean, error)) }
                " ± " (rounded(reading.sd, error))
                span.remark { "95% interval: " (interval(reading).join(" to ")) }
            }
        }
        @if let Some(never) = reading.never.filter(|never| *never > 0.0) { p { "Never, with probability " (probability(never)) } }
        @if let Some(chance) = reading.undefined { p { "Undefined, with probability " (probability(chance)) } }
    }
}

/// Bars outside the 95% interval are paler.
fn bars(histogram: &Histogram, reading: &Reading) -> Markup {
    let step = ((WIDTH - 2.0 * MARGIN) / histogram.bins.len() as f64).min(48.0);
    let left = (WIDTH - step * histogram.bins.len() as f64) / 2.0;
    let labelled = histogram.bins.len().div_ceil(6);
    plot(html! {
        @for (index, &p) in histogram.bins.iter().enumerate() {
            @let ([low, high], [from, to]) = (histogram.ends(index), histogram.labels(index));
            @let (x, height) = (left + step * index as f64, HEIGHT * p / histogram.tallest());
            @let is_tail = high < reading.interval.0 || low > reading.interval.1;
            rect.bar.tail[is_tail] x=(pixel(x)) y=(pixel(HEIGHT - height)) width=(pixel(step * 0.88)) height=(pixel(height)) {
                title { (from) @if high > low { " to " (to) } ": " (probability(p)) }
            }
            @if index % labelled == 0 { (label(if high > low { x } else { x + step * 0.44 }, &from)) }
        }
    })
}
