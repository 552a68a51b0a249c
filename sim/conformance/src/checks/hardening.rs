//! Separation of duties, passwords and the character set.

use anyhow::{Result, ensure};

use crate::suite::{Suite, parameter, refuses};

pub fn separation_of_duties_limits_a_password_to_seven_days(suite: &Suite) -> Result<()> {
    let session = suite.primary();
    let me = suite.user()?;
    let days = session.value(&format!("SELECT EXPIRY_DATE - SYSDATE FROM DBA_USERS WHERE USERNAME = '{me}'"))?;
    let days: Option<f64> = if days.is_empty() { None } else { Some(days.parse()?) };
    match &*parameter(session, "ENABLE_SEPARATE_DUTY")? {
        "TRUE" => {
            ensure!(days.is_some_and(|days| days <= 7.0), "the password has {days:?} days left");
            let granters =
                session.column("SELECT GRANTEE FROM DBA_ROLE_PRIVS WHERE GRANTED_ROLE = 'SECURITY_ADMIN'")?;
            ensure!(granters.contains(&"SECURITOR".into()), "those who may grant are {granters:?}");
        }
        shown => ensure!(shown == "FALSE", "ENABLE_SEPARATE_DUTY is {shown:?}"),
    }
    Ok(())
}

pub fn a_name_has_64_bytes_in_the_character_set(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.create("CHARSET")?);
    let most = match &*parameter(session, "CHARACTER_SET")? {
        "GBK" | "GB18030" => 32,
        shown => {
            ensure!(shown == "UTF8", "CHARACTER_SET is {shown:?}, which has no Chinese characters");
            21
        }
    };
    let add = |characters| format!(r#"ADD_TABLES('{name}', 'A."{}"', NULL)"#, "表".repeat(characters));
    session.call(&add(most))?;
    refuses(session, &add(most + 1), &[2730, 2736]).map(drop)
}
