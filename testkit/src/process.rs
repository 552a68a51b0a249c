//! Child processes that cannot outlive their owner.
//!
//! Destructors do not run after SIGKILL or Ctrl-C, nor for a static. The kernel closes a pipe in
//! every case, so each child shares a process group with a small shell that holds the reading end
//! of one, and kills the group when it closes.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, bail};
use rustix::fs::{Mode, OFlags};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, kill_process_group};
use rustix::pty::{self, OpenptFlags};

use crate::wait::wait;

/// A shell in a process group of its own, which runs a script once its owner is gone.
pub(crate) struct Guard(Child);

impl Guard {
    pub(crate) fn new(script: &str, args: &[&Path]) -> Result<Self> {
        Command::new("/bin/sh")
            .arg("-c")
            .arg(format!("trap '' HUP INT TERM; read -r _; {script}"))
            .arg("testkit-guard")
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map(Self)
            .context("cannot run /bin/sh")
    }

    /// The shell is not reaped before `drop`, so until then the id cannot name another group.
    fn kill_group(&self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.kill_group();
        let _ = self.0.wait();
    }
}

/// A running program. It and its descendants end on drop, and with this process.
pub struct Process {
    child: Child,
    guard: Guard,
    name: String,
    log: PathBuf,
}

impl Process {
    /// Starts `command`, with its output appended to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let name = command.get_program().to_string_lossy().into_owned();
        let output = File::options()
            .create(true)
            .append(true)
            .open(log)
            .with_context(|| format!("cannot open {}", log.display()))?;
        let guard = Guard::new("kill -s KILL 0", &[])?;
        let child = command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .process_group(guard.0.id().try_into()?)
            .spawn()
            .with_context(|| format!("cannot run {name}"))?;
        Ok(Self { child, guard, name, log: log.to_owned() })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// How the program ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Signals the program alone, not its descendants.
    pub fn signal(&mut self, signal: Signal) {
        // Once it is reaped, its id may be somebody else's.
        if self.exit_status().is_none() {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    /// Kills the program and its descendants.
    pub fn kill(&mut self) {
        self.guard.kill_group();
        // The program may have left the group.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Waits for the program's end, however long that takes.
    pub fn join(&mut self) -> Result<ExitStatus> {
        Ok(self.child.wait()?)
    }

    /// Waits until `ready`. Fails with the end of the log if the program ends first.
    pub fn wait_ready(&mut self, mut ready: impl FnMut() -> bool) -> Result<()> {
        let name = self.name.clone();
        wait(&format!("{name} is ready"), || {
            if let Some(status) = self.exit_status() {
                bail!("it ended with {status}");
            }
            Ok(ready().then_some(()))
        })
        .with_context(|| format!("{name} did not start; its log ends:\n{}", tail(&self.log, 20)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Runs a short command and returns what it printed. An error holds its complaint.
pub fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        bail!("{}", format!("{stderr}{stdout}").trim_end());
    }
    Ok(stdout)
}

/// A log's text; empty while there is none.
pub fn read_log(log: &Path) -> String {
    String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()
}

/// A log's last lines.
pub fn tail(log: &Path, lines: usize) -> String {
    let text = read_log(log);
    let all: Vec<_> = text.lines().collect();
    all[all.len().saturating_sub(lines)..].join("\n")
}

/// Whether a process exists and has not ended. A zombie has ended.
pub fn is_running(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, fields)| !fields.starts_with(['Z', 'X']))
}

/// Gives the command a terminal as its input. What is written to the file is typed there.
pub fn keyboard(command: &mut Command) -> Result<File> {
    let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    pty::grantpt(&keyboard)?;
    pty::unlockpt(&keyboard)?;
    let name = pty::ptsname(&keyboard, Vec::new())?;
    command.stdin(rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?);
    Ok(keyboard.into())
}
