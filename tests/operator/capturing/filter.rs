//! `scope.clientFilter`.

use serde_json::json;

use super::{names::included, *};

const POD: &str = "sales-capture";

#[test]
fn the_filter_narrows_the_list_of_the_client_and_an_edit_of_it_costs_only_a_pod() {
    // The old client has to be seen to leave, or its service is restarted for the new one. So RUNNING ends with the
    // client, and its pod stays for some more polls.
    let stage = Stage::new("single", &["--linger", "0"]);
    let script = "trap 'kill $!; wait; sleep 3; exit' TERM; yasim client --offset-file offset & wait";
    let client = crate::pods::container(json!({"command": ["sh", "-c", script]}));
    stage.sim.ctl(&["table", "SALES", "AUDIT_LOG", "--identity"]);
    let filter = |filter: Value| json!({"scope": {"clientFilter": filter}});
    let passes = || {
        ["ORDERS", "CUSTOMERS", "AUDIT_LOG", "LATER"]
            .map(|table| format!("SALES.{table}"))
            .map(|table| included(&stage, "sales")(&table))
    };

    let scope = merged(schemas(&["SALES"]), filter(json!({"exclude": ["sales.audit_*"]})));
    let status = stage.stream("sales", merged(scope, client));
    assert_eq!((passes(), &status["findings"]), ([true, true, false, true], &Value::Null));
    let before = stage.calls();

    stage.edit("sales", filter(json!({"include": ["SALES.ORDRE*"]})));
    says(&stage.stalled("sales", "PreflightFailed").message, &["SALES.ORDRE*"]);
    assert_eq!((passes(), stage.runs(POD).len()), ([true, true, false, true], 1));

    stage.edit("sales", filter(json!({"include": ["SALES.ORDER*"]})));
    stage.wait_until("a new pod runs", || stage.runs(POD).len() == 2);
    stage.ready("sales");
    stage.flows("sales");
    assert_eq!((passes(), stage.calls()), ([true, false, false, false], before));
    stage.wait_condition("yss", "sales", "Complete", "True", Some("NoGaps"));
    stage.assert_no_overlap(POD);
}
