//! All the text that makes up a model: its file, its imports and the overrides.

use super::{Loader, Overrides};
use crate::diagnostic::{Code, Diagnostic, FileId, Files, Span, quoted_list};
use crate::syntax::{self, Declaration, Setting, Statement, TokenKind, Tree, Word};
use foldhash::{HashSet, HashSetExt};
use std::path::{Component, Path, PathBuf};

/// The modules of the standard library, with their text.
pub const LIBRARY: [(&str, &str); 4] = [
    ("queues", include_str!("../../stdlib/queues.vss")),
    ("reliability", include_str!("../../stdlib/reliability.vss")),
    ("production", include_str!("../../stdlib/production.vss")),
    ("energy", include_str!("../../stdlib/energy.vss")),
];

const MAX_IMPORT_DEPTH: usize = 32;
const MAX_IMPORTS: usize = 1000;
const MAX_DIAGNOSTICS: usize = 100;

#[derive(Default)]
pub struct Sources {
    pub files: Files,
    /// Each comes after its imports, so the main file is last.
    pub modules: Vec<Module>,
    pub settings: Vec<Setting>,
    pub scenario: Option<Word>,
    mistakes: Vec<Diagnostic>,
    /// With an import missing, no name can be called unknown.
    incomplete: bool,
}

pub struct Module {
    pub file: FileId,
    pub path: PathBuf,
    pub tree: Tree,
    pub built_in: bool,
}

impl Sources {
    pub fn load(name: &str, text: &str, load: Loader, overrides: &Overrides) -> Sources {
        let mut sources = Sources::default();
        sources.add(name.into(), text, false, load, &mut Vec::new());
        for setting in &overrides.settings {
            match syntax::parse_setting(sources.files.add("--set", setting), setting) {
                Ok(setting) => sources.settings.push(setting),
                Err(mistake) => sources.mistakes.push(*mistake),
            }
        }
        sources.scenario = overrides.scenario.as_ref().map(|name| Word {
            text: name.clone(),
            span: Span::new(sources.files.add("--scenario", name), 0..name.len()),
        });
        sources
    }

    /// Where a new first declaration goes in the main file: below the comments about the file.
    pub fn top(&self) -> Span {
        let text = self.files.text(0);
        let first = syntax::tokens(text)
            .find(|token| token.kind != TokenKind::Comment || token.text.starts_with("///"));
        Span::new(0, 0..first.map_or(text.len(), |token| token.start)).after()
    }

    pub fn is_built_in(&self, file: FileId) -> bool {
        self.modules.iter().any(|module| module.built_in && module.file == file)
    }

    /// The statements that stand in no component or loop.
    pub fn statements(&self) -> impl Iterator<Item = (&Statement, Span)> {
        self.modules.iter().flat_map(|module| top_statements(&module.tree))
    }

    /// Joins the syntax errors with later findings, leaving out repeats and what follows from those errors.
    pub fn sift(&self, findings: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
        let damaged: Vec<Span> = self.modules.iter().flat_map(|module| module.tree.damaged.clone()).collect();
        let words = damaged.iter().flat_map(|&span| syntax::tokens(self.files.snippet(span)));
        let lost: HashSet<&str> =
            words.filter(|word| word.kind == TokenKind::Word).map(|word| word.text).collect();
        let follows = |finding: &Diagnostic| {
            let may_be_lost = |name| self.incomplete || lost.contains(name);
            let name = syntax::tokens(self.files.snippet(finding.span)).next().map_or("", |token| token.text);
            matches!(finding.code, Code::UnknownName | Code::Index | Code::Setting) && may_be_lost(name)
                || finding.code == Code::Unit && lost.contains("time")
                || damaged.iter().any(|damage| damage.contains(finding.span))
        };
        let mut seen = HashSet::new();
        // One declaration mends every use of an unknown name.
        let mut is_new = |one: &Diagnostic| match one.code {
            Code::UnknownName => seen.insert((one.code, Span::default(), self.files.snippet(one.span))),
            _ => seen.insert((one.code, one.span, "")),
        };
        let mistakes = self.modules.iter().flat_map(|module| &module.tree.mistakes).chain(&self.mistakes);
        let all = mistakes.cloned().chain(findings.filter(|finding| !follows(finding)));
        let mut all: Vec<_> = all.filter(|one| is_new(one)).take(MAX_DIAGNOSTICS).collect();
        all.sort_by_key(|diagnostic| diagnostic.span);
        all
    }

