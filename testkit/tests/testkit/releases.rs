//! Installing from release downloads, against a server on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::thread;

use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use testkit::process::output;
use testkit::tools::releases::Releases;

type Site = HashMap<String, Vec<u8>>;

fn script(name: &str) -> Vec<u8> {
    format!("#!/bin/sh\necho {name}\n").into_bytes()
}

fn site() -> Site {
    let mut site = Site::new();
    for name in ["kube-apiserver", "kube-controller-manager", "kubectl"] {
        let sum = format!("{:x}", Sha256::digest(script(name)));
        site.insert(format!("/k8s/{name}.sha256"), sum.into_bytes());
        site.insert(format!("/k8s/{name}"), script(name));
    }
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
    for name in ["etcdctl", "etcd"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(script(name).len() as u64);
        archive.append_data(&mut header, format!("etcd-v1/{name}"), &script(name)[..]).unwrap();
    }
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let sums = format!("00  etcd-v1.zip\n{:x}  etcd-v1.tar.gz\n", Sha256::digest(&archive));
    site.insert("/etcd/SHA256SUMS".into(), sums.into_bytes());
    site.insert("/etcd/etcd-v1.tar.gz".into(), archive);
    site
}

fn install(site: Site, bin: &Path) -> Result<(), String> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match site.get(head[0].split(' ').nth(1).unwrap()) {
                Some(body) => ("200 OK", &body[..]),
                None => ("404 Not Found", &[][..]),
            };
            let length = body.len();
            let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
            stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    let releases =
        Releases { kubernetes: format!("{url}/k8s"), etcd: format!("{url}/etcd"), etcd_name: "etcd-v1".into() };
    releases.install(bin).map_err(|error| format!("{error:#}"))
}

#[test]
fn downloads_with_good_checksums_become_runnable_programs() {
    let bin = tempfile::tempdir().unwrap();
    install(site(), bin.path()).unwrap();
    for name in ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"] {
        assert_eq!(output(&mut Command::new(bin.path().join(name))).unwrap().trim(), name);
    }
}

#[test]
fn a_download_with_a_bad_checksum_is_not_installed() {
    for (path, program) in [("/k8s/kubectl", "kubectl"), ("/etcd/etcd-v1.tar.gz", "etcd")] {
        let mut site = site();
        site.get_mut(path).unwrap().push(0);
        let bin = tempfile::tempdir().unwrap();
        let error = install(site, bin.path()).unwrap_err();
        assert!(error.contains(&format!("{path} has the checksum")), "{error}");
        assert!(!bin.path().join(program).exists());
    }
}

#[test]
fn a_download_without_a_checksum_is_not_installed() {
    let mut site = site();
    site.remove("/k8s/kubectl.sha256");
    let bin = tempfile::tempdir().unwrap();
    let error = install(site, bin.path()).unwrap_err();
    assert!(error.contains("kubectl.sha256") && error.contains("404"), "{error}");
    assert!(!bin.path().join("kubectl").exists());
}
