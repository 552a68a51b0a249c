//! An installation's life. What is claimed of the database is read from the simulator.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::api::{condition, items, text};
use testkit::process::output;
use testkit::workspace;

use super::console::{Console, RELEASE, SYSTEM, TEAM};
use super::download;
use super::images::{self, DRIVER, OPERATOR};
use super::node::ctr;
use crate::dist::VERSION;

/// A column of YStreamService, by which the upgrade of its CRD is seen.
const NEW_COLUMN: &str = "Held";
const ORDERS: &str = "CDC_ORDERS";
const FORGOTTEN: &str = "CDC_FORGOTTEN";

type Act = fn(&Console) -> Result<()>;

pub fn run(console: &Console) -> Result<()> {
    let acts: [(&str, Act); 8] = [
        ("Install into a restricted namespace, without a driver", install),
        ("Add the driver, and the stream starts", start),
        ("Switch over", switch_over),
        ("Kill the leader", kill_leader),
        ("Upgrade, and no capture pod restarts", upgrade),
        ("Collect a forgotten service", collect),
        ("Uninstall", uninstall),
        ("Install again, from install.yaml", install_without_helm),
    ];
    for (title, act) in acts {
        println!("\n=== {title} ===");
        let began = Instant::now();
        act(console).context(title)?;
        println!("ok, in {:.0?}", began.elapsed());
    }
    let refused: Vec<_> = console.calls()?.into_iter().filter(|call| call.error.is_some()).collect();
    ensure!(refused.is_empty(), "the database refused {refused:?}");
    let state = console.simulator.state()?;
    ensure!(state.gaps.is_empty() && state.repeats.is_empty(), "the stream had a break: {state:?}");
    println!("\nThe database refused no call, and the client saw no gap.");
    Ok(())
}

fn install(console: &Console) -> Result<()> {
    for namespace in [SYSTEM, TEAM] {
        console.cluster.create_namespace(namespace)?;
        console.kubectl(
            namespace,
            &format!("label namespace {namespace} pod-security.kubernetes.io/enforce=restricted"),
        )?;
    }
    let chart = earlier_chart(console)?;
    console.helm(&format!("install {RELEASE} {chart} --wait --timeout=2m"))?;
    ensure!(!has_column(console)?, "the earlier chart's CRD already has the column {NEW_COLUMN}");
    let exec = |line| console.kubectl(SYSTEM, &format!("exec deployment/{RELEASE} -c operator -- {line}"));
    exec("kubectl-ystream --version").context("the image lacks the plugin")?;
    let refusal = exec("touch /file").err().context("the root file system is writable")?;
    ensure!(format!("{refusal:#}").contains("Read-only file system"), "{refusal:#}");

    volume(console, TEAM, "offsets")?;
    console.apply(TEAM, include_str!("resources.yaml"))?;
    console.until("the database says where to put the driver", || {
        let database = console.resource("yashandatabases", "prod")?;
        Ok(condition(&database, "Ready")
            .is_some_and(|it| it["reason"] == "DriverMissing" && text(&it["message"]).contains("driver.image")))
    })
}

fn start(console: &Console) -> Result<()> {
    roll_out(console, &format!("driver.image={DRIVER}"))?;
    ensure!(has_column(console)?, "the upgrade left the CRD as it was");
    console.kubectl(TEAM, "wait yss/orders --for=condition=Ready --timeout=90s")?;
    flows_on(console, "db-1", "10.89.0.1")?;
    console.kubectl(TEAM, "get ystream,pods").map(drop)
}

fn switch_over(console: &Console) -> Result<()> {
    console.apply(TEAM, &fs::read_to_string(workspace::root().join("examples/switchover.yaml"))?)?;
    console.kubectl(TEAM, "wait ysm/to-db-2 --for=jsonpath={.status.phase}=Completed --timeout=90s")?;
    flows_on(console, "db-2", "10.89.0.2")?;
    console.kubectl(TEAM, "wait yss/orders --for=condition=Ready --timeout=60s")?;
    console.kubectl(TEAM, "logs orders-capture --tail=3").map(drop)
}

