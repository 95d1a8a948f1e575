//! One plain type for everything that is said about a source.

/// A source file's index in the table of loaded files.
pub type FileId = usize;

/// A range of bytes in a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}
