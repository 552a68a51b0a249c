//! Each kubeconfig here is tried with kubectl too, so that the test cannot ask for less than kubectl does.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    thread,
};

use serde_json::{Value, json};
use testkit::testbed::{Bed, Site};

use super::proxy::Proxy;
use crate::{plugin::command, ran::Ran, stage::*};

/// No resolver knows it, so only the proxy leads there.
const FAR: &str = "https://api.ystream.invalid:6443";
const NO_VARIABLES: [(&str, &str); 0] = [];

struct Files<'a> {
    bed: &'a Bed,
    folder: tempfile::TempDir,
    real: Value,
}

impl<'a> Files<'a> {
    fn new(bed: &'a Bed) -> Self {
        let real = serde_json::from_str(&fs::read_to_string(bed.cluster().kubeconfig()).unwrap()).unwrap();
        Self { bed, folder: tempfile::tempdir().unwrap(), real }
    }

    fn token(&self) -> &str {
        self.real["users"][0]["user"]["token"].as_str().unwrap()
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
        path
    }

    /// The real kubeconfig, with these merged into its cluster and its user.
    fn config(&self, cluster: Value, user: Value) -> PathBuf {
        let mut config = self.real.clone();
        config["clusters"][0]["cluster"] = merged(config["clusters"][0]["cluster"].take(), cluster);
        config["users"][0]["user"] = merged(config["users"][0]["user"].take(), user);
        self.write("config", &config.to_string())
    }

    fn plugin(&self, flags: &str, variables: &[(&str, &str)]) -> Ran {
        let mut plugin = command(self.bed, format!("status {flags}").trim());
        ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"].iter().for_each(|name| _ = plugin.env_remove(name));
        plugin.env("KUBECONFIG", self.folder.path().join("config")).envs(variables.iter().copied());
        plugin.output().unwrap().into()
    }

    #[track_caller]
    fn plugin_works(&self, flags: &str, variables: &[(&str, &str)]) {
        self.plugin(flags, variables).fails(&["no YashanDatabase or YStreamService in namespace"]);
    }

    #[track_caller]
    fn kubectl_works(&self, flags: &str, variables: &[(&str, &str)]) {
        let mut kubectl = self.bed.cluster().kubectl();
        ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"].iter().for_each(|name| _ = kubectl.env_remove(name));
        kubectl.env("KUBECONFIG", self.folder.path().join("config")).envs(variables.iter().copied());
        kubectl.args(["get", "--raw=/api/v1/namespaces/default"]).args(flags.split_whitespace());
        Ran::from(kubectl.output().unwrap()).exits(0);
    }
}

#[test]
fn the_plugin_takes_the_proxy_that_kubectl_takes() {
    let bed = Bed::new();
    let (files, proxy) = (Files::new(&bed), Proxy::to(bed.cluster().api_port()));
    let at = |scheme: &str| format!("{scheme}{}", proxy.address);
    let far = |own: Option<String>| json!({"server": FAR, "tls-server-name": "localhost", "proxy-url": own});
    let (connect, socks) = ("CONNECT api.ystream.invalid:6443", "SOCKS api.ystream.invalid");
    for (cluster, variables, asked) in [
        (far(None), [("HTTPS_PROXY", at("http://")), ("NO_PROXY", "a.example,,10.0.0.0/8,".into())], connect),
        (far(None), [("https_proxy", at("")), ("no_proxy", "stream.invalid".into())], connect),
        (
            far(Some(at("http://ann:p%40ss@"))),
            [("HTTPS_PROXY", "?".into()), ("NO_PROXY", "*".into())],
            "Basic YW5uOnBAc3M=",
        ),
        (far(Some(at("socks5://"))), [("HTTPS_PROXY", "".into()), ("NO_PROXY", "".into())], socks),
        (far(Some(at("socks5://ann:p%40ss@"))), [("HTTPS_PROXY", "".into()), ("NO_PROXY", "".into())], "ann/p@ss"),
        (json!({}), [("HTTPS_PROXY", at("http://")), ("NO_PROXY", "127.0.0.1".into())], ""),
        (json!({}), [("HTTPS_PROXY", at("http://")), ("NO_PROXY", "".into())], ""),
    ] {
        files.config(cluster, json!({}));
        let variables = variables.each_ref().map(|(name, value)| (*name, value.as_str()));
        for program in [Files::kubectl_works, Files::plugin_works] {
            program(&files, "", &variables);
            let seen = proxy.asked();
            assert!(seen.contains(asked) && seen.is_empty() == asked.is_empty(), "{variables:?}: {seen}");
        }
    }
    files.config(far(Some("http://ann:secret@127.0.0.1:1".into())), json!({}));
    files.plugin("", &NO_VARIABLES).fails(&["(through the proxy 127.0.0.1:1) cannot be reached"]);
}

