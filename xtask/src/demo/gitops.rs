//! The acts that a platform team plays: export, plan, and a rename.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::workspace;

use super::{Narrator, ORDERS};

pub fn adopt(demo: &Narrator) -> Result<()> {
    demo.act("A service that was made by hand is put into Git");
    for call in [
        "CREATE('LEGACY')",
        "ADD_TABLES('LEGACY', 'HR.EMPLOYEES', NULL)",
        "SET_PARAMETER('LEGACY', 'PARALLELISM', '4')",
        "START('LEGACY')",
    ] {
        demo.playground.simulator.by_hand("db-2", call)?;
    }
    demo.wait_for("yashandatabases/prod", "the operator has seen it", |it| {
        let services = testkit::api::items(&it["status"]["services"]);
        services.iter().any(|it| it["name"] == "LEGACY" && it["serverStatus"] == "STARTED")
    })?;
    demo.skip_calls()?;

    println!("\n$ ystream-operator export --database default/prod | tee streams/legacy.yaml");
    let mut export = Command::new(workspace::bin_dir().join("ystream-operator"));
    export.args(["export", "--database", "default/prod", "--odbc-driver"]).arg(workspace::odbc_driver());
    let manifests = demo.show(
        export.env("KUBECONFIG", demo.playground.cluster.kubeconfig()).env_remove("YSTREAM_CLIENT_LIBRARY"),
        0,
        usize::MAX,
    )?;
    fs::write(demo.folder().join("streams/legacy.yaml"), manifests)?;
    demo.kubectl_briefly(&["ystream", "plan", "-f", "streams/"], 0, 1)?;
    demo.kubectl(&["apply", "-f", "streams/"])?;
    demo.wait_ready_on("legacy", "db-2")?;
    ensure!(demo.new_calls()?.iter().all(|call| call.procedure == "LOGIN"), "the adoption made a call");
    demo.say("The operator has adopted it, and made no call.");
    Ok(())
}

pub fn rename(demo: &Narrator) -> Result<()> {
    demo.act("A rename is reviewed, and leaves no gap");
    let renamed =
        fs::read_to_string(workspace::root().join("examples/minimal.yaml"))?.replace("name: orders\n", "name: sales\n");
    let (file, plan) = (
        demo.folder().join("streams/orders.yaml"),
        ["ystream", "plan", "-f", "streams/", "examples/database.yaml", "--prune"],
    );
    demo.say("A pull request renames the resource `orders` to `sales`. Its check fails:");
    fs::write(&file, &renamed)?;
    ensure!(demo.kubectl_briefly(&plan, 3, 1)?.contains(ORDERS), "the plan does not name the service that is lost");

    demo.say("With `movedFrom: {name: orders}` it passes:");
    fs::write(&file, renamed.replace("\nspec:\n", "\nspec:\n  movedFrom: {name: orders}\n"))?;
    demo.kubectl_briefly(&plan, 0, 1)?;
    demo.kubectl(&["apply", "-f", "streams/"])?;
    demo.kubectl(&["delete", "yss", "orders", "--timeout=60s"])?;
    demo.wait_ready_on("sales", "db-2")?;
    demo.wait_for_changes()?;
    demo.kubectl(&["ystream", "history", "sales"])?;

    let runs = demo.playground.cluster.kubelet().history("default");
    let last = runs.last().filter(|run| run.pod == "sales-capture").context("the new pod has not run")?;
    ensure!(!runs.iter().any(|run| run.uid != last.uid && run.overlaps(last)), "two capture pods ran at once");
    ensure!(last.env.get("YSTREAM_SERVER_NAME").is_some_and(|it| it == ORDERS), "the service has another name");
    demo.check_stream()?;
    demo.say("The same service continues under the new name. No change was lost or repeated.");
    Ok(())
}
