//! `cargo xtask real`: `check`, the conformance suite and a service's life, on a server that the user names.
//!
//! It changes only services and tables that it has created, whose names begin with `YSC_`, and removes them.

mod life;

use std::fs;
use std::io::{Seek, Write};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::api::{condition, items};
use testkit::testbed::manifests::{resource, secret};
use testkit::{tools, workspace};
use yasim_conformance::Target;

/// Says whether everything passed.
pub fn run(target: &Target) -> Result<bool> {
    let objects = objects(target)?;
    target.with_data_sources(|| {
        workspace::build(&["ystream-operator"])?;
        tools::kubernetes()?;
        println!("=== check ===");
        first_contact(target, &objects)?;
        println!("\n=== The conformance suite ===");
        let conforms = yasim_conformance::run(target)?;
        println!("\n=== A service's life ===");
        let lives = life::run(target, &objects)?;
        let verdict = |passed| if passed { "passed" } else { "FAILED" };
        println!("\nThe conformance suite {}. A service's life {}.", verdict(conforms), verdict(lives));
        Ok(conforms && lives)
    })
}

/// The Secret, and the YashanDatabase `real`. It has no rule of collection, so it takes no service but its own.
fn objects(target: &Target) -> Result<[Value; 2]> {
    let instance = |(index, address): (usize, &String)| {
        let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u16>().ok()?)));
        let (host, port) = parts.with_context(|| format!("--instances: {address:?} is not HOST:PORT"))?;
        Ok(json!({"name": format!("db-{}", index + 1), "host": host.trim_matches(['[', ']']), "port": port}))
    };
    let instances = target.instances.iter().enumerate().map(instance).collect::<Result<Value>>()?;
    let spec = json!({"instances": instances, "credentialsSecret": {"name": "real"}, "pollInterval": "1s"});
    Ok([secret("real", &target.user, &target.password), resource("YashanDatabase", "real", spec)])
}

fn driver_flags(target: &Target) -> Vec<String> {
    let odbc = target.driver.iter().map(|path| format!("--odbc-driver={path}"));
    odbc.chain(target.client_library.iter().map(|path| format!("--client-library={path}"))).collect()
}

/// Nothing else logs in before this has, so a wrong password is tried under the operator's guard alone.
fn first_contact(target: &Target, objects: &[Value]) -> Result<()> {
    let check = |flags: &[&str]| -> Result<Output> {
        // It has no name, so the password is in no file that another could open.
        let mut input = tempfile::tempfile()?;
        write!(input, "{}", json!({"apiVersion": "v1", "kind": "List", "items": objects}))?;
        input.rewind()?;
        let mut command = Command::new(workspace::bin_dir().join("ystream-operator"));
        command.env_remove("YSTREAM_CLIENT_LIBRARY").args(["check", "-f", "-"]).args(driver_flags(target));
        let output = command.args(flags).stdin(input).output()?;
        ensure!(!output.stdout.is_empty(), "check failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(output)
    };
    let (data, file) = (check(&["-o", "json"])?.stdout, workspace::bin_dir().with_file_name("real-check.json"));
    fs::write(&file, &data)?;
    println!("For a bug report, each statement and its answer is in {}.\n", file.display());
    let report: Value = serde_json::from_slice(&data)?;
    if let Some(unread) = items(&report["instances"]).iter().find(|it| !it["error"].is_null()) {
        let ready = condition(&report, "Ready").filter(|it| it["status"] != "True");
        let why = ready.map_or(&unread["error"]["message"], |it| &it["message"]).as_str().unwrap_or_default();
        anyhow::bail!(
            "{} cannot be read, so nothing was changed: {why}",
            unread["address"].as_str().unwrap_or_default()
        );
    }
    print!("{}", String::from_utf8_lossy(&check(&[])?.stdout));
    let ready = ["Ready", "PrerequisitesMet"].map(|it| condition(&report, it).is_some_and(|it| it["status"] == "True"));
    ensure!(
        ready == [true; 2],
        "the database is not ready, so nothing was changed; `ystream-operator check --sql` prints what it lacks"
    );
    Ok(())
}
