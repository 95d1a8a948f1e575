//! From PNML to the text of a model.

mod read;
mod timing;

use super::{Omissions, Translation, one_line};
use crate::draft::{Names, string};
use crate::syntax;
use foldhash::HashMap;
use read::{Arc, Elements, Role, id, label, property, tokens};
use roxmltree::Node;
use timing::{immediate, weight};

/// A formatted model. The error says what is wrong with the file, as in "it is not XML".
pub fn import(bytes: &[u8]) -> Result<Translation, String> {
    let (text, mut omissions) = (read::decode(bytes), Omissions::default());
    let document = read::parse(&text)?;
    let elements = Elements::of(&document, &mut omissions)?;
    let mut writer = Writer::new(&elements, omissions);
    let names: Vec<String> =
        elements.transitions.iter().map(|&transition| writer.names.unique(stem(title(transition)))).collect();
    let places = writer.place_declarations();
    let transitions: String =
        names.iter().enumerate().map(|(at, name)| writer.transition(at, name)).collect();
    let omissions = writer.omissions.sentences();
    let remarks: String =
        omissions.iter().map(|sentence| format!("// Not as in the original: {sentence}.\n")).collect();
    let (title, symbols, params) = (one_line(title(elements.net)), writer.symbols.concat(), writer.params);
    let text = format!(
        "//! The net \"{title}\", imported from PNML.\n\n{remarks}\n{symbols}\n{params}\n{places}\n\n{transitions}"
    );
    let text = syntax::format(&text)
        .map_err(|mistakes| format!("its model cannot be written: {}", mistakes[0].message))?;
    Ok(Translation { text, omissions })
}

fn title<'a>(node: Node<'a, '_>) -> &'a str {
    label(node, "name").unwrap_or(id(node))
}

/// The title's words, as a name that the language allows.
fn stem(title: &str) -> String {
    let words = title.split(|c: char| !syntax::is_name(&format!("_{c}"))).filter(|word| !word.is_empty());
    let stem = words.collect::<Vec<_>>().join("_");
    if syntax::is_name(&stem) { stem } else { format!("_{stem}") }
}

/// `LikeThis`
fn capitalised(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .flat_map(|word| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)))
        .collect()
}

struct Writer<'a> {
    elements: &'a Elements<'a>,
    omissions: Omissions,
    names: Names,
    /// The name of each place.
    places: Vec<String>,
    /// Their declarations, and their names by their spelling in lower case.
    symbols: Vec<String>,
    symbol_of: HashMap<String, String>,
    params: String,
    /// pm4py does not let transitions race: it picks one by weight, and then waits for it.
    picks_by_weight: bool,
}

impl<'a> Writer<'a> {
    fn new(elements: &'a Elements<'a>, omissions: Omissions) -> Writer<'a> {
        let mut names = Names::default();
        let places = elements.places.iter().map(|&place| names.unique(stem(title(place)))).collect();
        let is_weighted_and_timed =
            |&node: &Node| weight(node).is_some() && property(node, "distributionType") != Some("IMMEDIATE");
        Writer {
            picks_by_weight: elements.transitions.iter().any(is_weighted_and_timed),
            elements,
            omissions,
            names,
            places,
            symbols: Vec::new(),
            symbol_of: HashMap::default(),
            params: String::new(),
        }
    }

    fn place_declarations(&mut self) -> String {
        let declarations = self.elements.places.iter().zip(&self.places).map(|(&place, name)| {
            match label(place, "initialMarking").map_or(Some(0), tokens) {
                Some(0) => name.clone(),
                Some(count) => format!("{name} = {count}"),
                None => {
                    self.omissions.add("these places start empty, in place of a formula or of colours", name);
                    name.clone()
                }
            }
        });
        let list = declarations.collect::<Vec<_>>().join(", ");
        if list.is_empty() { list } else { format!("place {list}") }
    }

    fn transition(&mut self, at: usize, name: &str) -> String {
        let (node, arcs) = (self.elements.transitions[at], &self.elements.arcs[at]);
        let side = |role| {
            let terms =
                arcs.iter().filter(|arc| arc.role == role && arc.weight > 0).map(|arc| match arc.weight {
                    1 => self.places[arc.place].clone(),
                    weight => format!("{weight} * {}", self.places[arc.place]),
                });
            Some(terms.collect::<Vec<_>>().join(" + ")).filter(|sum| !sum.is_empty()).unwrap_or("none".into())
        };
        let (inputs, outputs, guard) = (side(Role::Input), side(Role::Output), self.guard(arcs));
        let timing = self.timing(node, arcs, name);
        let emission = self.emission(node, name, timing.starts_with("after"));
        if !(self.picks_by_weight && timing.starts_with("after")) || inputs == "none" {
            return format!("transition {name}: {inputs} -> {outputs} {timing} {guard} {emission}\n");
        }
        let [pick, running] =
            [format!("pick_{name}"), format!("{name}_running")].map(|stem| self.names.unique(stem));
        format!(
            "\nplace {running}\ntransition {pick}: {inputs} -> {running} {} {guard}\n\
             transition {name}: {running} -> {outputs} {timing} {emission}\n\n",
            immediate(weight(node), None),
        )
    }

    /// Test arcs, inhibitor arcs and PIPE's capacities.
    fn guard(&self, arcs: &[Arc]) -> String {
        let total = |place, role| {
            arcs.iter()
                .filter(|arc| arc.place == place && arc.role == role)
                .map(|arc| arc.weight)
                .sum::<u64>()
        };
        let condition = |arc: &Arc| {
            let name = &self.places[arc.place];
            match arc.role {
                Role::Input => None,
                Role::Test => Some(format!("{name} >= {}", arc.weight)),
                Role::Inhibitor if arc.weight <= 1 => Some(format!("not {name}")),
                Role::Inhibitor => Some(format!("{name} < {}", arc.weight)),
                Role::Output => {
                    let capacity = tokens(label(self.elements.places[arc.place], "capacity")?)
                        .filter(|&capacity| capacity > 0)?;
                    let gain = total(arc.place, Role::Output)
                        .checked_sub(total(arc.place, Role::Input))
                        .filter(|&gain| gain > 0)?;
                    Some(format!("{name} < {}", (capacity + 1).saturating_sub(gain)))
                }
            }
        };
        let conditions: Vec<String> = arcs.iter().filter_map(condition).collect();
        if conditions.is_empty() { String::new() } else { format!("when {}", conditions.join(" and ")) }
    }

    /// A mined net tells visible transitions from others, and the name of a visible one is an activity in the log.
    fn emission(&mut self, node: Node, name: &str, is_timed: bool) -> String {
        let is_mined = property(node, "invisible").is_some()
            || self.elements.net.last_element_child().is_some_and(|last| last.has_tag_name("finalmarkings"));
        let is_hidden = property(node, "invisible") == Some("true")
            || node.children().any(|child| child.attribute("activity") == Some("$invisible$"));
        let activity = one_line(title(node));
        if !is_mined || is_hidden || activity.is_empty() {
            return String::new();
        }
        if !is_timed {
            self.omissions.add("these visible transitions emit nothing, because they take no time", name);
            return String::new();
        }
        let symbol = self.symbol_of.entry(activity.to_lowercase()).or_insert_with(|| {
            let symbol = self.names.unique(stem(&capitalised(&activity)));
            self.symbols.push(format!("symbol {symbol} = {}\n", string(&activity)));
            symbol
        });
        format!("emit {symbol}")
    }
}
