//! Pictures of a net and of its states, as SVG or for Graphviz.

mod dot;
mod layout;
mod net;
mod states;
mod svg;

/// A larger picture could not be read.
pub const MOST_NODES: usize = 2000;

/// Nodes in columns, and the edges between them.
#[derive(Default)]
pub struct Drawing {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// The names of the boxes around nodes.
    groups: Vec<String>,
}

#[derive(Default)]
struct Node {
    shape: Shape,
    /// An edge never joins two nodes of one column.
    column: usize,
    group: Option<usize>,
    inside: String,
    /// The lines above it: its name, and then details.
    caption: Vec<String>,
    /// The lines at the end of a dashed arrow.
    emits: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Shape {
    Place,
    Timed,
    Immediate,
    State,
    /// A dot on an edge that passes through.
    #[default]
    Waypoint,
}

struct Edge {
    from: usize,
    to: usize,
    tip: Tip,
    label: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Tip {
    Arrow,
    /// Of an inhibitor arc.
    Circle,
    /// Of a test arc, and on the way to a waypoint.
    Plain,
}

/// Cuts a line to the width that a column can take.
fn shortened(line: String) -> String {
    const LONGEST: usize = 40;
    line.char_indices().nth(LONGEST).map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
}

/// The first lines, shortened.
fn few(lines: impl Iterator<Item = String>) -> Vec<String> {
    const MOST: usize = 5;
    lines
        .take(MOST + 1)
        .enumerate()
        .map(|(at, line)| if at < MOST { shortened(line) } else { "…".to_owned() })
        .collect()
}
