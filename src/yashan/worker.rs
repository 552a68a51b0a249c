//! The child process that holds one connection.
//!
//! The driver is closed C code with no timeouts, no cancelling and one CA per process. Here a
//! deadline can kill it, and a crash takes nothing else. It reads JSON lines: a [`Login`], then
//! each [`Request`].

use std::{
    fs::File,
    io::{self, BufRead, BufWriter, Write},
};

use serde::{Deserialize, Serialize};

use super::{
    driver::{Connection, client, odbc},
    error::Class,
    rows::Answer,
};

pub const COMMAND: &str = "worker";

#[derive(Serialize, Deserialize)]
pub struct Login<T> {
    pub user: T,
    pub password: T,
}

#[derive(Serialize, Deserialize)]
pub enum Request<T> {
    /// Answered with one line, which has all the rows of each statement.
    Ask(Vec<T>),
    /// Answered with a line for each row, and one for the end.
    Scan(T),
}

/// `arguments` are the C client and the address. Without them, ODBC finds both in its settings.
pub fn run(arguments: &[String]) -> anyhow::Result<()> {
    // A call that hangs would otherwise outlive an operator that was killed.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    // Whatever the driver prints must not land among the answers.
    let mut answers = BufWriter::new(File::from(rustix::io::dup(io::stdout())?));
    rustix::stdio::dup2_stdout(io::stderr())?;
    let mut requests = io::stdin().lock().lines();

    let Some(login) = requests.next() else { return Ok(()) };
    let login: Login<String> = serde_json::from_str(&login?)?;
    let connection = match arguments {
        [library, address] => client::connect(library, address, &login.user, &login.password),
        _ => odbc::connect(&login.user, &login.password),
    };
    send(&mut answers, &connection.as_ref().map(|_| ()))?;
    let Ok(connection) = connection else { return Ok(()) };

    for request in requests {
        match serde_json::from_str::<Request<String>>(&request?)? {
            Request::Ask(statements) => send(&mut answers, &ask(&*connection, &statements))?,
            Request::Scan(query) => scan(&*connection, &query, &mut answers)?,
        }
    }
    // Exiting closes the socket. A disconnect could hang, and `odbc-api` panics if it fails.
    std::process::exit(0)
}

/// It ends at a statement that loses the connection.
fn ask(connection: &dyn Connection, statements: &[String]) -> Vec<Answer> {
    let mut answers = Vec::new();
    for statement in statements {
        let mut rows = Vec::new();
        answers.push(connection.run(statement, &mut |row| rows.push(row)).map(|()| rows));
        if matches!(answers.last(), Some(Err(error)) if error.class == Class::NoAnswer) {
            break;
        }
    }
    answers
}

fn scan(connection: &dyn Connection, query: &str, answers: &mut impl Write) -> io::Result<()> {
    // The driver cannot be interrupted, so the rows after a failed write are skipped.
    let mut written = Ok(());
    let end = connection.run(query, &mut |row| {
        if written.is_ok() {
            written = write(answers, &row);
        }
    });
    written?;
    send(answers, &end)
}

fn write(answers: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *answers, value)?;
    answers.write_all(b"\n")
}

fn send(answers: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write(answers, value)?;
    answers.flush()
}
