//! Several queries in one round trip, as one `UNION ALL`.
//!
//! That is only a short cut. A query that fails has to cost no other, so after any error they are
//! asked one by one, and the session remembers which views to keep apart.

use super::{
    error::{Class, DbError},
    rows::{Answer, Rows, Source, integer, unexpected},
    session::Session,
    syntax,
};
use crate::{api::Mode, clock::Tick};

struct Query<'a> {
    columns: Vec<&'a str>,
    from: &'a str,
}

impl<'a> Query<'a> {
    /// Our own queries only: `SELECT a, f(b, c) FROM view …`, with no `ORDER BY`.
    fn of(sql: &'a str) -> Self {
        let (list, from) = sql.trim_start_matches("SELECT ").split_once(" FROM ").unwrap_or_default();
        let mut depth = 0;
        let between_columns = |sign| {
            match sign {
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            sign == ',' && depth == 0
        };
        Self { columns: list.split(between_columns).map(str::trim).collect(), from }
    }

    fn view(&self) -> &'a str {
        self.from.split(' ').next().unwrap_or_default()
    }
}

/// Each row begins with its query's number. The columns of a union need one type, so all are text.
fn join(queries: &[(usize, &Query)]) -> String {
    let width = queries.iter().map(|(_, query)| query.columns.len()).max().unwrap_or_default();
    let mut branches = Vec::new();
    for (number, query) in queries {
        let mut list = number.to_string();
        for index in 0..width {
            let column = query.columns.get(index).unwrap_or(&"NULL");
            list += &format!(", TO_CHAR({column})");
        }
        branches.push(format!("SELECT {list} FROM {}", query.from));
    }
    branches.join(" UNION ALL ")
}

/// The reverse of [`join`]. `None` if a row has no query's number.
fn split<const N: usize>(rows: Rows, queries: &[Query; N]) -> Option<[Answer; N]> {
    let mut answers = [const { Vec::new() }; N];
    for mut row in rows {
        let number: usize = integer(row.first()?).ok()?;
        let width = queries.get(number)?.columns.len();
        answers[number].push(row.drain(1..).take(width).collect());
    }
    Some(answers.map(Ok))
}

impl Source for Session {
    fn now(&self) -> Tick {
        Tick::now()
    }

    fn mode(&self) -> Mode {
        self.known.map_or(Mode::Yashan, |known| known.mode)
    }

    async fn select<const N: usize>(&mut self, statements: [&str; N]) -> Result<[Answer; N], DbError> {
        let queries = statements.map(Query::of);
        let mut joined = Vec::new();
        let mut apart = Vec::new();
        for (number, query) in queries.iter().enumerate() {
            let is_in_mysql_syntax = syntax::of_statement(statements[number]) == Mode::Mysql;
            if self.apart.all || self.apart.views.contains(query.view()) || is_in_mysql_syntax {
                apart.push(number);
            } else {
                joined.push((number, query));
            }
        }
        if joined.is_empty() {
            return self.ask(statements).await;
        }

        let [union] = self.ask([&join(&joined)]).await?;
        let busy = matches!(&union, Err(error) if error.class == Class::Busy);
        if let Ok(rows) = union
            && let Some(mut answers) = split(rows, &queries)
        {
            for number in apart {
                let [answer] = self.ask([statements[number]]).await?;
                answers[number] = answer;
            }
            return Ok(answers);
        }

        let answers = self.ask(statements).await?;
        // An instance that is busy, or not open, says nothing about its views.
        if !busy {
            let failed: Vec<_> = joined.iter().filter(|(number, _)| answers[*number].is_err()).collect();
            if failed.is_empty() {
                self.apart.all = true;
            }
            for (_, query) in failed {
                self.apart.views.insert(query.view().to_owned());
            }
        }
        Ok(answers)
    }

    async fn scan<const N: usize>(
        &mut self,
        query: &str,
        mut each: impl FnMut([String; N]),
    ) -> Result<Answer, DbError> {
        let mut odd_row = None;
        let take = |row: Vec<String>| match row.try_into() {
            Ok(cells) => each(cells),
            Err(row) => odd_row = Some(row),
        };
        let answer = self.stream(query, take).await?;
        match odd_row {
            Some(row) => Ok(Err(unexpected("row", &row))),
            None => Ok(answer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries_of_different_widths_are_joined_and_told_apart_again() {
        let queries = ["SELECT A, F(B, 'x') FROM V WHERE A IN (SELECT 1 FROM W)", "SELECT C FROM W"].map(Query::of);
        assert_eq!(
            join(&queries.iter().enumerate().collect::<Vec<_>>()),
            "SELECT 0, TO_CHAR(A), TO_CHAR(F(B, 'x')) FROM V WHERE A IN (SELECT 1 FROM W) \
             UNION ALL SELECT 1, TO_CHAR(C), TO_CHAR(NULL) FROM W"
        );
        let rows = [["1", "c", ""], ["0", "a", ""], ["1.0", "d", ""]].map(|row| row.map(String::from).to_vec());
        let [first, second] = split(rows.to_vec(), &queries).unwrap().map(Result::unwrap);
        assert_eq!(first, [["a", ""]]);
        assert_eq!(second, [["c"], ["d"]]);
    }
}
