//! Asks the user before something that cannot be undone.

use std::{
    io::{self, BufRead, IsTerminal, Read, Write},
    thread,
    time::Duration,
};

use tokio::{sync::oneshot, time::timeout};

/// A script may leave its input open and never write to it.
const WITHOUT_TERMINAL: Duration = Duration::from_secs(15);
const LONGEST_ANSWER: u64 = 256;

/// What came in place of a yes.
#[derive(Debug, thiserror::Error)]
pub enum Declined {
    #[error("there was no answer; in a script, add --yes")]
    NoAnswer,
    #[error("the answer was not \"yes\"")]
    OtherAnswer,
}

/// Passes only on the word yes.
pub async fn confirm(question: &str) -> Result<(), Declined> {
    let _ = write!(io::stderr(), "{question} Type yes to continue: ");
    let is_terminal = io::stdin().is_terminal();
    let line =
        if is_terminal { read_line().await } else { timeout(WITHOUT_TERMINAL, read_line()).await.unwrap_or_default() };
    // Only a terminal echoes the end of the line.
    if !is_terminal || !line.ends_with(b"\n") {
        let _ = writeln!(io::stderr());
    }
    if line.is_empty() {
        return Err(Declined::NoAnswer);
    }
    if !line.trim_ascii().eq_ignore_ascii_case(b"yes") {
        return Err(Declined::OtherAnswer);
    }
    Ok(())
}

/// Empty if nothing can be read.
async fn read_line() -> Vec<u8> {
    let (sender, receiver) = oneshot::channel();
    // A read cannot be cancelled, and a thread of its own does not hold up the exit.
    thread::spawn(move || {
        let mut line = Vec::new();
        let _ = io::stdin().lock().take(LONGEST_ANSWER).read_until(b'\n', &mut line);
        sender.send(line)
    });
    receiver.await.unwrap_or_default()
}
