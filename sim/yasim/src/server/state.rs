//! What all connections share.

use std::{
    collections::BTreeMap,
    net::{Shutdown, TcpStream},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use serde::Serialize;
use yasim_model::{Anomaly, Backup, Config, Database, Faults, Instance, Millis, Mode, Name, Readings, Result};

use crate::sql::Engine;

/// One line of `yasim ctl calls`.
#[derive(Clone, Serialize)]
pub struct Record {
    pub at: Millis,
    pub instance: String,
    pub user: String,
    pub procedure: &'static str,
    pub args: Vec<Option<String>>,
    pub error: Option<u32>,
}

impl Record {
    pub fn new(instance: Instance, user: &str, procedure: &'static str, args: Vec<Option<String>>) -> Self {
        Self { at: 0, instance: instance.to_string(), user: user.into(), procedure, args, error: None }
    }
}

pub struct OpenSession {
    pub instance: Instance,
    pub user: Name,
    pub epoch: u64,
    pub stream: TcpStream,
}

pub struct State {
    pub database: Database,
    pub backup: Option<Backup>,
    pub engine: Engine,
    pub faults: Faults,
    /// The text of `ctl garble`.
    pub garbled: Option<String>,
    pub calls: Vec<Record>,
    pub held: Vec<Record>,
    /// How often `release` has been given.
    pub releases: u64,
    pub sessions: BTreeMap<u64, OpenSession>,
    pub sessions_opened: u64,
    /// Of SQL sessions, so `yasim ctl sql` does not count.
    pub queries: BTreeMap<Instance, u64>,
    /// The rows that those queries were answered with.
    pub rows: u64,
    /// How many of those queries named each view.
    pub reads: BTreeMap<String, u64>,
    /// What clients have reported, each with its service.
    pub anomalies: Vec<(String, Anomaly)>,
}

impl State {
    pub fn record<T>(&mut self, call: Record, result: &Result<T>) {
        let error = result.as_ref().err().map(|error| error.code.0);
        self.calls.push(Record { at: self.database.now(), error, ..call });
    }

    /// Closes the sessions that the model has cut.
    fn hang_up(&mut self) {
        self.sessions.retain(|_, session| {
            let alive = session.epoch == self.database.session_epoch(session.instance);
            if !alive {
                // It fails only if the peer has closed it first.
                let _ = session.stream.shutdown(Shutdown::Both);
            }
            alive
        });
    }
}

pub struct Server {
    state: Mutex<State>,
    /// Signalled by every control command, since only those end a hang or a hold.
    commanded: Condvar,
    /// The wall clock is read once, so that a step of it cannot stall the model.
    started: (Instant, Millis),
    pub readings: Readings,
    pub mode: Mode,
    pub latency: Millis,
    pub ca: Option<String>,
}

impl Server {
    pub fn new(config: Config, latency: Millis, ca: Option<String>) -> anyhow::Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis().try_into()?;
        let (started, readings) = ((Instant::now(), now), config.readings);
        let mode = config.mode;
        let database = Database::new(config, now);
        let state = Mutex::new(State {
            engine: Engine::new(&database)?,
            database,
            backup: None,
            faults: Faults::default(),
            garbled: None,
            calls: Vec::new(),
            held: Vec::new(),
            releases: 0,
            sessions: BTreeMap::new(),
            sessions_opened: 0,
            queries: BTreeMap::new(),
            rows: 0,
            reads: BTreeMap::new(),
            anomalies: Vec::new(),
        });
        Ok(Self { state, commanded: Condvar::new(), started, readings, mode, latency, ca })
    }

    /// Acts on the state as it is at this moment.
    pub fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        self.when(|_| true, act)
    }

    /// The same, after waiting out a hang of the instance.
    pub fn on<T>(&self, instance: Instance, act: impl FnOnce(&mut State) -> T) -> T {
        self.when(|state| !state.database.is_hung(instance), act)
    }

    pub fn when<T>(&self, ready: impl Fn(&State) -> bool, act: impl FnOnce(&mut State) -> T) -> T {
        let waited = self.commanded.wait_while(self.lock(), |state| !ready(state));
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let (instant, then) = self.started;
        state.database.advance(then + instant.elapsed().as_millis() as Millis);
        state.hang_up();
        let result = act(&mut state);
        state.hang_up();
        result
    }

    pub fn wake_waiters(&self) {
        self.commanded.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn sleep(time: Millis) {
    if time > 0 {
        thread::sleep(Duration::from_millis(time.unsigned_abs()));
    }
}
