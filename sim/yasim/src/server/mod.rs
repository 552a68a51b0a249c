//! `yasim serve`: the model on the wall clock, behind one port for control and one per instance.
//! Each connection has a thread, and there is no timer: an idle server does nothing at all.

mod capture;
mod control;
mod report;
mod session;
mod state;

use std::{
    fs, io,
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use yasim_model::{Charset, Config, Instance, Mode, Readings, Release, Topology};
use yasim_wire::{Link, Request};

use state::Server;

#[derive(Args)]
pub struct Options {
    /// single, isc      db-1
    /// standby          db-1, and its standby db-2
    /// cascade          the same, and db-3, which gets its redo from db-2
    /// cluster          db-1 and db-2
    /// cluster-standby  the same, and the standby cluster db-3 and db-4
    #[arg(long, default_value = "single", verbatim_doc_comment)]
    topology: Topology,
    /// 23.4.4, 23.4.7, 23.4.14, 23.5.1, 23.5.2 or 23.5.4
    #[arg(long, default_value = "23.4.7")]
    release: Release,
    /// The mode of the installation: yashan or mysql
    #[arg(long, default_value = "yashan")]
    mode: Mode,
    /// The database's character set: utf8 or gbk
    #[arg(long, default_value = "utf8")]
    charset: Charset,
    /// The Basic Edition lacks the package
    #[arg(long, default_value = "enterprise")]
    edition: Edition,
    /// Only SECURITOR grants, SYS may not touch the tables of others, and a password lasts 7 days
    #[arg(long)]
    separate_duties: bool,
    /// The root of a container database, which takes release 23.5
    #[arg(long)]
    container: bool,
    /// No archiving, no supplemental logging, and neither YSTREAM_ADMIN nor CDC
    #[arg(long)]
    unprepared: bool,
    /// The control port on 127.0.0.1; instance db-k listens k ports above it
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..65532))]
    port: u16,
    /// V$DATABASE.DATABASE_ID [default: derived from the port]
    #[arg(long)]
    database_id: Option<i64>,
    /// Which reading each open point has
    #[arg(long, default_value = "first")]
    readings: ReadingSet,
    /// The reading of one open point; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    reading: Vec<String>,
    /// Added to each round trip of a SQL session
    #[arg(long, value_name = "MS", default_value_t = 0)]
    latency: u32,
    /// How long RUNNING outlasts its client [default: 30000]
    #[arg(long, value_name = "MS")]
    linger: Option<u32>,
    /// How often each thread writes an archive of 16 MiB, or 0 for never [default: 60000]
    #[arg(long, value_name = "MS")]
    archive_every: Option<u32>,
    /// The age at which an archive goes, if it is shipped and no service holds it [default: 10000]
    #[arg(long, value_name = "MS")]
    archive_keep: Option<u32>,
    /// The age at which a start SCN is too old [default: 300000]
    #[arg(long, value_name = "MS")]
    undo_retention: Option<u32>,
    /// Stands in for TLS: a driver that is given another CA than this file fails to connect. Nothing is encrypted
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Edition {
    Basic,
    Enterprise,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReadingSet {
    First,
    Second,
}

impl Options {
    fn config(&self) -> Result<Config> {
        let set = match self.readings {
            ReadingSet::First => Readings::FIRST,
            ReadingSet::Second => Readings::SECOND,
        };
        let readings = self.reading.iter().try_fold(set, |all, one| all.with_setting(one));
        let usual = Config::new(self.topology);
        ensure!(!self.container || self.release.has_containers(), "--container needs a --release of 23.5");
        if self.mode == Mode::Mysql {
            ensure!(self.topology != Topology::Isc, "--mode mysql has no isc topology");
            ensure!(
                !self.topology.is_cluster() || self.release.has_mysql_clusters(),
                "a cluster with --mode mysql needs a --release of 23.5"
            );
        }
        if self.edition == Edition::Basic {
            let is_standalone = !self.topology.is_cluster() && self.topology != Topology::Isc;
            ensure!(is_standalone, "--edition basic needs a standalone topology");
            ensure!(
                !self.separate_duties && !self.container,
                "--edition basic has no --separate-duties or --container"
            );
        }
        Ok(Config {
            basic_edition: self.edition == Edition::Basic,
            mode: self.mode,
            charset: self.charset,
            separate_duties: self.separate_duties,
            release: self.release,
            container: self.container,
            prepared: !self.unprepared,
            readings: readings.map_err(|reason| anyhow!(reason))?,
            database_id: self.database_id.unwrap_or(usual.database_id + i64::from(self.port)),
            linger: self.linger.map_or(usual.linger, Into::into),
            archive_every: self.archive_every.map_or(usual.archive_every, Into::into),
            archive_keep: self.archive_keep.map_or(usual.archive_keep, Into::into),
            undo_retention: self.undo_retention.map_or(usual.undo_retention, Into::into),
            ..usual
        })
    }
}

pub fn run(options: Options) -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    let read = |path: &PathBuf| fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
    let ca = options.ca.as_ref().map(read).transpose()?;
    let server = Arc::new(Server::new(options.config()?, options.latency.into(), ca)?);

    let mut ready = format!("ready control=127.0.0.1:{}", options.port);
    let shared = server.clone();
    listen(options.port, move |link| control::serve(&shared, link))?;
    for (instance, port) in options.topology.instances().zip(options.port + 1..) {
        let shared = server.clone();
        listen(port, move |link| serve_instance(&shared, instance, link))?;
        ready += &format!(" {instance}=127.0.0.1:{port}");
    }
    println!("{ready}");
    signals.forever().next();
    Ok(())
}

fn listen(port: u16, serve: impl Fn(Link) -> io::Result<()> + Clone + Send + 'static) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = listener.with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?;
    thread::spawn(move || {
        for stream in listener.incoming() {
            let serve = serve.clone();
            // A connection's own error is only its peer leaving, which is no news.
            let spawned = stream.and_then(|stream| thread::Builder::new().spawn(move || serve(Link::new(stream)?)));
            if let Err(error) = spawned {
                eprintln!("cannot take a connection on port {port}: {error}");
                thread::sleep(Duration::from_millis(100));
            }
        }
    });
    Ok(())
}

/// An instance that is down keeps its port, lest something else take it, and hangs up on everyone.
fn serve_instance(server: &Server, instance: Instance, mut link: Link) -> io::Result<()> {
    match link.next_request()? {
        Request::Hello => session::serve(server, instance, link),
        Request::Json(first) => capture::serve(server, instance, link, &first),
        _ => Ok(()),
    }
}