fn kill_leader(console: &Console) -> Result<()> {
    let (leader, before) = (console.leader()?, capture_pod(console)?);
    // Frozen first, as on a lost node. Otherwise the kubelet would restart it before the Lease ran out.
    console.signal(&leader, Signal::STOP)?;
    let forgotten = json!({
        "apiVersion": "ystream.dev/v1alpha1",
        "kind": "YStreamService",
        "metadata": {"name": "forgotten"},
        "spec": {"databaseRef": {"name": "prod"}, "scope": {"tables": ["HR.EMPLOYEES"]}},
    });
    console.apply(TEAM, &forgotten.to_string())?;
    console.until("the other replica leads", || Ok(![&leader, ""].contains(&console.leader()?.as_str())))?;
    console.signal(&leader, Signal::KILL)?;
    console.kubectl(TEAM, "wait yss/forgotten --for=condition=Ready --timeout=60s")?;
    ensure!(console.stored(FORGOTTEN)?.status == "STARTED", "the new leader did not start {FORGOTTEN}");
    ensure!(capture_pod(console)? == before, "the capture pod was restarted");
    Ok(())
}

/// Another tag, the C client from a volume in place of ODBC, and Roles in place of the ClusterRole.
fn upgrade(console: &Console) -> Result<()> {
    let (pod, calls) = (capture_pod(console)?, console.calls()?);
    output(ctr().args(["images", "tag", &format!("{OPERATOR}:{VERSION}"), &format!("{OPERATOR}:next")]))?;
    images::place(&workspace::client_library(), &volume(console, SYSTEM, "driver")?, "lib/libyascli.so")?;
    let driver =
        "driver.image=,driver.volume.persistentVolumeClaim.claimName=driver,driver.clientLibrary=lib/libyascli.so";
    // The stand-in then loads OpenSSL as the vendor's client does.
    let openssl = "extraEnv[0].name=YASIM_OPENSSL,extraEnv[0].value=needed";
    roll_out(console, &format!("image.tag=next,{driver},{openssl},namespaces={{{TEAM}}},log.format=json"))?;

    console.until("a new replica has read the database", || {
        let path = format!("/api/v1/namespaces/{SYSTEM}/pods/{}:8080/proxy/metrics", console.leader()?);
        let metrics = output(console.cluster.kubectl().args(["get", "--raw", &path])).unwrap_or_default();
        Ok(metrics.contains(&format!("ystream_database_reachable{{database=\"{TEAM}/prod\"}} 1")))
    })?;
    flows_on(console, "db-2", "10.89.0.2")?;
    let check = format!("exec deployment/{RELEASE} -c operator -- ystream-operator check --database {TEAM}/prod");
    ensure!(console.kubectl(SYSTEM, &check)?.contains("C client"), "check does not use the operator's driver");
    let export = check.replace(" check ", " export ");
    ensure!(!console.kubectl(SYSTEM, &export)?.contains("kind:"), "export has a service that is declared");
    ensure!(capture_pod(console)? == pod, "the capture pod was restarted");
    ensure!(console.calls()? == calls, "the upgrade caused calls");
    Ok(())
}

fn collect(console: &Console) -> Result<()> {
    const GIB: i64 = 1 << 30;
    console.simulator.ctl(&["archive", "--bytes", &(4 * GIB).to_string()])?;
    set_graces(console, json!({"orphanGrace": "3s", "deletionGrace": "3s"}))?;
    console.kubectl(TEAM, "annotate yss/forgotten ystream.dev/abandon=true")?;
    console.kubectl(TEAM, "delete yss/forgotten --timeout=60s")?;
    console.until("the orphan is dropped", || Ok(console.truth(FORGOTTEN)?.is_none()))?;
    console.until("its archives are freed", || {
        Ok(console.simulator.state()?.nodes.iter().all(|node| node.archive_bytes < GIB))
    })?;
    ensure!(console.truth(ORDERS)?.is_some(), "{ORDERS} was dropped too");
    ensure!(
        console.kubectl(TEAM, "events --for yashandatabase/prod")?.contains(FORGOTTEN),
        "no event names {FORGOTTEN}"
    );
    Ok(())
}

