//! The operator's end of a [`worker`]. Dropping it kills the child.

use std::{collections::BTreeSet, fs, io, path::Path, process::Stdio, sync::Arc, time::Duration};

use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use super::{
    driver::{Driver, odbc::DATA_SOURCE},
    error::{Class, DbError},
    folder::Folder,
    names::Ident,
    rows::{Answer, within},
    syntax::{self, Known},
    worker::{self, Login, Request},
};
use crate::api::Mode;

/// After a scan of more rows than this, the driver may be keeping a lot of memory.
const SWELLING_ROWS: usize = 20_000;
const NO_ROWS: Option<fn(Vec<String>)> = None;

#[derive(Clone)]
pub struct Credentials {
    pub user: String,
    pub password: SecretString,
}

impl PartialEq for Credentials {
    fn eq(&self, other: &Self) -> bool {
        self.user == other.user && self.password.expose_secret() == other.password.expose_secret()
    }
}

/// Where to connect, and with what.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub driver: Driver,
    /// One `host:port`. A list would let the driver move the session to another instance.
    pub address: String,
    pub ca: Option<Arc<str>>,
}

/// What a session has learnt about joining queries.
#[derive(Default)]
pub(super) struct Apart {
    pub views: BTreeSet<String>,
    /// The joined statement failed though each of its queries works.
    pub all: bool,
}

pub struct Session {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    pub(super) apart: Apart,
    /// `None` until the first statement.
    pub(super) known: Option<Known>,
    through_odbc: bool,
    user: Option<String>,
    swollen: bool,
    _settings: Folder,
}

impl Session {
    pub async fn open(target: &Target, credentials: &Credentials, limit: Duration) -> Result<Self, DbError> {
        let mut session = Self::spawn(target)
            .map_err(|error| DbError::new(Class::Other, format!("cannot start the driver's process: {error}")))?;
        let user = credentials.user.parse::<Ident>().ok().map(|user| user.to_string());
        let password = credentials.password.expose_secret();
        let login = Login { user: credentials.user.as_str(), password };
        // The outer error is ours, and quotes nothing. The inner one is the driver's.
        let answer = within(limit, session.exchange::<Result<(), DbError>>(&login, NO_ROWS)).await;
        let error = match answer {
            Ok(Ok(())) => {
                session.user = user;
                return Ok(session);
            }
            Ok(Err(mut refusal)) => {
                // The manual does not say how the ODBC driver fails in that mode.
                if session.through_odbc && refusal.class == Class::Other {
                    refusal.message += " (if the database is in mysql mode, use the C client, with --client-library)";
                }
                without_credentials(refusal, credentials)
            }
            Err(silence) => silence,
        };
        let user = if DbError::proves_user(error.code) { user } else { None };
        Err(DbError { user, at_login: true, ..error })
    }

    /// One answer for each statement. The outer error means that the session is of no more use.
    /// It has no deadline of its own: the caller drops the session. The statements have to be in one syntax.
    pub async fn ask<const N: usize>(&mut self, statements: [&str; N]) -> Result<[Answer; N], DbError> {
        self.enter(statements.first().map_or(Mode::Yashan, |first| syntax::of_statement(first))).await?;
        self.ask_as_it_is(statements).await
    }

    /// Puts the session into this syntax. After an error, it is of no more use.
    pub async fn enter(&mut self, wanted: Mode) -> Result<(), DbError> {
        let known = match self.known {
            Some(known) => known,
            None => self.find_mode().await?,
        };
        self.known = Some(known);
        if known.mode == Mode::Mysql && self.through_odbc {
            let why = "the database is in mysql mode, which YashanDB's ODBC driver does not support";
            return Err(self.signed(DbError::new(Class::Driver, why)));
        }
        if known.syntax == wanted {
            return Ok(());
        }
        let [answer] = self.ask_as_it_is([&syntax::switch_to(wanted)]).await?;
        answer.map_err(|error| syntax::with_grants(error, known))?;
        self.known = Some(Known { syntax: wanted, ..known });
        Ok(())
    }

