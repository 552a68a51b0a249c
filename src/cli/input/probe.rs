//! Reading each instance as the operator does, and keeping what was asked and answered.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use serde::Serialize;

use super::Input;
use crate::{
    access::{Access, Login, guard::Purpose},
    api::Instance,
    clock::Tick,
    plan::{self, world::World},
    yashan::{
        dictionary,
        driver::Driver,
        error::{Class, DbError},
        read::{self, Earlier},
        rows::{Answer, Rows, Source, Timed, within},
        session::{Session, Target},
        view::Role,
    },
};

/// How many rows of an answer are kept.
const ROWS: usize = 100;
/// How many logins may fail before one has worked.
const FAILURES: usize = 2;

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

/// To one instance after the other, since a login that is slow may yet fail.
async fn log_in(
    login: &Login,
    instances: &[Instance],
    target: impl Fn(&Instance) -> Target,
    limit: Duration,
) -> Vec<Result<Session, DbError>> {
    // A person is waiting, so a first refusal gets its second opinion at once. One that the operator met has had it.
    let purpose = if login.guard().in_doubt() { Purpose::Work } else { Purpose::SecondOpinion };
    let open = async |instance: &Instance| login.open(&instance.name, &target(instance), limit, purpose).await;
    let (mut sessions, mut accepting) = (Vec::<Result<Session, DbError>>::new(), None);
    for instance in instances {
        let failures = sessions.iter().filter(|it| it.as_ref().is_err_and(DbError::may_count_toward_lock)).count();
        if accepting.is_none() && failures == FAILURES {
            let why = "no login is tried, because two logins failed or got no answer, and more failures could lock the \
                 account";
            sessions.push(Err(DbError::new(Class::Withheld, why)));
            continue;
        }
        let session = open(instance).await;
        accepting = accepting.or(session.is_ok().then_some(instance));
        sessions.push(session);
        // A login that works ends the row of failures, which would otherwise grow with each instance and each run.
        if let Some(accepting) = accepting.filter(|_| login.guard().in_doubt()) {
            let _ = open(accepting).await;
        }
    }
    sessions
}

impl Probe {
    /// Puts what it reads into `world`.
    pub async fn take(input: &Input, access: &Access, world: &mut World) -> Result<Self> {
        let (key, spec) = (input.database.meta.key(), &input.database.spec);
        let secret = input.secret(&key.sibling(&spec.credentials_secret.name))?;
        let login = Login::new(&secret, &spec.credentials_secret.source(key).keys, input.ledger.as_ref())?;
        let ca = match &spec.ca_secret {
            Some(ca) => Some(input.secret(&key.sibling(&ca.name))?.ca()?),
            None => None,
        };
        let read = async |session: Result<Session, DbError>| {
            let mut recorder = Recorder { session: session?, statements: Vec::new() };
            let view = read::view(&mut Timed(access.query_timeout, &mut recorder), Earlier::NONE).await;
            Ok::<_, DbError>((recorder, view.map(Arc::new)))
        };
        let target = |instance: &Instance| access.target(instance, ca.clone());
        let sessions = log_in(&login, &spec.instances, target, access.query_timeout).await;
        let mut readings = futures::future::join_all(sessions.into_iter().map(read)).await;
        login.report(world);

        let mut dictionary_error = None;
        let primary = readings
            .iter_mut()
            .flatten()
            .find(|(_, view)| view.as_ref().is_ok_and(|it| it.role == Role::Primary && it.open));
        if let Some((recorder, _)) = primary {
            let owners = plan::owners(world.resources.iter().map(|it| &**it));
            let heartbeat = spec.heartbeat.as_ref().and_then(|it| it.table.parse().ok());
            match within(access.call_timeout, dictionary::read(recorder, owners, heartbeat)).await {
                Ok(dictionary) => world.dictionary = Some(dictionary.into()),
                Err(error) => dictionary_error = Some(error),
            }
        }
        let mut transcripts = Vec::new();
        for (instance, reading) in spec.instances.iter().zip(readings) {
            let (recorder, view) =
                reading.map_or_else(|error| (None, Err(error)), |(recorder, view)| (Some(recorder), view));
            transcripts.push(Transcript {
                name: instance.name.clone(),
                address: instance.address(),
                error: view.as_ref().err().cloned(),
                union_refused: recorder.as_ref().is_some_and(|it| it.session.asks_one_by_one()),
                statements: recorder.map(|it| it.statements).unwrap_or_default(),
            });
            world.views.insert(instance.name.clone(), view);
        }
        Ok(Self { driver: access.driver(), transcripts, dictionary_error })
    }

    pub fn refused(&self) -> impl Iterator<Item = (&Transcript, &DbError)> {
        self.transcripts
            .iter()
            .filter_map(|it| Some((it, it.error.as_ref().filter(|error| error.class == Class::Rejected)?)))
    }
}
