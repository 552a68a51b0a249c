//! Runs the checks, reports on them, and cleans up after each.

use std::{
    cell::RefCell,
    thread,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, bail, ensure};
use yasim_model::{Mode, Point};

use crate::{
    checks::{CHECKS, Needs},
    session::{Refusal, Session},
    target::Target,
};

const PATIENCE: Duration = Duration::from_secs(60);

/// What one check works with. Each gets new sessions, since the one before may have cut them.
pub(crate) struct Suite<'a> {
    pub target: &'a Target,
    pub mode: Mode,
    /// Each with its place in `target.instances`; a master instance comes first, and a cascade standby never does.
    pub primaries: Vec<(usize, Session)>,
    pub standbys: Vec<(usize, Session)>,
    prefix: String,
    services: RefCell<Vec<String>>,
    seen: &'a RefCell<Vec<(Point, bool)>>,
}

/// Prints a line for each check and each open point, and says whether all checks passed.
pub fn run(target: &Target) -> Result<bool> {
    let (seen, mut passed) = (RefCell::default(), true);
    for &(name, needs, check) in CHECKS {
        let suite = Suite::open(target, &seen)?;
        if let Some(missing) = suite.lacks(needs) {
            println!("not run  {name}: needs {missing}");
            continue;
        }
        match check(&suite) {
            Ok(()) => println!("ok       {name}"),
            Err(error) => {
                println!("FAILED   {name}: {error:#}");
                passed = false;
            }
        }
        let created = suite.services.take();
        drop(suite);
        remove_services(target, &created)?;
    }
    for &point in Point::ALL {
        match seen.borrow().iter().find(|(each, _)| *each == point) {
            Some(&(_, second)) => println!("reading  {}={}", point.name(), point.values()[usize::from(second)]),
            None => println!("not seen {}", point.name()),
        }
    }
    Ok(passed)
}

/// Stops and drops those of these services that exist.
pub fn remove_services(target: &Target, names: &[String]) -> Result<()> {
    let removed = Suite::open(target, &RefCell::default()).and_then(|suite| suite.remove(names));
    removed.with_context(|| format!("drop these services by hand: {}", names.join(", ")))
}

impl<'a> Suite<'a> {
    fn open(target: &'a Target, seen: &'a RefCell<Vec<(Point, bool)>>) -> Result<Self> {
        let (mut primaries, mut standbys) = (Vec::new(), Vec::new());
        for index in 0..target.instances.len() {
            let session = target.connect(index)?;
            let primary = session.value("SELECT DATABASE_ROLE FROM V$DATABASE")? == "PRIMARY";
            let master = session.value("SELECT INSTANCE_ROLE FROM V$INSTANCE")? == "MASTER_ROLE";
            let cascade = !primary && session.value("SELECT PEER_ROLE FROM V$REPLICATION_STATUS")? == "STANDBY";
            let group: &mut Vec<_> = if primary { &mut primaries } else { &mut standbys };
            group.insert(if master && !cascade { 0 } else { group.len() }, (index, session));
        }
        ensure!(!primaries.is_empty(), "none of the instances is a primary");
        let prefix = format!("YSC_{:X}", SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros());
        let mode = target.log_in(primaries[0].0)?.syntax();
        Ok(Self { target, mode, primaries, standbys, prefix, services: RefCell::default(), seen })
    }

    pub fn primary(&self) -> &Session {
        &self.primaries[0].1
    }

    /// A new session on the primary, in the syntax that a session begins with.
    pub fn log_in(&self) -> Result<Session> {
        self.target.log_in(self.primaries[0].0)
    }

    /// The suite's user, as the database stores the name.
    pub fn user(&self) -> Result<String> {
        Ok(self.primary().value("SELECT USERNAME FROM USER_ROLE_PRIVS UNION SELECT USERNAME FROM USER_SYS_PRIVS")?)
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.primaries.iter().chain(&self.standbys).map(|(_, session)| session)
    }

    /// A name that nothing in the database has. A service of that name is removed after the check.
    pub fn name(&self, suffix: &str) -> String {
        let name = format!("{}_{suffix}", self.prefix);
        self.services.borrow_mut().push(name.clone());
        name
    }

