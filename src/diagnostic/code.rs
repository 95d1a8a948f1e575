//! The kinds of diagnostic. A code keeps its meaning for good, so that tools can rely on it.

macro_rules! codes {
    ($($name:ident = $text:literal,)*) => {
        /// A kind of diagnostic; `docs/diagnostics.md` explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Code {
            $($name,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Code::$name => $text,)*
                }
            }
        }
    };
}

codes! {
    Syntax = "E001",
    Limit = "E002",
    Import = "E003",
    UnknownName = "E004",
    Duplicate = "E005",
    Cycle = "E006",
    Misplaced = "E007",
    Type = "E008",
    Unit = "E009",
    Arguments = "E010",
    Index = "E011",
    Dependency = "E012",
    Value = "E013",
    Probabilities = "E014",
    Clauses = "E015",
    Arc = "E016",
    Columns = "E017",
    Setting = "E018",
    FlowEquality = "E019",
    EndlessImmediates = "E020",
    DoubleEmission = "E021",
    UntimedEmission = "E022",
    Unused = "W001",
    NeverFires = "W002",
    Unbounded = "W003",
    NegativeMass = "W004",
    NeedlessAge = "W005",
}

impl Code {
    /// Its section of the manual, with a wrong and a right example.
    pub fn explanation(self) -> &'static str {
        let mut sections = include_str!("../../docs/diagnostics.md").split("\n## ");
        sections.find(|section| section.starts_with(self.as_str())).unwrap_or_default().trim_end()
    }

    pub fn is_error(self) -> bool {
        self.as_str().starts_with('E')
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}
