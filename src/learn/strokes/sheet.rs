//! The layout of a log of strokes, and the `log` block that reads it.

use crate::draft::{log_block, number, string};
use crate::net::{AXES, Resampling, Typical};
use crate::trace::{Options, Survey, fold};

pub struct Sheet {
    /// The headers of the coordinates.
    coordinates: Vec<String>,
    /// The header of the time column, if it is not `time`.
    time: Option<String>,
    has_stamps: bool,
}

impl Sheet {
    /// Strokes have three dimensions if the log has numbers in a column `z`.
    pub fn new(survey: &Survey, options: &Options) -> Sheet {
        let renamed = |name: &str| options.headers.iter().find(|it| it.0 == name).map(|it| it.1.clone());
        let header = |name: &str| renamed(name).unwrap_or_else(|| name.to_string());
        let leading = usize::from(options.by.is_some()) + options.labels.len();
        let column = |name: &str, position: usize| match survey.has_header {
            true => survey.columns.iter().find(|column| fold(&column.header) == fold(&header(name))),
            false => survey.columns.get(leading + position),
        };
        let has_depth = renamed("z").is_some() || column("z", 3).is_some_and(|it| it.values.is_some());
        Sheet {
            coordinates: AXES[..2 + usize::from(has_depth)].iter().map(|axis| header(axis)).collect(),
            time: renamed("time"),
            has_stamps: column("time", 0).is_some_and(|column| column.has_stamps),
        }
    }

    pub(super) fn axes(&self) -> usize {
        self.coordinates.len()
    }

    /// A whole model, from the text of its net.
    pub(super) fn around(&self, net: &str, resampling: &Resampling, typical: Option<Typical>) -> String {
        let coordinates: Vec<_> = self.coordinates.iter().map(|header| string(header)).collect();
        let timing =
            if resampling.timing > 0.0 { format!(" timing {}", resampling.timing) } else { String::new() };
        let lines = [
            self.time.as_ref().map(|header| format!("time {}", string(header))),
            Some(format!("stroke {}", coordinates.join(", "))),
            resampling.pauses.map(|longest| format!("pauses {longest}")),
            Some(format!("resample {}{timing}", resampling.pieces)),
            Some("normalise position, size".into()),
            Some("every row Point".into()),
            typical.map(|it| format!("typical {:.2} spread {}", it.log_likelihood, number(it.spread))),
        ];
        let unit = if self.has_stamps { "time in seconds\n\n" } else { "" };
        format!("{unit}{net}\n{}\n", log_block(lines.into_iter().flatten()))
    }
}
