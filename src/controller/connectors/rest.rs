//! Kafka Connect's REST API. Requests go to one address, and no redirect is followed.

use std::time::Duration;

use http::{Method, Request, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{
    connect::{
        Act, Changes, ConnectError, ErrorKind, Offset, RunState,
        settings::{self, Config},
        status::Cause,
    },
    yashan::session::Credentials,
};

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Room for a list of 100,000 tables.
const ANSWER_BYTES: usize = 4 << 20;
/// Between the tries of a request that has met a rebalance.
const REBALANCE: Duration = Duration::from_millis(100);
const CHECK_ADDRESS: &str = "check that Kafka Connect runs, and its url in the YashanDatabase";

pub struct Rest {
    url: String,
    client: kube::Client,
}

/// One connector there. Its configuration tells which parts of an error are secret.
pub struct Remote<'a> {
    rest: &'a Rest,
    name: &'a str,
    pub config: Config,
}

impl Rest {
    /// Kubernetes' client is a plain HTTP client with TLS and Basic authentication.
    pub fn new(url: &str, login: Option<Credentials>, ca: Option<&str>) -> Result<Self, String> {
        let mut config = kube::Config::new(url.parse().map_err(|error| format!("{url} is not a URL: {error}"))?);
        config.default_retry = false;
        config.disable_compression = true;
        if let Some(Credentials { user, password }) = login {
            config.auth_info.username = Some(user);
            config.auth_info.password = Some(password);
        }
        if let Some(ca) = ca {
            let certificates = pem::parse_many(ca).ok().filter(|certificates| !certificates.is_empty());
            let certificates = certificates.ok_or("ca.crt in its caSecret is not a PEM certificate")?;
            config.root_cert = Some(certificates.into_iter().map(pem::Pem::into_contents).collect());
        }
        let client = kube::Client::try_from(config).map_err(|error| format!("{url} cannot be used: {error}"))?;
        Ok(Self { url: url.into(), client })
    }

    /// `None` if Kafka Connect has no such connector.
    pub async fn open<'a>(&'a self, name: &'a str) -> Result<Option<Remote<'a>>, ConnectError> {
        let mut remote = Remote { rest: self, name, config: Config::new() };
        let Some(answer) = remote.ask(Method::GET, "config", None).await? else { return Ok(None) };
        if !answer.is_object() {
            return Err(self.error(ErrorKind::Refused, "does not answer as Kafka Connect does"));
        }
        remote.config = settings::config(&answer);
        Ok(Some(remote))
    }

    fn error(&self, kind: ErrorKind, what: &str) -> ConnectError {
        ConnectError { kind, message: format!("{} {what}", self.url) }
    }

    async fn send(&self, request: Request<Body>) -> Result<(StatusCode, Value), ConnectError> {
        let unreachable = |error: kube::Error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            self.error(ErrorKind::Passing, &format!("cannot be reached: {cause}; {CHECK_ADDRESS}"))
        };
        let (head, body) = self.client.send(request).await.map_err(unreachable)?.into_parts();
        let Ok(body) = Limited::new(body, ANSWER_BYTES).collect().await else {
            return Err(self.error(ErrorKind::Passing, "gives an answer that breaks off, or has more than 4 MiB"));
        };
        Ok((head.status, serde_json::from_slice(&body.to_bytes()).unwrap_or_default()))
    }
}

