//! A small blocking client for the Kubernetes API, over kept-alive connections.

use std::fmt;
use std::io::BufReader;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsConfigBuilder};
use ureq::{Agent, Body};

const JSON: &str = "application/json";
const TIMEOUT: Duration = Duration::from_secs(60);

/// The API server's answer when it says no.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Refusal {
    /// The HTTP status behind `error`, if the server answered at all.
    pub fn code_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Self>().map(|refusal| refusal.code)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (HTTP {})", self.message, self.code)
    }
}

impl std::error::Error for Refusal {}

/// Paths are the API's own, such as `/api/v1/pods`.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    url: String,
    token: String,
}

#[expect(deprecated, reason = "kube uses ring, and a second provider would make it panic")]
pub(crate) fn tls() -> TlsConfigBuilder {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder().unversioned_rustls_crypto_provider(provider)
}

impl Api {
    pub fn new(url: &str, ca_pem: &str, token: &str) -> Result<Self> {
        let roots = RootCerts::new_with_certs(&[Certificate::from_pem(ca_pem.as_bytes())?]);
        let agent = Agent::config_builder()
            .tls_config(tls().root_certs(roots).build())
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT))
            .max_idle_connections(32)
            .max_idle_connections_per_host(32)
            .build()
            .into();
        Ok(Self { agent, url: url.to_owned(), token: token.to_owned() })
    }

    /// The object at `path`, or `None` if there is none.
    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        let get = || self.json("GET", path, JSON, None);
        // A kept connection may lead to an API server that has been restarted since.
        let answer = get().or_else(|e| if Refusal::code_of(&e).is_none() { get() } else { Err(e) });
        match answer {
            Err(error) if Refusal::code_of(&error) == Some(404) => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        let list = self.get(path)?.with_context(|| format!("the API server has no {path}"))?;
        Ok(items(&list["items"]).to_vec())
    }

    pub fn post(&self, path: &str, object: &Value) -> Result<Value> {
        self.json("POST", path, JSON, Some(object))
    }

    pub fn merge_patch(&self, path: &str, patch: &Value) -> Result<Value> {
        self.json("PATCH", path, "application/merge-patch+json", Some(patch))
    }

    /// Server-side apply, taking over any field that somebody else manages.
    pub fn apply(&self, path: &str, object: &Value) -> Result<Value> {
        let path = format!("{path}?fieldManager=testkit&force=true");
        self.json("PATCH", &path, "application/apply-patch+yaml", Some(object))
    }

    pub fn dry_run_apply(&self, path: &str, object: &Value) -> Result<Value> {
        let path = format!("{path}?fieldManager=testkit&force=true&dryRun=All");
        self.json("PATCH", &path, "application/apply-patch+yaml", Some(object))
    }

    pub fn delete(&self, path: &str, options: &Value) -> Result<Value> {
        self.json("DELETE", path, JSON, Some(options))
    }

    pub fn is_ready(&self) -> bool {
        self.send("GET", "/readyz", JSON, None).is_ok()
    }

    /// The changes to the collection at `path` after `version`, for a limited time.
    pub fn watch(&self, path: &str, version: &str) -> Result<impl Iterator<Item = serde_json::Result<Value>> + use<>> {
        let seconds = TIMEOUT.as_secs() - 10;
        let path = format!(
            "{path}{}watch=true&resourceVersion={version}&timeoutSeconds={seconds}",
            if path.contains('?') { '&' } else { '?' }
        );
        let body = self.send("GET", &path, JSON, None)?.into_body().into_reader();
        Ok(serde_json::Deserializer::from_reader(BufReader::new(body)).into_iter())
    }

    fn json(&self, method: &str, path: &str, media: &str, body: Option<&Value>) -> Result<Value> {
        let body = self.send(method, path, media, body)?.into_body().into_with_config().read_to_vec()?;
        Ok(serde_json::from_slice(&body)?)
    }

    fn send(&self, method: &str, path: &str, media: &str, body: Option<&Value>) -> Result<Response<Body>> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Accept", JSON);
        let response = match body {
            Some(body) => self.agent.run(request.header("Content-Type", media).body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        }
        .with_context(|| format!("{method} {path}"))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status().as_u16();
        let body = response.into_body().read_to_string()?;
        let status: Value = serde_json::from_str(&body).unwrap_or_default();
        let message = status["message"].as_str().unwrap_or(&body).to_owned();
        Err(Refusal { code, message }.into())
    }
}

/// A JSON string, or nothing for a field that is absent.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array, or nothing for a field that is absent.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The entry of `status.conditions` with this type.
pub fn condition<'a>(object: &'a Value, type_: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == type_)
}
