//! Records to entries: what each line of a table says, in the model's terms.

use super::Options;
use super::cell::{self, Numbers};
use super::entries::Entries;
use super::error::{Fault, quote};
use super::fields::Record;
use super::header::Header;
use super::moment::{Moment, Moments};
use super::records::Records;
use super::rows::Row;
use super::vocabulary::{Meaning, Vocabulary};
use super::wanted::{Role, Wanted, carriers, wanted};
use crate::net::{CellKind, InputSource, Net, SymbolId, SymbolSource, TimeForm};
use foldhash::HashMap;

/// Holds all that carries over from row to row, and from one joined file to the next.
pub struct Parser<'a> {
    net: &'a Net,
    pub wanted: Vec<Wanted>,
    pub header: Header,
    pub moments: Moments,
    pub vocabulary: Vocabulary<'a>,
    /// In order of first appearance.
    pub cases: Vec<Case>,
    case_by_id: HashMap<Box<[u8]>, usize>,
    /// That of the row before, which the next mostly shares.
    latest_case: usize,
    case_by_labels: HashMap<(Option<String>, Vec<String>), usize>,
    columns: Vec<Column>,
    /// The measurements and inputs of the row in hand.
    values: Vec<f64>,
}

/// The rows that share a value in the `by` column, or all rows if there is none.
pub struct Case {
    pub id: Option<String>,
    pub labels: Vec<String>,
    pub entries: Entries,
    /// The sum of its gaps so far.
    elapsed: f64,
}

/// A measured column or an input.
#[derive(Clone, PartialEq)]
struct Column {
    kind: CellKind,
    /// For a `with` column, whether each symbol carries it.
    carriers: Option<Vec<bool>>,
    numbers: Numbers,
}

impl<'a> Parser<'a> {
    pub fn new(net: &'a Net, options: &Options) -> Result<Parser<'a>, Fault> {
        let measured = net.columns.iter().enumerate().map(|(id, column)| (column.kind, carriers(net, id)));
        let inputs = net.inputs.iter().map(|input| match input.source {
            InputSource::Column(kind) => (kind, None),
            InputSource::Hour | InputSource::Weekday => (CellKind::Int, None),
        });
        let column = |(kind, carriers)| Column { kind, carriers, numbers: Numbers::default() };
        let mut parser = Parser {
            net,
            wanted: wanted(net, options)?,
            header: Header::default(),
            moments: Moments::new(net, options),
            vocabulary: Vocabulary::new(net),
            cases: Vec::new(),
            case_by_id: HashMap::default(),
            latest_case: 0,
            case_by_labels: HashMap::default(),
            columns: measured.chain(inputs).map(column).collect(),
            values: vec![f64::NAN; net.columns.len() + net.inputs.len()],
        };
        if !matches!(parser.wanted[0].role, Role::By | Role::Label) {
            parser.add_case(None, Vec::new());
        }
        Ok(parser)
    }

    /// One that reads as this one does by now, and has no rows. `None` if a row's meaning depends on those above it.
    pub fn fork(&self) -> Option<Parser<'a>> {
        let has_gaps = self.net.layout.time_form == TimeForm::Gaps;
        if has_gaps || self.moments.zone().is_some() || !self.header.labels.is_empty() {
            return None;
        }
        let mut fork = Parser {
            net: self.net,
            wanted: self.wanted.clone(),
            header: self.header.clone(),
            moments: self.moments.clone(),
            vocabulary: self.vocabulary.clone(),
            cases: Vec::new(),
            case_by_id: HashMap::default(),
            latest_case: 0,
            case_by_labels: HashMap::default(),
            columns: self.columns.clone(),
            values: self.values.clone(),
        };
        if self.header.by.is_none() {
            fork.add_case(None, Vec::new());
        }
        Some(fork)
    }

    /// Whether both have learnt the same of the log's form, and met no unknown symbol.
    pub fn reads_like(&self, other: &Parser) -> bool {
        (&self.header, &self.columns) == (&other.header, &other.columns)
            && self.moments.reads_like(&other.moments)
            && !(self.vocabulary.met_unknown() || other.vocabulary.met_unknown())
    }

    /// Takes the rows of a fork, which follow its own.
    pub fn absorb(&mut self, fork: Parser) {
        let mut ids: Vec<_> = fork.case_by_id.into_iter().collect();
        ids.sort_unstable_by_key(|id| id.1);
        let mut ids = ids.into_iter().map(|id| id.0);
        for case in fork.cases {
            let own = ids.next().map_or(0, |id| *self.case_by_id.entry(id).or_insert(self.cases.len()));
            match self.cases.get_mut(own) {
                Some(own) => own.entries.append(&case.entries),
                None => self.cases.push(case),
            }
        }
    }

    pub fn begin_file(&mut self, records: &mut Records) -> Result<(), Fault> {
        self.header = Header::find(records, &self.wanted, &self.moments)?;
        Ok(())
    }

