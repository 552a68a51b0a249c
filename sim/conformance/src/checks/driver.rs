//! The ODBC driver.

use anyhow::{Result, ensure};
use odbc_api::IntoParameter;
use yasim_model::Point;

use crate::{
    session::Session,
    suite::{Suite, refused, server},
};

pub fn errors_carry_their_code(suite: &Suite) -> Result<()> {
    let missing = format!("SELECT * FROM {}", suite.name("MISSING"));
    let refusal = refused(suite.primary().query(&missing), &[2012])?;
    ensure!(refusal.text.contains("does not exist"), "the text is: {}", refusal.text);
    suite.saw(Point::NativeErrorCode, refusal.code_in_text().is_none());
    let after_bracket = refusal.text.split('[').skip(1);
    let has_position = after_bracket.into_iter().any(|text| text.starts_with(|c: char| c.is_ascii_digit()));
    suite.saw(Point::NoErrorPosition, !has_position);
    suite.saw(Point::SpecificSqlstate, refusal.state != "HY000");
    Ok(())
}

pub fn the_driver_has_no_timeouts(suite: &Suite) -> Result<()> {
    let connection = &suite.primary().0;
    ensure!(connection.is_dead().is_err(), "SQL_ATTR_CONNECTION_DEAD is supported");
    ensure!(connection.execute("SELECT 1 FROM DUAL", (), Some(5)).is_err(), "a query timeout is accepted");
    Ok(())
}

pub fn other_forms_of_a_call_work_or_are_refused(suite: &Suite) -> Result<()> {
    let session = suite.primary();
    let (escaped, bound) = (suite.name("ESCAPE"), suite.name("MARKER"));
    let escape = session.query(&format!("{{call DBMS_YSTREAM_ADM.CREATE('{escaped}')}}"));
    let marker = session.query_with("BEGIN DBMS_YSTREAM_ADM.CREATE(?); END;", &bound.as_str().into_parameter());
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
    let target = suite.target;
    let connect = |password: &str| {
        let (driver, address, user) = (&target.driver, &target.instances[suite.primaries[0].0], &target.user);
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
