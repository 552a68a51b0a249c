//! The last release's example, whose connector nobody steers. It loses rows, which also shows that the comparison can
//! fail.

use std::process::Command;

use serde_json::json;
use testkit::process::output;
use testkit::{released, workspace};

use super::{Shared, rig::Rig};

fn released_example(file: &str) -> String {
    let object = format!("{}:examples/kafka-connect/{file}", released::COMMIT);
    output(Command::new("git").current_dir(workspace::root()).args(["show", &object]))
        .expect("git has the last release")
}

pub fn run(shared: &Shared) {
    let rig = Rig::new(shared);
    rig.apply(&released_example("service.yaml"));
    rig.ready("connect");
    let connector =
        released_example("connector.json").replace("1688", "16881").replace("connect-ystream.default.svc", "127.0.0.1");
    rig.post_connector(&rig.readdressed(&connector), "unsteered");
    rig.topics_equal(&["unsteered"], &["SALES.ORDERS", "SALES.CUSTOMERS"]);

    rig.edit("connect", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.CUSTOMERS", "HR.EMPLOYEES"]}}));
    rig.ready("connect");
    // It attaches again by itself, with its old list.
    rig.within("the connector is back", || rig.stored("connect_sales").client.is_some());
    rig.topics_flow(&["unsteered"], "SALES.ORDERS");
    assert_eq!(rig.topic("unsteered", "HR.EMPLOYEES").len(), 0);
    rig.wait_condition("yss", "connect", "Complete", "True", None);
    shared.passed("without spec.connector: every row of an added table is dropped, while the resource is Ready");

    rig.edit("connect", json!({"state": "Stopped"}));
    rig.ready("connect");
    let rows = rig.table("SALES.ORDERS").len();
    rig.wait_until("more rows are written", || rig.table("SALES.ORDERS").len() > rows + 3);
    rig.edit("connect", json!({"state": "Running", "incarnation": 2}));
    rig.ready("connect");
    if shared.readings == "first" {
        let lost = rig.lost("unsteered", "SALES.ORDERS", "SALES.ORDERS").len();
        assert!(lost > 0);
        shared.passed(&format!(
            "without spec.connector: a new incarnation skips {lost} rows, while the resource is Ready"
        ));
    } else {
        rig.within("its old offset is refused", || {
            shared.kafka.connect.states("unsteered").is_ok_and(|it| it == "RUNNING FAILED")
        });
        shared.passed("without spec.connector: after a new incarnation the task stays failed");
    }
    shared.kafka.connect.ask("DELETE", "/unsteered").expect("it exists");
}
