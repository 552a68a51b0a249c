//! A service's scope and parameters.

use anyhow::{Result, ensure};
use yasim_model::{Mode, Point};

use crate::suite::{Suite, refuses, server};

const LIST_LENGTH: usize = 4096;

pub fn names_fold_unless_quoted_and_need_not_exist(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.create("SCOPE")?);
    let id = server(session, &name, "SERVER_ID")?;
    let entries = || {
        let rows = session.query(&format!("SELECT SCHEMA, TABLE_NAME FROM DBA_YSTREAM_TABLES WHERE SERVER_ID = {id}"));
        rows.map(|mut rows| {
            rows.sort();
            rows
        })
    };
    let tables = r#"no_such.t$1,NO_SUCH.T$1,"no such"."a,b.c","订单"."it''s""#;
    session.call(&format!("ADD_TABLES('{name}', '{tables}', 'whole')"))?;
    let shown = entries()?;
    let is_lower = suite.mode == Mode::Mysql && shown.iter().any(|entry| entry[0] == "whole");
    if suite.mode == Mode::Mysql {
        suite.saw(Point::MysqlEntriesLower, is_lower);
    }
    let spelled = |name: &str| if is_lower { name.to_lowercase() } else { name.into() };
    let mut expected =
        [["NO_SUCH", "T$1"], ["WHOLE", ""], ["no such", "a,b.c"], ["订单", "it's"]].map(|entry| entry.map(spelled));
    expected.sort();
    ensure!(shown == expected, "the entries are {shown:?}");

    session.call(&format!("ADD_TABLES('{name}', 'bare', '')"))?;
    session.call(&format!("DROP_TABLES('{name}', '{tables}', 'WHOLE')"))?;
    let shown = entries()?;
    ensure!(shown == [[spelled(&suite.user()?), spelled("BARE")]], "the entries are {shown:?}");
    refuses(session, &format!("ADD_TABLES('{name}', 'A.B')"), &[4323])?;
    Ok(())
}

pub fn a_list_holds_4096(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.create("LIST")?);
    let add = |list: &str| session.call(&format!("ADD_TABLES('{name}', '{list}', NULL)"));
    let full = "A.B,".repeat(LIST_LENGTH / 4 - 1) + "A.BC";
    add(&full)?;
    ensure!(add(&format!("{full}D")).is_err(), "a list of 4097 is accepted");
    let wide = "A.\"订单明细\",".repeat(400) + "A.B";
    suite.saw(Point::ListLimitInCharacters, add(&wide).is_ok());
    Ok(())
}

pub fn parameters_have_their_defaults_and_ranges(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.create("PARAMETERS")?);
    let set = |parameter, value| format!("SET_PARAMETER('{name}', '{parameter}', '{value}')");
    let shown = |parameter| {
        session.value(&format!(
            "SELECT PARAM_VALUE FROM DBA_YSTREAM_PARAMETERS WHERE SERVER_NAME = '{name}' AND PARAM_NAME = '{parameter}'"
        ))
    };
    let size = "TXN_LCR_SPILL_THRESHOLD";
    suite.saw_one_of(Point::SizeInBytes, &shown(size)?, ["128M", "134217728"])?;
    for (parameter, default, [below, least, most, above]) in [
        ("PARALLELISM", Some("1"), ["0", "1", "128", "129"]),
        ("TXN_AGE_SPILL_THRESHOLD", Some("600"), ["0", "1", "100000", "100001"]),
        ("CHECKPOINT_INTERVAL", Some("3"), ["0", "1", "3600", "3601"]),
        (size, None, ["31K", "32K", "1T", "2T"]),
    ] {
        let first = shown(parameter)?;
        ensure!(default.is_none_or(|default| first == default), "{parameter} begins as {first}");
        for value in [below, above] {
            refuses(session, &set(parameter, value), &[2730, 2736])?;
        }
        for value in [least, most] {
            session.call(&set(parameter, value))?;
        }
        ensure!(shown(parameter)? != first, "{parameter} is still {first}");
    }
    Ok(())
}