    /// `open` lists the files whose imports are being loaded.
    fn add(&mut self, path: PathBuf, text: &str, built_in: bool, load: Loader, open: &mut Vec<PathBuf>) {
        let file = self.files.add(&path.to_string_lossy(), text);
        let (tree, path) = (syntax::parse(file, text), normalized(&path));
        open.push(path.clone());
        for (statement, span) in top_statements(&tree) {
            let outcome = match statement {
                Statement::UseFile(name) => self.import_file(&path, name, load, open),
                Statement::UseLibrary(library, module) => self.import_library(library, module, load, open),
                _ => Ok(()),
            };
            if let Err(mistake) = outcome {
                self.incomplete |= mistake.code != Code::Cycle;
                self.mistakes.push(*mistake);
            } else if self.modules.len() >= MAX_IMPORTS {
                let message = format!("a model may import at most {MAX_IMPORTS} files");
                self.mistakes.push(Diagnostic::new(Code::Limit, span, message).help("join some of them"));
                break;
            }
        }
        open.pop();
        self.modules.push(Module { file, path, tree, built_in });
    }

    fn import_file(&mut self, from: &Path, name: &Word, load: Loader, open: &mut Vec<PathBuf>) -> Imported {
        let path = imported(from, &name.text);
        let refuse =
            |code, message: String, help| Err(Box::new(Diagnostic::new(code, name.span, message).help(help)));
        if let Some(start) = open.iter().position(|importer| *importer == path) {
            let ring: Vec<_> =
                open[start..].iter().chain([&path]).map(|path| path.display().to_string()).collect();
            let message = format!("the imports form a ring: {}", ring.join(" -> "));
            return refuse(
                Code::Cycle,
                message,
                "remove this `use`; all of a model's files see each other's names",
            );
        }
        if open.len() > MAX_IMPORT_DEPTH {
            let message = format!("imports are nested more than {MAX_IMPORT_DEPTH} deep");
            return refuse(Code::Limit, message, "import the files from the main one");
        }
        if !self.has(&path, false) {
            match load(&path) {
                Ok(text) => self.add(path, &text, false, load, open),
                Err(cause) => {
                    let message = format!("cannot read `{}`: {cause}", path.display());
                    return refuse(
                        Code::Import,
                        message,
                        "give the path from this file's folder, with `.vss`",
                    );
                }
            }
        }
        Ok(())
    }

    fn import_library(
        &mut self,
        library: &Word,
        module: &Word,
        load: Loader,
        open: &mut Vec<PathBuf>,
    ) -> Imported {
        let Some((name, text)) =
            LIBRARY.into_iter().find(|(name, _)| library.text == "std" && *name == module.text)
        else {
            let (span, written) = (library.span.to(module.span), format!("{}.{}", library.text, module.text));
            let known = LIBRARY.map(|(name, _)| format!("std.{name}"));
            let mistake = Diagnostic::new(Code::Import, span, format!("there is no module `{written}`"));
            return Err(Box::new(match module.text.as_str() {
                "vss" => mistake.replace_with(format!("\"{written}\"")),
                _ => mistake
                    .help(format!("the library has {}", quoted_list(&known, "and")))
                    .suggest(&written, known.iter().map(String::as_str)),
            }));
        };
        let path = PathBuf::from(format!("std.{name}"));
        if !self.has(&path, true) {
            self.add(path, text, true, load, open);
        }
        Ok(())
    }

    fn has(&self, path: &Path, built_in: bool) -> bool {
        self.modules.iter().any(|module| module.path == path && module.built_in == built_in)
    }
}

/// The files that a text names after `use`. It is not parsed for this, so that whole folders can be searched.
pub fn imports(path: &Path, text: &str) -> Vec<PathBuf> {
    let pairs = syntax::tokens(text).zip(syntax::tokens(text).skip(1));
    let names = pairs.filter(|(word, name)| word.text == "use" && name.kind == TokenKind::String);
    names.map(|(_, name)| imported(path, name.text.trim_matches('"'))).collect()
}

fn imported(from: &Path, name: &str) -> PathBuf {
    normalized(&from.with_file_name(name))
}

type Imported = Result<(), Box<Diagnostic>>;

fn top_statements(tree: &Tree) -> impl Iterator<Item = (&Statement, Span)> {
    tree.declarations.iter().filter_map(|declaration| match declaration {
        Declaration::Statement(statement, span) => Some((statement, *span)),
        _ => None,
    })
}

/// Without `.` and `folder/..`, so that a file reached in two ways is read once.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    normal
}