    pub fn end_file(&mut self) -> Result<(), Fault> {
        let separator = self.header.separator;
        let columns = self.columns.iter_mut().map(|column| &mut column.numbers);
        columns.chain([&mut self.moments.numbers]).try_for_each(|numbers| numbers.finish(separator))
    }

    /// Adds the record to its case and returns that, unless it is no row or one to skip.
    #[inline(always)]
    pub fn parse(&mut self, record: Record) -> Result<Option<usize>, Fault> {
        match self.parse_row(record) {
            Err(fault) => self.skip_non_row(record, fault).map_err(|fault| fault.at(record.line)),
            row => row,
        }
    }

    #[inline(always)]
    fn parse_row(&mut self, record: Record) -> Result<Option<usize>, Fault> {
        let has_gaps = self.net.layout.time_form == TimeForm::Gaps;
        // The gap before a skipped row is still part of the time.
        let gap_end = if has_gaps { Some(self.add_gap(record)?) } else { None };
        if !self.meets_conditions(record) {
            return Ok(None);
        }
        let moment = match gap_end {
            Some(moment) => moment,
            None => match self.moment(record) {
                Ok(moment) => moment,
                Err(_) if self.is_ignored(record) => return Ok(None),
                Err(fault) => return Err(fault),
            },
        };
        if record.width() > self.header.width {
            self.refuse_extra_fields(record)?;
        }
        let symbol = match self.meaning(record)? {
            Meaning::Symbol(symbol) => Some(symbol),
            Meaning::Nothing | Meaning::Unknown => None,
            Meaning::Ignored => return Ok(None),
        };
        self.read_values(record, symbol)?;
        if self.vocabulary.met_unknown() {
            return Ok(None);
        }
        let case = self.case(record)?;
        let (measurements, inputs) = self.values.split_at(self.net.columns.len());
        self.cases[case]
            .entries
            .push(moment, Row { time: 0.0, symbol, measurements, inputs, line: record.line });
        Ok(Some(case))
    }

    /// Lets pass the lines that failed as rows because they are none: rules, comments and repeated headers.
    #[cold]
    fn skip_non_row(&mut self, record: Record, fault: Fault) -> Result<Option<usize>, Fault> {
        if self.moments.accepts(record.get(self.header.time)) {
            return Err(fault);
        }
        let fields: Vec<Vec<u8>> = record.iter().map(<[u8]>::to_vec).collect();
        if let Some(header) = Header::named(&fields, self.header.separator, &self.wanted)? {
            self.header = header;
            return Ok(None);
        }
        let is_decoration = !String::from_utf8_lossy(&fields.concat()).chars().any(char::is_alphanumeric);
        let is_comment =
            self.header.by != Some(0) && matches!(record.get(0), [b'#'] | [b'#', b' ' | b'#', ..]);
        let cells = self.header.cells.iter().map(|cell| cell.1);
        let mut read = cells.chain(self.header.symbol).chain([self.header.time]);
        let says_nothing =
            self.net.layout.symbol.as_ref().is_none_or(|it| matches!(it, SymbolSource::Header(_)))
                && read.all(|position| cell::is_missing(record.get(position)));
        if is_decoration || is_comment || says_nothing {
            return Ok(None);
        }
        if cell::is_missing(record.get(self.header.time)) {
            return Err(Fault::new("this row has no time").help(SKIP_ROWS));
        }
        Err(fault.within("the time column"))
    }

    #[inline(always)]
    fn meets_conditions(&self, record: Record) -> bool {
        self.net.layout.conditions.iter().zip(&self.header.conditions).all(|(condition, &position)| {
            cell::says(record.get(position), &condition.text) == condition.equal
        })
    }

    #[inline(always)]
    fn moment(&mut self, record: Record) -> Result<Moment, Fault> {
        let (cell, was_in_doubt) = (record.get(self.header.time), self.moments.in_doubt());
        let moment = match self.header.date {
            Some(date) if cell::is_time_of_day(cell) => {
                self.moments.read(&[record.get(date), b" ", cell].concat(), record.line)?
            }
            _ => self.moments.read(cell, record.line)?,
        };
        if was_in_doubt && self.moments.is_month_first() {
            for case in &mut self.cases {
                case.entries.correct(self.net, |moment| self.moments.swap_day_and_month(moment));
            }
        }
        Ok(moment)
    }

    fn add_gap(&mut self, record: Record) -> Result<Moment, Fault> {
        if record.get(self.header.time).is_empty() && !self.meets_conditions(record) {
            return Ok(Moment { ticks: 0.0, offset: jiff::tz::Offset::UTC });
        }
        let gap = self.moment(record)?;
        if gap.ticks < 0.0 {
            return Err(Fault::new(format!("the gap `{}` is negative", gap.ticks)));
        }
        let case = self.case(record)?;
        self.cases[case].elapsed += gap.ticks;
        Ok(Moment { ticks: self.cases[case].elapsed, ..gap })
    }

    fn refuse_extra_fields(&self, record: Record) -> Result<(), Fault> {
        if record.iter().skip(self.header.width).all(<[u8]>::is_empty) {
            return Ok(());
        }
        Err(Fault::new(format!(
            "this row has {} fields, but the table has {}",
            record.width(),
            self.header.width
        ))
        .help("put quotes around a cell that holds the separator, as a decimal comma may"))
    }

