//! `cargo xtask dist`: the files of a release. `cargo xtask e2e` installs from them.

mod archive;
mod chart;
mod krew;
mod schemas;

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::process::output;
use testkit::workspace;

pub use archive::PROGRAMS;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Options {
    /// The operator's image without a tag, such as registry.example.com/ystream-operator
    #[arg(long, value_name = "REPOSITORY", value_parser = repository)]
    image: String,
    /// The folder from which users will download these files, for the krew manifest
    #[arg(long, value_parser = url)]
    url: String,
    /// Use debug programs, which are quick to build. For tests only
    #[arg(long, conflicts_with = "programs")]
    debug: bool,
    /// Build nothing, and take both programs from this folder. Repeat it for each architecture
    #[arg(long, value_name = "FOLDER")]
    programs: Vec<PathBuf>,
    /// A new or empty folder [default: target/dist, which is emptied first]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let target = workspace::bin_dir().parent().context("this program is in no target folder")?.to_owned();
    let out = empty_folder(options.out, target.join("dist"))?;
    chart::write(&options.image, &out)?;
    schemas::write(&out)?;

    let folders = if !options.programs.is_empty() {
        options.programs
    } else if options.debug {
        workspace::build(&PROGRAMS)?;
        vec![workspace::bin_dir()]
    } else {
        // Not `--workspace`: the development tools must add no features to what users run.
        let status =
            workspace::cargo().current_dir(workspace::root()).args(["build", "--release", "--locked"]).status();
        ensure!(status.context("cannot run cargo")?.success(), "cannot build the programs");
        vec![target.join("release")]
    };
    let archives: Vec<_> = folders.iter().map(|folder| archive::write(folder, &out)).collect::<Result<_>>()?;
    krew::write(&archives, &options.url, &out)?;

    let mut names: Vec<_> = fs::read_dir(&out)?.map(|entry| Ok(entry?.file_name())).collect::<Result<_>>()?;
    names.sort();
    let sums = output(Command::new("sha256sum").current_dir(&out).args(names))?;
    fs::write(out.join("SHA256SUMS"), &sums)?;
    println!("{sums}These files and SHA256SUMS are in {}", out.display());
    Ok(())
}

/// Everything in the folder gets published, so nothing else may be there.
fn empty_folder(given: Option<PathBuf>, default: PathBuf) -> Result<PathBuf> {
    if given.is_none() && default.exists() {
        fs::remove_dir_all(&default)?;
    }
    let folder = path::absolute(given.unwrap_or(default))?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    ensure!(fs::read_dir(&folder)?.next().is_none(), "{} is not empty; give --out a new folder", folder.display());
    Ok(folder)
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

fn repository(text: &str) -> Result<String, &'static str> {
    let name = text.rsplit('/').next().unwrap_or_default();
    let allowed = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/:".contains(c));
    let valid = allowed && !name.is_empty() && !name.contains(':') && !text.contains("//");
    valid.then(|| text.into()).ok_or("give a repository in lower case, with no scheme, tag or digest")
}

fn url(text: &str) -> Result<String, &'static str> {
    let valid = text.starts_with("https://") || text.starts_with("http://");
    valid.then(|| text.trim_end_matches('/').into()).ok_or("it must begin with https:// or http://")
}
