//! `vss learn strokes`

use crate::cli::engine::start_threads;
use crate::cli::error::{Error, Result, say};
use crate::cli::logs::{self, LogOptions};
use crate::cli::output::Output;
use crate::cli::times::positive;
use crate::learn::strokes::{Circles, Form, Learned, Learner, Sheet, Times, Unlearnable};
use crate::report::{Message, figure};
use crate::trace::{self, Survey};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const CIRCLES: &str = "Circles (each of these implies `--form circles`)";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vss learn strokes drawn.csv --by stroke --label shape,speed -o shapes\n  \
                        vss learn strokes signed.csv --by stroke -o ada.vss"
)]
pub struct Args {
    /// Logs with the columns time, x, y and maybe z; - is standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// Make a model for each combination of values in these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "output")]
    label: Vec<String>,
    /// The model's file or, with labels, the models' folder
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The kind of model [default: gesture with labels, signature without]
    #[arg(long)]
    form: Option<FormName>,
    /// The size of the stroke map [default: 16 for a gesture, 96 for a signature, 10 circles]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=i64::from(Learner::MOST_AREAS)))]
    areas: Option<u16>,
    /// The least radius of an area, in units of the stroke's size [default: 0.3]
    #[arg(long, help_heading = CIRCLES, value_name = "RADIUS", value_parser = positive)]
    min_radius: Option<f64>,
    /// How many times its radius an area may be missed by [default: 1.7]
    #[arg(long, help_heading = CIRCLES, value_name = "FACTOR", value_parser = factor)]
    tolerance_factor: Option<f64>,
    /// The law of the time from one area to the next [default: normal]
    #[arg(long, help_heading = CIRCLES, value_name = "LAW")]
    times: Option<Times>,
    #[command(flatten)]
    log: LogOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormName {
    /// Small and fast, for telling shapes and speeds apart
    Gesture,
    /// Detailed and elastic, for telling the owner from a forger
    Signature,
    /// A chain of circles that a stroke must pass, as in Krull's thesis
    Circles,
}

impl Args {
    pub fn run(self) -> Result {
        start_threads(None)?;
        let (form, inputs) = (self.form()?, logs::open_all(&self.logs)?);
        let options = trace::Options { labels: self.label.clone(), ..self.log.reading() };
        let sheet = Sheet::new(&Survey::of(inputs[0].source())?, &options);
        let learner = Learner::new(form, self.areas.map(usize::from), sheet);
        let (examples, notes) = self.log.read_with(&learner.reader()?, &options, &inputs)?;
        notes.iter().for_each(say);
        let models = learner.learn(&examples)?;
        match &self.output {
            Some(folder) if !self.label.is_empty() => write_all(folder, &models)?,
            path => Output::open(path.as_deref())?.put(&models[0].text)?,
        }
        let (models, strokes) =
            (figure::counted(models.len(), "model"), figure::counted(examples.len(), "stroke"));
        say(format!("Learned {models} from {strokes}.\n"));
        Ok(())
    }

    fn form(&self) -> Result<Form> {
        let usual = Circles::default();
        let circles = Circles {
            min_radius: self.min_radius.unwrap_or(usual.min_radius),
            tolerance_factor: self.tolerance_factor.unwrap_or(usual.tolerance_factor),
            times: self.times.unwrap_or(usual.times),
        };
        let is_implied = self.min_radius.or(self.tolerance_factor).is_some() || self.times.is_some();
        match (self.form, is_implied) {
            (Some(FormName::Circles), _) | (None, true) => Ok(Form::Circles(circles)),
            (Some(_), true) => Err(Error::usage(Message::error(
                "`--min-radius`, `--tolerance-factor` and `--times` go only with `--form circles`",
            ))),
            (Some(FormName::Signature), _) => Ok(Form::Signature),
            (None, _) if self.label.is_empty() => Ok(Form::Signature),
            (Some(FormName::Gesture) | None, _) => Ok(Form::Gesture),
        }
    }
}

impl From<Unlearnable> for Error {
    fn from(why: Unlearnable) -> Error {
        Message::error(why.to_string()).into()
    }
}

fn write_all(folder: &Path, models: &[Learned]) -> Result {
    std::fs::create_dir_all(folder).map_err(|error| Error::file("make the folder", folder, error))?;
    let mut written: BTreeMap<PathBuf, &Learned> = BTreeMap::new();
    for model in models {
        let path = folder.join(file_name(&model.labels));
        // The file system decides which names are the same, as it may overlook case.
        if let Some(other) = path.canonicalize().ok().and_then(|real| written.get(&real)) {
            let (one, other) = (model.labels.join(", "), other.labels.join(", "));
            let error = format!("the labels `{other}` and `{one}` would share the file {}", path.display());
            return Err(Message::error(error).help("rename one of them").into());
        }
        Output::open(Some(&path))?.put(&model.text)?;
        written.insert(path.canonicalize().unwrap_or(path), model);
    }
    Ok(())
}

/// The labels joined by `_`. What a file system or a command line would take for more than text is escaped as in a URL.
fn file_name(labels: &[String]) -> String {
    let escaped = |(position, c): (usize, char)| {
        let is_special =
            c.is_ascii_control() || "/\\:*?\"<>|%".contains(c) || position == 0 && ".-".contains(c);
        if is_special { format!("%{:02X}", u32::from(c)) } else { c.to_string() }
    };
    labels.join("_").char_indices().map(escaped).collect::<String>() + ".vss"
}

fn factor(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|factor| (1.0..=100.0).contains(factor)).ok_or("give a number from 1 to 100")
}
