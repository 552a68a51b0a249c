//! `ystream-operator check`, which needs no cluster and no operator.

mod findings;
mod input;
mod preparing;

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{
    testbed::{Bed, Sim},
    workspace,
};

use crate::{ran::Ran, stage::*};

/// A simulated database, and a folder of manifests for it.
struct Desk {
    sim: Sim,
    folder: TempDir,
    driver: (&'static str, PathBuf),
}

impl Desk {
    fn new(topology: &str, sim_flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let sim = Sim::start(topology, sim_flags, &folder.path().join("yasim.log"));
        let desk = Self { sim, folder, driver: ("--client-library", workspace::client_library()) };
        desk.write(secret("admin", ADMIN, "yasim"));
        desk.write(database("prod", &desk.sim, json!({})));
        desk
    }

    fn through_odbc(self) -> Self {
        Self { driver: ("--odbc-driver", workspace::odbc_driver()), ..self }
    }

    fn write(&self, object: Value) {
        let name = format!("{}.yaml", object["metadata"]["name"].as_str().unwrap());
        fs::write(self.folder.path().join(name), serde_saphyr::to_string(&object).unwrap()).unwrap();
    }

    fn command(&self) -> Command {
        let mut command = Command::new(OPERATOR);
        command.env_clear().current_dir(&self.folder).args(["check", self.driver.0]).arg(&self.driver.1);
        command
    }

    fn check(&self, flags: &[&str]) -> Ran {
        self.command().args(["-f", "."]).args(flags).output().unwrap().into()
    }

    fn script(&self, text: &str) {
        self.script_as("SYS", text);
    }

    fn script_as(&self, user: &str, text: &str) {
        let file = self.folder.path().join("script.sql");
        fs::write(&file, text).unwrap();
        self.sim.ctl(&["script", "db-1", file.to_str().unwrap(), "--user", user]);
    }

    /// Whether each login so far worked.
    fn logins(&self) -> Vec<bool> {
        self.sim.calls().iter().filter(|call| call.procedure == "LOGIN").map(|call| call.error.is_none()).collect()
    }
}

#[test]
fn one_screen_has_the_release_the_topology_and_what_services_hold_and_nothing_is_changed() {
    let flags = ["--archive-every", "0"];
    for desk in [Desk::new("cluster-standby", &flags), Desk::new("cluster-standby", &flags).through_odbc()] {
        desk.script("BEGIN DBMS_YSTREAM_ADM.CREATE('FORGOTTEN'); END;\nALTER USER YSTREAM_ADMIN ACCOUNT UNLOCK;");
        desk.sim.ctl(&["archive", "--bytes", "1073741824"]);
        desk.sim.ctl(&["password", ADMIN, "top-secret"]);
        desk.write(secret("admin", ADMIN, "top-secret"));
        desk.write(service("orders", json!({"capture": capture(&[])})));
        let (before, services) = (desk.sim.calls().len(), desk.sim.state().services);

        let ran = desk.check(&[]).exits(0);
        ran.line(&["default/prod", "Connected", "23.4.7", "1/32"]);
        ran.line(&["db-4", "Standby"]);
        ran.line(&["FORGOTTEN", "CREATED", "2Gi"]);
        ran.line(&["default/orders", "ok"]);
        assert!(ran.out.lines().count() < 24);

        let ran = desk.check(&["-o", "json"]).exits(0);
        assert!(!ran.out.contains("top-secret"));
        let statements = ran.json()["instances"][0]["statements"].take();
        let asked = |view| statements.as_array().unwrap().iter().find(|it| it["sql"].to_string().contains(view));
        assert_eq!(asked("FROM V$YSTREAM_SERVER").unwrap()["rows"][0][1], "FORGOTTEN");
        assert!(desk.sim.calls()[before..].iter().all(|call| call.procedure == "LOGIN"));
        assert_eq!(desk.sim.state().services, services);
    }
}

#[test]
fn it_reads_every_view_that_the_operator_reads() {
    let views = |sim: &Sim| sim.state().reads.keys().cloned().collect::<Vec<_>>();
    let (desk, stage) = (Desk::new("cluster-standby", &[]), Stage::new("cluster-standby", &[]));
    desk.write(service("orders", json!({})));
    desk.check(&[]).exits(0);
    stage.run("orders", json!({}));
    assert_eq!(views(&desk.sim), views(&stage.sim));
}

#[test]
fn a_wrong_password_costs_one_login_however_many_instances_there_are() {
    let desk = Desk::new("cluster-standby", &[]);
    desk.write(secret("admin", ADMIN, "wrong-secret"));
    let ran = desk.check(&[]).exits(3);
    ran.line(&["db-2", "Not tried"]);
    assert_eq!(desk.logins(), [false]);
    let ran = desk.check(&["-o", "json"]).exits(3);
    assert_eq!(ran.json()["instances"][0]["error"]["code"], 2143);
    assert!(!ran.out.contains("wrong-secret"));
}

#[test]
fn an_instance_that_is_mounted_or_hung_is_named_and_the_others_are_read() {
    let desk = Desk::new("cascade", &["--reading", "mount-login=wrong-password"]);
    desk.sim.ctl(&["hang", "db-2"]);
    desk.sim.ctl(&["mount", "db-3"]);
    let ran = desk.check(&[]).exits(3);
    ran.line(&["db-1", "Primary"]);
    ran.line(&["db-3", "MOUNT"]);
    ran.line(&["db-2", "no answer"]);
    let logins = desk.logins();
    assert_eq!((logins.iter().filter(|worked| !**worked).count(), logins.last()), (1, Some(&true)));
}

#[test]
fn logins_that_are_slow_or_get_no_answer_count_too() {
    for timeout in ["10s", "1s"] {
        let desk = Desk::new("cluster-standby", &[]);
        desk.write(secret("admin", ADMIN, "wrong"));
        desk.sim.ctl(&["fault", "LOGIN", "--times", "2", "--delay", "2200"]);
        desk.check(&["--query-timeout", timeout]).exits(3).line(&["db-2", "Not tried"]);
        // The next login is as slow, so it lands after any that the first check has left on the way.
        desk.write(secret("admin", ADMIN, "yasim"));
        desk.check(&[]).exits(0);
        assert_eq!(desk.logins(), [false, true, true, true, true]);
    }
}

#[test]
fn a_mounted_standby_cluster_is_not_blamed_on_a_password_that_works() {
    let desk = Desk::new("cluster-standby", &["--reading", "mount-login=wrong-password"]);
    ["db-3", "db-4"].iter().for_each(|instance| drop(desk.sim.ctl(&["mount", instance])));
    let ran = desk.check(&[]).exits(3);
    says(&ran.out, &["Connected", "db-3 refuses a login that another instance accepts"]);
    ran.line(&["db-4", "Not tried"]);
    assert_eq!(desk.logins(), [true, true, false, true]);
    let script = desk.check(&["--sql"]).exits(3);
    script.line(&["INCOMPLETE", "db-3"]);
    assert!(!(ran.out + &script.out).contains("No findings"));
}
