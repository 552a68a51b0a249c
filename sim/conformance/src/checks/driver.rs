//! The ODBC driver and the C client.

use anyhow::{Context, Result, bail, ensure};
use odbc_api::IntoParameter;
use yashandb::DataType;
use yasim_model::Point;

use crate::{
    session::{Session, through_odbc},
    suite::{Suite, refused, server},
};

fn odbc<'a>(suite: &'a Suite) -> Result<&'a odbc_api::Connection<'static>> {
    let Session::Odbc(connection) = suite.primary() else { bail!("this is no ODBC session") };
    Ok(connection)
}

pub fn errors_carry_their_code(suite: &Suite) -> Result<()> {
    let missing = format!("SELECT * FROM {}", suite.name("MISSING"));
    let refusal = refused(suite.primary().query(&missing), &[2012])?;
    ensure!(refusal.text.contains("does not exist"), "the text is: {}", refusal.text);
    if odbc(suite).is_err() {
        return Ok(());
    }
    suite.saw(Point::NativeErrorCode, refusal.code_in_text().is_none());
    let after_bracket = refusal.text.split('[').skip(1);
    let has_position = after_bracket.into_iter().any(|text| text.starts_with(|c: char| c.is_ascii_digit()));
    suite.saw(Point::NoErrorPosition, !has_position);
    suite.saw(Point::SpecificSqlstate, refusal.state != "HY000");
    Ok(())
}

pub fn the_driver_has_no_timeouts(suite: &Suite) -> Result<()> {
    let connection = odbc(suite)?;
    ensure!(connection.is_dead().is_err(), "SQL_ATTR_CONNECTION_DEAD is supported");
    ensure!(connection.execute("SELECT 1 FROM DUAL", (), Some(5)).is_err(), "a query timeout is accepted");
    Ok(())
}

pub fn other_forms_of_a_call_work_or_are_refused(suite: &Suite) -> Result<()> {
    let session = suite.primary();
    let (escaped, bound) = (suite.name("ESCAPE"), suite.name("MARKER"));
    let escape = session.query(&format!("{{call DBMS_YSTREAM_ADM.CREATE('{escaped}')}}"));
    let marker = through_odbc(odbc(suite)?, "BEGIN DBMS_YSTREAM_ADM.CREATE(?); END;", &bound.as_str().into_parameter());
    for (point, name, accepted) in
        [(Point::CallEscapeAccepted, escaped, escape.is_ok()), (Point::BlockMarkersAccepted, bound, marker.is_ok())]
    {
        let created = server(session, &name, "STATUS")? == "CREATED";
        ensure!(created == accepted, "{}: the answer and the outcome differ", point.name());
        suite.saw(point, accepted);
    }
    Ok(())
}

pub fn a_connection_string_logs_in(suite: &Suite) -> Result<()> {
    let (target, driver) = (suite.target, suite.target.driver.as_ref().context("there is no ODBC driver")?);
    let connect = |password: &str| {
        let (address, user) = (&target.instances[suite.primaries[0].0], &target.user);
        Session::with_connection_string(&format!("Driver={driver};Url={address};Uid={user};Pwd={password}"))
    };
    // This is the suite's only login that may fail, and the next one resets the count of failures.
    let braced = connect(&format!("{{{}}}", target.password.replace('}', "}}")));
    suite.saw(Point::PasswordUnescaped, braced.is_err());
    if braced.is_err() {
        refused(braced, &[2143])?;
    }
    if !target.password.contains([';', '{', '}']) {
        ensure!(connect(&target.password)?.value("SELECT 1 FROM DUAL")? == "1", "DUAL has no row");
    }
    Ok(())
}

pub fn an_scn_comes_as_a_whole_number(suite: &Suite) -> Result<()> {
    const SCN: &str = "SELECT CURRENT_SCN FROM V$DATABASE";
    let Session::Client(connection) = suite.primary() else { bail!("this is no session of the C client") };
    let mut result = connection.query(SCN)?;
    let kind = result.fetch()?.context("V$DATABASE has no row")?.columns()[0].data_type_info().data_type();
    result.finish()?;
    ensure!(matches!(kind, DataType::BigInt | DataType::Number), "CURRENT_SCN is a {kind:?}");
    suite.saw(Point::IntegersAsNumber, kind == DataType::Number);
    let text = suite.primary().value(SCN)?;
    ensure!(text.parse::<i64>().is_ok(), "CURRENT_SCN reads {text:?}");
    Ok(())
}

pub fn a_call_commits_by_itself(suite: &Suite) -> Result<()> {
    let name = suite.name("COMMIT");
    // The session ends with no COMMIT, as one does whose worker is killed.
    suite.target.connect(suite.primaries[0].0)?.call(&format!("CREATE('{name}')"))?;
    suite.await_status(&name, "CREATED")
}
