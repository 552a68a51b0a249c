//! The database's functions that SQLite lacks.

use rusqlite::{Connection, Error, Result, functions::FunctionFlags, types::Value};
use yasim_model::Timestamp;

/// Where each element of a format lies in `YYYY-MM-DD HH24:MI:SS.FF6`, the form in which times are kept.
const ELEMENTS: [(&str, usize, usize); 9] = [
    ("YYYY", 0, 4),
    ("MM", 5, 7),
    ("DD", 8, 10),
    ("HH24", 11, 13),
    ("MI", 14, 16),
    ("SS", 17, 19),
    ("FF6", 20, 26),
    ("FF3", 20, 23),
    ("FF", 20, 26),
];

pub fn register(sqlite: &Connection, group_id: i64) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    sqlite.create_scalar_function("USERENV", 1, flags, move |call| {
        let known = call.get::<String>(0)?.eq_ignore_ascii_case("GROUP_ID");
        if known { Ok(group_id) } else { Err(invalid("USERENV has only GROUP_ID")) }
    })?;
    sqlite.create_scalar_function("SCN_TO_TIMESTAMP", 1, flags, |call| {
        let Some(scn) = text(call.get(0)?) else {
            return Ok(None);
        };
        let scn = scn.parse().ok().filter(|scn| *scn >= 0).ok_or_else(|| invalid("not an SCN"))?;
        Ok(Some(Timestamp::of(scn).to_string()))
    })?;
    sqlite.create_scalar_function("TO_CHAR", 1, flags, |call| Ok(text(call.get(0)?)))?;
    sqlite.create_scalar_function("TO_CHAR", 2, flags, |call| {
        let format: String = call.get(1)?;
        call.get::<Option<String>>(0)?.map(|time| format_time(&time, &format)).transpose()
    })?;
    sqlite.create_scalar_function("NVL", 2, flags, |call| match call.get(0)? {
        Value::Null => call.get::<Value>(1),
        value => Ok(value),
    })
}

/// A value as a driver would read it as text.
pub fn text(value: Value) -> Option<String> {
    match value {
        Value::Integer(number) => Some(number.to_string()),
        Value::Real(number) => Some(number.to_string()),
        Value::Text(text) if !text.is_empty() => Some(text),
        _ => None,
    }
}

fn format_time(time: &str, mut format: &str) -> Result<String> {
    let mut shown = String::new();
    while let Some(first) = format.chars().next() {
        let starts_it = |name: &str| format.get(..name.len()).is_some_and(|s| s.eq_ignore_ascii_case(name));
        if let Some(&(name, from, to)) = ELEMENTS.iter().find(|(name, ..)| starts_it(name)) {
            shown.push_str(time.get(from..to).ok_or_else(|| invalid("not a time"))?);
            format = &format[name.len()..];
        } else if "-/:., ".contains(first) {
            shown.push(first);
            format = &format[1..];
        } else {
            return Err(invalid("unknown element in a time format"));
        }
    }
    Ok(shown)
}

fn invalid(reason: &str) -> Error {
    Error::UserFunctionError(reason.into())
}
