//! The packaged chart, and the manifests for those who have no Helm.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;
use testkit::process::output;
use testkit::{tools, workspace};

use super::{VERSION, read};

const NAME: &str = "ystream-operator";
const NAMESPACE: &str = "ystream-system";

pub fn write(image: &str, out: &Path) -> Result<()> {
    let stage = tempfile::tempdir()?;
    let chart = stage.path().join(NAME);
    // -L, since the CRDs are a symbolic link.
    output(Command::new("cp").arg("-RL").arg(workspace::root().join("charts").join(NAME)).arg(&chart))?;
    fs::copy(workspace::root().join("LICENSE"), chart.join("LICENSE"))?;

    let about: Value = serde_saphyr::from_str(&read(&chart.join("Chart.yaml"))?)?;
    for field in ["version", "appVersion"] {
        ensure!(about[field] == VERSION, "set {field} in Chart.yaml to {VERSION}, as in Cargo.toml");
    }

    // Edited as text, to keep the comments for `helm show values`.
    let (values, default) = (read(&chart.join("values.yaml"))?, format!("\n  repository: {NAME}\n"));
    ensure!(values.contains(&default), "values.yaml has no line {:?}", default.trim());
    fs::write(chart.join("values.yaml"), values.replacen(&default, &format!("\n  repository: {image:?}\n"), 1))?;
    output(Command::new(tools::helm()?).arg("package").arg(&chart).arg("--destination").arg(out))?;

    let package = out.join(format!("{NAME}-{VERSION}.tgz"));
    let objects = output(Command::new(tools::helm()?).args(["template", NAME, "--namespace", NAMESPACE]).arg(package))?;
    let objects = objects.replace("app.kubernetes.io/managed-by: Helm", "app.kubernetes.io/managed-by: kubectl");
    let head = format!(
        "# {NAME} {VERSION}, for `kubectl apply -f`. Then add YashanDB's driver with driver-patch.yaml.\n\
         apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {NAMESPACE}\n"
    );
    fs::write(out.join("install.yaml"), head + &objects)?;
    Ok(fs::write(out.join("driver-patch.yaml"), include_str!("driver-patch.yaml"))?)
}
