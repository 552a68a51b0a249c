//! A driver may hold a whole answer in memory. So a view with a row for each table is read a few schemas at a time.

use crate::yashan::{
    call::literal,
    error::DbError,
    rows::{Answer, Rows, Source, columns, integer},
};

/// The tables of one part, unless a single schema has more.
const TABLES: usize = 20_000;
/// Smaller schemas are not named, which keeps the lists in the queries short. They are all in the last part.
const LARGE_SCHEMA: usize = 500;

/// The schemas of each part but the last, which has all the others. So every table is in exactly one part, also if
/// the sizes have changed since they were read.
pub struct Parts(Vec<Vec<String>>);

impl Parts {
    /// `sizes` has each schema and its number of tables. Without those, there is one part.
    pub fn new(sizes: Answer) -> Self {
        let mut parts = Vec::new();
        let mut schemas = Vec::new();
        let mut tables = 0;
        for [schema, size] in columns(sizes).unwrap_or_default() {
            let Ok(size @ LARGE_SCHEMA..) = integer::<usize>(&size) else { continue };
            if tables > 0 && tables + size > TABLES {
                parts.push(std::mem::take(&mut schemas));
                tables = 0;
            }
            schemas.push(literal(&schema));
            tables += size;
        }
        Self(parts)
    }

    /// As [`Source::scan`]. The query ends with a WHERE clause, and its view has the column OWNER.
    pub async fn scan<const N: usize>(
        &self,
        source: &mut impl Source,
        query: &str,
        mut each: impl FnMut([String; N]),
    ) -> Result<Answer, DbError> {
        for part in self.queries(query) {
            if let Err(error) = source.scan(&part, &mut each).await? {
                return Ok(Err(error));
            }
        }
        Ok(Ok(Rows::new()))
    }

    fn queries(&self, whole: &str) -> Vec<String> {
        let mut queries = Vec::new();
        let mut rest = whole.to_owned();
        for schemas in &self.0 {
            let schemas = schemas.join(", ");
            queries.push(format!("{whole} AND OWNER IN ({schemas})"));
            rest += &format!(" AND OWNER NOT IN ({schemas})");
        }
        queries.push(rest);
        queries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queries(sizes: &[(&str, usize)]) -> Vec<String> {
        let rows = sizes.iter().map(|(schema, size)| vec![schema.to_string(), size.to_string()]);
        Parts::new(Ok(rows.collect())).queries("…")
    }

    #[test]
    fn what_fits_into_one_part_takes_one_query() {
        assert_eq!(queries(&[]), ["…"]);
        assert_eq!(queries(&[("A", 10_000), ("B", 10_000), ("C", 499)]), ["…"]);
        assert_eq!(queries(&[("A", 300_000)]), ["…"]);
        assert_eq!(Parts::new(Err(DbError::unreachable("no answer"))).queries("…"), ["…"]);
    }

    #[test]
    fn the_last_part_has_every_schema_that_no_other_names() {
        assert_eq!(
            queries(&[("A", 10_000), ("SMALL", 1), ("B'", 10_000), ("C", 30_000), ("D", 500)]),
            [
                "… AND OWNER IN ('A', 'B''')",
                "… AND OWNER IN ('C')",
                "… AND OWNER NOT IN ('A', 'B''') AND OWNER NOT IN ('C')"
            ]
        );
    }
}
