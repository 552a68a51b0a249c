//! Running a command in front of the viewer, and waiting for its effect.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use testkit::api::condition;
use testkit::playground::Playground;
use testkit::process::output;
use testkit::wait::wait;
use testkit::workspace;

pub struct Narrator<'a> {
    pub playground: &'a Playground,
    acts: Cell<u32>,
    /// How many of the database's calls the viewer is past.
    pub(super) calls_seen: Cell<usize>,
}

impl<'a> Narrator<'a> {
    pub fn new(playground: &'a Playground) -> Result<Self> {
        let narrator = Self { playground, acts: Cell::new(0), calls_seen: Cell::new(0) };
        fs::create_dir_all(narrator.folder().join("streams"))?;
        std::os::unix::fs::symlink(workspace::root().join("examples"), narrator.folder().join("examples"))?;
        Ok(narrator)
    }

    /// Where commands run. It has `examples/`, and `streams/` for what would be in Git.
    pub fn folder(&self) -> PathBuf {
        self.playground.cluster.dir().join("demo")
    }

    pub fn act(&self, title: &str) {
        self.acts.update(|acts| acts + 1);
        println!("\n=== {}. {title} ===", self.acts.get());
    }

    pub fn say(&self, line: &str) {
        println!("\n{line}");
    }

    pub fn quote(&self, output: &str) {
        for line in output.lines() {
            println!("  {line}");
        }
    }

    pub fn kubectl(&self, args: &[&str]) -> Result<()> {
        self.kubectl_briefly(args, 0, usize::MAX).map(drop)
    }

    pub fn kubectl_briefly(&self, args: &[&str], code: i32, paragraphs: usize) -> Result<String> {
        let quoted = |arg: &&str| {
            if arg.contains('"') { format!("'{arg}'") } else { arg.to_string() }
        };
        println!("\n$ kubectl {}", args.iter().map(quoted).collect::<Vec<_>>().join(" "));
        // The plugin, and nothing else, is found there.
        self.show(self.playground.kubectl().env("PATH", workspace::bin_dir()).args(args), code, paragraphs)
    }

    /// Runs a command that is to exit with this code, shows the first paragraphs, and returns its standard output.
    pub fn show(&self, command: &mut Command, code: i32, paragraphs: usize) -> Result<String> {
        let ran = command.current_dir(self.folder()).output()?;
        let [out, err] = [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let all = out.clone() + &err;
        ensure!(ran.status.code() == Some(code), "it ended with {}:\n{all}", ran.status);
        match all.match_indices("\n\n").nth(paragraphs - 1) {
            Some((end, _)) => self.quote(&format!("{}\n...", &all[..end])),
            None => self.quote(&all),
        }
        Ok(out)
    }

    pub fn apply(&self, yaml: &str) -> Result<()> {
        println!("\n$ kubectl apply -f - <<EOF\n{yaml}EOF");
        let file = self.playground.cluster.dir().join("input.yaml");
        fs::write(&file, yaml)?;
        self.quote(&output(self.playground.kubectl().args(["apply", "-f", "-"]).stdin(File::open(file)?))?);
        Ok(())
    }

    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
        wait(what, || Ok(holds()?.then_some(())))
    }

    pub fn holds_for(&self, period: Duration, what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < period {
            sleep(Duration::from_millis(500));
            ensure!(holds()?, "no longer true: {what}");
        }
        Ok(())
    }

    /// Waits on one of the operator's resources, named as `plural/name`.
    pub fn wait_for(&self, resource: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Result<()> {
        let path = format!("/apis/ystream.dev/v1alpha1/namespaces/default/{resource}");
        self.wait_until(what, || Ok(self.playground.cluster.api().get(&path)?.is_some_and(|o| holds(&o))))
    }

    pub fn wait_ready_on(&self, service: &str, instance: &str) -> Result<()> {
        let what = format!("{service} is Ready on {instance}");
        self.wait_for(&format!("ystreamservices/{service}"), &what, |service| {
            let ready = condition(service, "Ready").is_some_and(|ready| ready["status"] == "True");
            ready && service["status"]["instance"] == instance
        })
    }
}
