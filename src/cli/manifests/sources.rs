//! Where manifests come from: files, folders, standard input, and Kustomize.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

use super::yaml;
use crate::cli::output::{printable, shell_word};

/// The path that means standard input.
const STDIN: &str = "-";
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// A file or a folder of manifests; - is standard input. May be repeated.
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1.., group = "source")]
    files: Vec<PathBuf>,
    /// Also read subfolders, except hidden ones.
    #[arg(short = 'R', long, requires = "files")]
    recursive: bool,
    /// A folder with a kustomization.yaml. It needs kubectl on PATH.
    #[arg(short = 'k', long, value_name = "FOLDER", group = "source", conflicts_with_all = ["files", "recursive"])]
    kustomize: Option<PathBuf>,
}

/// Something that gives one stream of YAML.
pub enum Source {
    File(PathBuf),
    StandardInput,
    Kustomize(PathBuf),
}

impl Flags {
    pub fn are_given(&self) -> bool {
        !self.files.is_empty() || self.kustomize.is_some()
    }

    pub(super) fn sources(&self) -> Result<Vec<Source>> {
        let mut sources: Vec<_> = self.kustomize.iter().cloned().map(Source::Kustomize).collect();
        for path in &self.files {
            if path == Path::new(STDIN) {
                sources.push(Source::StandardInput);
            } else if path.is_dir() {
                let files = files_in(path, self.recursive)?;
                let hint = if self.recursive { "" } else { "; -R also reads subfolders" };
                ensure!(!files.is_empty(), "{} has no file that ends in .yaml, .yml or .json{hint}", path.display());
                sources.extend(files.into_iter().map(Source::File));
            } else {
                sources.push(Source::File(path.clone()));
            }
        }
        Ok(sources)
    }
}

fn files_in(folder: &Path, recursive: bool) -> Result<Vec<PathBuf>> {
    refuse_unrendered(folder)?;
    let entries = fs::read_dir(folder).and_then(|entries| entries.collect::<io::Result<Vec<_>>>());
    let mut found = Vec::new();
    for entry in entries.with_context(|| format!("cannot read {}", folder.display()))? {
        let path = entry.path();
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        // A link to a folder is not followed, since it may lead in a circle.
        if entry.file_type()?.is_dir() {
            if recursive && !is_hidden {
                found.extend(files_in(&path, true)?);
            }
        } else if matches!(path.extension().and_then(OsStr::to_str), Some("yaml" | "yml" | "json")) {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

/// The files of such a folder are not what is applied: a stream among them may be left out, or get another name.
fn refuse_unrendered(folder: &Path) -> Result<()> {
    let word = shell_word(&folder.display().to_string());
    if let Some(name) = KUSTOMIZATIONS.iter().find(|name| folder.join(name).exists()) {
        bail!(
            "{} decides what is applied from that folder, and -f would ignore it; use -k {word}",
            folder.join(name).display()
        );
    }
    if folder.join("Chart.yaml").exists() {
        bail!("{} is a Helm chart; give -f the output of: helm template RELEASE {word}", folder.display());
    }
    Ok(())
}

impl Source {
    /// For messages.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::StandardInput => "standard input".into(),
            Self::Kustomize(folder) => format!("the output of kubectl kustomize {}", folder.display()),
        }
    }

    pub fn text(&self) -> Result<String> {
        match self {
            Self::File(path) => Ok(yaml::text(File::open(path)?)?),
            Self::StandardInput => Ok(yaml::text(io::stdin())?),
            Self::Kustomize(folder) => kustomize(folder),
        }
    }
}

fn kustomize(folder: &Path) -> Result<String> {
    let mut kubectl = Command::new("kubectl");
    kubectl.args(["kustomize", "--"]).arg(folder).stdin(Stdio::null());
    let output = kubectl.output().context("kubectl cannot be run; put it on PATH")?;
    ensure!(
        output.status.success(),
        "{}",
        printable(&String::from_utf8_lossy(&output.stderr).trim().replace('\n', " "))
    );
    Ok(yaml::text(&output.stdout[..])?)
}
