//! The Java code in `clients/`, and the jars that it runs on.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use testkit::{process::output, workspace};

pub const STAND_IN: &str = "dev.ystream.standin.Connector";

pub struct Java {
    program: PathBuf,
    class_path: String,
}

impl Java {
    /// Maven fetches the versions that `clients/pom.xml` pins.
    pub fn build() -> Result<Self> {
        let folder = workspace::root().join("clients");
        let mut maven = Command::new("mvn");
        maven.current_dir(&folder).args(["--batch-mode", "--quiet", "compile", "dependency:build-classpath"]);
        output(&mut maven).context("cannot build clients/, which needs Maven and Java 17")?;
        let jars = fs::read_to_string(folder.join("target/classpath"))?;
        // A pod has another PATH.
        let mut on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join("java"))
            .collect::<Vec<_>>();
        on_path.retain(|program| program.exists());
        let program = on_path.into_iter().next().context("there is no java on the PATH")?;
        Ok(Self { program, class_path: format!("{}:{jars}", folder.join("target/classes").display()) })
    }

    /// The flags favour a quick start on a small machine.
    pub fn words(&self, class: &str) -> Vec<String> {
        let flags =
            ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto", "-Xmx512m", "-cp", &self.class_path, class];
        [self.program.display().to_string()].into_iter().chain(flags.map(String::from)).collect()
    }

    pub fn command(&self, class: &str) -> Command {
        let words = self.words(class);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command
    }
}
