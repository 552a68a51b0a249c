//! Through the REST API.

use std::time::{Duration, Instant};

use testkit::testbed::Bed;

use super::{fake::Mood, *};
use crate::stage::{capture, secret, service};

/// `orders` is Ready, with the connector `name`. `entry` is merged into the database's `kafkaConnect`.
fn begin(name: &str, entry: Value) -> (Stage, Fake) {
    let stage = Stage::bare(Bed::new(), "standby", &[], &["--log-level", "debug"]);
    let fake = Fake::start();
    fake.edit(name, |connector| connector.config = config(&stage));
    stage.create(secret("connect", "user", "of-connect\n"));
    stage.add_database(json!({"kafkaConnect": [merged(json!({"name": "main", "url": fake.connect.url}), entry)]}));
    stage.run("orders", json!({"connector": {"name": name, "kafkaConnect": "main"}}));
    fake.changes();
    (stage, fake)
}

fn set_entry(stage: &Stage, entry: Value) {
    stage.patch("yasdb", "prod", json!({"spec": {"kafkaConnect": [merged(json!({"name": "main"}), entry)]}}));
}

#[test]
fn a_user_that_cannot_see_the_tables_gets_no_service() {
    let (stage, _fake) = begin("sales", json!({}));
    let spec = json!({"connectUser": "CDC", "connector": {"name": "more", "kafkaConnect": "main"}});
    stage.create(service("more", spec));
    let stall = stage.stalled("more", "PreflightFailed");
    assert!(stall.message.contains("GRANT SELECT ANY TABLE TO CDC; GRANT FLASHBACK ANY TABLE TO CDC"), "{stall:?}");
    stage.dba("GRANT SELECT ANY TABLE TO CDC; GRANT FLASHBACK ANY TABLE TO CDC");
    stage.annotate("yss", "more", "retry", "1");
    stage.wait_condition("yss", "more", "Started", "True", None);
}

#[test]
fn a_rebalance_is_no_failure() {
    let (stage, fake) = begin("sales", json!({}));
    fake.worker().mood = Mood::Rebalances;
    stage.edit("orders", json!({"scope": {"tables": ["SALES.ORDERS", "HR.EMPLOYEES"]}}));
    stage.ready("orders");
    assert_eq!(fake.edit("sales", |it| it.config["table.include.list"].clone()), r"HR\.EMPLOYEES,SALES\.ORDERS");
    assert!(!stage.operator.log().contains("ConnectorFailing"));
}

