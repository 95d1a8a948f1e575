//! `--show`: which places, vars and lets to print.

use super::Message;
use crate::diagnostic::{nearest, quoted_list};
use crate::net::{Name, Net};
use crate::trace::matches;

/// Indices into the net's lists.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub places: Vec<usize>,
    pub vars: Vec<usize>,
    pub lets: Vec<usize>,
    /// Whether the user chose them, and wants nothing else.
    pub is_chosen: bool,
}

impl Selection {
    /// The names that match any of `patterns`, or without patterns every place and var.
    pub fn new(net: &Net, patterns: &[String]) -> Result<Selection, Message> {
        let places: Vec<&Name> = net.places.iter().map(|place| &place.name).collect();
        let vars: Vec<&Name> = net.vars.iter().map(|var| &var.name).collect();
        let lets: Vec<&Name> = net.lets.iter().map(|it| &it.name).collect();
        if patterns.is_empty() {
            return Ok(Selection {
                places: (0..places.len()).collect(),
                vars: (0..vars.len()).collect(),
                ..Selection::default()
            });
        }
        let all = || places.iter().chain(&vars).chain(&lets).map(|name| name.text.as_str());
        if let Some(pattern) = patterns.iter().find(|pattern| !all().any(|name| fits(pattern, name))) {
            let error = Message::error(format!("`--show {pattern}` matches no place, var or let"));
            return Err(error.help(alternatives(pattern, all())));
        }
        let chosen = |names: &[&Name]| {
            (0..names.len())
                .filter(|&index| patterns.iter().any(|pattern| fits(pattern, &names[index].text)))
                .collect()
        };
        Ok(Selection { places: chosen(&places), vars: chosen(&vars), lets: chosen(&lets), is_chosen: true })
    }

    pub(super) fn place_names<'a>(&'a self, net: &'a Net) -> impl Iterator<Item = &'a str> + Clone {
        self.places.iter().map(|&place| net.places[place].name.text.as_str())
    }

    pub(super) fn var_names<'a>(&'a self, net: &'a Net) -> impl Iterator<Item = &'a str> + Clone {
        self.vars.iter().map(|&var| net.vars[var].name.text.as_str())
    }

    pub(super) fn let_names<'a>(&'a self, net: &'a Net) -> impl Iterator<Item = &'a str> + Clone {
        self.lets.iter().map(|&index| net.lets[index].name.text.as_str())
    }
}

/// Help for a pattern that fits none of the names.
pub fn alternatives<'a>(pattern: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(pattern, names.clone()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if names.clone().next().is_none() => "the model has none".into(),
        None => format!("the model has {}", quoted_list(names, "and")),
    }
}

/// An array's or an instance's name stands for all that is in it.
pub fn fits(pattern: &str, name: &str) -> bool {
    let owners = name.match_indices(['[', '.']).map(|(end, _)| &name[..end]);
    matches(pattern.trim(), name) || owners.into_iter().any(|owner| owner == pattern.trim())
}
