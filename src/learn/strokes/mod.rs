//! Models of strokes. Each is a chain of places, one for each area of a *stroke map*, along which a token moves as
//! the pen does.
//!
//! The examples are read, aligned and scored by drafts of the model itself, so it learns from just the rows that
//! it will be given.

mod circles;
mod map;
mod recipe;
mod sheet;

use super::statistics::mean;
use crate::analysis::{Analyst, Failure, Settings};
use crate::draft::{comment, formatted};
use crate::ir::Model;
use crate::net::{Net, Resampling, Typical};
use crate::trace::Trace;
pub use circles::{Circles, Times};
use map::{Map, Tally};
use rayon::prelude::*;
use recipe::Recipe;
pub use sheet::Sheet;
use std::collections::BTreeMap;

/// How often the examples of a signature are aligned with its map.
const ALIGNMENTS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// One area for each piece of the stroke, with a law for the direction in which it is entered.
    Gesture,
    /// Many areas, in each of which the pen may linger, with laws for place, direction and pace.
    Signature,
    /// One circle for each piece, which must end in or near it.
    Circles(Circles),
}

pub struct Learner {
    form: Form,
    areas: usize,
    sheet: Sheet,
}

pub struct Learned {
    /// The cells that its examples have in the label columns.
    pub labels: Vec<String>,
    pub text: String,
}

/// Why the examples give no model.
#[derive(Debug, thiserror::Error)]
#[error("cannot make a model of these strokes: {0}")]
pub struct Unlearnable(String);

type Result<T> = std::result::Result<T, Unlearnable>;

/// A model's net as text, and the spread of its score.
struct Body {
    text: String,
    spread: f64,
}

impl Learner {
    pub const MOST_AREAS: u16 = 1000;

    pub fn new(form: Form, areas: Option<usize>, sheet: Sheet) -> Learner {
        let usual = match form {
            Form::Gesture => 16,
            Form::Signature => 96,
            Form::Circles(_) => 10,
        };
        Learner { form, areas: areas.unwrap_or(usual), sheet }
    }

    /// The net to read the examples with.
    pub fn reader(&self) -> Result<Net> {
        let text = match self.form {
            Form::Circles(circles) => circles.text(&[], self.sheet.axes()),
            _ => self.recipe().draft(&Map::blank(&self.recipe())),
        };
        crate::check::from_text(&self.complete(&text, None)).map_err(Unlearnable)
    }

    /// A model for each combination of labels, in their order.
    pub fn learn(&self, examples: &[Trace]) -> Result<Vec<Learned>> {
        let mut classes: BTreeMap<&[String], Vec<&Trace>> = BTreeMap::new();
        examples.iter().for_each(|example| classes.entry(&example.labels).or_default().push(example));
        let (labels, classes): (Vec<_>, Vec<_>) = classes.into_iter().unzip();
        let bodies: Vec<Body> = match self.form {
            Form::Gesture => self.gestures(&classes),
            Form::Signature => classes.iter().map(|class| self.signature(class)).collect::<Result<_>>()?,
            Form::Circles(circles) => classes.iter().map(|class| self.circles(circles, class)).collect(),
        };
        let all = labels.iter().zip(&classes).zip(&bodies);
        all.map(|((labels, class), body)| self.finish(labels, class, body)).collect()
    }

    /// A few examples say little about spread, so the gestures of one log share what they say.
    fn gestures(&self, classes: &[Vec<&Trace>]) -> Vec<Body> {
        let recipe = self.recipe();
        let tallies: Vec<_> =
            classes.iter().map(|class| Tally::favouring_the_latest(&recipe, class)).collect();
        let maps = Map::estimate(&recipe, &tallies);
        maps.iter().zip(classes).map(|(map, class)| recipe.body(map, class)).collect()
    }

    fn signature(&self, examples: &[&Trace]) -> Result<Body> {
        let recipe = self.recipe();
        let mut map = Map::estimate(&recipe, &[Tally::in_step(&recipe, examples)]).remove(0);
        for _ in 0..ALIGNMENTS {
            let timelines =
                self.analyse(&recipe.draft(&map), examples, |analyst, it| analyst.smooth(it, None))?;
            map = Map::estimate(&recipe, &[Tally::aligned(&recipe, examples, &timelines)]).remove(0);
        }
        Ok(recipe.body(&map, examples))
    }

    fn circles(&self, circles: Circles, examples: &[&Trace]) -> Body {
        Body { text: circles.text(examples, self.sheet.axes()), spread: circles::SPREAD * self.areas as f64 }
    }

    fn finish(&self, labels: &[String], examples: &[&Trace], body: &Body) -> Result<Learned> {
        let fits = self.analyse(&body.text, examples, |analyst, example| analyst.evaluate(example))?;
        let log_likelihood = mean(fits.iter().map(|fit| fit.log_likelihood));
        let name =
            if labels.is_empty() { "A stroke".into() } else { format!("The stroke {}", labels.join(", ")) };
        let text = format!(
            "//! {}. Examples that it was learned from: {}.\n\n{}",
            comment(&name),
            examples.len(),
            self.complete(&body.text, Some(Typical { log_likelihood, spread: body.spread })),
        );
        Ok(Learned { labels: labels.to_vec(), text: formatted(text) })
    }

    fn analyse<T: Send>(
        &self,
        body: &str,
        examples: &[&Trace],
        analysis: impl Fn(&mut Analyst, &Trace) -> std::result::Result<T, Failure> + Sync,
    ) -> Result<Vec<T>> {
        let net = crate::check::from_text(&self.complete(body, None)).map_err(Unlearnable)?;
        let model = Model::new(net).map_err(|fault| Unlearnable(fault.message))?;
        let analyst = || Analyst::new(&model, &Settings::default());
        let results: Vec<_> =
            examples.par_iter().map_init(analyst, |analyst, it| analysis(analyst, it)).collect();
        results.into_iter().map(|result| result.map_err(|failure| Unlearnable(failure.to_string()))).collect()
    }

    fn complete(&self, body: &str, typical: Option<Typical>) -> String {
        let resampling = match self.form {
            Form::Circles(_) => Resampling { pieces: self.areas, ..Resampling::default() },
            _ => self.recipe().resampling,
        };
        self.sheet.around(body, &resampling, typical)
    }

    fn recipe(&self) -> Recipe {
        match self.form {
            Form::Signature => Recipe::signature(self.areas, self.sheet.axes()),
            _ => Recipe::gesture(self.areas, self.sheet.axes()),
        }
    }
}

/// The text of an array of arrays, a row a line.
fn table(rows: impl Iterator<Item = Vec<String>>) -> String {
    let lines: Vec<_> = rows.map(|row| format!("  [{}],\n", row.join(", "))).collect();
    format!("[\n{}]", lines.concat())
}
