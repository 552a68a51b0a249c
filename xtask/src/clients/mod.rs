//! `cargo xtask clients`: the examples in a real Kafka Connect and in Debezium's real engine, from the tables to the
//! topics. docs/simulator.md says which parts are real.

mod examples;
pub mod java;
pub mod kafka;
mod life;
mod lists;
pub mod rig;
mod settings;
pub mod topics;
mod unsteered;

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use testkit::cluster::Cluster;
use testkit::{strimzi, workspace};

use self::{java::Java, kafka::Kafka};

#[derive(Args)]
pub struct Options {
    /// The simulator's readings of the database's open points
    #[arg(long, default_value = "first", value_parser = ["first", "second"])]
    readings: String,
}

/// What all parts of a run share.
pub struct Shared {
    pub java: Java,
    pub cluster: Arc<Cluster>,
    pub kafka: Kafka,
    readings: String,
    began: Instant,
}

impl Shared {
    pub fn start(readings: &str) -> Result<Self> {
        let began = Instant::now();
        let java = Java::build()?;
        let cluster = Arc::new(Cluster::with_crds()?);
        strimzi::install_crd(&cluster, "v1")?;
        let kafka = Kafka::start(&java, &cluster)?;
        Ok(Self { java, cluster, kafka, readings: readings.into(), began })
    }

    fn passed(&self, what: &str) {
        println!("{:>4} s  ok  {what}", self.began.elapsed().as_secs());
    }
}

pub fn run(Options { readings }: &Options) -> Result<()> {
    workspace::build(&workspace::PROGRAMS)?;
    let shared = &Shared::start(readings)?;
    shared.passed("a broker and a worker run");
    let results = thread::scope(|scope| {
        let parts: [fn(&Shared); 5] =
            [unsteered::run, lists::run, settings::debezium_server, settings::key_only, settings::wrong_password];
        let short_parts = scope.spawn(move || parts.into_iter().for_each(|part| part(shared)));
        let life = scope.spawn(|| {
            let mut life = life::Life::begin(shared);
            life.edits();
            // The other parts need the worker alive.
            let result = short_parts.join();
            life.crashes();
            result
        });
        life.join()
    });
    ensure!(matches!(results, Ok(Ok(()))), "a test of the clients has failed; YSTREAM_KEEP_FILES=1 keeps the logs");
    Ok(())
}
