//! The child process that holds one ODBC connection.
//!
//! The driver is closed C code with no timeouts, no cancelling and one CA per process. Here a
//! deadline can kill it, and a crash takes nothing else. It reads JSON lines: a [`Login`], then
//! lists of statements. It answers each with one line.

use std::{
    fs::File,
    io::{self, BufRead, BufWriter, Write},
};

use odbc_api::{Connection, ConnectionOptions, Cursor, Environment, ResultSetMetadata, parameter::VarCharArray};
use serde::{Deserialize, Serialize};

use super::{
    error::{Class, DbError},
    rows::{Answer, Rows},
};

pub const COMMAND: &str = "worker";
pub const DATA_SOURCE: &str = "ystream";

#[derive(Serialize, Deserialize)]
pub struct Login<T> {
    pub user: T,
    pub password: T,
}

pub fn run() -> anyhow::Result<()> {
    // A call that hangs would otherwise outlive an operator that was killed.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    // Whatever the driver prints must not land among the answers.
    let mut answers = BufWriter::new(File::from(rustix::io::dup(io::stdout())?));
    rustix::stdio::dup2_stdout(io::stderr())?;
    let mut requests = io::stdin().lock().lines();

    let Some(login) = requests.next() else { return Ok(()) };
    let login: Login<String> = serde_json::from_str(&login?)?;
    let environment = Environment::new()?;
    // As separate arguments, the credentials need no escaping.
    let connection = environment.connect(DATA_SOURCE, &login.user, &login.password, ConnectionOptions::default());
    let connection = connection.map_err(translate);
    send(&mut answers, &connection.as_ref().map(|_| ()))?;
    let Ok(connection) = connection else { return Ok(()) };

    for request in requests {
        let mut results = Vec::new();
        for statement in serde_json::from_str::<Vec<String>>(&request?)? {
            let answer: Answer = execute(&connection, &statement).map_err(translate);
            let lost = answer.as_ref().is_err_and(|error| error.class == Class::NoAnswer);
            results.push(answer);
            if lost {
                break;
            }
        }
        send(&mut answers, &results)?;
    }
    // Exiting closes the socket. A disconnect could hang, and `odbc-api` panics if it fails.
    std::process::exit(0)
}

fn send(answers: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *answers, value)?;
    answers.write_all(b"\n")?;
    answers.flush()
}

fn execute(connection: &Connection<'_>, statement: &str) -> Result<Rows, odbc_api::Error> {
    let mut rows = Rows::new();
    let Some(mut cursor) = connection.execute(statement, (), None)? else { return Ok(rows) };
    let columns = cursor.num_result_cols()?.unsigned_abs();
    // `get_text` alone would fill a buffer of this size with zeros for every cell.
    let mut start = VarCharArray::<4096>::NULL;
    while let Some(mut row) = cursor.next_row()? {
        let cell = |column| {
            row.get_data(column, &mut start)?;
            let (text, mut rest) = (start.as_bytes().unwrap_or_default(), Vec::new());
            if !start.is_complete() {
                row.get_text(column, &mut rest)?;
            }
            Ok(String::from_utf8_lossy(&[text, &rest].concat()).into_owned())
        };
        rows.push((1..=columns).map(cell).collect::<Result<_, odbc_api::Error>>()?);
    }
    Ok(rows)
}

fn translate(error: odbc_api::Error) -> DbError {
    match error {
        odbc_api::Error::Diagnostics { record, .. } => {
            DbError::from_driver(record.native_error, String::from_utf8_lossy(&record.message).trim_end_matches('\0'))
        }
        other => DbError::from_driver(0, &other.to_string()),
    }
}