    /// Creates a service, and waits until every instance shows it.
    pub fn create(&self, suffix: &str) -> Result<String> {
        let name = self.name(suffix);
        self.primary().call(&format!("CREATE('{name}')"))?;
        self.await_status(&name, "CREATED")?;
        Ok(name)
    }

    /// Runs a check on a new table, and drops the table.
    pub fn with_table(&self, table: &str, definition: &str, check: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        let session = self.primary();
        session.query(&format!("CREATE TABLE {table} {definition}"))?;
        let outcome = check(table);
        session
            .query(&format!("DROP TABLE {table} PURGE"))
            .with_context(|| format!("drop the table {table} by hand"))?;
        outcome
    }

    pub fn await_status(&self, name: &str, status: &str) -> Result<()> {
        self.sessions().try_for_each(|session| {
            wait(&format!("{name} to be {status}"), || Ok(server(session, name, "STATUS")? == status))
        })
    }

    /// Notes whether a point has its second reading.
    pub fn saw(&self, point: Point, second: bool) {
        self.seen.borrow_mut().push((point, second));
    }

    /// Notes a reading by what was shown, which must be one of the two that are known.
    pub fn saw_one_of(&self, point: Point, shown: &str, known: [&str; 2]) -> Result<()> {
        ensure!(known.contains(&shown), "{}: saw {shown:?}, and expected one of {known:?}", point.name());
        self.saw(point, shown == known[1]);
        Ok(())
    }

    fn lacks(&self, needs: Needs) -> Option<&'static str> {
        match needs {
            Needs::Odbc if self.target.driver.is_none() => Some("the ODBC driver"),
            Needs::Client if self.target.driver.is_some() => Some("the C client"),
            Needs::Mysql if self.mode != Mode::Mysql => Some("mysql mode"),
            Needs::Cluster if self.primaries.len() < 2 => Some("a cluster"),
            Needs::ClusterWithoutStandby if self.primaries.len() < 2 || !self.standbys.is_empty() => {
                Some("a cluster without a standby")
            }
            Needs::Standby | Needs::RoleChanges if self.standbys.is_empty() => Some("a standby"),
            Needs::RoleChanges if !self.target.allow_role_changes => Some("--allow-role-changes"),
            _ => None,
        }
    }

    fn remove(&self, names: &[String]) -> Result<()> {
        for name in names {
            if ["STARTED", "RUNNING"].contains(&&*server(self.primary(), name, "STATUS")?) {
                let stopped = self.sessions().any(|session| session.call(&format!("STOP('{name}')")).is_ok());
                ensure!(stopped, "no instance could stop {name}");
            }
            if !server(self.primary(), name, "STATUS")?.is_empty() {
                self.primary().call(&format!("DROP('{name}')"))?;
            }
        }
        Ok(())
    }
}

/// One column of a service's row in `V$YSTREAM_SERVER`; empty if there is none.
pub(crate) fn server(session: &Session, name: &str, column: &str) -> Result<String> {
    Ok(session.value(&format!("SELECT {column} FROM V$YSTREAM_SERVER WHERE SERVER_NAME = '{name}'"))?)
}

/// The value of a parameter; empty if there is none.
pub(crate) fn parameter(session: &Session, name: &str) -> Result<String> {
    Ok(session.value(&format!("SELECT VALUE FROM V$PARAMETER WHERE NAME = '{name}'"))?)
}

pub(crate) fn current_scn(session: &Session) -> Result<i64> {
    Ok(session.value("SELECT CURRENT_SCN FROM V$DATABASE")?.parse()?)
}

/// Requires that something was refused with one of these codes.
pub(crate) fn refused<T>(result: Result<T, Refusal>, codes: &[u32]) -> Result<Refusal> {
    match result {
        Err(refusal) if codes.contains(&refusal.code()) => Ok(refusal),
        Err(refusal) => bail!("expected one of the codes {codes:?}, and got: {refusal}"),
        Ok(_) => bail!("expected one of the codes {codes:?}, and it was accepted"),
    }
}

/// Requires that a call is refused with one of these codes.
pub(crate) fn refuses(session: &Session, call: &str, codes: &[u32]) -> Result<Refusal> {
    refused(session.call(call), codes).with_context(|| call.chars().take(100).collect::<String>())
}

pub(crate) fn wait(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while !holds()? {
        ensure!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
