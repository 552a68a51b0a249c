//! Reading each instance as the operator does, and keeping what was asked and answered.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use futures::future::join_all;
use serde::Serialize;

use super::Input;
use crate::{
    access::{Access, Login, guard::Purpose},
    api::{Database, DatabaseSpec, Instance, Mode},
    clock::Tick,
    plan::{self, world::World},
    yashan::{
        dictionary::{self, Dictionary},
        driver::Driver,
        error::{Class, DbError},
        read::{self, Earlier},
        rows::{Answer, Rows, Source, Timed, within},
        session::Session,
        view::{Role, View},
    },
};

/// How many rows of an answer are kept.
const ROWS: usize = 100;

pub struct Probe {
    pub driver: Driver,
    pub transcripts: Vec<Transcript>,
    /// Why the dictionary could not be read, if that was tried.
    pub dictionary_error: Option<DbError>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Transcript {
    pub name: String,
    pub address: String,
    /// Why the instance could not be read.
    pub error: Option<DbError>,
    /// The database refused several queries as one `UNION ALL`, though each works alone.
    union_refused: bool,
    statements: Vec<Exchange>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Exchange {
    sql: String,
    #[serde(flatten)]
    answer: Reply,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Reply {
    Rows { rows: Rows, row_count: usize },
    Error { code: Option<u32>, error: String },
}

struct Recorder {
    session: Session,
    statements: Vec<Exchange>,
}

impl Source for Recorder {
    fn now(&self) -> Tick {
        self.session.now()
    }

    fn mode(&self) -> Mode {
        self.session.mode()
    }

    async fn select<const N: usize>(&mut self, queries: [&str; N]) -> Result<[Answer; N], DbError> {
        // Noted first, so that a query that hangs or takes the driver down is in the report too.
        let unanswered =
            |sql: &str| Exchange { sql: sql.into(), answer: Reply::Error { code: None, error: "no answer".into() } };
        let first = self.statements.len();
        self.statements.extend(queries.map(unanswered));
        let answers = self.session.select(queries).await?;
        for (exchange, answer) in self.statements[first..].iter_mut().zip(&answers) {
            exchange.answer = match answer {
                Ok(rows) => Reply::Rows { rows: rows.iter().take(ROWS).cloned().collect(), row_count: rows.len() },
                Err(error) => Reply::Error { code: error.code, error: error.message.clone() },
            };
        }
        Ok(answers)
    }
}

/// What was read of one instance.
struct Reading {
    /// `None` if the login failed.
    recorder: Option<Recorder>,
    view: Result<Arc<View>, DbError>,
}

impl Reading {
    async fn take(session: Result<Session, DbError>, access: &Access) -> Self {
        let mut recorder = match session {
            Ok(session) => Recorder { session, statements: Vec::new() },
            Err(error) => return Self { recorder: None, view: Err(error) },
        };
        let view = read::view(&mut Timed(access.query_timeout, &mut recorder), Earlier::NONE).await;
        Self { recorder: Some(recorder), view: view.map(Arc::new) }
    }

    fn is_of_open_primary(&self) -> bool {
        self.view.as_ref().is_ok_and(|view| view.role == Role::Primary && view.open)
    }

    fn into_transcript(self, instance: &Instance) -> Transcript {
        Transcript {
            name: instance.name.clone(),
            address: instance.address(),
            error: self.view.err(),
            union_refused: self.recorder.as_ref().is_some_and(|recorder| recorder.session.asks_one_by_one()),
            statements: self.recorder.map(|recorder| recorder.statements).unwrap_or_default(),
        }
    }
}

impl Probe {
    /// Puts what it reads into `world`.
    pub async fn take(input: &Input, access: &Access, world: &mut World) -> Result<Self> {
        let key = input.database.meta.key();
        let spec = &input.database.spec;
        let source = spec.credentials_secret.source(key);
        let secret = input.secret(&source.secret)?;
        let fingerprint = secret.fingerprint(&source.keys, "")?;
        let login = Login::new(secret.credentials(&source.keys)?, &fingerprint, input.ledger.as_ref());
        let ca = match &spec.ca_secret {
            Some(ca) => Some(input.secret(&key.sibling(&ca.name))?.ca()?),
            None => None,
        };

        let sessions = log_in(&login, &input.database, access, ca).await;
        let mut readings = join_all(sessions.into_iter().map(|session| Reading::take(session, access))).await;
        login.report(world);

        let mut dictionary_error = None;
        if let Some(primary) = readings.iter_mut().find(|reading| reading.is_of_open_primary())
            && let Some(recorder) = &mut primary.recorder
        {
            match read_dictionary(recorder, spec, world, access).await {
                Ok(dictionary) => world.dictionary = Some(Arc::new(dictionary)),
                Err(error) => dictionary_error = Some(error),
            }
        }
        let mut transcripts = Vec::new();
        for (instance, reading) in spec.instances.iter().zip(readings) {
            world.views.insert(instance.name.clone(), reading.view.clone());
            transcripts.push(reading.into_transcript(instance));
        }
        Ok(Self { driver: access.driver(), transcripts, dictionary_error })
    }
}

impl Transcript {
    /// The error with which the instance refused the login, if it did.
    pub fn refusal(&self) -> Option<&DbError> {
        self.error.as_ref().filter(|error| error.class == Class::Rejected)
    }
}

/// To one instance after the other, since a login that is slow may yet fail. People and CI repeat a run, so each run
/// spends at most one refused login.
async fn log_in(
    login: &Login,
    database: &Database,
    access: &Access,
    ca: Option<Arc<str>>,
) -> Vec<Result<Session, DbError>> {
    let open = async |instance: &Instance| {
        login.open(&instance.name, &access.target(instance, ca.clone()), access.query_timeout, Purpose::Work).await
    };
    // An instance in MOUNT may refuse a correct password, so the one that is known to be open comes first.
    let mut instances: Vec<_> = database.spec.instances.iter().enumerate().collect();
    instances.sort_by_key(|(_, instance)| database.status.primary.as_ref() != Some(&instance.name));

    let mut sessions = BTreeMap::new();
    let mut accepting = None;
    let mut failed: Option<&Instance> = None;
    for (index, instance) in instances {
        if let Some(failed) = failed {
            sessions.insert(index, Err(withheld(failed)));
            continue;
        }
        let session = open(instance).await;
        match (&session, accepting) {
            (Ok(_), _) => accepting = accepting.or(Some(instance)),
            (Err(error), None) if error.may_count_toward_lock() => failed = Some(instance),
            (Err(error), Some(accepting)) if error.class == Class::Rejected => {
                failed = Some(instance);
                // A login that works ends the row of failures, which would otherwise grow with each run.
                let target = access.target(accepting, ca.clone());
                let _ = login.open(&accepting.name, &target, access.query_timeout, Purpose::SecondOpinion).await;
            }
            (Err(_), _) => {}
        }
        sessions.insert(index, session);
    }
    sessions.into_values().collect()
}

fn withheld(failed: &Instance) -> DbError {
    let why = format!(
        "no login is tried, because the login to {} failed, and more failures could lock the account. If that \
         instance is not open, list it last",
        failed.name
    );
    DbError::new(Class::Withheld, why)
}

async fn read_dictionary(
    primary: &mut Recorder,
    spec: &DatabaseSpec,
    world: &World,
    access: &Access,
) -> Result<Dictionary, DbError> {
    let owners = plan::owners(world.resources.iter().map(Arc::as_ref));
    let heartbeat = spec.heartbeat.as_ref().and_then(|heartbeat| heartbeat.table.parse().ok());
    within(access.call_timeout, dictionary::read(primary, owners, heartbeat)).await
}
