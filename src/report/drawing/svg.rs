//! A drawing as SVG. It takes its colours from `--ink`, `--faint` and `--paper` where a page sets them.

use super::layout::{EMISSION_LENGTH, LINE_HEIGHT, Layout, Point};
use super::{Drawing, Edge, Node, Shape, Tip};
use foldhash::HashMap;
use maud::{Markup, html};

const STYLE: &str = "\
.vss-net { font: 12px sans-serif; text-anchor: middle; background: #fff; background: var(--paper, #fff) }
.vss-net * { fill: none; stroke: #1b2028; stroke: var(--ink, #1b2028) }
.vss-net .solid { fill: #1b2028; fill: var(--ink, #1b2028) }
.vss-net .hollow { fill: #fff; fill: var(--paper, #fff) }
.vss-net .group { stroke: #5f6875; stroke: var(--faint, #5f6875); stroke-opacity: 0.5 }
.vss-net text { fill: #1b2028; fill: var(--ink, #1b2028); stroke: #fff; stroke: var(--paper, #fff); stroke-width: 3px; paint-order: stroke }
.vss-net .detail { fill: #5f6875; fill: var(--faint, #5f6875); font-size: 11px }
";

/// How far apart the edges between the same two nodes run.
const LANE_WIDTH: f64 = 11.0;

impl Drawing {
    /// One `svg` element, for a file of its own or for a page.
    pub fn svg(&self) -> Markup {
        let layout = Layout::of(self);
        let (width, height) = (layout.size.0.ceil(), layout.size.1.ceil());
        html! {
            svg.vss-net xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
                style { (STYLE) }
                @for (name, &((left, top), (right, bottom))) in self.groups.iter().zip(&layout.boxes) {
                    rect.group x=(round(left)) y=(round(top)) width=(round(right - left)) height=(round(bottom - top)) rx="8" {}
                    text.detail x=(round(left + 8.0)) y=(round(top + LINE_HEIGHT)) text-anchor="start" font-weight="bold" { (name) }
                }
                @for ((edge, route), lane) in self.edges.iter().zip(&layout.routes).zip(self.lanes(&layout)) {
                    (self.edge(edge, route.iter().map(|&point| layout.points[point]).collect(), lane))
                }
                @for (node, &centre) in self.nodes.iter().zip(&layout.points) { (node.markup(centre)) }
            }
        }
    }

    /// For each edge without bends, how far it swings out to miss those with the same ends.
    fn lanes(&self, layout: &Layout) -> Vec<f64> {
        let ends = |edge: &Edge| (edge.from.min(edge.to), edge.from.max(edge.to));
        let mut counts: HashMap<_, (f64, f64)> = HashMap::default();
        self.edges.iter().for_each(|edge| counts.entry(ends(edge)).or_default().0 += 1.0);
        let lane = |(edge, route): (&Edge, &Vec<usize>)| {
            let (all, before) = counts.entry(ends(edge)).or_default();
            *before += 1.0;
            if route.len() > 2 { 0.0 } else { LANE_WIDTH * (*before - (*all + 1.0) / 2.0) }
        };
        self.edges.iter().zip(&layout.routes).map(lane).collect()
    }

    fn edge(&self, edge: &Edge, mut points: Vec<Point>, lane: f64) -> Markup {
        if let [from, to] = points[..] {
            let (x, y) = between(from, to, 0.5);
            points.insert(1, (x, y + 2.5 * lane));
        }
        let last = points.len() - 1;
        points[0] = self.nodes[edge.from].rim(points[0], points[1]);
        points[last] = self.nodes[edge.to].rim(points[last], points[last - 1]);
        // Each bend is the control point of a curve between the middles of its two legs.
        let curves = (1..last).map(|at| {
            let end = if at + 1 == last { points[last] } else { between(points[at], points[at + 1], 0.5) };
            format!(" Q{} {}", pair(points[at]), pair(end))
        });
        let (x, y) = between(between(points[0], points[2], 0.5), points[1], 0.5);
        html! {
            path d={ "M" (pair(points[0])) (curves.collect::<String>()) } {}
            (tip(edge.tip, points[last], points[last - 1]))
            @if !edge.label.is_empty() { text.detail x=(round(x)) y=(round(y + if lane > 0.0 { 12.0 } else { -4.0 })) { (edge.label) } }
        }
    }
}

impl Node {
    fn markup(&self, (x, y): Point) -> Markup {
        let (rx, ry) = self.radii();
        let end = (x, y + ry + EMISSION_LENGTH);
        html! {
            @match self.shape {
                Shape::Place | Shape::State => ellipse.hollow cx=(round(x)) cy=(round(y)) rx=(round(rx)) ry=(ry) {},
                Shape::Waypoint => circle.solid cx=(round(x)) cy=(round(y)) r="2" {},
                shape => rect class=(if shape == Shape::Immediate { "solid" } else { "hollow" })
                    x=(round(x - rx)) y=(round(y - ry)) width=(round(2.0 * rx)) height=(2.0 * ry) {},
            }
            @if !self.inside.is_empty() { text x=(round(x)) y=(round(y + 4.0)) { (self.inside) } }
            @for (at, line) in self.caption.iter().enumerate() {
                text class=[(at > 0).then_some("detail")] x=(round(x)) y=(round(y - ry - 6.0 - LINE_HEIGHT * (self.caption.len() - 1 - at) as f64)) { (line) }
            }
            @if !self.emits.is_empty() {
                path d={ "M" (pair((x, y + ry))) " L" (pair(end)) } stroke-dasharray="3 3" {}
                (tip(Tip::Arrow, end, (x, y)))
            }
            @for (at, line) in self.emits.iter().enumerate() {
                text x=(round(x)) y=(round(end.1 + LINE_HEIGHT * (at + 1) as f64 - 1.0)) font-style="italic" { (line) }
            }
        }
    }

    /// Where the line from its centre to another point leaves its shape.
    fn rim(&self, centre: Point, toward: Point) -> Point {
        let ((rx, ry), (dx, dy)) = (self.radii(), (toward.0 - centre.0, toward.1 - centre.1));
        match self.shape {
            Shape::Waypoint => centre,
            Shape::Place | Shape::State => between(centre, toward, 1.0 / (dx / rx).hypot(dy / ry)),
            // Edges end on the sides, which spreads them along a thin bar.
            _ => (centre.0 + rx * dx.signum(), centre.1 + 0.75 * ry * dy / (dx / 2.0).hypot(dy)),
        }
    }
}

fn tip(tip: Tip, end: Point, from: Point) -> Markup {
    let length = (end.0 - from.0).hypot(end.1 - from.1).max(1e-9);
    let (dx, dy) = ((end.0 - from.0) / length, (end.1 - from.1) / length);
    let barb = |side: f64| (end.0 - 8.0 * dx + side * dy, end.1 - 8.0 * dy - side * dx);
    html! {
        @match tip {
            Tip::Arrow => path.solid d={ "M" (pair(end)) " L" (pair(barb(2.5))) " L" (pair(barb(-2.5))) " Z" } {},
            Tip::Circle => circle.hollow cx=(round(end.0 - 4.0 * dx)) cy=(round(end.1 - 4.0 * dy)) r="3.5" {},
            Tip::Plain => {},
        }
    }
}

fn between(a: Point, b: Point, share: f64) -> Point {
    (a.0 + share * (b.0 - a.0), a.1 + share * (b.1 - a.1))
}

fn pair((x, y): Point) -> String {
    format!("{},{}", round(x), round(y))
}

fn round(x: f64) -> f64 {
    (x * 10.0).round() / 10.0
}
