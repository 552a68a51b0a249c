//! Why a request to the API server failed.

use super::config::tls_refusal;
use crate::plan::step::Fault;

/// Up to `OtherStatus`, the text is the API server's own.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is malformed, or too large.
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    /// An answer that names no object means that the API server does not know the kind.
    #[error("{message}")]
    NotFound { message: String, names_object: bool },
    /// The object exists already, or has changed since it was read.
    #[error("{0}")]
    Conflict(String),
    /// The object breaks a rule, or the test of a JSON patch has failed.
    #[error("{0}")]
    Invalid(String),
    /// The API server is overloaded, or has a fault of its own.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    OtherStatus(String),

    #[error("{0}")]
    NotSent(String),
    #[error("the API server cannot be reached: {}", tls_refusal(&**.0).unwrap_or_else(|| .0.to_string()))]
    Unreachable(Box<kube::Error>),
    #[error("the API server does not answer")]
    TimedOut,
    /// The answer is not JSON, or not the object that was asked for.
    #[error("{0}")]
    Unreadable(serde_json::Error),
}

impl Error {
    /// For an answer with this HTTP status.
    pub fn from_status(code: u16, message: String) -> Self {
        match code {
            400 | 413 => Self::BadRequest(message),
            401 => Self::Unauthorized(message),
            403 => Self::Forbidden(message),
            404 => Self::NotFound { message, names_object: true },
            409 => Self::Conflict(message),
            422 => Self::Invalid(message),
            429 | 500.. => Self::Unavailable(message),
            _ => Self::OtherStatus(message),
        }
    }

    /// Whether the API server itself has said no.
    pub fn is_answer(&self) -> bool {
        !matches!(self, Self::NotSent(_) | Self::Unreachable(_) | Self::TimedOut | Self::Unreadable(_))
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else { return Self::Unreachable(Box::new(error)) };
        if status.code == 404 {
            let names_object = status.details.is_some_and(|details| !details.name.is_empty());
            return Self::NotFound { message: status.message, names_object };
        }
        Self::from_status(status.code, status.message)
    }
}

impl From<kube::core::request::Error> for Error {
    fn from(error: kube::core::request::Error) -> Self {
        match error {
            // No object can have such a name, so another try would not help.
            kube::core::request::Error::Validation(why) => Self::BadRequest(why),
            other => Self::NotSent(other.to_string()),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound { message, .. } | Error::Conflict(message) => Self::Outdated(message),
            Error::BadRequest(message) | Error::Forbidden(message) | Error::Invalid(message) => Self::Refused(message),
            other => Self::Unavailable(other.to_string()),
        }
    }
}
