//! The mode of the installation, and what differs in mysql mode.

use anyhow::{Context, Result, ensure};
use yasim_model::{Mode, Point};

use crate::{
    session::Session,
    suite::{Suite, parameter, refused},
};

pub fn a_new_session_tells_the_mode(suite: &Suite) -> Result<()> {
    let session = suite.log_in()?;
    let shown = parameter(&session, "COMPAT_VECTOR")?;
    suite.saw(Point::NoCompatParameter, shown.is_empty());
    ensure!(shown.is_empty() || shown.parse() == Ok(suite.mode), "COMPAT_VECTOR is {shown:?}");
    if suite.mode == Mode::Yashan {
        ensure!(session.set_syntax(Mode::Mysql).is_err(), "yashan mode lets a session switch to mysql syntax");
    }
    Ok(())
}

pub fn a_session_switches_its_syntax(suite: &Suite) -> Result<()> {
    let name = suite.create("SYNTAX")?;
    let kind = format!(r#"SELECT "TYPE" FROM V$YSTREAM_SERVER WHERE SERVER_NAME = '{name}'"#);
    let session = suite.log_in()?;
    ensure!(session.value(&kind)? == "TYPE", "double quotes make no string in mysql syntax");
    session.set_syntax(Mode::Yashan)?;
    ensure!(session.value(&kind)? == "API", "double quotes make no name in yashan syntax");
    if matches!(session, Session::Odbc(_)) {
        suite.saw(Point::OdbcConnectsToMysql, true);
    }
    match &*parameter(&session, "COMPAT_VECTOR")? {
        "" => Ok(()),
        shown => suite.saw_one_of(Point::CompatShowsInstallation, shown, ["yashan", "mysql"]),
    }
}

pub fn the_connect_user_keeps_its_case(suite: &Suite) -> Result<()> {
    let me = suite.user()?;
    let create =
        |session: &Session, suffix, user: &str| session.call(&format!("CREATE('{}', '{user}')", suite.name(suffix)));
    let in_mysql_syntax = suite.log_in()?;
    create(&in_mysql_syntax, "EXACT", &me)?;
    refused(create(&in_mysql_syntax, "QUOTED", &format!(r#""{me}""#)), &[2010, 2730, 2736])?;
    suite.saw(Point::ConnectUserFollowsSession, create(suite.primary(), "SWITCHED", &format!(r#""{me}""#)).is_ok());
    Ok(())
}

pub fn a_mysql_table_shows_in_both_dictionaries(suite: &Suite) -> Result<()> {
    let (session, table) = (suite.log_in()?, suite.name("MixedCase"));
    session.query(&format!("CREATE TABLE {table} (ID INTEGER AUTO_INCREMENT PRIMARY KEY)"))?;
    let outcome = find_table(suite, &session, &table);
    session.query(&format!("DROP TABLE {table}")).with_context(|| format!("drop the table {table} by hand"))?;
    outcome
}

fn find_table(suite: &Suite, in_mysql_syntax: &Session, table: &str) -> Result<()> {
    let [lower, upper] = [table.to_lowercase(), table.to_uppercase()];
    let stored = format!("SELECT TABLE_NAME, TABLE_TYPE FROM DBA_TABLES WHERE UPPER(TABLE_NAME) = '{upper}'");
    let stored = suite.primary().query(&stored)?.pop().context("DBA_TABLES lacks the table")?;
    suite.saw_one_of(Point::MysqlStoresUpper, &stored[0], [&lower, &upper])?;
    ensure!(stored[1] == "HEAP", "its type is {}", stored[1]);

    let next = format!("SELECT AUTO_INCREMENT FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_NAME = '{lower}'");
    ensure!(!in_mysql_syntax.value(&next)?.is_empty(), "INFORMATION_SCHEMA.TABLES shows no next value");
    suite.saw(Point::InformationNeedsMysqlSyntax, suite.primary().query(&next).is_err());

    // A user who may read every table cannot tell the two readings apart.
    let count = |view: &str| in_mysql_syntax.value(&format!("SELECT COUNT(*) FROM {view} <> 'SYS'"));
    let (all, readable) = (count("DBA_TABLES WHERE OWNER")?, count("ALL_TABLES WHERE OWNER")?);
    if all != readable {
        let listed = count("INFORMATION_SCHEMA.TABLES WHERE UPPER(TABLE_SCHEMA)")?;
        suite.saw(Point::InformationOnlyReadable, listed.parse::<u64>()? < all.parse()?);
    }

    let logged = format!(r#"ALTER TABLE "{table}" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"#);
    suite.saw(Point::MysqlMatchesAnyCase, suite.primary().query(&logged).is_ok());
    Ok(())
}
