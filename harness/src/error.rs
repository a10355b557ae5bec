//! The one error type, which owns the exit codes.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Bad usage or input.
    #[error("{0}")]
    Usage(String),
    /// Something could not be observed.
    #[error("{0}")]
    Unobserved(String),
}

/// How a command ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    AsExpected = 0,
    Differs = 1,
    Usage = 2,
    Unobserved = 3,
}

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Error::Usage(_) => Exit::Usage,
            Error::Unobserved(_) => Exit::Unobserved,
        }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Says what was being done, and which kind of error its failure is.
pub trait Context<T> {
    fn or_usage(self, doing: impl Display) -> Result<T>;
    fn or_unobserved(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn or_usage(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Usage(format!("{doing}: {cause}")))
    }

    fn or_unobserved(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Unobserved(format!("{doing}: {cause}")))
    }
}

macro_rules! usage {
    ($($format:tt)*) => { $crate::error::Error::Usage(format!($($format)*)) };
}

macro_rules! unobserved {
    ($($format:tt)*) => { $crate::error::Error::Unobserved(format!($($format)*)) };
}

pub(crate) use {unobserved, usage};
