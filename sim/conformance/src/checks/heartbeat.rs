//! The heartbeat table.

use anyhow::{Context, Result, ensure};
use yasim_model::SYS;

use crate::suite::{Suite, refused, wait};

pub fn a_heartbeat_commits_by_itself_and_reaches_every_instance(suite: &Suite) -> Result<()> {
    let definition = "(ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP) ORGANIZATION HEAP";
    suite.with_table(&suite.name("HEARTBEAT"), definition, |table| {
        prepare(suite, table)?;
        beat(suite, table)
    })
}

fn prepare(suite: &Suite, table: &str) -> Result<()> {
    let session = suite.primary();
    let insert = format!("INSERT INTO {table} (ID, BEAT_AT) VALUES (1, SYSTIMESTAMP)");
    session.query(&insert)?;
    session.query("COMMIT")?;
    refused(session.query(&insert), &[2030])?;
    session.query(&format!("ALTER TABLE {table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"))?;
    // SYS is the only other user that every database has.
    if !suite.target.user.eq_ignore_ascii_case(SYS) {
        for privilege in ["SELECT", "UPDATE"] {
            session.query(&format!("GRANT {privilege} ON {table} TO {SYS}"))?;
            session.query(&format!("REVOKE {privilege} ON {table} FROM {SYS}"))?;
        }
    }
    Ok(())
}

fn beat(suite: &Suite, table: &str) -> Result<()> {
    let session = suite.primary();
    let update = format!("UPDATE {table} SET BEAT_AT = SYSTIMESTAMP WHERE ID = 1");
    let select = format!("SELECT ID, TO_CHAR(BEAT_AT, 'YYYY-MM-DD HH24:MI:SS.FF6') FROM {table} WHERE ID = 1");
    let first = session.query(&select)?;
    ensure!(matches!(&first[..], [row] if row[0] == "1" && row[1].len() == 26), "the rows are {first:?}");

    let writer = suite.target.connect(suite.primaries[0].0)?;
    // The clock may not have moved since the INSERT.
    wait("BEAT_AT to move", || Ok(writer.query(&update).and_then(|_| writer.query(&select))? > first))?;
    let written = writer.query(&select)?;
    // The session ends with no COMMIT, as one does whose worker is killed.
    drop(writer);
    for reader in suite.sessions() {
        // A standby that lags has no table at first.
        wait("the update to show on every instance", || Ok(reader.query(&select).is_ok_and(|rows| rows == written)))?;
    }
    for (_, standby) in &suite.standbys {
        refused(standby.query(&update), &[6010])?;
    }

    session.query(&format!("DELETE FROM {table}"))?;
    session.query(&update).context("an update of no row")?;
    ensure!(session.query(&select)?.is_empty(), "the deleted row is there");
    Ok(())
}