    #[inline(always)]
    fn meaning(&mut self, record: Record) -> Result<Meaning, Fault> {
        match (self.header.symbol, &self.net.layout.symbol) {
            (Some(position), _) => self.vocabulary.look_up(record.get(position), record.line),
            (None, Some(SymbolSource::EveryRow(symbol))) => Ok(Meaning::Symbol(*symbol)),
            (None, _) => Ok(Meaning::Nothing),
        }
    }

    fn is_ignored(&self, record: Record) -> bool {
        self.header.symbol.is_some_and(|position| self.vocabulary.ignores(record.get(position)))
    }

    #[inline(always)]
    fn read_values(&mut self, record: Record, symbol: Option<SymbolId>) -> Result<(), Fault> {
        for &(index, position) in &self.header.cells {
            let column = &mut self.columns[index];
            let is_carried =
                column.carriers.as_ref().is_none_or(|carriers| symbol.is_some_and(|it| carriers[it]));
            let cell = if is_carried { record.get(position) } else { &[] };
            self.values[index] = column.read(cell, record.line, &mut self.vocabulary).map_err(|fault| {
                let wanted = self.wanted.iter().find(|wanted| wanted.role == Role::Cell(index));
                fault.within(&format!("column {}", quote(wanted.map_or("", |wanted| &wanted.header))))
            })?;
        }
        Ok(())
    }

    #[inline(always)]
    fn case(&mut self, record: Record) -> Result<usize, Fault> {
        if !self.header.labels.is_empty() {
            return self.labelled_case(record);
        }
        let Some(id) = self.header.by.map(|position| record.get(position)) else { return Ok(0) };
        if self
            .cases
            .get(self.latest_case)
            .and_then(|case| case.id.as_ref())
            .is_some_and(|own| own.as_bytes() == id)
        {
            return Ok(self.latest_case);
        }
        if let Some(&case) = self.case_by_id.get(id) {
            self.latest_case = case;
            return Ok(case);
        }
        if id.is_empty() {
            let message =
                format!("this row belongs to no trace: its {} is empty", quote(&self.wanted[0].header));
            return Err(Fault::new(message).help(SKIP_ROWS));
        }
        self.case_by_id.insert(id.into(), self.cases.len());
        Ok(self.add_case(Some(String::from_utf8_lossy(id).into_owned()), Vec::new()))
    }

    /// Ids may start over for each label.
    #[inline(never)]
    fn labelled_case(&mut self, record: Record) -> Result<usize, Fault> {
        let positions = self.header.by.iter().chain(&self.header.labels);
        let text = |(&position, column): (&usize, &Wanted)| match str::from_utf8(record.get(position)) {
            Ok("") => Err(Fault::new(format!("this row's {} is empty", quote(&column.header)))),
            Ok(text) => Ok(text.to_string()),
            Err(_) => Err(Fault::new(format!("{} is not UTF-8 text", quote(record.get(position))))),
        };
        let mut labels = positions.zip(&self.wanted).map(text).collect::<Result<Vec<_>, _>>()?;
        let key = (self.header.by.map(|_| labels.remove(0)), labels);
        if let Some(case) = self.case_by_labels.get(&key) {
            return Ok(*case);
        }
        self.case_by_labels.insert(key.clone(), self.cases.len());
        Ok(self.add_case(key.0, key.1))
    }

    fn add_case(&mut self, id: Option<String>, labels: Vec<String>) -> usize {
        self.cases.push(Case { id, labels, entries: Entries::new(self.net), elapsed: 0.0 });
        self.cases.len() - 1
    }
}

const SKIP_ROWS: &str = "a line such as `log { where \"HEADER\" != \"TEXT\" }` in the model skips rows";

impl Column {
    /// NaN if nothing was measured.
    #[inline(always)]
    fn read(&mut self, cell: &[u8], line: u32, vocabulary: &mut Vocabulary) -> Result<f64, Fault> {
        if cell.is_empty() {
            return Ok(f64::NAN);
        }
        if self.kind == CellKind::Symbol {
            let meaning = vocabulary.look_up(cell, line)?;
            return Ok(if let Meaning::Symbol(symbol) = meaning { symbol as f64 } else { f64::NAN });
        }
        let value = match self.numbers.read(cell, line) {
            Ok(value) => value,
            Err(_) if cell::is_missing(cell) || cell::is_dashes(cell) => return Ok(f64::NAN),
            Err(fault) => f64::from(cell::truth(cell).ok_or_else(|| fault.help_if_none(SKIP_ROWS))?),
        };
        match self.kind {
            CellKind::Int if value.fract() != 0.0 => {
                Err(Fault::new(format!("{} is not a whole number", quote(cell))))
            }
            CellKind::Bool if value != 0.0 && value != 1.0 => {
                Err(Fault::new(format!("{} is neither true nor false", quote(cell))))
            }
            _ => Ok(value),
        }
    }
}
