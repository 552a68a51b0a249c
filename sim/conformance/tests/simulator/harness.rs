//! Builds the simulator, and runs it on free loopback ports.

use std::{
    fs,
    hash::{BuildHasher, RandomState},
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use testkit::workspace;
use yasim_conformance::{Refusal, Session};
use yasim_model::{ADMIN, PASSWORD};

pub struct Built {
    pub yasim: PathBuf,
    pub driver: PathBuf,
    pub client: PathBuf,
}

/// Cargo builds neither another package's binary nor a C library for a test.
pub static BUILT: LazyLock<Built> = LazyLock::new(|| {
    workspace::build(&workspace::SIMULATOR).unwrap();
    Built { yasim: workspace::yasim(), driver: workspace::odbc_driver(), client: workspace::client_library() }
});

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Odbc,
    Client,
}

/// A child that does not outlive its test.
pub struct Process(pub Child);

impl Process {
    pub fn terminate(&mut self) -> ExitStatus {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.exit()
    }

    pub fn exit(&mut self) -> ExitStatus {
        wait("the process to exit", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Sim {
    pub port: u16,
    pub process: Process,
}

impl Sim {
    pub fn start(flags: &str) -> Self {
        // Below the ports that the kernel hands out. One that is taken makes `serve` exit.
        for attempt in 0..20 {
            let port = 10_000 + (RandomState::new().hash_one(attempt) % 1000) as u16 * 5;
            let mut command = Command::new(&BUILT.yasim);
            command.args(["serve", "--port", &port.to_string()]).args(flags.split_whitespace());
            let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
            let mut line = String::new();
            BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
            if line.starts_with("ready") {
                return Self { port, process };
            }
        }
        panic!("yasim serve {flags} does not start");
    }

    pub fn try_ctl(&self, args: &[&str]) -> Result<String, String> {
        let mut command = Command::new(&BUILT.yasim);
        let output = command.args(["ctl", "--port", &self.port.to_string()]).args(args).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn ctl(&self, line: &str) -> String {
        self.try_ctl(&line.split(' ').collect::<Vec<_>>()).unwrap()
    }

    pub fn sql(&self, statement: &str) -> Value {
        serde_json::from_str(&self.try_ctl(&["sql", "db-1", statement]).unwrap()).unwrap()
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&self.ctl("state")).unwrap()
    }

    pub fn service(&self) -> Value {
        self.state()["services"][0].clone()
    }

    pub fn calls(&self) -> Vec<Value> {
        json_lines(&self.ctl("calls"))
    }

    pub fn login(&self, instance: u16, user: &str, password: &str) -> Result<Session, Refusal> {
        let (driver, port) = (BUILT.driver.display(), self.port + instance);
        Session::with_connection_string(&format!("Driver={driver};Url=127.0.0.1:{port};Uid={user};Pwd={password}"))
    }

    pub fn login_through_client(&self, user: &str) -> Result<Session, Refusal> {
        let address = format!("127.0.0.1:{}", self.port + 1);
        Session::with_client(BUILT.client.to_str().unwrap(), &address, user, PASSWORD)
    }

    /// Runs statements in one session on `db-1`.
    pub fn script(&self, user: &str, lines: &[&str]) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, lines.join("\n")).unwrap();
        self.try_ctl(&["script", "db-1", file.path().to_str().unwrap(), "--user", user])
    }

    /// The YAS code of a script that must fail.
    #[track_caller]
    pub fn script_code(&self, user: &str, lines: &[&str]) -> u32 {
        let message = self.script(user, lines).expect_err("it was accepted");
        message.split_once("YAS-").expect(&message).1[..5].parse().unwrap()
    }

    pub fn admin(&self, instance: u16) -> Session {
        self.login(instance, ADMIN, PASSWORD).unwrap()
    }

    /// The conformance program, pointed at the first so many instances.
    pub fn suite(&self, instances: usize, user: &str) -> Command {
        self.suite_through(Way::Odbc, instances, user)
    }

    pub fn suite_through(&self, way: Way, instances: usize, user: &str) -> Command {
        let addresses: Vec<_> = (self.port + 1..).take(instances).map(|port| format!("127.0.0.1:{port}")).collect();
        let mut command = Command::new(env!("CARGO_BIN_EXE_yasim-conformance"));
        match way {
            Way::Odbc => command.arg("--driver").arg(&BUILT.driver),
            Way::Client => command.arg("--client-library").arg(&BUILT.client),
        };
        command.args(["--instances", &addresses.join(","), "--user", user]).env("YASHAN_PASSWORD", PASSWORD);
        command
    }
}

/// The YAS code of something that must have failed.
#[track_caller]
pub fn code<T>(result: Result<T, Refusal>) -> u32 {
    result.map(|_| ()).expect_err("it was accepted").code()
}

#[track_caller]
pub fn wait(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