fn uninstall(console: &Console) -> Result<()> {
    set_graces(console, Value::Null)?;
    console.kubectl(TEAM, "delete ystream --all --wait=false")?;
    console.until("the database waits for the end of deletionGrace", || {
        let database = console.resource("yashandatabases", "prod")?;
        Ok(condition(&database, "Ready").is_some_and(|it| it["reason"] == "AwaitingDrops"))
    })?;
    ensure!(console.stored(ORDERS)?.status == "STOPPED", "{ORDERS} is not kept, and stopped");
    set_graces(console, json!({"deletionGrace": "0s"}))?;
    console.until("the database is deleted", || Ok(console.resource("yashandatabases", "prod")?.is_null()))?;
    ensure!(console.simulator.state()?.services.is_empty(), "services are left in the database");
    ensure!(console.pods(TEAM)?.is_empty(), "a capture pod is left");
    for line in console.operator_logs()?.lines() {
        ensure!(serde_json::from_str::<Value>(line).is_ok(), "this log line is not JSON: {line}");
        ensure!(!line.contains("forbidden"), "the operator's role lacks something: {line}");
    }
    console.helm(&format!("uninstall {RELEASE} --wait --timeout=1m"))?;
    console.until("the operator's pods are gone", || Ok(console.pods(SYSTEM)?.is_empty()))?;
    let crds = console.kubectl(SYSTEM, "get customresourcedefinitions -o name")?;
    ensure!(crds.lines().count() == 3, "the CRDs were not kept");
    Ok(())
}

/// As docs/install.md says, in a cluster that has neither the namespace nor the CRDs.
fn install_without_helm(console: &Console) -> Result<()> {
    let [manifest, patch] = ["install.yaml", "driver-patch.yaml"].map(|name| download::dir().join(name));
    console.kubectl(SYSTEM, &format!("delete --ignore-not-found --timeout=90s -f {}", manifest.display()))?;
    let apply = format!("apply -f {}", manifest.display());
    console.kubectl(SYSTEM, &apply)?;
    console.kubectl(SYSTEM, &format!("label namespace {SYSTEM} pod-security.kubernetes.io/enforce=restricted"))?;
    fs::write(&patch, fs::read_to_string(&patch)?.replace("DRIVER_IMAGE", DRIVER))?;
    console.kubectl(SYSTEM, &format!("patch deployment {RELEASE} --patch-file {}", patch.display()))?;
    // An upgrade applies the file again, which must leave the driver in place.
    console.kubectl(SYSTEM, &apply)?;
    console.kubectl(SYSTEM, &format!("rollout status deployment/{RELEASE} --timeout=2m"))?;

    // The offset is that of the service that was dropped.
    fs::remove_file(console.cluster.dir().join("offsets/offset"))?;
    console.apply(TEAM, include_str!("resources.yaml"))?;
    console.until("the ledger remembers the dropped stream", || {
        let service = console.resource("ystreamservices", "orders")?;
        Ok(condition(&service, "Ready").is_some_and(|it| it["reason"] == "ServiceLost"))
    })?;
    console.kubectl(TEAM, &format!("patch yss/orders --type=merge --patch {}", json!({"spec": {"incarnation": 2}})))?;
    console.kubectl(TEAM, "wait yss/orders --for=condition=Ready --timeout=90s")?;
    flows_on(console, "db-2", "10.89.0.2")?;
    let mut plugin = Command::new(download::dir().join("kubectl-ystream"));
    let status = output(plugin.env("KUBECONFIG", console.cluster.kubeconfig()).args(["status", "prod", "-n", TEAM]))?;
    ensure!(status.contains(ORDERS), "the archive's plugin does not show {ORDERS}: {status}");
    Ok(())
}

