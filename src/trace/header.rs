//! Finds a table's header and separator by the names of the columns that the model needs.

use super::cell::fold;
use super::error::{Fault, list, quote};
use super::fields::{BLANKS, SEPARATORS, split_line};
use super::moment::Moments;
use super::records::Records;
use super::wanted::{Role, Wanted};

const MOST_TITLE_LINES: usize = 1000;
const MOST_TITLE_BYTES: usize = 1 << 20;

/// Where the wanted columns stand in a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub separator: u8,
    pub width: usize,
    pub by: Option<usize>,
    pub labels: Vec<usize>,
    pub time: usize,
    /// A `date` column, which goes with a time column that has only the time of day.
    pub date: Option<usize>,
    pub symbol: Option<usize>,
    /// The index of a measurement or input, and its position.
    pub cells: Vec<(usize, usize)>,
    pub conditions: Vec<usize>,
    /// The file has no header, and its columns are taken in the model's order.
    pub is_implied: bool,
}

impl Header {
    /// Takes the lines above the first row.
    pub fn find(records: &mut Records, wanted: &[Wanted], moments: &Moments) -> Result<Header, Fault> {
        let (mut above, mut bytes): (Vec<Line>, usize) = (Vec::new(), 0);
        while above.len() < MOST_TITLE_LINES && bytes < MOST_TITLE_BYTES {
            let number = records.lines_taken() + 1;
            let Some(text) = records.peek_line()? else { break };
            bytes += text.len();
            let line = Line::new(text, number)?;
            if let Some(header) = line.as_header(wanted)? {
                records.skip_line()?;
                return Ok(header);
            }
            if let Some(header) = line.as_first_row(wanted, moments, &above) {
                return Ok(header);
            }
            let is_row =
                line.splits.iter().any(|split| split.fields.iter().any(|field| moments.accepts(field)));
            let follows_header = above.last().is_some_and(|last| last.heads(&line, wanted));
            above.push(line);
            if is_row && follows_header {
                break;
            }
            records.skip_line()?;
        }
        Err(missing_columns(&above, wanted))
    }

    /// The header that `fields` are, if they name every wanted column.
    pub fn named(fields: &[Vec<u8>], separator: u8, wanted: &[Wanted]) -> Result<Option<Header>, Fault> {
        let names = Names::new(fields);
        let found: Vec<Vec<usize>> = wanted.iter().map(|column| names.positions(&column.header)).collect();
        if found.iter().any(Vec::is_empty) {
            return Ok(None);
        }
        if let Some((column, _)) = wanted.iter().zip(&found).find(|(_, positions)| positions.len() > 1) {
            return Err(Fault::new(format!("more than one column is headed {}", quote(&column.header))));
        }
        let mut header =
            Header::new(separator, fields.len(), wanted, found.iter().map(|positions| positions[0]));
        header.date = names.positions("date").into_iter().find(|&date| date != header.time);
        Ok(Some(header))
    }

    fn new(separator: u8, width: usize, wanted: &[Wanted], positions: impl Iterator<Item = usize>) -> Header {
        let mut header = Header { separator, width, ..Header::default() };
        for (column, position) in wanted.iter().zip(positions) {
            match column.role {
                Role::By => header.by = Some(position),
                Role::Label => header.labels.push(position),
                Role::Time => header.time = position,
                Role::Symbol => header.symbol = Some(position),
                Role::Cell(index) => header.cells.push((index, position)),
                Role::Condition(_) => header.conditions.push(position),
            }
        }
        header
    }
}

/// A line split in every way that it might be meant.
struct Line {
    number: u32,
    splits: Vec<Split>,
}

struct Split {
    separator: u8,
    fields: Vec<Vec<u8>>,
}

impl Line {
    fn new(text: &[u8], number: u32) -> Result<Line, Fault> {
        if text.contains(&0) {
            return Err(Fault::new("this is not a table of text")
                .help("export it as CSV, in UTF-8 or in UTF-16 with a byte-order mark"));
        }
        let split = |separator| Split { separator, fields: split_line(text, separator) };
        Ok(Line { number, splits: SEPARATORS.map(split).into() })
    }

