//! The answer to a statement: rows of text.

use std::{str::FromStr, time::Duration};

use super::error::{Class, DbError};
use crate::{api::Mode, clock::Tick};

/// NULL reads as the empty string, as the database itself treats the two alike.
pub type Rows = Vec<Vec<String>>;
pub type Answer = Result<Rows, DbError>;

pub const FLAGS: [(&str, bool); 4] = [("NO", false), ("YES", true), ("FALSE", false), ("TRUE", true)];

/// Where queries go. The outer error means that it is of no more use.
pub trait Source {
    fn now(&self) -> Tick;

    /// The database's. It is known once a query has been answered.
    fn mode(&self) -> Mode;

    /// One answer for each query. The order in which they are read is not promised.
    async fn select<const N: usize>(&mut self, queries: [&str; N]) -> Result<[Answer; N], DbError>;

    /// For a query that may have very many rows: hands over each as it comes. The answer has none.
    async fn scan<const N: usize>(
        &mut self,
        query: &str,
        mut each: impl FnMut([String; N]),
    ) -> Result<Answer, DbError> {
        let [answer] = self.select([query]).await?;
        let rows = match columns(answer) {
            Ok(rows) => rows,
            Err(error) => return Ok(Err(error)),
        };
        for row in rows {
            each(row);
        }
        Ok(Ok(Rows::new()))
    }
}

/// The driver has no timeouts. Past the limit the work is dropped, and its session is of no more use.
pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, DbError>>) -> Result<T, DbError> {
    let silent = |_| DbError::new(Class::NoAnswer, format!("no answer within {limit:?}"));
    tokio::time::timeout(limit, work).await.map_err(silent)?
}

/// A source on which each request has this long, however many a reading takes.
pub struct Timed<'a, S>(pub Duration, pub &'a mut S);

impl<S: Source> Source for Timed<'_, S> {
    fn now(&self) -> Tick {
        self.1.now()
    }

    fn mode(&self) -> Mode {
        self.1.mode()
    }

    async fn select<const N: usize>(&mut self, queries: [&str; N]) -> Result<[Answer; N], DbError> {
        within(self.0, self.1.select(queries)).await
    }

    async fn scan<const N: usize>(&mut self, query: &str, each: impl FnMut([String; N])) -> Result<Answer, DbError> {
        within(self.0, self.1.scan(query, each)).await
    }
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
    if fraction.bytes().all(|digit| digit == b'0')
        && let Ok(number) = whole.parse()
    {
        return Ok(number);
    }
    Err(unexpected("number", &text))
}

/// What a cell means, if it is one of the words that the manual lists.
pub fn word<T: Copy>(column: &str, text: &str, words: &[(&str, T)]) -> Result<T, DbError> {
    match words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)) {
        Some((_, meaning)) => Ok(*meaning),
        None => Err(unexpected(column, &text)),
    }
}

pub fn unexpected(what: &str, value: &dyn std::fmt::Debug) -> DbError {
    DbError::new(Class::Nonsense, format!("the database gave an unexpected {what}: {value:?}"))
}
