//! A drawing for Graphviz.

use super::{Drawing, Node, Shape, Tip};

impl Drawing {
    pub fn dot(&self) -> String {
        let mut text =
            String::from("digraph {\n  rankdir=LR\n  fontname=sans\n  nodesep=0.3\n  ranksep=0.4\n");
        text += "  node [fontname=sans fontsize=11]\n  edge [fontname=sans fontsize=10]\n";
        for (group, name) in self.groups.iter().enumerate() {
            text += &format!(
                "  subgraph cluster_{group} {{\n    label={}\n{}  }}\n",
                quoted(&[name]),
                self.dot_nodes(Some(group), "    ")
            );
        }
        text += &self.dot_nodes(None, "  ");
        for edge in &self.edges {
            let head = match edge.tip {
                Tip::Arrow => "normal",
                Tip::Circle => "odot",
                Tip::Plain => "none",
            };
            let (from, to, label) = (edge.from, edge.to, quoted(&[&edge.label]));
            // Graphviz ranks along edges, so those that lead back are written the other way round.
            text += &if self.nodes[from].column < self.nodes[to].column {
                format!("  n{from} -> n{to} [arrowhead={head} label={label}]\n")
            } else {
                format!("  n{to} -> n{from} [dir=back arrowtail={head} label={label}]\n")
            };
        }
        text + "}\n"
    }

    fn dot_nodes(&self, group: Option<usize>, indent: &str) -> String {
        let nodes = self.nodes.iter().enumerate().filter(|(_, node)| node.group == group);
        nodes
            .flat_map(|(id, node)| statements(id, node))
            .map(|statement| format!("{indent}{statement}\n"))
            .collect()
    }
}

fn statements(id: usize, node: &Node) -> Vec<String> {
    let (inside, caption) = (quoted(&[&node.inside]), quoted(&node.caption));
    // The label of an unframed cluster gets room of its own, which an `xlabel` does not.
    let captioned = |attributes: &str| {
        format!(
            "subgraph cluster_n{id} {{ peripheries=0 margin=4 fontsize=11 label={caption} n{id} [{attributes}] }}"
        )
    };
    let shape = match node.shape {
        Shape::Place => captioned(&format!("shape=circle label={inside}")),
        Shape::Timed => captioned("shape=box width=0.2 label=\"\""),
        Shape::Immediate => captioned("shape=box width=0.05 style=filled fillcolor=black label=\"\""),
        Shape::State => format!("n{id} [shape=ellipse label={inside}]"),
        Shape::Waypoint => format!("n{id} [shape=plain label={caption}]"),
    };
    let emission = [
        format!("e{id} [shape=plain label={}]", quoted(&node.emits)),
        format!("n{id} -> e{id} [style=dashed]"),
    ];
    [shape].into_iter().chain(emission.into_iter().filter(|_| !node.emits.is_empty())).collect()
}

fn quoted(lines: &[impl AsRef<str>]) -> String {
    let lines: Vec<String> =
        lines.iter().map(|line| line.as_ref().replace('\\', "\\\\").replace('"', "\\\"")).collect();
    format!("\"{}\"", lines.join("\\n"))
}
