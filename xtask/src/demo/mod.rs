//! `cargo xtask demo`: the operator's main work in seven acts. Each claim is checked.

mod database;
mod gap;
mod gitops;
mod narrator;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use testkit::api::text;
use testkit::playground::{Playground, example_ports};
use testkit::process::tail;

use narrator::Narrator;

const ORDERS: &str = "DEFAULT_ORDERS";
const FORGOTTEN: &str = "DEFAULT_FORGOTTEN";

const FORGOTTEN_YAML: &str = "\
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata: {name: forgotten}
spec:
  databaseRef: {name: prod}
  scope: {tables: [HR.EMPLOYEES]}
";

const GIB: u64 = 1 << 30;

/// Long enough for `orders` to checkpoint past an archive, and for the simulator to remove it.
const PAST_CLEAN_UP: Duration = Duration::from_secs(6);

pub fn run() -> Result<()> {
    let ports = example_ports()?;
    Playground::prepare()?;
    println!(
        "Starting a real Kubernetes control plane on loopback, and the operator.\n\
         The database is a simulator, reached through ODBC: db-1 is its primary, db-2 a standby."
    );
    let playground = Playground::start(ports)?;
    let demo = Narrator::new(&playground)?;
    let acts = [start, gap::open_and_acknowledge, switch_over, collect, gitops::adopt, gitops::rename, delete];
    if let Err(error) = acts.iter().try_for_each(|act| act(&demo)) {
        let _ = demo.kubectl(&["describe", "yasdb,yss,ysm"]);
        eprintln!("The client's log ends:\n{}", tail(&playground.client_log(), 10));
        eprintln!("The operator's log ends:\n{}", tail(playground.operator.log_path(), 40));
        return Err(error).context("the demo failed");
    }
    println!("\nThat is all. `cargo xtask up` leaves the same setting running for you to try.");
    Ok(())
}

fn start(demo: &Narrator) -> Result<()> {
    demo.act("Declare a service, and its client receives changes");
    demo.kubectl(&["apply", "-f", "examples/database.yaml", "-f", "examples/minimal.yaml"])?;
    demo.wait_ready_on("orders", "db-1")?;
    demo.kubectl(&["get", "yss,pods"])?;
    ensure!(demo.has_service(ORDERS)?, "the database has no service {ORDERS}");
    demo.say("The operator made these calls:");
    demo.show_calls()?;
    demo.wait_for_changes()?;
    demo.say("The capture pod connects to the instance where the service started. Its log:");
    demo.show_client_log(3);
    Ok(())
}

fn switch_over(demo: &Narrator) -> Result<()> {
    demo.act("The database switches over, and the service follows");
    demo.kubectl(&["apply", "-f", "examples/switchover.yaml"])?;
    demo.wait_for("ystreammaintenances/to-db-2", "the switchover completes", |maintenance| {
        maintenance["status"]["phase"] == "Completed"
    })?;
    demo.wait_ready_on("orders", "db-2")?;
    demo.wait_for_changes()?;
    demo.kubectl(&["get", "ysm,yss"])?;
    demo.show_calls()?;

    let runs = demo.playground.cluster.kubelet().history("default");
    let last = runs.last().context("no capture pod has run")?;
    let instance = last.env.get("YSTREAM_INSTANCE");
    ensure!(instance.is_some_and(|name| name == "db-2"), "the pod is pinned to {instance:?}");
    let overlap = runs.iter().any(|run| run.uid != last.uid && run.overlaps(last));
    ensure!(!overlap, "two capture pods ran at once");
    demo.check_stream()?;
    demo.say("The old pod ended before the new one began, and no change was lost or repeated:");
    demo.show_client_log(6);
    Ok(())
}

fn collect(demo: &Narrator) -> Result<()> {
    demo.act("A forgotten service is dropped, and its archives are freed");
    demo.say("A service that nobody reads keeps all archives since its start.");
    demo.apply(FORGOTTEN_YAML)?;
    demo.wait_ready_on("forgotten", "db-2")?;
    demo.say("Its resource is deleted without the clean-up, so it stays in the database.");
    demo.kubectl(&["annotate", "yss", "forgotten", "ystream.dev/abandon=true"])?;
    demo.kubectl(&["delete", "yss", "forgotten", "--timeout=60s"])?;

    demo.write_archive(4 * GIB)?;
    demo.say("Without that service, the database would delete this archive within seconds.");
    demo.holds_for(PAST_CLEAN_UP, "the forgotten service holds the archive", || {
        Ok(demo.has_service(FORGOTTEN)? && demo.archive_bytes("db-2")? >= 4 * GIB)
    })?;
    let held = demo.archive_bytes("db-2")?;
    let gc = demo.kubectl_briefly(&["ystream", "gc", "prod"], 0, 2)?;
    ensure!(gc.contains(FORGOTTEN), "gc does not list {FORGOTTEN}");
    demo.skip_calls()?;

    demo.say("The operator would drop it after one day. Shorten that to 5 seconds.");
    let patch = r#"{"spec":{"garbageCollection":{"orphanGrace":"5s","deletionGrace":"5s"}}}"#;
    demo.kubectl(&["patch", "yasdb", "prod", "--type=merge", "-p", patch])?;
    demo.wait_until("the orphan is dropped", || Ok(!demo.has_service(FORGOTTEN)?))?;
    demo.wait_until("its archives are freed", || Ok(demo.archive_bytes("db-2")? < GIB))?;
    ensure!(demo.has_service(ORDERS)?, "{ORDERS} was dropped too");
    demo.show_calls()?;
    let left = demo.archive_bytes("db-2")?;
    demo.say(&format!("Archives on db-2: {} MiB. Freed: {} MiB.", left >> 20, (held - left) >> 20));
    demo.say("Go back to the defaults.");
    demo.kubectl(&["patch", "yasdb", "prod", "--type=merge", "-p", r#"{"spec":{"garbageCollection":null}}"#])
}

fn delete(demo: &Narrator) -> Result<()> {
    demo.act("A deletion can be undone, until the service is dropped");
    demo.skip_calls()?;
    demo.kubectl(&["delete", "yss", "sales", "--timeout=60s"])?;
    demo.wait_for("yashandatabases/prod", "its drop has a time", |it| it["status"].to_string().contains("collectAt"))?;
    let gc = demo.kubectl_briefly(&["ystream", "gc", "prod"], 0, 2)?;
    ensure!(gc.contains("in 23h"), "the service is not kept for a day");
    demo.kubectl(&["apply", "-f", "streams/orders.yaml"])?;
    demo.wait_ready_on("sales", "db-2")?;
    demo.wait_for_changes()?;
    demo.check_stream()?;
    demo.say("It continues at its position. Now delete it again, and drop it at once.");

    demo.kubectl(&["delete", "yss", "sales", "--timeout=60s"])?;
    demo.kubectl_briefly(&["ystream", "drop", "prod", ORDERS, "--yes"], 0, 3)?;
    demo.show_calls()?;
    ensure!(!demo.has_service(ORDERS)?, "{ORDERS} is still in the database");
    let pods = demo.playground.cluster.api().list("/api/v1/namespaces/default/pods")?;
    let names: Vec<_> = pods.iter().map(|pod| text(&pod["metadata"]["name"])).collect();
    ensure!(names.is_empty(), "pods are left: {names:?}");
    Ok(())
}
