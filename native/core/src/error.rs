//! The one error type, whose messages are written for the user.

use arrow::error::ArrowError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A path or type that does not fit the schema.
    #[error("{0}")]
    Analysis(String),
    /// An option or setting with a bad value.
    #[error("{0}")]
    Argument(String),
    /// An input gave other rows when it was read again.
    #[error("{0}")]
    InputChanged(String),
    #[error("firesteel could not spill to {directory}: {source}")]
    Spill { directory: String, source: std::io::Error },
    #[error("firesteel could not process an Arrow batch: {0}")]
    Arrow(#[from] ArrowError),
    #[error("firesteel could not read a message from its host: {0}")]
    Json(#[from] serde_json::Error),
    /// A host or stage broke the protocol.
    #[error("firesteel internal error: {0}")]
    Internal(String),
}

impl Error {
    pub fn internal(message: impl ToString) -> Self {
        Self::Internal(message.to_string())
    }

    /// The name from which a host chooses its exception class.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Analysis(_) => "analysis",
            Self::Argument(_) => "argument",
            _ => "failure",
        }
    }
}
