//! `yasim client`: a consumer that keeps its own offset, and says when its stream has a break.

use std::{
    fs,
    io::ErrorKind,
    net::TcpStream,
    path::PathBuf,
    process,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use yasim_model::{Anomaly, Batch, Code, Error, Offset, Scn};
use yasim_wire::{Link, Refusal, Request, Response, Session};

const POLL_EVERY: Duration = Duration::from_millis(200);
const PRINT_EVERY: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Options {
    #[arg(long, env = "YSTREAM_HOST")]
    host: String,
    #[arg(long, env = "YSTREAM_PORT")]
    port: u16,
    #[arg(long, env = "YSTREAM_SERVER_NAME")]
    server_name: String,
    #[arg(long, env = "YSTREAM_USER")]
    user: String,
    #[arg(long, env = "YSTREAM_PASSWORD", hide_env_values = true)]
    password: String,
    /// Where to keep the offset, so that a gap or a repeat across a restart is noticed
    #[arg(long, value_name = "PATH")]
    offset_file: Option<PathBuf>,
    /// Receive, and never acknowledge
    #[arg(long)]
    no_ack: bool,
    /// Wait this long before attaching, as a client that takes a snapshot does
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    snapshot: u64,
}

/// What a client asks of an instance. `yasim client` counts changes, and a connector reads records.
#[derive(Serialize, Deserialize)]
pub enum Ask {
    Attach {
        service: String,
        user: String,
        password: String,
        from: Position,
    },
    Receive,
    Acknowledge(Offset),
    /// Like `Receive`, with a record for each row.
    Read,
    /// The client has every record before the commit with this SCN.
    Apply(Scn),
    Report(Anomaly),
    /// Leaves in good order. A connection that ends without it is a crash.
    Close,
}

/// Where a client wants to go on.
#[derive(Serialize, Deserialize)]
pub enum Position {
    After(Option<Offset>),
    /// The SCN of the first commit that it wants.
    At(Scn),
}

impl Ask {
    fn request(&self) -> Result<Request> {
        Ok(Request::Json(serde_json::to_string(self)?))
    }

    fn on(&self, link: &mut Link) -> Result<Response> {
        match link.ask(&self.request()?).context("the connection is closed")? {
            Response::Error { code, text } => Err(Code(code).error(text).into()),
            response => Ok(response),
        }
    }
}

struct Consumer {
    options: Options,
    offset: Option<Offset>,
    /// A second handle on the connection, for saying goodbye while the first waits on a hung instance.
    farewell: Arc<Mutex<Option<Link>>>,
    last_refusal: String,
}

pub fn run(options: Options) -> Result<()> {
    let farewell = Arc::new(Mutex::new(None::<Link>));
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    let link = farewell.clone();
    thread::spawn(move || {
        signals.forever().next();
        let mut link = link.lock().unwrap_or_else(PoisonError::into_inner);
        if let (Some(link), Ok(close)) = (link.as_mut(), Ask::Close.request()) {
            // If this fails, the instance has cut the client off already.
            let _ = link.send(&close);
        }
        process::exit(0);
    });

    check_service(&options)?;
    let offset = load_offset(&options)?;
    if options.snapshot > 0 {
        println!("taking a snapshot for {} s", options.snapshot);
        thread::sleep(Duration::from_secs(options.snapshot));
    }
    Consumer { options, offset, farewell, last_refusal: String::new() }.run()
}

/// What Debezium does at every start, over a SQL session. It does not retry any of it.
fn check_service(Options { host, port, server_name, user, password, .. }: &Options) -> Result<()> {
    let refused = |Refusal { code, text }| anyhow!(Code(code).error(text));
    let address = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    let mut session = Session::open(&address).map_err(refused)?;
    session.login(user.clone(), password.clone()).map_err(refused)?;
    let mut first = |column: &str, view: &str, condition: &str| {
        let table = session.execute(format!("SELECT {column} FROM {view} {condition}"), Vec::new());
        table.map(|it| it.cells.into_iter().next().flatten()).map_err(refused).context(format!("cannot read {view}"))
    };
    let named = format!("WHERE SERVER_NAME = '{}'", server_name.replace('\'', "''"));
    let status = first("STATUS", "SYS.V_$YSTREAM_SERVER", &named)?.context(format!("{server_name} does not exist"))?;
    ensure!(status == "STARTED" || status == "RUNNING", "{server_name} is {status}, and not STARTED or RUNNING");
    first("LOG_MODE", "V$DATABASE", "").map(drop)
}

impl Consumer {
    fn run(mut self) -> Result<()> {
        loop {
            let Err(error) = self.stream();
            self.keep_for_farewell(None);
            // Another try with the same password would only lock the account.
            let rejected = |error: &Error| error.code.rejects_login();
            if error.downcast_ref().is_some_and(rejected) || error.is::<CannotSave>() {
                return Err(error);
            }
            let refusal = error.to_string();
            if refusal != self.last_refusal {
                println!("waiting: {refusal}");
                self.last_refusal = refusal;
            }
            thread::sleep(POLL_EVERY);
        }
    }

    fn stream(&mut self) -> Result<std::convert::Infallible> {
        let mut link = self.attach()?;
        let (mut unprinted, mut printed) = (0, None::<Instant>);
        loop {
            let Response::Json(json) = Ask::Receive.on(&mut link)? else { bail!("unexpected answer") };
            let batch: Batch = serde_json::from_str(&json)?;
            if let Some(anomaly) = self.offset.and_then(|offset| offset.check(&batch)) {
                println!("{anomaly}");
                Ask::Report(anomaly).on(&mut link)?;
            }
            // Saved before it is acknowledged, or a crash between the two would make a gap.
            self.save(&batch)?;
            // Like Debezium, it acknowledges only when rows arrive.
            if batch.rows > 0 && !self.options.no_ack {
                Ask::Acknowledge(batch.to).on(&mut link)?;
            }
            unprinted += batch.rows;
            if batch.rows > 0 && printed.is_none_or(|at| at.elapsed() >= PRINT_EVERY) {
                let (change, tables) = (batch.to.change, batch.tables.join(", "));
                println!("received {unprinted} rows, up to change {change}: {tables}");
                (unprinted, printed) = (0, Some(Instant::now()));
            }
            thread::sleep(POLL_EVERY);
        }
    }

    fn attach(&mut self) -> Result<Link> {
        let Options { host, port, server_name, user, password, .. } = &self.options;
        let stream = TcpStream::connect((host.as_str(), *port));
        let mut link = Link::new(stream.with_context(|| format!("cannot connect to {host}:{port}"))?)?;
        self.keep_for_farewell(Some(Link::new(link.stream().try_clone()?)?));
        let (service, user, password) = (server_name.clone(), user.clone(), password.clone());
        Ask::Attach { service, user, password, from: Position::After(self.offset) }.on(&mut link)?;
        println!("attached to {server_name} at {host}:{port}");
        self.last_refusal.clear();
        Ok(link)
    }

    fn keep_for_farewell(&self, link: Option<Link>) {
        *self.farewell.lock().unwrap_or_else(PoisonError::into_inner) = link;
    }

    fn save(&mut self, batch: &Batch) -> Result<()> {
        let place = |offset: Offset| (offset.origin, offset.change);
        let moved = self.offset.replace(batch.to).map(place) != Some(place(batch.to));
        if let Some(path) = self.options.offset_file.as_ref().filter(|_| moved || batch.rows > 0) {
            let draft = path.with_added_extension("new");
            fs::write(&draft, serde_json::to_vec(&batch.to)?)
                .and_then(|()| fs::rename(&draft, path))
                .context(CannotSave(path.clone()))?;
        }
        Ok(())
    }
}

#[derive(Debug)]
struct CannotSave(PathBuf);

impl std::fmt::Display for CannotSave {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot save the offset in {}", self.0.display())
    }
}

fn load_offset(options: &Options) -> Result<Option<Offset>> {
    let Some(path) = &options.offset_file else {
        return Ok(None);
    };
    let unreadable = || format!("cannot read an offset from {}", path.display());
    match fs::read(path) {
        Ok(bytes) if bytes.is_empty() => Ok(None),
        Ok(bytes) => serde_json::from_slice(&bytes).with_context(unreadable),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(unreadable),
    }
}