#[test]
fn a_switchover_moves_the_connector_and_keeps_the_rest_of_its_url() {
    let (stage, fake) = begin("销售 a:b", json!({"credentialsSecret": {"name": "connect"}}));
    let url = |instance: u16| format!("jdbc:yasdb://127.0.0.1:{}/yasim?sslRootCer=/ca", stage.sim.port() + instance);
    fake.edit("销售 a:b", |connector| connector.config["database.url"] = url(1).into());
    stage.maintain("move", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.completed("move");
    stage.ready("orders");

    let path = "/connectors/%E9%94%80%E5%94%AE%20a%3Ab";
    assert_eq!(
        fake.changes(),
        [format!("PUT {path}/stop"), format!("PATCH {path}/config"), format!("PUT {path}/resume")]
    );
    let moved = json!({"database.port": (stage.sim.port() + 2).to_string(), "database.url": url(2)});
    assert_eq!(fake.edit("销售 a:b", |connector| connector.config.clone()), merged(config(&stage), moved));
    assert_eq!(fake.worker().authorization.as_deref(), Some("Basic dXNlcjpvZi1jb25uZWN0"));
    stage.assert_clean();
}

#[test]
fn a_silent_or_talkative_connect_delays_no_other_service_and_blocks_no_switchover() {
    let (stage, fake) = begin("sales", json!({}));
    fake.worker().mood = Mood::Talkative;
    ready_says(&stage, "ConnectorFailing", "more than 4 MiB");

    fake.worker().mood = Mood::Silent;
    let began = Instant::now();
    let passes = stage.after_passes(Duration::ZERO);
    stage.wait_until("the passes go on", passes);
    assert!(began.elapsed() < Duration::from_secs(9), "the passes have waited for a request to time out");
    stage.stream("other", json!({}));
    stage.maintain("move", "Switchover", json!({"promote": "db-2", "execute": true, "podGraceLimit": "2s"}));
    stage.completed("move");
    ready_says(&stage, "ConnectorFailing", "has not answered within 10s");

    fake.worker().mood = Mood::Well;
    stage.ready("orders");
    let port = fake.edit("sales", |connector| connector.config["database.port"].clone());
    assert_eq!(port, (stage.sim.port() + 2).to_string());
}

#[test]
fn no_redirect_is_followed_and_a_wrong_path_is_not_a_missing_connector() {
    let (stage, fake) = begin("sales", json!({}));
    let elsewhere = Fake::start();
    fake.worker().mood = Mood::RedirectsTo(elsewhere.connect.url.clone());
    ready_says(&stage, "ConnectorFailing", "follows no redirect");
    assert_eq!(elsewhere.worker().requests, [""; 0]);

    set_entry(&stage, json!({"url": format!("{}/api", elsewhere.connect.url)}));
    ready_says(&stage, "ConnectorFailing", "404 Not Found");
    set_entry(&stage, json!({"url": elsewhere.connect.url}));
    ready_says(&stage, "ConnectorMismatch", "has no connector sales");
}

#[test]
fn a_certificate_is_checked_against_the_ca_secret() {
    let (stage, _fake) = begin("sales", json!({}));
    // The API server is the only one here that speaks TLS.
    let url = format!("https://127.0.0.1:{}", stage.cluster().api_port());
    set_entry(&stage, json!({"url": url}));
    ready_says(&stage, "ConnectorFailing", "invalid peer certificate");

    set_entry(&stage, json!({"url": url, "caSecret": {"name": "ca"}}));
    ready_says(&stage, "ConnectorFailing", "/ca does not exist");
    let ca = stage.kubectl(&[
        "config",
        "view",
        "--raw",
        "--flatten",
        "-o=jsonpath={.clusters[0].cluster.certificate-authority-data}",
    ]);
    stage.create(json!({"kind": "Secret", "metadata": {"name": "ca"}, "data": {"ca.crt": ca.unwrap()}}));
    ready_says(&stage, "ConnectorFailing", "check its credentialsSecret");
}

#[test]
fn no_password_of_a_configuration_reaches_a_log_a_status_or_an_event() {
    let (stage, fake) = begin("sales", json!({}));
    let trace = format!("a.Wrapper\nCaused by: a.Error: {PASSWORD} at jdbc:yasdb://h/db?password=from-a-provider");
    fake.edit("sales", |connector| connector.trace = Some(trace));
    says(&stage.wait_event("orders", "ConnectorRestarted").message, &["a.Error: [hidden] at", "password=[hidden]"]);

    fake.worker().mood = Mood::Quotes;
    stage.edit("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.CUSTOMERS"]}}));
    ready_says(&stage, "ConnectorFailing", "400 Bad Request: invalid");
    let ledger = stage.get("configmap", "prod-ledger").unwrap();
    let shown = format!("{}{}{ledger}", stage.operator.log(), stage.describe());
    assert!(!shown.contains(PASSWORD) && !shown.contains("from-a-provider"));
}

#[test]
fn no_capture_pod_gets_the_login_for_kafka_connect() {
    let (stage, _fake) = begin("sales", json!({"credentialsSecret": {"name": "connect"}}));
    let mut pod = capture(&[]);
    pod["template"]["spec"]["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "connect"}}]);
    stage.create(service("thief", json!({"capture": pod})));
    says(&stage.stalled("thief", "InvalidSpec").message, &["Secret connect"]);
}

#[test]
fn the_api_server_refuses_what_could_lead_a_request_astray() {
    let stage = Stage::new("single", &[]);
    let refusal = |spec| stage.try_create(service("orders", spec)).unwrap_err();
    for name in ["..", "a/b", "a?b", "a%2Fb", "a\n", " a"] {
        says(&refusal(json!({"connector": {"name": name, "kafkaConnect": "main"}})), &["connector.name must have"]);
    }
    says(&refusal(json!({"connector": {"name": "Sales_1"}})), &["also set connector.kafkaConnect"]);
    says(&refusal(json!({"connector": {"name": "a"}, "capture": capture(&[])})), &["not both"]);
    for url in ["connect:8083", "http://user:password@connect", "http://connect?a=b", "file:///etc"] {
        let patch = json!({"spec": {"kafkaConnect": [{"name": "main", "url": url}]}});
        says(&stage.try_patch("yasdb", "prod", patch).unwrap_err(), &["url must look like"]);
    }
}
