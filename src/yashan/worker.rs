//! The child process that holds one connection.
//!
//! The driver is closed C code with no timeouts, no cancelling and one CA per process. Here a
//! deadline can kill it, and a crash takes nothing else. It reads JSON lines: a [`Login`], then
//! lists of statements. It answers each with one line.

use std::{
    fs::File,
    io::{self, BufRead, BufWriter, Write},
};

use serde::{Deserialize, Serialize};

use super::{
    driver::{client, odbc},
    error::Class,
};

pub const COMMAND: &str = "worker";

#[derive(Serialize, Deserialize)]
pub struct Login<T> {
    pub user: T,
    pub password: T,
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
        let mut results = Vec::new();
        for statement in serde_json::from_str::<Vec<String>>(&request?)? {
            let answer = connection.run(&statement);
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
