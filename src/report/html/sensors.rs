//! A card for each sensor: its figures, and its distribution drawn.

use super::table;
use crate::analysis::Reading;
use crate::net::{Net, Sensor};
use crate::report::figure::{Histogram, probability, rounded};
use crate::report::sensing::{chances, interval, precision, sampling};
use crate::report::table::Cell;
use maud::{Markup, html};

const WIDTH: f64 = 320.0;
const HEIGHT: f64 = 84.0;
const MARGIN: f64 = 16.0;
const MOST_BARS: usize = 80;

pub fn cards(net: &Net, readings: &[Reading]) -> Markup {
    html! {
        div.cards { @for (sensor, reading) in net.sensors.iter().zip(readings) {
            figure.card {
                h3 { (sensor.name.text) }
                @if !sensor.name.doc.is_empty() { p.remark { (sensor.name.doc) } }
                (body(net, sensor, reading))
                @if let Some(sampling) = sampling(reading) { p.remark { (sampling) } }
            }
        } }
    }
}

fn body(net: &Net, sensor: &Sensor, reading: &Reading) -> Markup {
    if let Some(chances) = chances(net, sensor, reading) {
        return table(
            &["first to fire", "probability"],
            chances.into_iter().map(|(name, p)| vec![Cell::text(name), Cell::Probability(p)]),
        );
    }
    let error = precision(reading);
    let histogram =
        reading.distribution.as_ref().and_then(|distribution| Histogram::new(distribution, MOST_BARS));
    html! {
        @if !reading.mean.is_nan() {
            p.reading {
                strong { (rounded(reading.mean, error)) }
                " ± " (rounded(reading.sd, error))
                span.remark { "95% interval: " (interval(reading).join(" to ")) }
            }
        }
        @if let Some(never) = reading.never { p { "Never, with probability " (probability(never)) } }
        @if let Some(histogram) = histogram { (bars(&histogram, reading)) }
        @else if reading.interval.0 < reading.interval.1 { (whisker(reading)) }
    }
}

/// Bars outside the 95% interval are paler.
fn bars(histogram: &Histogram, reading: &Reading) -> Markup {
    let step = ((WIDTH - 2.0 * MARGIN) / histogram.bins.len() as f64).min(48.0);
    let left = (WIDTH - step * histogram.bins.len() as f64) / 2.0;
    let labelled = histogram.bins.len().div_ceil(7);
    drawing(html! {
        @for (index, &p) in histogram.bins.iter().enumerate() {
            @let (low, high) = histogram.values(index);
            @let (x, height) = (left + step * index as f64, HEIGHT * p / histogram.tallest());
            @let is_tail = (high as f64) < reading.interval.0 || low as f64 > reading.interval.1;
            rect.bar.tail[is_tail] x=(pixel(x)) y=(pixel(HEIGHT - height)) width=(pixel(step * 0.88)) height=(pixel(height)) {
                title { (low) @if high > low { " to " (high) } ": " (probability(p)) }
            }
            @if index % labelled == 0 { (label(x + step * 0.44, &low.to_string())) }
        }
    })
}

/// The interval as a line, with the mean and one standard deviation to each side on it.
fn whisker(reading: &Reading) -> Markup {
    let ((low, high), [low_text, high_text]) = (reading.interval, interval(reading));
    let x =
        |value: f64| 2.0 * MARGIN + (WIDTH - 4.0 * MARGIN) * ((value - low) / (high - low)).clamp(0.0, 1.0);
    let (left, right, y) = (x(reading.mean - reading.sd), x(reading.mean + reading.sd), HEIGHT / 2.0);
    drawing(html! {
        path.whisker d=(format!("M{} {}V{HEIGHT}M{} {}V{HEIGHT}M{0} {y}H{2}", x(low), y - 8.0, x(high), y - 8.0)) {}
        rect.bar.tail x=(pixel(left)) y=(y - 12.0) width=(pixel(right - left)) height="24" { title { "mean ± sd" } }
        circle.bar cx=(pixel(x(reading.mean))) cy=(y) r="5" { title { "mean" } }
        (label(x(low), &low_text))
        (label(x(high), &high_text))
    })
}

fn drawing(shapes: Markup) -> Markup {
    html! {
        svg role="img" viewBox=(format!("0 -4 {WIDTH} {}", HEIGHT + 22.0)) {
            (shapes)
            path.axis d=(format!("M0 {HEIGHT}H{WIDTH}")) {}
        }
    }
}

fn label(x: f64, text: &str) -> Markup {
    html! { text x=(pixel(x)) y=(HEIGHT + 14.0) text-anchor="middle" { (text) } }
}

fn pixel(position: f64) -> String {
    format!("{position:.1}")
}
