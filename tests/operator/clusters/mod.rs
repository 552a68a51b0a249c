//! What a company's cluster is like: proxies, logins, policies, restores, IPv6 and old releases.

mod children;
mod kubeconfigs;
mod proxy;
mod secrets;

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
};

use serde_json::json;
use testkit::{cluster::Cluster, ports::PortBlock, process::output, testbed::Bed, tools};

use crate::stage::*;

#[test]
fn probes_are_answered_in_both_families() {
    let (bed, ports) = (Bed::new(), PortBlock::reserve().unwrap());
    let _operator = bed.operator(OPERATOR, &[&format!("--http-addr=0.0.0.0:{}", ports.port(0))]);
    // Where IPv6 is off, IPv4 has to work all the same.
    let ipv6 = TcpListener::bind("[::1]:0").is_ok().then_some("::1");
    for host in ipv6.into_iter().chain(["127.0.0.1"]) {
        let (mut stream, mut answer) =
            (bed.wait(host, || TcpStream::connect((host, ports.port(0))).ok()), String::new());
        stream.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        says(&answer, &["200 OK"]);
    }
}

#[test]
fn the_chart_installs_and_a_stream_follows_a_switchover_on_the_oldest_kubernetes_that_it_claims() {
    let (minor, _) = tools::OLDEST_KUBERNETES.rsplit_once('.').unwrap();
    says(include_str!("../../../charts/ystream-operator/Chart.yaml"), &[&format!("kubeVersion: \">={minor}.0-0\"")]);
    let programs = tools::kubernetes_at(tools::OLDEST_KUBERNETES).unwrap();
    let bed = Bed::on(Arc::new(Cluster::start_from(programs, None).unwrap()));
    says(&bed.kubectl(&["get", "--raw=/version"]).unwrap(), &[tools::OLDEST_KUBERNETES]);
    output(bed.cluster().helm().unwrap().args(["install", "old", "charts/ystream-operator", "-n", bed.ns()])).unwrap();
    bed.kubectl(&["wait", "crd", "--all", "--for=condition=Established"]).unwrap();

    let stage = Stage::bare(bed, "standby", &[], &[]);
    stage.add_database(json!({}));
    stage.stream("orders", json!({"children": {"labels": {"example.com/team": "a"}}}));
    stage.maintain("m", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.wait_for("ysm", "m", "it completes", |it| it["status"]["phase"] == "Completed");
    stage.flows("orders");
    stage.drop_at_once();
    stage.delete("yss", "orders");
    stage.wait_gone("yss", "orders");
    stage.assert_clean();

    let limit = |size: serde_json::Value| {
        let tenants = json!([{"namespaces": ["other"], "retention": {"maxArchiveSize": size}}]);
        stage.try_patch("yasdb", "prod", json!({"spec": {"tenants": tenants, "archiveCapacity": "1.5 tiB"}})).is_ok()
    };
    assert_eq!(
        [json!("200Gi"), json!(1), json!(0), json!("0"), json!("200X")].map(limit),
        [true, true, false, false, false]
    );
    let with = |host| {
        let patch = json!({"spec": {"suspend": true, "instances": [{"name": "db-1", "host": host}]}}).to_string();
        stage.kubectl(&["patch", "yasdb", "prod", "--type=merge", "--dry-run=server", "-p", &patch])
    };
    for host in ["db-1.example.com", "10.0.0.5", "::1", "fd00::", "FD00:1::a:5", "1:2:3:4:5:6:7:8", "64:ff9b::10.0.0.5"]
    {
        with(host).unwrap();
    }
    for host in ["db:1688", "10.0.0.5:1688", "[::1]", "1::2::3", "1:2:3", "fd00::g", "fe80::1%eth0", "a,b", ":::"] {
        says(&with(host).unwrap_err(), &["one host name or IP address"]);
    }
}