    async fn find_mode(&mut self) -> Result<Known, DbError> {
        let [parameter] = self.ask_as_it_is([syntax::PARAMETER]).await?;
        let reads_parameters = parameter.is_ok();
        let mut value = syntax::cell(parameter)?;
        if value.is_none() {
            let [probe] = self.ask_as_it_is([syntax::PROBE]).await?;
            value = syntax::cell(probe)?;
        }
        let mode =
            if value.is_some_and(|value| value.eq_ignore_ascii_case("mysql")) { Mode::Mysql } else { Mode::Yashan };
        Ok(Known { mode, syntax: mode, reads_parameters })
    }

    /// In whichever syntax the session is.
    async fn ask_as_it_is<const N: usize>(&mut self, statements: [&str; N]) -> Result<[Answer; N], DbError> {
        let answers: Vec<Answer> = self.exchange(&Request::Ask(statements.to_vec()), NO_ROWS).await?;
        let answers: Vec<_> = answers.into_iter().map(|answer| answer.map_err(|error| self.signed(error))).collect();
        if let Some(Err(lost @ DbError { class: Class::NoAnswer, .. })) = answers.last() {
            return Err(lost.clone());
        }
        answers.try_into().map_err(|_| DbError::new(Class::NoAnswer, "the driver's process skipped a statement"))
    }

    /// As [`Self::ask`], but the rows go to `each`, and are never all in memory.
    pub(super) async fn stream(&mut self, query: &str, mut each: impl FnMut(Vec<String>)) -> Result<Answer, DbError> {
        self.enter(syntax::of_statement(query)).await?;
        let mut rows = 0;
        let counted = |row| {
            rows += 1;
            each(row);
        };
        let answer: Result<(), DbError> = self.exchange(&Request::Scan(query), Some(counted)).await?;
        self.swollen |= rows > SWELLING_ROWS;
        match answer.map_err(|error| self.signed(error)) {
            Err(lost @ DbError { class: Class::NoAnswer, .. }) => Err(lost),
            answer => Ok(answer.map(|()| Vec::new())),
        }
    }

    /// With what the session knows, and the fix depends on.
    fn signed(&self, error: DbError) -> DbError {
        DbError { user: self.user.clone(), mode: self.known.map(|known| known.mode), ..error }
    }

    /// Whether it has read so much, since this was last asked, that its driver may be keeping a lot of memory.
    pub fn take_swelling(&mut self) -> bool {
        std::mem::take(&mut self.swollen)
    }

    pub async fn execute(&mut self, statement: &str) -> Result<(), DbError> {
        let [answer] = self.ask([statement]).await?;
        answer.map(drop)
    }

    /// Whether the database has refused to answer several queries as one.
    pub fn asks_one_by_one(&self) -> bool {
        self.apart.all
    }

    /// Returns once the connection is gone.
    pub async fn close(mut self) {
        let _ = self.child.kill().await;
    }

