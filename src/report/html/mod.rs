//! `--report`: one HTML file that needs nothing else.
//!
//! A page is made of sections. Tables and small figures are plain markup; a timeline is data that
//! `timeline.js` draws, so that it can be zoomed.

mod adequacy;
mod assessment;
mod comparison;
mod fit;
mod lanes;
mod plot;
mod run;
mod sensors;
mod series;
mod story;

use super::drawing::Drawing;
use super::table::Cell;
use crate::net::Net;
pub use assessment::assessment;
pub use comparison::comparison;
pub use fit::fit;
use maud::{DOCTYPE, Markup, PreEscaped, html};
pub use run::{MOST_STORIES, Run, run};
pub use story::Story;

/// A longer table is cut, and says so.
const MOST_TABLE_ROWS: usize = 1000;
/// A larger net would fill the page, and could not be read at its width.
const MOST_NODES: usize = 200;

/// The whole file. `lead` is a line or two under the title.
fn page(title: &str, lead: &str, sections: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="generator" content={ "vss " (env!("CARGO_PKG_VERSION")) };
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header { h1 { (title) } @if !lead.is_empty() { p.lead { (lead) } } }
                main { (sections) }
                script { (PreEscaped(include_str!("timeline.js"))) }
            }
        }
    };
    page.into_string()
}

fn section(title: &str, body: Markup) -> Markup {
    html! { section { h2 { (title) } (body) } }
}

/// The section that shows the net.
fn drawing(net: &Net) -> Markup {
    let fits = net.places.len() + net.transitions.len() <= MOST_NODES;
    let drawing = fits.then(|| Drawing::of_net(net)).flatten();
    html! { @if let Some(drawing) = drawing { (section("The net", html! { div.net { (drawing.svg()) } })) } }
}

/// A sentence of the text output, with what it has in backticks as code.
fn prose(text: &str) -> Markup {
    html! { @for (index, piece) in text.split('`').enumerate() { @if index % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

fn without_folder(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}

/// Figures, each under its name.
fn facts(facts: &[(&str, String)]) -> Markup {
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// A probability is drawn as a bar beside its number.
fn table<'a>(header: &[&str], rows: impl IntoIterator<Item = Vec<Cell<'a>>>) -> Markup {
    let mut rows = rows.into_iter();
    let shown: Vec<Vec<Cell>> = rows.by_ref().take(MOST_TABLE_ROWS).collect();
    let is_numeric = |column: usize| {
        shown.iter().any(|row| matches!(row.get(column), Some(Cell::Count(_) | Cell::Figure(..))))
    };
    let rest = rows.count();
    html! {
        div.scroll { table {
            thead { tr { @for (column, name) in header.iter().enumerate() { th.number[is_numeric(column)] { (name) } } } }
            tbody { @for row in &shown { tr { @for cell in row { (table_cell(cell)) } } } }
        } }
        @if rest > 0 { p.remark { "And " (rest) " more rows, which " code { "--format csv" } " lists." } }
    }
}

fn table_cell(cell: &Cell) -> Markup {
    html! {
        @match cell {
            Cell::Probability(p) => td { span.meter { span style={ "width:" (format!("{:.1}%", 100.0 * p)) } {} } (cell.rounded()) },
            Cell::Count(_) | Cell::Figure(..) => td.number { (cell.rounded()) },
            _ => td { (cell.rounded()) },
        }
    }
}
