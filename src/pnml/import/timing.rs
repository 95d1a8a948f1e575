//! A transition's timing, as pm4py and PIPE state it.

use super::Writer;
use super::read::{Arc, Role, id, label, property};
use crate::syntax::{self, TokenKind};
use roxmltree::Node;

impl Writer<'_> {
    /// A transition whose timing is not known gets a param.
    pub(super) fn timing(&mut self, node: Node, arcs: &[Arc], name: &str) -> String {
        let known = self.stochastic_timing(node, name).or_else(|| self.pipe_timing(node, arcs, name));
        known.unwrap_or_else(|| self.unknown_timing(name))
    }

    /// pm4py's parameters are those of SciPy, with a location that shifts the law.
    fn stochastic_timing(&mut self, node: Node, name: &str) -> Option<String> {
        let kind = property(node, "distributionType")?;
        let values =
            property(node, "distributionParameters").into_iter().flat_map(|values| values.split(';'));
        let values: Vec<f64> = values.map(number).collect::<Option<_>>().unwrap_or_default();

        let law = match (kind, &values[..]) {
            ("IMMEDIATE", _) => {
                return Some(immediate(
                    weight(node),
                    property(node, "priority").filter(|_| !self.picks_by_weight),
                ));
            }
            ("DETERMINISTIC", &[x]) | ("UNIFORM" | "NORMAL", &[x, 0.0]) if x >= 0.0 => format!("fixed({x})"),
            ("EXPONENTIAL", &[rate]) if rate >= 0.0 => format!("exponential(rate: {rate})"),
            ("UNIFORM", &[min, width]) if min + width > min.max(0.0) => {
                format!("uniform({min}, {})", min + width)
            }
            ("NORMAL", &[mean, sd]) if sd > 0.0 => format!("normal({mean}, {sd})"),
            ("LOGNORMAL", &[sigma, _, scale]) if sigma.min(scale) > 0.0 => {
                format!("lognormal(mu: {}, sigma: {sigma})", scale.ln())
            }
            ("GAMMA", &[shape, _, scale]) if shape.min(scale) > 0.0 => {
                format!("gamma(shape: {shape}, scale: {scale})")
            }
            _ => {
                self.omissions.add(
                    "these transitions have a param, in place of a law that is not known",
                    format!("{name} ({kind})"),
                );
                return None;
            }
        };
        if matches!(values[..], [_, shift, _] if shift != 0.0) {
            self.omissions.add("the laws of these transitions are not shifted by their location", name);
        }

        Some(format!("after {law}"))
    }

    /// In PIPE, an immediate transition's rate is its weight.
    fn pipe_timing(&mut self, node: Node, arcs: &[Arc], name: &str) -> Option<String> {
        let Some(rate) = self.formula(label(node, "rate")?) else {
            self.omissions
                .add("these transitions have a param, in place of a rate that could not be read", name);
            return None;
        };
        if label(node, "timed") == Some("false") {
            return Some(immediate(
                Some(rate).filter(|rate| number(rate) != Some(1.0)),
                label(node, "priority"),
            ));
        }
        let servers = arcs.iter().filter(|arc| {
            arc.role == Role::Input && arc.weight > 0 && label(node, "infiniteServer") == Some("true")
        });
        let servers: Vec<String> =
            servers.map(|arc| format!("floor({} / {})", self.places[arc.place], arc.weight)).collect();
        Some(match servers[..] {
            [] => format!("after exponential(rate: {rate})"),
            _ => format!("after exponential(rate: ({rate}) * min({}))", servers.join(", ")),
        })
    }

    /// PIPE's arithmetic on numbers and on `#(place)`, or the name of one of its rate parameters.
    fn formula(&self, text: &str) -> Option<String> {
        if let Some(value) = number(text) {
            return (value >= 0.0).then(|| value.to_string());
        }
        let mut definitions = self.elements.net.children().filter(|node| node.has_tag_name("definition"));
        if let Some(definition) =
            definitions.find(|node| node.attribute("name") == Some(text) || id(*node) == text)
        {
            return number(definition.attribute("expression")?).map(|value| value.to_string());
        }
        let mut parts = text.split("#(");
        let mut formula = arithmetic(parts.next()?)?.to_owned();
        for (place, rest) in parts.map(|part| part.split_once(')')).collect::<Option<Vec<_>>>()? {
            let place = self.elements.places.iter().position(|&node| id(node) == place.trim())?;
            formula += &format!("({}){}", self.places[place], arithmetic(rest)?);
        }
        syntax::parse_setting(0, &format!("rate = {formula}")).ok().map(|_| formula)
    }

    fn unknown_timing(&mut self, name: &str) -> String {
        let param = self.names.unique(format!("{name}_rate"));
        self.params += &format!("param {param}: rate = 1\n");
        format!("after exponential(rate: {param})")
    }
}

pub fn immediate(weight: Option<String>, priority: Option<&str>) -> String {
    let priority =
        priority.and_then(|priority| priority.parse::<i32>().ok()).filter(|&priority| priority != 0);
    let (weight, priority) =
        (weight.map(|x| format!("weight {x}")), priority.map(|x| format!("priority {x}")));
    format!("immediate {} {}", weight.unwrap_or_default(), priority.unwrap_or_default())
}

/// pm4py's, unless it is 1.
pub fn weight(node: Node) -> Option<String> {
    property(node, "weight")
        .and_then(number)
        .filter(|&weight| weight != 1.0 && weight >= 0.0)
        .map(|weight| weight.to_string())
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|x: &f64| x.is_finite())
}

/// The text, if it holds nothing but numbers and arithmetic.
fn arithmetic(text: &str) -> Option<&str> {
    let is_plain = |token: syntax::Token| {
        token.kind == TokenKind::Number || ["+", "-", "*", "/", "(", ")"].contains(&token.text)
    };
    syntax::tokens(text).all(is_plain).then_some(text)
}
