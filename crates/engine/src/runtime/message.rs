//! What a query tells its user. Programs go by a message's code, so a code keeps its name and its meaning for good.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// The statement has failed.
    Error,
    /// Something may spoil the result.
    Warning,
    /// Something was decided for the user.
    Notice,
    /// Figures for programs, which people need not see.
    Info,
}

macro_rules! codes {
    ($($level:ident: $($code:ident),+;)+) => {
        /// The kind of a message. `docs/pipelines.md` says what each means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Code {
            $($($code,)+)+
        }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$code,)+)+];

            pub fn level(self) -> Level {
                match self {
                    $($(Self::$code)|+ => Level::$level,)+
                }
            }
        }
    };
}

codes! {
    Error: Usage, Syntax, InvalidQuery, InvalidData, CannotRead, CannotWrite, OutOfMemory, Cancelled, Failed;
    Warning: FileEncoding, FileHeader, ShortRows, ColumnType, SheetCells, FilesLeftOut,
        BadKeys, Placeholder, UnreadableValues, NoCommonValue, ColumnLeftOut, OneSidedColumns, TiedLinks,
        NothingLearned, FewMatches, DoubtfulFit, Relatives, OutgrownModel, OddArgument,
        DoubtedDecisions, UnknownKeys, ReversedTruth, BiasedSample, OpenAudit, ForeignAudit,
        ShortSecret, DifferentSecrets, SlowSearch, DeviceFailed;
    Notice: Chosen;
    Info: Compared, Summary;
}

/// Writes the code's lasting name, such as `few_matches`.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A warning, a notice or an error, with its lasting code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    pub code: Code,
    /// The words for a person, which may change with any release.
    pub text: String,
    /// What a message of the level `Info` reports, by name.
    pub fields: Map<String, Value>,
}

impl Message {
    #[doc(hidden)]
    pub fn new(code: Code, text: impl Into<String>) -> Self {
        Self { code, text: text.into(), fields: Map::new() }
    }
}
