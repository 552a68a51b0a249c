//! The plugin's manifest for krew, which wants the file to have the plugin's name.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::VERSION;
use super::archive::Archive;

pub fn write(archives: &[Archive], url: &str, out: &Path) -> Result<()> {
    let platform = |archive: &Archive| -> Result<Value> {
        Ok(json!({
            "selector": {"matchLabels": {"os": "linux", "arch": archive.architecture}},
            "uri": format!("{url}/{}", archive.name),
            "sha256": format!("{:x}", Sha256::digest(fs::read(out.join(&archive.name))?)),
            "files": [{"from": "kubectl-ystream", "to": "."}, {"from": "LICENSE", "to": "."}],
            "bin": "kubectl-ystream",
        }))
    };
    let manifest = json!({
        "apiVersion": "krew.googlecontainertools.github.com/v1alpha2",
        "kind": "Plugin",
        "metadata": {"name": "ystream"},
        "spec": {
            "version": format!("v{VERSION}"),
            "shortDescription": "Inspect and manage YashanDB YStream services",
            "description": "Shows and manages the databases and services of ystream-operator.",
            "platforms": archives.iter().map(platform).collect::<Result<Vec<_>>>()?,
        },
    });
    Ok(fs::write(out.join("ystream.yaml"), serde_saphyr::to_string(&manifest)?)?)
}
