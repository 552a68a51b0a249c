//! `cargo xtask real`, with the simulator in place of a real server.

use std::process::Command;

use serde_json::Value;
use testkit::testbed::{ADMIN, Sim};
use testkit::workspace;

struct Server {
    sim: Sim,
    _folder: tempfile::TempDir,
}

impl Server {
    /// With a started service that is somebody else's.
    fn new(topology: &str, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let sim = Sim::start(topology, flags, &folder.path().join("yasim.log"));
        sim.sql("db-1", &format!("GRANT CREATE TABLE TO {ADMIN}"));
        for call in ["CREATE", "START"] {
            sim.sql("db-1", &format!("BEGIN DBMS_YSTREAM_ADM.{call}('THEIRS'); END;"));
        }
        Self { sim, _folder: folder }
    }

    fn contents(&self) -> [Value; 2] {
        let columns = "SERVER_ID, SERVER_NAME, STATUS, NODE_ID, START_SCN";
        [format!("SELECT {columns} FROM V$YSTREAM_SERVER"), "SELECT * FROM DBA_TABLES".into()]
            .map(|it| self.sim.sql("db-1", &it))
    }

    /// Returns whether it passed, and what it printed. Whatever came of it, it has touched only what it created.
    fn real(&self, client: bool, password: &str) -> (bool, String) {
        let (before, calls) = (self.contents(), self.sim.calls().len());
        let instances: Vec<_> = self.sim.instances().iter().map(|(_, port)| format!("127.0.0.1:{port}")).collect();
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command.args(["real", "--instances", &instances.join(","), "--user", ADMIN]).env("YASHAN_PASSWORD", password);
        match client {
            true => command.arg("--client-library").arg(workspace::client_library()),
            false => command.arg("--odbc-driver").arg(workspace::odbc_driver()),
        };
        let output = command.output().unwrap();
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        println!("{report}");
        assert_eq!(self.contents(), before);
        for call in self.sim.calls()[calls..].iter().filter(|call| call.procedure != "LOGIN") {
            assert!(call.args[0].as_ref().is_some_and(|name| name.starts_with("YSC_")), "{call:?}");
        }
        (output.status.success(), report)
    }
}

#[test]
fn it_passes_through_the_c_client_with_a_standby() {
    let (passed, report) = Server::new("standby", &["--release", "23.5.1", "--readings", "second"]).real(true, "yasim");
    assert!(passed && report.contains("ok       it moves to a standby") && report.contains("ok       delete keeps it"));
}

#[test]
fn a_server_that_misbehaves_fails_it_through_odbc_and_is_left_as_it_was() {
    let server = Server::new("single", &[]);
    server.sim.ctl(&["fault", "SET_PARAMETER", "--ignore", "--times", "100"]);
    let (passed, report) = server.real(false, "yasim");
    assert!(!passed && report.contains("ok       apply creates") && report.contains("FAILED   an edit changes"));
    assert!(report.contains("The conformance suite FAILED"));
}

#[test]
fn a_wrong_password_or_a_missing_prerequisite_ends_it_before_any_change() {
    let server = Server::new("cluster-standby", &[]);
    let (passed, report) = server.real(true, "mistaken");
    assert!(!passed && report.contains("YAS-02143") && !report.contains("mistaken"));
    assert_eq!(server.sim.calls().iter().filter(|call| call.procedure == "LOGIN").count(), 1);

    server.sim.sql("db-1", "ALTER SYSTEM SET STREAM_POOL_SIZE = 0");
    let (passed, report) = server.real(true, "yasim");
    assert!(!passed && report.contains("StreamPool") && !report.contains("conformance"));
}