#[test]
fn the_plugin_takes_the_logins_and_the_flags_that_kubectl_takes() {
    let bed = Bed::new();
    let files = Files::new(&bed);
    let works = |flags: &str| [Files::plugin_works, Files::kubectl_works].map(|it| it(&files, flags, &NO_VARIABLES));
    let version = "client.authentication.k8s.io/v1";
    let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": files.token()}});
    files
        .write("login", &format!("#!/bin/sh\necho \"$KUBERNETES_EXEC_INFO\" | grep -q 127.0.0.1 && echo '{answer}'\n"));
    let exec =
        json!({"apiVersion": version, "command": "./login", "interactiveMode": "Never", "provideClusterInfo": true});
    files.config(json!({}), json!({"token": null, "exec": exec}));
    works("");
    files.write("token", &format!("{}\n", files.token()));
    files.config(json!({}), json!({"token": null, "tokenFile": "token"}));
    works("");

    let server = format!("--server=https://127.0.0.1:{}", bed.cluster().api_port());
    let login = format!("{server} --token={}", files.token());
    files.config(json!({"server": "https://127.0.0.1:1"}), json!({"token": "old"}));
    works(&login);
    files.plugin(&server, &NO_VARIABLES).fails(&["credentials"]);
    files.plugin(&format!("--token=a\r {server}"), &NO_VARIABLES).fails(&["line break"]);
    let ca: k8s_openapi::ByteString =
        serde_json::from_value(files.real["clusters"][0]["cluster"]["certificate-authority-data"].clone()).unwrap();
    let ca = files.write("ca.crt", std::str::from_utf8(&ca.0).unwrap());
    files.write("config", "");
    works(&format!("{login} --certificate-authority={}", ca.display()));
    works(&format!("{login} --insecure-skip-tls-verify"));
    files.plugin(&login, &NO_VARIABLES).fails(&["certificate"]);
}

#[test]
fn the_plugin_takes_the_certificates_that_kubectl_takes() {
    let bed = Bed::new();
    let files = Files::new(&bed);
    let works = || [Files::plugin_works, Files::kubectl_works].map(|it| it(&files, "", &NO_VARIABLES));
    let file = |name: &str| bed.cluster().dir().join(name);
    let login = |key| json!({"token": null, "client-certificate": file("version-1.crt"), "client-key": file(key)});
    files.config(json!({}), login("version-1.key"));
    works();
    files.config(json!({}), login("version-1.crt"));
    files.plugin("", &NO_VARIABLES).fails(&["client-key has no unencrypted PEM key"]);

    let authority = |name| json!({"certificate-authority-data": null, "certificate-authority": file(name)});
    files.config(authority("serving.crt"), json!({}));
    works();
    files.plugin("--tls-server-name=other.example", &NO_VARIABLES).fails(&["TLS fails", "set tls-server-name"]);
    files.config(authority("version-1.crt"), json!({}));
    files.plugin("", &NO_VARIABLES).fails(&["TLS fails", "not signed by the certificate-authority"]);
}

/// An OIDC issuer that answers each refresh with this token, and with another refresh token.
fn issuer(token: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let body = json!({"token_endpoint": url, "access_token": "-", "id_token": token, "refresh_token": "second"});
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let length: u64 = head.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse::<u64>().ok()).sum();
            reader.take(length).read_to_end(&mut Vec::new()).unwrap();
            write!(&stream, "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{body}").unwrap();
        }
    });
    url
}

#[test]
fn an_oidc_login_that_has_expired_is_renewed_and_stays_usable_for_kubectl() {
    let bed = Bed::new();
    let files = Files::new(&bed);
    bed.kubectl(&[
        "create",
        "clusterrolebinding",
        bed.ns(),
        "--clusterrole=cluster-admin",
        &format!("--serviceaccount={}:default", bed.ns()),
    ])
    .unwrap();
    // A ServiceAccount's token is a JWT that this API server accepts. The old one ended in 1970.
    let fresh = bed.kubectl(&["create", "token", "default"]).unwrap().trim().to_owned();
    let with = |url: &str| {
        let config = json!({"idp-issuer-url": url, "client-id": "a", "id-token": "e30.eyJleHAiOjF9.x", "refresh-token": "first"});
        files.config(json!({}), json!({"token": null, "auth-provider": {"name": "oidc", "config": config}}))
    };
    with("http://127.0.0.1:1");
    files.plugin("", &NO_VARIABLES).fails(&["OIDC login has expired", "kubectl cannot renew it", "refused"]);
    let config = with(&issuer(fresh));
    files.plugin_works("", &NO_VARIABLES);
    says(&fs::read_to_string(config).unwrap(), &["refresh-token: second"]);
    files.kubectl_works("", &NO_VARIABLES);
}

#[test]
fn the_operator_works_through_a_proxy_and_reads_its_kubeconfig_again_when_the_login_is_refused() {
    let site = Site::new(Bed::new(), "single", &[]);
    let (files, proxy) = (Files::new(&site), Proxy::to(site.cluster().api_port()));
    let cluster = json!({"server": FAR, "tls-server-name": "localhost"});
    let config = files.config(cluster.clone(), json!({"token": "old"}));
    let mut operator = site.stopped_operator(OPERATOR, &["--kubeconfig", config.to_str().unwrap()]);
    operator.env("HTTPS_PROXY", format!("socks5://ann:secret@{}", proxy.address)).env("NO_PROXY", "other").start();
    site.wait_until("it says why it waits", || operator.log().contains("does not accept the operator's credentials"));
    files.config(cluster, json!({}));
    site.add_database(json!({}));
    site.stream("orders", json!({}));
    says(&proxy.asked(), &["SOCKS api.ystream.invalid ann/secret"]);
    assert!(!operator.log().contains(":secret"));
}
