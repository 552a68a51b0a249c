use std::process::Command;

use super::*;
use crate::ran::Ran;

impl Stage {
    fn beats(&self) -> u64 {
        self.sim.state().updates
    }

    /// Asks for a heartbeat in this table, and runs what `doctor --sql` then prints.
    fn set_up_heartbeat(&self, table: &str) {
        self.patch("yasdb", "prod", json!({"spec": {"heartbeat": {"table": table, "interval": "1s"}}}));
        self.wait_for("yasdb", "prod", "it has the SQL", |it| it["status"]["prerequisites"][0]["check"] == "Heartbeat");
        let mut doctor = Command::new(env!("CARGO_BIN_EXE_kubectl-ystream"));
        doctor.args(["doctor", "prod", "--sql", "-n", self.ns(), "--kubeconfig"]).arg(self.cluster().kubeconfig());
        for statement in Ran::from(doctor.output().unwrap()).exits(3).out.lines().filter(|line| !line.starts_with("--"))
        {
            statement.strip_suffix(';').into_iter().for_each(|statement| drop(self.sim.sql("db-1", statement)));
        }
        self.wait_condition("yasdb", "prod", "HeartbeatHealthy", "True", Some("Beating"));
    }
}

#[test]
fn a_heartbeat_moves_a_stream_on_quiet_tables_and_follows_a_switchover() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({"placement": {"role": "Standby"}}));
    stage.stream("other", json!({}));
    stage.sim.ctl(&["traffic", "off"]);
    stage.set_up_heartbeat(r#"hr."a beat""#);
    stage.edit("orders", json!({"heartbeat": true}));
    stage.flows("orders");
    let list = stage.get("configmap", "orders-ystream").unwrap()["data"]["table.include.list"].take();
    assert_eq!(list, r"HR\.a\x20beat,SALES\.ORDERS");
    stage.wait_condition("yss", "orders", "UpToDate", "True", Some("Current"));
    let age = |name: &str| stage.metric("service_acknowledged_age_seconds", &[name]).unwrap();
    stage.wait_until("only the one without it grows old", || age("OTHER") >= 8.0 && age("ORDERS") <= 4.0);

    stage.maintain("m", "Switchover", json!({"promote": "db-2"}));
    stage.drained("m");
    stage.wait_condition("yasdb", "prod", "HeartbeatHealthy", "Unknown", Some("HeartbeatPaused"));
    let before = stage.beats();
    stage.stays("no heartbeat is written", || stage.beats() == before);
    stage.sim.ctl(&["switchover", "db-2"]);
    stage.completed("m");
    stage.flows("orders");
    assert_eq!(stage.sim.state().last_update.unwrap(), "db-2");
    stage.assert_clean();
}

#[test]
fn a_heartbeat_that_fails_says_why_and_stops_no_stream() {
    let stage = Stage::new("single", &[]);
    stage.set_up_heartbeat("HR.BEAT");
    stage.stream("orders", json!({"heartbeat": true}));
    let calls = stage.calls().len();
    let revoke = format!("REVOKE UPDATE ON HR.BEAT FROM {ADMIN}");
    for (breakage, cause) in [("DELETE FROM HR.BEAT", "has no row"), (&revoke, "cannot be updated")] {
        stage.sim.sql("db-1", breakage);
        let finding = |it: &Value| it["status"]["prerequisites"][0].clone();
        let found = stage.wait_for("yasdb", "prod", cause, |it| finding(it)["message"].to_string().contains(cause));
        says(&stage.wait_condition("yasdb", "prod", "HeartbeatHealthy", "False", None).message, &[cause]);
        stage.wait_condition("yss", "orders", "UpToDate", "Unknown", Some("NoHeartbeat"));
        stage.flows("orders");
        finding(&found)["sql"].as_str().unwrap().split("; ").for_each(|sql| drop(stage.sim.sql("db-1", sql)));
        stage.wait_condition("yasdb", "prod", "HeartbeatHealthy", "True", None);
    }
    assert_eq!(stage.calls().len(), calls);
}

#[test]
fn a_heartbeat_that_cannot_be_meant_is_refused_at_apply_and_an_application_table_is_left_alone() {
    let stage = Stage::new("single", &[]);
    let set = |heartbeat| stage.try_patch("yasdb", "prod", json!({"spec": {"heartbeat": heartbeat}}));
    for table in ["BEAT", "A.B.C", "A.*", "A.B; DROP TABLE X", "A.\"B"] {
        says(&set(json!({"table": table})).unwrap_err(), &["SCHEMA.TABLE"]);
    }
    says(&set(json!({"table": "A.B", "interval": "999ms"})).unwrap_err(), &["at least 1s"]);
    set(json!({"table": "SALES.ORDERS"})).unwrap();
    stage.wait_for("yasdb", "prod", "it says so", |it| {
        it["status"].to_string().contains("needs the columns ID and BEAT_AT")
    });
    assert_eq!((stage.beats(), &stage.status("yasdb", "prod")["prerequisites"][0]["sql"]), (0, &Value::Null));
}

#[test]
fn a_stream_that_delivers_nothing_does_not_look_well() {
    let stage = Stage::new("single", &[]);
    stage.sim.ctl(&["table", "SALES", "SECRETS", "--encrypted"]);
    stage.run("orders", json!({"capture": capture(&["--no-ack"])}));
    stage.run("secrets", json!({"preflight": "Warn", "scope": {"tables": ["SALES.SECRETS"]}}));
    let labels = ["SECRETS", r#"type="TablesCapturable",status="False",reason="NotCapturable""#];
    stage.wait_until("the condition is exported", || stage.metric("service_condition", &labels) == Some(1.0));
    let figure = |name| stage.metric(name, &["ORDERS"]).unwrap_or_default();
    stage.wait_until("it is late, though parsing is not", || {
        figure("service_acknowledged_age_seconds") > figure("service_lag_seconds") + 3.0
            && figure("service_client_attached") > 0.0
    });
}
