//! The open documents, and the models that they are part of.

use super::Answer;
use super::analysis::{Analysis, Document, offset_in};
use crate::check::{self, LIBRARY, Overrides};
use gen_lsp_types::{TextDocumentContentChangeEvent as Change, Uri};
use line_index::LineIndex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};
use tempfile::TempDir;

/// How many entries of folders are looked at in search of models.
const MAX_SCANNED: usize = 10_000;

#[derive(Default)]
pub struct Workspace {
    folders: Vec<PathBuf>,
    open: BTreeMap<PathBuf, (Uri, String)>,
    /// What each known model file imports.
    imports: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// By main file.
    analyses: BTreeMap<PathBuf, Arc<Analysis>>,
    /// Copies of the standard library's modules, for an editor to open.
    library: Option<TempDir>,
}

impl Workspace {
    /// From the parameters of `initialize`.
    pub fn new(parameters: &serde_json::Value) -> Workspace {
        let folders =
            parameters["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let uris = folders.chain([&parameters["rootUri"]]).filter_map(|uri| uri.as_str()?.parse().ok());
        let mut workspace = Workspace {
            folders: uris.map(|uri| path_of(&uri)).collect(),
            library: write_library().ok(),
            ..Workspace::default()
        };
        workspace.reload();
        workspace
    }

    pub fn open(&mut self, uri: Uri, text: String) {
        let path = path_of(&uri);
        self.open.insert(path.clone(), (uri, text));
        if let Some(folder) = path.parent().filter(|_| !self.imports.contains_key(&path)) {
            self.scan(vec![folder.to_owned()]);
        }
        self.changed(&path);
    }

    pub fn edit(&mut self, uri: &Uri, changes: Vec<Change>) {
        let path = path_of(uri);
        let Some((_, text)) = self.open.get_mut(&path) else { return };
        for change in changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => *text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = LineIndex::new(text);
                    let [start, end] =
                        [part.range.start, part.range.end].map(|position| offset_in(text, &lines, position));
                    text.replace_range(start..end.max(start), &part.text);
                }
            }
        }
        self.changed(&path);
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.remove(&path_of(uri));
        self.changed(&path_of(uri));
    }

    /// Forgets what was read from disk.
    pub fn reload(&mut self) {
        self.analyses.clear();
        self.scan(self.folders.clone());
    }

    /// A document as part of its model; of the first, if it is part of several.
    pub fn document(&mut self, uri: &Uri) -> Answer<Document> {
        self.documents(uri).into_iter().next().ok_or_else(|| format!("cannot read {uri}"))
    }

    /// A file as part of each model that has it.
    pub fn documents(&mut self, uri: &Uri) -> Vec<Document> {
        let path = path_of(uri);
        let mut documents: Vec<_> =
            self.main_files(&path).iter().filter_map(|main| self.part_of(main, &path)).collect();
        if documents.is_empty() {
            documents.extend(self.part_of(&path, &path));
        }
        documents
    }

    pub fn open_documents(&mut self) -> Vec<Document> {
        let uris: Vec<Uri> = self.open.values().map(|(uri, _)| uri.clone()).collect();
        uris.iter().filter_map(|uri| self.document(uri).ok()).collect()
    }

    fn part_of(&mut self, main: &Path, path: &Path) -> Option<Document> {
        if !self.analyses.contains_key(main) {
            let checked = check::check(
                main.to_str()?,
                &self.read(main).ok()?,
                &|path| self.read(path),
                &Overrides::default(),
            );
            let analysis = Analysis::new(checked, |name| self.uri_of(name));
            self.analyses.insert(main.to_owned(), Arc::new(analysis));
        }
        let analysis = self.analyses[main].clone();
        let file = analysis.checked.files.names().position(|name| Path::new(name) == path)?;
        Some(Document { analysis, file })
    }

    /// The files that import this one, directly or not, and that nothing imports in turn.
    fn main_files(&self, path: &Path) -> Vec<PathBuf> {
        let (mut seen, mut open, mut mains) = (BTreeSet::from([path]), vec![path], Vec::new());
        while let Some(file) = open.pop() {
            let importers =
                self.imports.iter().filter(|(_, imports)| imports.iter().any(|import| import == file));
            let importers: Vec<&Path> = importers.map(|(importer, _)| importer.as_path()).collect();
            mains.extend(importers.is_empty().then(|| file.to_owned()));
            open.extend(importers.into_iter().filter(|importer| seen.insert(importer)));
        }
        mains
    }

    fn changed(&mut self, path: &Path) {
        self.note_imports(path);
        self.analyses
            .retain(|_, analysis| analysis.checked.files.names().all(|name| Path::new(name) != path));
    }

    fn note_imports(&mut self, path: &Path) {
        self.imports.insert(path.to_owned(), check::imports(path, &self.read(path).unwrap_or_default()));
    }

    /// Finds the model files in and below some folders, nearest first.
    fn scan(&mut self, folders: Vec<PathBuf>) {
        let (mut folders, mut budget) = (std::collections::VecDeque::from(folders), MAX_SCANNED);
        while let Some(folder) = folders.pop_front().filter(|_| budget > 0) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(budget) {
                budget -= 1;
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                match entry.file_type() {
                    _ if name.starts_with('.') || name == "node_modules" || name == "target" => {}
                    Ok(kind) if kind.is_dir() => folders.push_back(path),
                    _ if name.ends_with(".vss") => self.note_imports(&path),
                    _ => {}
                }
            }
        }
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        match self.open.get(path) {
            Some((_, text)) => Ok(text.clone()),
            // Editors hide the byte order mark, and do not count it as a column.
            None if path.is_file() => {
                fs::read_to_string(path).map(|text| text.trim_start_matches('\u{FEFF}').to_owned())
            }
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Where the file with this name in the table of files can be opened.
    fn uri_of(&self, name: &str) -> Option<Uri> {
        match self.open.get(Path::new(name)) {
            Some((uri, _)) => Some(uri.clone()),
            None if Path::new(name).is_absolute() => Uri::from_file_path(name).ok(),
            None => Uri::from_file_path(self.library.as_ref()?.path().join(format!("{name}.vss"))).ok(),
        }
    }
}

/// A document that is not saved yet goes by its URI.
fn path_of(uri: &Uri) -> PathBuf {
    uri.to_file_path().unwrap_or_else(|()| uri.as_str().into())
}

fn write_library() -> io::Result<TempDir> {
    let folder = TempDir::with_prefix("vss-")?;
    for (module, text) in LIBRARY {
        fs::write(folder.path().join(format!("std.{module}.vss")), text)?;
    }
    Ok(folder)
}
