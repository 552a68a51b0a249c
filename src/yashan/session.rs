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
    worker::{self, Login, Request},
};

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
        let answer = within(limit, session.exchange::<Result<(), DbError>>(&login, NO_ROWS)).await;
        let answered = answer.is_ok();
        if let Err(mut error) = answer.flatten() {
            // If the Secret's two keys are swapped, the name is the password.
            let confirmed = DbError::proves_user(error.code);
            // A driver that was never loaded cannot quote it, and stars in a known path would give it away.
            if answered && error.class != Class::Driver {
                error.message = error.message.replace(password, "***");
                if !confirmed {
                    error.message = without_name(&error.message, &credentials.user);
                }
            }
            return Err(DbError { user: if confirmed { user } else { None }, at_login: true, ..error });
        }
        session.user = user;
        Ok(session)
    }

    /// One answer for each statement. The outer error means that the session is of no more use.
    /// It has no deadline of its own: the caller drops the session.
    pub async fn ask<const N: usize>(&mut self, statements: [&str; N]) -> Result<[Answer; N], DbError> {
        let mut answers: Vec<Answer> = self.exchange(&Request::Ask(statements.to_vec()), NO_ROWS).await?;
        answers
            .iter_mut()
            .filter_map(|answer| answer.as_mut().err())
            .for_each(|error| error.user.clone_from(&self.user));
        if let Some(Err(lost @ DbError { class: Class::NoAnswer, .. })) = answers.last() {
            return Err(lost.clone());
        }
        answers.try_into().map_err(|_| DbError::new(Class::NoAnswer, "the driver's process skipped a statement"))
    }

    /// As [`Self::ask`], but the rows go to `each`, and are never all in memory.
    pub(super) async fn stream(&mut self, query: &str, mut each: impl FnMut(Vec<String>)) -> Result<Answer, DbError> {
        let mut rows = 0;
        let counted = |row| {
            rows += 1;
            each(row);
        };
        let answer: Result<(), DbError> = self.exchange(&Request::Scan(query), Some(counted)).await?;
        self.swollen |= rows > SWELLING_ROWS;
        match answer.map_err(|error| DbError { user: self.user.clone(), ..error }) {
            Err(lost @ DbError { class: Class::NoAnswer, .. }) => Err(lost),
            answer => Ok(answer.map(|()| Vec::new())),
        }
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
        let (requests, answers) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            child,
            requests,
            answers: BufReader::new(answers),
            apart: Apart::default(),
            user: None,
            swollen: false,
            _settings: settings,
        })
    }

    /// With `rows`, each line that is a list is a row, and the answer comes after them.
    async fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        mut rows: Option<impl FnMut(Vec<String>)>,
    ) -> Result<T, DbError> {
        let mut line = Vec::new();
        let talk = async {
            let mut request = serde_json::to_vec(request)?;
            request.push(b'\n');
            self.requests.write_all(&request).await?;
            self.answers.read_until(b'\n', &mut line).await?;
            while let Some(each) = rows.as_mut().filter(|_| line.starts_with(b"[")) {
                each(serde_json::from_slice(&line)?);
                line.clear();
                self.answers.read_until(b'\n', &mut line).await?;
            }
            Ok::<T, io::Error>(serde_json::from_slice(&line)?)
        };
        match talk.await {
            Ok(answer) => Ok(answer),
            Err(_) => {
                let _ = self.child.start_kill();
                let end = self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
                Err(DbError::new(Class::NoAnswer, format!("the driver's process ended ({end})")))
            }
        }
    }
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
        let (client, certificate) = (folder.join("client"), folder.join("ca.crt"));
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
