//! A drawing for Graphviz.

use super::{Drawing, Node, Shape, Tip};

impl Drawing {
    pub fn dot(&self) -> String {
        let mut text =
            String::from("digraph {\n  rankdir=LR\n  forcelabels=true\n  nodesep=0.6\n  ranksep=0.9\n");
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
            text += &format!(
                "  n{} -> n{} [arrowhead={head} label={}]\n",
                edge.from,
                edge.to,
                quoted(&[&edge.label])
            );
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
    let attributes = match node.shape {
        Shape::Place => format!("shape=circle label={inside} xlabel={caption}"),
        Shape::Timed => format!("shape=box width=0.2 label=\"\" xlabel={caption}"),
        Shape::Immediate => {
            format!("shape=box width=0.05 style=filled fillcolor=black label=\"\" xlabel={caption}")
        }
        Shape::State => format!("shape=ellipse label={inside}"),
        Shape::Waypoint => format!("shape=plain label={caption}"),
    };
    let emission = [
        format!("e{id} [shape=plain label={}]", quoted(&node.emits)),
        format!("n{id} -> e{id} [style=dashed]"),
    ];
    [format!("n{id} [{attributes}]")]
        .into_iter()
        .chain(emission.into_iter().filter(|_| !node.emits.is_empty()))
        .collect()
}

fn quoted(lines: &[impl AsRef<str>]) -> String {
    let lines: Vec<String> =
        lines.iter().map(|line| line.as_ref().replace('\\', "\\\\").replace('"', "\\\"")).collect();
    format!("\"{}\"", lines.join("\\n"))
}
