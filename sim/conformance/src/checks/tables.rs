//! The kinds of table that YStream cannot capture.

use anyhow::{Context, Result, ensure};
use yasim_model::{Mode, Point};

use crate::suite::{Suite, parameter, refused};

pub fn a_table_has_the_default_type_unless_it_names_one(suite: &Suite) -> Result<()> {
    let session = suite.primary();
    let default = if suite.mode == Mode::Mysql { "HEAP".into() } else { parameter(session, "DEFAULT_TABLE_TYPE")? };
    for (definition, expected) in [("(ID INTEGER)", &*default), ("(ID INTEGER) ORGANIZATION HEAP", "HEAP")] {
        suite.with_table(&suite.name("TABLE"), definition, |table| {
            let kind =
                session.value(&format!("SELECT TABLE_TYPE FROM DBA_TABLES WHERE UPPER(TABLE_NAME) = '{table}'"))?;
            ensure!(kind == expected, "{definition} makes a table of the type {kind:?}");
            Ok(())
        })?;
    }
    Ok(())
}

pub fn the_sequence_of_an_identity_column_cannot_be_altered(suite: &Suite) -> Result<()> {
    let session = suite.primary();
    let own = format!(
        "SELECT SEQUENCE_NAME, DATABASE_MAINTAINED FROM DBA_SEQUENCES WHERE SEQUENCE_OWNER = '{}'",
        suite.user()?
    );
    let before = session.query(&own)?;
    suite.with_table(&suite.name("TABLE"), "(ID INTEGER GENERATED ALWAYS AS IDENTITY) ORGANIZATION HEAP", |_| {
        let added = session.query(&own)?.into_iter().find(|sequence| !before.contains(sequence));
        let added = added.context("DBA_SEQUENCES lacks the column's sequence")?;
        suite.saw_one_of(Point::IdentitySequenceUnmarked, &added[1], ["Y", "N"])?;
        refused(session.query(&format!(r#"ALTER SEQUENCE "{}" ORDER"#, added[0])), &[2849]).map(drop)
    })
}

pub fn only_the_bound_instance_ends_nologging(suite: &Suite) -> Result<()> {
    suite.with_table(&suite.name("TABLE"), "(ID INTEGER) ORGANIZATION HEAP", |table| {
        suite.primary().query(&format!("ALTER TABLE {table} NOLOGGING"))?;
        let logging = format!("ALTER TABLE {table} LOGGING");
        refused(suite.primaries[1].1.query(&logging), &[2829])?;
        suite.primary().query(&logging)?;
        Ok(())
    })
}