impl Remote<'_> {
    pub async fn state(&self) -> Result<RunState, ConnectError> {
        // A new connector has its configuration before it has a status.
        let status = self.ask(Method::GET, "status", None).await?;
        Ok(RunState::of(&status.unwrap_or_default(), &self.config))
    }

    pub async fn offset(&self) -> Result<Offset, ConnectError> {
        let answer = self.require(Method::GET, "offsets", None).await?;
        Offset::of(&answer, &self.config).map_err(|message| ConnectError { kind: ErrorKind::Refused, message })
    }

    pub async fn act(&self, act: &Act) -> Result<(), ConnectError> {
        let (method, path) = match act {
            Act::Configure(changes) => return self.configure(changes).await,
            Act::Stop => (Method::PUT, "stop"),
            Act::Resume(changes) => {
                self.configure(changes).await?;
                (Method::PUT, "resume")
            }
            Act::Restart => (Method::POST, "restart?includeTasks=true&onlyFailed=true"),
            Act::ResetOffsets(_) => (Method::DELETE, "offsets"),
        };
        self.require(method, path, None).await.map(drop)
    }

    /// A PATCH leaves the other keys alone, so no password is sent back.
    async fn configure(&self, changes: &Changes) -> Result<(), ConnectError> {
        if !changes.is_empty() {
            self.require(Method::PATCH, "config", Some(json!(settings::patch(&self.config, changes)))).await?;
        }
        Ok(())
    }

    async fn require(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, ConnectError> {
        let missing = format!("has no {method} {path} for this connector; the operator needs Kafka 3.8 or later");
        self.ask(method, path, body).await?.ok_or_else(|| self.rest.error(ErrorKind::Refused, &missing))
    }

    /// `None` if Kafka Connect says that there is no such thing.
    async fn ask(&self, method: Method, path: &str, body: Option<Value>) -> Result<Option<Value>, ConnectError> {
        let uri = format!("/connectors/{}/{path}", utf8_percent_encode(self.name, NON_ALPHANUMERIC));
        let until_settled = async {
            loop {
                let request =
                    Request::builder().method(&method).uri(&uri).header(header::CONTENT_TYPE, "application/json");
                let request =
                    request.body(body.as_ref().map_or(Body::empty(), |body| body.to_string().into_bytes().into()));
                let request = request.map_err(|error| ConnectError::passing(error.to_string()))?;
                let (status, answer) = self.rest.send(request).await?;
                if !is_rebalance(status, &answer) {
                    return Ok((status, answer));
                }
                sleep(REBALANCE).await;
            }
        };
        let silent = |_| self.rest.error(ErrorKind::Passing, "has not answered within 10s, or is in a rebalance");
        let (status, answer) = timeout(TIME_LIMIT, until_settled).await.map_err(silent)??;
        if status.is_success() {
            return Ok(Some(answer));
        }
        // A proxy's own 404 says nothing about the connector, and nor does that of a wrong path.
        let is_about_connector = answer["message"].as_str().is_some_and(|message| message.contains(self.name));
        if status == StatusCode::NOT_FOUND && is_about_connector {
            return Ok(None);
        }
        Err(self.refusal(&format!("{method} {path}"), status, &answer))
    }

    fn refusal(&self, request: &str, status: StatusCode, answer: &Value) -> ConnectError {
        // The reasons of a failed validation follow its first line.
        let message = answer["message"].as_str().unwrap_or_default().replace('\n', " ");
        let cause = Cause::of(&message, &self.config);
        let detail = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                "; check its credentialsSecret in the YashanDatabase".into()
            }
            StatusCode::NOT_FOUND => format!("; {CHECK_ADDRESS}"),
            StatusCode::METHOD_NOT_ALLOWED => "; the operator needs Kafka 3.8 or later".into(),
            _ if status.is_redirection() => {
                "; the operator follows no redirect, so put the final address into the YashanDatabase".into()
            }
            _ if message.is_empty() => String::new(),
            _ => format!(": {}", cause.text),
        };
        let kind = if cause.login_refused {
            ErrorKind::LoginRefused
        } else if status.is_server_error() {
            ErrorKind::Passing
        } else {
            ErrorKind::Refused
        };
        self.rest.error(kind, &format!("answers {request} with {status}{detail}"))
    }
}

/// Kafka 4.3 answers a reading with 500 in a rebalance, where its manual says 409.
fn is_rebalance(status: StatusCode, answer: &Value) -> bool {
    status == StatusCode::CONFLICT || answer["message"] == "Request cannot be completed because a rebalance is expected"
}
