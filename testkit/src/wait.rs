//! Waiting for a condition, with a deadline.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// Generous, because it only costs time when something is already wrong.
pub const DEADLINE: Duration = Duration::from_mins(3);

/// Polls until `probe` gives a value. An error from `probe` ends the wait at once.
pub fn wait<T>(what: &str, probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    wait_within(DEADLINE, what, probe)
}

/// [`wait`] with another deadline.
pub fn wait_within<T>(deadline: Duration, what: &str, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = probe()? {
            return Ok(value);
        }
        let waited = start.elapsed();
        if waited > deadline {
            bail!("waited {deadline:?} in vain for: {what}");
        }
        // Short waits end promptly, and long ones leave the processor to what they wait for.
        sleep((waited / 4).clamp(Duration::from_millis(20), Duration::from_millis(200)));
    }
}
