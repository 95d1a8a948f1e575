//! The places, transitions and arcs of a PNML document.

use crate::pnml::Omissions;
use foldhash::HashMap;
use roxmltree::Node;

/// References to references may form a ring.
const MAX_REFERENCES: usize = 100;

pub struct Elements<'a> {
    pub net: Node<'a, 'a>,
    pub places: Vec<Node<'a, 'a>>,
    pub transitions: Vec<Node<'a, 'a>>,
    /// For each transition.
    pub arcs: Vec<Vec<Arc>>,
}

pub struct Arc {
    pub place: usize,
    pub role: Role,
    pub weight: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    Test,
    Inhibitor,
}

/// The text in the encoding that it declares.
pub fn decode(bytes: &[u8]) -> String {
    let declaration = String::from_utf8_lossy(bytes.split(|&byte| byte == b'>').next().unwrap_or_default());
    let label = declaration.split_once("encoding").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
    let encoding = label
        .and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()))
        .unwrap_or(encoding_rs::UTF_8);
    // A declaration that could be read this way is not in UTF-16, whatever it says.
    let encoding = if encoding.is_ascii_compatible() { encoding } else { encoding_rs::UTF_8 };
    encoding.decode(bytes).0.into_owned()
}

pub fn parse(text: &str) -> Result<roxmltree::Document<'_>, String> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    roxmltree::Document::parse_with_options(text.trim_start(), options)
        .map_err(|error| format!("it is not XML: {error}"))
}

impl<'a> Elements<'a> {
    pub fn of(
        document: &'a roxmltree::Document<'a>,
        omissions: &mut Omissions,
    ) -> Result<Elements<'a>, String> {
        let mut nets = document.descendants().filter(|node| node.has_tag_name("net"));
        let net = nets.next().ok_or("it has no `net` element, so it is not PNML")?;
        nets.for_each(|other| {
            omissions.add("only the first net is read, without other nets and subprocesses", id(other))
        });
        if net
            .descendants()
            .any(|node| ["hlinscription", "hlinitialMarking"].contains(&node.tag_name().name()))
        {
            return Err("it is a coloured net; unfold it to a place/transition net first".into());
        }
        let nodes = on_pages(net);
        let all = |tag: &'a str| nodes.iter().copied().filter(move |node| node.has_tag_name(tag));
        let (places, transitions): (Vec<_>, Vec<_>) = (all("place").collect(), all("transition").collect());
        let references = all("referencePlace").chain(all("referenceTransition"));
        let ends = Ends {
            places: places.iter().map(|&place| id(place)).zip(0..).collect(),
            transitions: transitions.iter().map(|&transition| id(transition)).zip(0..).collect(),
            references: references.filter_map(|node| Some((id(node), node.attribute("ref")?))).collect(),
        };
        let mut arcs: Vec<Vec<Arc>> = transitions.iter().map(|_| Vec::new()).collect();
        for node in all("arc") {
            let (transition, arc) = ends.arc(node, omissions)?;
            arcs[transition].extend(arc);
        }
        Ok(Elements { net, places, transitions, arcs })
    }
}

/// What stands in the net or on its pages. Elsewhere, as in a final marking, the same tags mean something else.
fn on_pages<'a>(net: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
    let (mut found, mut open) = (Vec::new(), net.children().rev().collect::<Vec<_>>());
    while let Some(node) = open.pop() {
        if node.has_tag_name("page") { open.extend(node.children().rev()) } else { found.push(node) }
    }
    found
}

/// What the ids at the ends of arcs stand for.
struct Ends<'a> {
    places: HashMap<&'a str, usize>,
    transitions: HashMap<&'a str, usize>,
    references: HashMap<&'a str, &'a str>,
}

impl Ends<'_> {
    /// The arc's transition, and the arc unless it is of a kind that is left out.
    fn arc(&self, node: Node, omissions: &mut Omissions) -> Result<(usize, Option<Arc>), String> {
        let [source, target] = ["source", "target"].map(|end| {
            let chain = std::iter::successors(node.attribute(end), |id| self.references.get(id).copied());
            chain.take(MAX_REFERENCES).last().unwrap_or_default()
        });
        let joins = |place, transition| Some((*self.places.get(place)?, *self.transitions.get(transition)?));
        let Some((place, transition)) = joins(source, target).or(joins(target, source)) else {
            return Err(format!("the arc `{}` does not join a place and a transition", id(node)));
        };
        let kind =
            label(node, "arctype").or(label(node, "type")).or(node.attribute("type")).unwrap_or("normal");
        let role = match kind.to_lowercase().as_str() {
            "normal" | "timed" | "" if joins(source, target).is_some() => Role::Input,
            "normal" | "timed" | "" => Role::Output,
            "inhibitor" | "inhibition" | "tapninhibitor" => Role::Inhibitor,
            "read" | "test" => Role::Test,
            _ => {
                omissions.add("arcs of these kinds are left out", format!("{} ({kind})", id(node)));
                return Ok((transition, None));
            }
        };
        let weight = label(node, "inscription").map_or(Some(1), tokens).unwrap_or_else(|| {
            omissions.add("these arcs have the weight 1, in place of a formula or of colours", id(node));
            1
        });
        Ok((transition, Some(Arc { place, role, weight })))
    }
}

pub fn id<'a>(node: Node<'a, '_>) -> &'a str {
    node.attribute("id").unwrap_or_default()
}

/// The text of a child element, wherever the tool has put it.
pub fn label<'a>(node: Node<'a, '_>, tag: &str) -> Option<&'a str> {
    let child = node.children().find(|child| child.has_tag_name(tag))?;
    let holder = child.children().find(|inner| inner.has_tag_name("text") || inner.has_tag_name("value"));
    child.attribute("value").or(holder.unwrap_or(child).text()).map(str::trim).filter(|text| !text.is_empty())
}

/// A number of tokens. PIPE writes each colour's name before its number; only one colour may have any.
pub fn tokens(text: &str) -> Option<u64> {
    let fields: Vec<&str> = text.split(',').map(str::trim).collect();
    let counts =
        if let [only] = fields[..] { vec![only] } else { fields.into_iter().skip(1).step_by(2).collect() };
    let counts: Vec<u32> = counts.into_iter().map(|count| count.parse().ok()).collect::<Option<_>>()?;
    counts[1..].iter().all(|&other| other == 0).then_some(counts[0].into())
}

/// A property that pm4py keeps for a stochastic transition.
pub fn property<'a>(transition: Node<'a, '_>, key: &str) -> Option<&'a str> {
    transition
        .descendants()
        .find(|node| node.has_tag_name("property") && node.attribute("key") == Some(key))?
        .text()
        .map(str::trim)
}