    fn as_header(&self, wanted: &[Wanted]) -> Result<Option<Header>, Fault> {
        // Among blanks, a lone name could be any word of a title.
        let splits = self.splits.iter().filter(|split| split.separator != BLANKS || wanted.len() > 1);
        let mut headers = splits.map(|split| Header::named(&split.fields, split.separator, wanted));
        headers.find_map(Result::transpose).transpose().map_err(|fault| fault.at(self.number))
    }

    /// The implied header, if this line is a row of exactly the wanted columns and the table starts with it.
    fn as_first_row(&self, wanted: &[Wanted], moments: &Moments, above: &[Line]) -> Option<Header> {
        let time = wanted.iter().position(|column| column.role == Role::Time)?;
        let is_row = |split: &Split| split.fields.get(time).is_some_and(|field| moments.accepts(field));
        let fits = |split: &Split| split.filled() <= wanted.len() && wanted.len() <= split.fields.len();
        let index = self.splits.iter().position(|split| fits(split) && is_row(split))?;
        let is_title = |line: &Line| {
            let split = &line.splits[index];
            !is_row(split) && (split.filled() < wanted.len() || split.separator == BLANKS && !fits(split))
                || split.fields.first().is_some_and(|field| field.starts_with(b"#"))
        };
        let header = Header::new(self.splits[index].separator, wanted.len(), wanted, 0..);
        above.iter().all(is_title).then_some(Header { is_implied: true, ..header })
    }

    /// Whether this line names some wanted column and has as many fields as the one `below`.
    fn heads(&self, below: &Line, wanted: &[Wanted]) -> bool {
        self.splits.iter().zip(&below.splits).any(|(split, below)| {
            split.fields.len() == below.fields.len() && split.missing(wanted).len() < wanted.len()
        })
    }
}

impl Split {
    /// The number of fields up to the last that is not empty.
    fn filled(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    fn missing<'a>(&self, wanted: &'a [Wanted]) -> Vec<&'a Wanted> {
        let names = Names::new(&self.fields);
        wanted.iter().filter(|column| names.positions(&column.header).is_empty()).collect()
    }
}

/// The fields of a header, as written and as compared.
struct Names<'a>(Vec<(&'a [u8], String)>);

impl<'a> Names<'a> {
    fn new(fields: &'a [Vec<u8>]) -> Names<'a> {
        Names(fields.iter().map(|field| (&field[..], Names::key(&String::from_utf8_lossy(field)))).collect())
    }

    fn key(header: &str) -> String {
        fold(&header.trim_start_matches('#').replace('_', " "))
    }

    /// The exact matches or, failing those, the loose ones.
    fn positions(&self, header: &str) -> Vec<usize> {
        let (all, key) = (0..self.0.len(), Names::key(header));
        let exact: Vec<usize> = all.clone().filter(|&index| self.0[index].0 == header.as_bytes()).collect();
        if exact.is_empty() { all.filter(|&index| self.0[index].1 == key).collect() } else { exact }
    }
}

/// Says what the line that comes nearest to a header lacks.
fn missing_columns(lines: &[Line], wanted: &[Wanted]) -> Fault {
    let splits = lines.iter().flat_map(|line| line.splits.iter().map(|split| (line.number, split)));
    let nearest = splits.filter(|(_, split)| split.filled() > 0).min_by_key(|(number, split)| {
        let is_divided = split.filled() > 1;
        (!is_divided || split.separator == BLANKS, split.missing(wanted).len(), !is_divided, *number)
    });
    let Some((number, split)) = nearest else { return Fault::new("the log is empty") };
    let missing = split.missing(wanted);
    let fields = split.fields.iter().filter(|field| !field.is_empty());
    let message = format!(
        "no column is headed {}; this line has {}",
        list(missing.iter().map(|column| quote(&column.header))),
        list(fields.map(quote))
    );
    let help = match missing.first().map(|column| (column.role, &column.name)) {
        Some((Role::Symbol, _)) => {
            "name it with `--column symbol=HEADER`, or if all rows are one event, add `log { every row SYMBOL }`".into()
        }
        Some((Role::Time | Role::Cell(_), name)) => {
            format!("name it with `--column {name}=HEADER`, or in the model's `log` block")
        }
        Some((Role::Label, _)) => "check its spelling in `--label`".into(),
        _ => "check its spelling in `--by` or in the model's `log` block".into(),
    };
    Fault::new(message).help(help).at(number)
}