/// Null brings the defaults back. Returns once the operator has seen the edit, or the database is gone.
fn set_graces(console: &Console, graces: Value) -> Result<()> {
    let patch = json!({"spec": {"garbageCollection": graces}});
    console.kubectl(TEAM, &format!("patch yasdb/prod --type=merge --patch {patch}"))?;
    console.until("the operator has seen the edit", || {
        let database = console.resource("yashandatabases", "prod")?;
        Ok(database["status"]["observedGeneration"] == database["metadata"]["generation"])
    })
}

/// A copy of the packaged chart, as a release with an older CRD would be.
fn earlier_chart(console: &Console) -> Result<String> {
    output(Command::new("tar").current_dir(console.cluster.dir()).args(["-xzf", &download::chart()]))?;
    let copy = console.cluster.dir().join("ystream-operator");
    let crds = copy.join("files/crds.yaml");
    fs::write(&crds, fs::read_to_string(&crds)?.replace(&format!("name: {NEW_COLUMN}\n"), "name: Earlier\n"))?;
    Ok(copy.display().to_string())
}

fn has_column(console: &Console) -> Result<bool> {
    let crd = console.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/ystreamservices.ystream.dev")?;
    Ok(items(&crd["spec"]["versions"][0]["additionalPrinterColumns"]).iter().any(|it| it["name"] == NEW_COLUMN))
}

/// Upgrades the release, and waits until only its new pods are left.
fn roll_out(console: &Console, values: &str) -> Result<()> {
    let old: Vec<_> = console.pods(SYSTEM)?.iter().map(|pod| pod["metadata"]["uid"].clone()).collect();
    let chart = download::chart();
    console
        .helm(&format!("upgrade {RELEASE} {chart} --reuse-values --set {values} --wait --timeout=2m --hide-notes"))?;
    console.until("the old replicas are gone", || {
        Ok(console.pods(SYSTEM)?.iter().all(|pod| !old.contains(&pod["metadata"]["uid"])))
    })
}

/// Waits until the client acknowledges on this instance, and the Service points there.
fn flows_on(console: &Console, instance: &str, address: &str) -> Result<()> {
    console.until(&format!("the client attaches to {instance}"), || {
        Ok(console.truth(ORDERS)?.is_some_and(|service| service.client.as_deref() == Some(instance)))
    })?;
    let before = console.stored(ORDERS)?;
    console.until("the client acknowledges", || Ok(console.stored(ORDERS)?.acknowledged != before.acknowledged))?;
    console.until(&format!("the Service leads to {address}"), || {
        let slice =
            console.get(&format!("/apis/discovery.k8s.io/v1/namespaces/{TEAM}/endpointslices/orders-ystream"))?;
        Ok(slice["endpoints"][0]["addresses"] == json!([address]))
    })
}

/// What changes when the capture pod or its container is made again.
fn capture_pod(console: &Console) -> Result<[Value; 2]> {
    let pod = console.get(&format!("/api/v1/namespaces/{TEAM}/pods/orders-capture"))?;
    let container = &pod["status"]["containerStatuses"][0];
    ensure!(container["state"]["running"].is_object(), "the capture pod does not run");
    Ok([pod["metadata"]["uid"].clone(), container["containerID"].clone()])
}

/// A claim on a new folder of the node, since `restricted` forbids a pod to name the folder itself.
fn volume(console: &Console, namespace: &str, name: &str) -> Result<PathBuf> {
    let dir = console.cluster.dir().join(name);
    fs::create_dir(&dir)?;
    fs::set_permissions(&dir, Permissions::from_mode(0o777))?;
    let (size, modes) = (json!({"storage": "1Gi"}), ["ReadWriteMany"]);
    let volume = json!({"capacity": size, "accessModes": modes, "hostPath": {"path": dir}});
    let claim = json!({"resources": {"requests": size}, "accessModes": modes, "volumeName": name});
    let claims = format!("namespaces/{namespace}/persistentvolumeclaims");
    for (collection, spec) in [("persistentvolumes", volume), (&claims, claim)] {
        console
            .cluster
            .api()
            .post(&format!("/api/v1/{collection}"), &json!({"metadata": {"name": name}, "spec": spec}))?;
    }
    Ok(dir)
}
