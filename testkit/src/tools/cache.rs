//! Installed tools, shared by every checkout of one user.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Cache(PathBuf);

impl Cache {
    pub fn at(dir: &Path) -> Self {
        Self(dir.to_owned())
    }

    /// `$XDG_CACHE_HOME/ystream-operator`, by default under `~/.cache`.
    pub fn of_user() -> Result<Self> {
        let base = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|dir| dir.is_absolute())
            .or_else(|| Some(env::home_dir()?.join(".cache")))
            .context("there is no home folder; set XDG_CACHE_HOME")?;
        Ok(Self(base.join("ystream-operator")))
    }

    /// The folder `name`. If it is not there and whole, `install` is asked to create it.
    pub fn get(&self, name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        fs::create_dir_all(&self.0).with_context(|| format!("cannot make {}", self.0.display()))?;
        let lock = File::create(self.0.join(format!("{name}.lock")))?;
        lock.lock()?;
        let dir = self.0.join(name);
        // A marker and not a rename, since a conda environment cannot be moved.
        let marker = dir.join(".complete");
        if !marker.exists() {
            if dir.exists() {
                fs::remove_dir_all(&dir)?;
            }
            install(&dir)?;
            fs::write(marker, "")?;
        }
        Ok(dir)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[test]
    fn concurrent_runs_install_once() {
        let dir = tempfile::tempdir().unwrap();
        let installs = AtomicU32::new(0);
        let install = |dir: &Path| {
            installs.fetch_add(1, Ordering::SeqCst);
            Ok(fs::create_dir(dir)?)
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| Cache::at(dir.path()).get("tool", install).unwrap());
            }
        });
        assert_eq!(installs.into_inner(), 1);
    }

    #[test]
    fn an_interrupted_install_starts_over() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::at(dir.path());
        let first = cache.get("tool", |dir| {
            fs::create_dir_all(dir.join("half"))?;
            anyhow::bail!("interrupted")
        });
        assert!(first.is_err());

        let tool = cache.get("tool", |dir| Ok(fs::create_dir_all(dir.join("whole"))?)).unwrap();
        assert!(tool.join("whole").exists());
        assert!(!tool.join("half").exists());
    }
}
