//! A private folder that goes when its owner does, however that ends.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::process::Guard;

pub struct Scratch {
    path: PathBuf,
    guard: Option<Guard>,
}

impl Scratch {
    /// With `YSTREAM_KEEP_FILES` set, the folder stays, for reading the logs afterwards.
    pub fn new() -> Result<Self> {
        let path = tempfile::Builder::new()
            .prefix("ystream-")
            // It holds the cluster administrator's token.
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot make a temporary folder")?
            .keep();
        let guard = if env::var_os("YSTREAM_KEEP_FILES").is_some() {
            eprintln!("Keeping {}", path.display());
            None
        } else {
            // The programs that write here are being killed at the same moment.
            let script = r#"rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;
            Some(Guard::new(script, &[&path])?)
        };
        Ok(Self { path, guard })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.guard.is_some() {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}
