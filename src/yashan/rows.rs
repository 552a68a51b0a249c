//! The answer to a statement: rows of text.

use std::str::FromStr;

use super::error::{Class, DbError};
use crate::clock::Tick;

/// NULL reads as the empty string, as the database itself treats the two alike.
pub type Rows = Vec<Vec<String>>;
pub type Answer = Result<Rows, DbError>;

/// Where queries go. The outer error means that it is of no more use.
pub trait Source {
    fn now(&self) -> Tick;

    /// One answer for each query. The order in which they are read is not promised.
    async fn select<const N: usize>(&mut self, queries: [&str; N]) -> Result<[Answer; N], DbError>;
}

/// The rows of an answer, each with the `N` columns that the query named.
pub fn columns<const N: usize>(answer: Answer) -> Result<Vec<[String; N]>, DbError> {
    answer?.into_iter().map(|row| row.try_into().map_err(|row| unexpected("row", &row))).collect()
}

pub fn single<const N: usize>(answer: Answer) -> Result<[String; N], DbError> {
    columns(answer)?.into_iter().next().ok_or_else(|| unexpected("answer", &"no rows"))
}

/// Integers may arrive as `NUMBER(38,0)`, which a driver may print with a fraction of zeros.
pub fn integer<T: FromStr>(text: &str) -> Result<T, DbError> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    let number = fraction.bytes().all(|digit| digit == b'0').then(|| whole.parse().ok());
    number.flatten().ok_or_else(|| unexpected("number", &text))
}

/// What a cell means, if it is one of the words that the manual lists.
pub fn word<T: Copy>(column: &str, text: &str, words: &[(&str, T)]) -> Result<T, DbError> {
    let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
    found.map(|(_, meaning)| *meaning).ok_or_else(|| unexpected(column, &text))
}

pub fn unexpected(what: &str, value: &dyn std::fmt::Debug) -> DbError {
    DbError::new(Class::Nonsense, format!("the database gave an unexpected {what}: {value:?}"))
}
