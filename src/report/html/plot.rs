//! The frame of the small drawings on cards.

use maud::{Markup, html};

pub const WIDTH: f64 = 320.0;
pub const HEIGHT: f64 = 84.0;

/// The shapes stand on an axis at `HEIGHT`.
pub fn plot(shapes: Markup) -> Markup {
    html! {
        svg role="img" viewBox=(format!("0 -4 {WIDTH} {}", HEIGHT + 22.0)) {
            (shapes)
            path.axis d=(format!("M0 {HEIGHT}H{WIDTH}")) {}
        }
    }
}

/// Under the axis.
pub fn label(x: f64, text: &str) -> Markup {
    html! { text x=(pixel(x)) y=(HEIGHT + 14.0) text-anchor="middle" { (text) } }
}

pub fn pixel(position: f64) -> String {
    format!("{position:.1}")
}