    fn spawn(target: &Target) -> io::Result<Self> {
        let settings = Folder::new()?;
        let mut command = Command::new(own_program()?);
        command.arg(worker::COMMAND);
        match &target.driver {
            Driver::Odbc(_) => command.env("ODBCINI", settings.path().join("odbc.ini")),
            Driver::Client(library) => command.args([library, &target.address]),
        };
        write_settings(settings.path(), target)?;
        if target.ca.is_some() {
            command.env("YASDB_HOME", settings.path());
        }
        // The built-in driver manager would not look there for the drivers' names.
        if std::env::var_os("ODBCSYSINI").is_none() {
            command.env("ODBCSYSINI", "/etc");
        }
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let requests = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let answers = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            child,
            requests,
            answers: BufReader::new(answers),
            apart: Apart::default(),
            known: None,
            through_odbc: matches!(target.driver, Driver::Odbc(_)),
            user: None,
            swollen: false,
            _settings: settings,
        })
    }

    /// As [`Self::talk`]. After any failure the child is ended, since its next line could be anything.
    async fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        rows: Option<impl FnMut(Vec<String>)>,
    ) -> Result<T, DbError> {
        if let Ok(answer) = self.talk(request, rows).await {
            return Ok(answer);
        }
        let _ = self.child.start_kill();
        let end = match self.child.wait().await {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        Err(DbError::new(Class::NoAnswer, format!("the driver's process ended ({end})")))
    }

    /// Sends a request, and reads its answer. With `rows`, each line that is a list is a row, and the answer comes
    /// after them.
    async fn talk<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        rows: Option<impl FnMut(Vec<String>)>,
    ) -> io::Result<T> {
        let mut request = serde_json::to_vec(request)?;
        request.push(b'\n');
        self.requests.write_all(&request).await?;
        let mut line = Vec::new();
        self.answers.read_until(b'\n', &mut line).await?;
        if let Some(mut each) = rows {
            while line.starts_with(b"[") {
                each(serde_json::from_slice(&line)?);
                line.clear();
                self.answers.read_until(b'\n', &mut line).await?;
            }
        }
        Ok(serde_json::from_slice(&line)?)
    }
}

fn without_credentials(mut refusal: DbError, credentials: &Credentials) -> DbError {
    // A driver that was never loaded cannot quote them, and stars in a known path would give them away.
    if refusal.class == Class::Driver {
        return refusal;
    }
    refusal.message = refusal.message.replace(credentials.password.expose_secret(), "***");
    // If the Secret's two keys are swapped, the name is the password.
    if !DbError::proves_user(refusal.code) {
        refusal.message = without_name(&refusal.message, &credentials.user);
    }
    refusal
}

/// Hides a name as it was given, and as the database folds it. A part of a longer word stays, as SYS in SYSTEM.
fn without_name(message: &str, name: &str) -> String {
    let mut message = message.to_owned();
    for spelling in [name.to_owned(), name.to_uppercase()] {
        let places: Vec<_> = message.match_indices(&spelling).map(|(at, found)| at..at + found.len()).collect();
        for place in places.into_iter().rev() {
            let in_word = message[..place.start].ends_with(char::is_alphanumeric)
                || message[place.end..].starts_with(char::is_alphanumeric);
            if !in_word {
                message.replace_range(place, "***");
            }
        }
    }
    message
}

/// The running program, even if its file has been replaced since.
fn own_program() -> io::Result<std::path::PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if path.exists() { path } else { "/proc/self/exe".into() })
}

fn write_settings(folder: &Path, Target { driver, address, ca }: &Target) -> io::Result<()> {
    // The schema admits only host names and addresses. This holds if the CRD was edited, too.
    if !address.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c)) {
        return Err(io::Error::other(format!("{address:?} is not a host and a port")));
    }
    if let Driver::Odbc(driver) = driver {
        let source = format!("[{DATA_SOURCE}]\nDriver = {driver}\nURL = {address}\nCHARACTER_SET = UTF8\n");
        fs::write(folder.join("odbc.ini"), source)?;
    }
    if let Some(ca) = ca {
        let client = folder.join("client");
        let certificate = folder.join("ca.crt");
        fs::create_dir(&client)?;
        fs::write(&certificate, ca.as_bytes())?;
        fs::write(client.join("yasc_env.ini"), format!("ssl_root_cer = {}\n", certificate.display()))?;
    }
    Ok(())
}

#[test]
fn a_refusal_that_quotes_the_name_does_not_show_it() {
    assert_eq!(without_name("user 's3cr#t' (S3CR#T) is unknown", "s3cr#t"), "user '***' (***) is unknown");
    assert_eq!(without_name("system error for SYS", "sys"), "system error for ***");
}
