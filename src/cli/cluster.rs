//! The cluster, as the commands see it: one namespace, answers that are safe to print, and errors for a person.

use anyhow::{Context, Result, anyhow};
use kube::{
    Config,
    api::{ListParams, Patch},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::output::defuse;
pub use crate::kubernetes::config::choices;
use crate::{
    api::{Key, Kind, Meta, Object, PLUGIN_MANAGER, Span, json::items},
    kubernetes::{self, Client, Connections, Creation, Echo, Settings, config},
    plan::{ledger::Ledger, text::plain},
};

#[derive(clap::Args)]
#[group(id = "cluster-flags")]
pub struct Flags {
    /// The namespace. Default: that of the context.
    #[arg(short, long, global = true, value_name = "NAME", value_parser = object_name)]
    pub namespace: Option<String>,
    #[command(flatten)]
    pub access: config::Flags,
    /// How long one request may take. 0 is no limit.
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = request_timeout)]
    request_timeout: Span,
}

/// A name becomes part of a URL's path.
pub fn object_name(text: &str) -> Result<String, String> {
    let valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    if !valid {
        let why =
            "give the name that kubectl get shows, of lower-case letters, digits, - and .; a namespace goes after -n";
        return Err(why.into());
    }
    Ok(text.into())
}

/// As in kubectl, a bare number is seconds.
fn request_timeout(text: &str) -> Result<Span, String> {
    match text.parse::<u32>() {
        Ok(seconds) => Ok(Span::seconds(seconds.into())),
        Err(_) => text.parse(),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no permission: {0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("this cluster has no YStream resource types; install the operator, or choose another --context")]
    NotInstalled,
    #[error("the cluster does not accept your credentials; log in again, or check the token")]
    Unauthorized,
    #[error("the cluster refused: {0}")]
    Refused(String),
    #[error("the cluster at {address} cannot be reached: {why}")]
    Unreachable { address: String, why: String },
    #[error("the cluster at {address} answers, but TLS fails: {why}")]
    NoTls { address: String, why: String },
}

/// Turns a lack of permission into `None`, for what a command can do without.
pub fn if_permitted<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Forbidden(_)) => Ok(None),
        other => other.map(Some),
    }
}

pub struct Cluster {
    client: Client,
    /// For messages.
    address: String,
    timeout: Span,
    pub namespace: String,
    /// Answers are left as they are, and not made safe to print.
    pub verbatim: bool,
}

impl Cluster {
    pub async fn connect(flags: &Flags) -> Result<Self> {
        let config = flags.access.config().await?;
        let address = address(&config);
        let namespace = flags.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        let connections = Connections::new(config).context("the kubeconfig cannot be used")?;
        let timeout = flags.request_timeout;
        let limit = if timeout.0.is_zero() { None } else { Some(timeout.0.unsigned_abs()) };
        let settings = Settings { manager: PLUGIN_MANAGER, timeout: limit, echo: Echo::Whole };
        Ok(Self { client: Client::new(connections, settings), address, timeout, namespace, verbatim: false })
    }

    pub fn key(&self, name: &str) -> Key {
        Key::new(&self.namespace, name)
    }

    /// In one namespace, or in all.
    pub async fn list(&self, kind: Kind, namespace: Option<&str>) -> Result<Vec<Value>, Error> {
        self.select(kind, namespace, &ListParams::default()).await
    }

    /// The same, by labels or by fields.
    pub async fn select(&self, kind: Kind, namespace: Option<&str>, filter: &ListParams) -> Result<Vec<Value>, Error> {
        self.take_in_all(self.client.list(kind, namespace, filter).await)
    }

    pub async fn namespaces(&self) -> Result<Vec<String>, Error> {
        Ok(names_of(&self.take_in_all(self.client.namespaces().await)?))
    }

    /// Those in this namespace, as far as they can be had.
    pub async fn names(&self, kind: Kind) -> Vec<String> {
        names_of(&self.list(kind, Some(&self.namespace)).await.unwrap_or_default())
    }

    pub async fn get(&self, kind: Kind, key: &Key) -> Result<Option<Value>, Error> {
        match self.take_in(self.client.get(kind, key).await) {
            Err(Error::NotFound(_)) => Ok(None),
            other => other.map(Some),
        }
    }

    /// As [`Self::get`], with an error that helps to find the right name.
    pub async fn require(&self, kind: Kind, name: &str) -> Result<Value> {
        if let Some(object) = self.get(kind, &self.key(name)).await? {
            return Ok(object);
        }
        Err(self.missing(kind, name).await)
    }

    pub async fn missing(&self, kind: Kind, name: &str) -> anyhow::Error {
        let hint = self.hint(kind, name).await;
        anyhow!("there is no {kind} {name} in namespace {}{hint}", self.namespace)
    }

    async fn hint(&self, kind: Kind, name: &str) -> String {
        let here = self.names(kind).await;
        if !here.is_empty() {
            return choices(here);
        }
        let everywhere = self.list(kind, None).await.unwrap_or_default();
        match everywhere.iter().find(|object| object["metadata"]["name"] == name) {
            Some(object) => format!("; try -n {}", object["metadata"]["namespace"].as_str().unwrap_or_default()),
            None => String::new(),
        }
    }

    pub async fn create(&self, kind: Kind, namespace: &str, object: &Value, how: Creation) -> Result<Value, Error> {
        self.take_in(self.client.create(kind, namespace, object, how).await)
    }

    /// The object that a JSON patch would give. Nothing is stored.
    pub async fn try_patch(&self, kind: Kind, key: &Key, patch: &json_patch::Patch) -> Result<Value, Error> {
        self.take_in(self.client.try_patch(kind, key, &Patch::Json(patch.clone())).await)
    }

    pub async fn may(&self, verb: &str, kind: Kind, namespace: &str) -> Result<bool, Error> {
        let answer = self.client.may(verb, kind, namespace).await.map_err(|error| self.explain(error));
        Ok(if_permitted(answer)?.unwrap_or(false))
    }

    /// A merge patch.
    pub async fn patch(&self, kind: Kind, key: &Key, fields: &Value) -> Result<Value, Error> {
        self.take_in(self.client.patch(kind, key, &Patch::Merge(fields)).await)
    }

    /// A merge patch of fields that Git may set too. A field keeps its last writer as its owner, and a server-side
    /// apply, as by Helm 4, fails on a field that another owns. So this gives up what the plugin owns.
    pub async fn patch_and_disown(&self, kind: Kind, key: &Key, fields: &Value) -> Result<Value, Error> {
        const TRIES: usize = 5;
        let patched = self.patch(kind, key, fields).await?;
        let mut latest = patched.clone();
        for _ in 0..TRIES {
            let Some(patch) = disowning(&latest) else { break };
            match self.client.patch(kind, key, &Patch::Json(patch)).await {
                // Another write has moved the entry.
                Err(kubernetes::Error::Invalid(_)) => latest = self.get(kind, key).await?.unwrap_or_default(),
                answer => latest = self.take_in(answer)?,
            }
        }
        Ok(patched)
    }

    fn take_in(&self, answer: Result<Value, kubernetes::Error>) -> Result<Value, Error> {
        let mut object = answer.map_err(|error| self.explain(error))?;
        if !self.verbatim {
            defuse(&mut object);
        }
        Ok(object)
    }

    fn take_in_all(&self, answer: Result<Vec<Value>, kubernetes::Error>) -> Result<Vec<Value>, Error> {
        let mut objects = answer.map_err(|error| self.explain(error))?;
        if !self.verbatim {
            objects.iter_mut().for_each(defuse);
        }
        Ok(objects)
    }

    fn explain(&self, error: kubernetes::Error) -> Error {
        use kubernetes::Error as Cause;
        let unreachable = |why: String| Error::Unreachable { address: self.address.clone(), why };
        match error {
            Cause::Unauthorized(_) => Error::Unauthorized,
            Cause::Forbidden(message) => Error::Forbidden(message),
            Cause::NotFound { names_object: false, .. } => Error::NotInstalled,
            Cause::NotFound { message, .. } => Error::NotFound(message),
            Cause::BadRequest(message)
            | Cause::Conflict(message)
            | Cause::Invalid(message)
            | Cause::OtherStatus(message)
            | Cause::NotSent(message) => Error::Refused(plain(&message)),
            Cause::Unavailable(message) => unreachable(message),
            Cause::Unreachable(error) => match config::tls_refusal(&*error) {
                Some(why) => Error::NoTls { address: self.address.clone(), why },
                None => unreachable(anyhow!(*error).root_cause().to_string()),
            },
            Cause::TimedOut => unreachable(format!("no answer in {}", self.timeout)),
            Cause::Unreadable(_) => unreachable("its answer is not JSON".into()),
        }
    }
}

/// The patch that empties the plugin's entry among an object's managed fields, if it has one.
fn disowning(object: &Value) -> Option<json_patch::Patch> {
    let index =
        items(&object["metadata"]["managedFields"]).iter().position(|entry| entry["manager"] == PLUGIN_MANAGER)?;
    let entry = format!("/metadata/managedFields/{index}");
    let operations = json!([
        {"op": "test", "path": format!("{entry}/manager"), "value": PLUGIN_MANAGER},
        {"op": "replace", "path": format!("{entry}/fieldsV1"), "value": {}},
    ]);
    serde_json::from_value(operations).ok()
}

fn address(config: &Config) -> String {
    let url = config.cluster_url.to_string();
    let server = url.trim_end_matches('/');
    let Some(proxy) = config.proxy_url.as_ref().and_then(|url| url.authority()) else { return server.into() };
    // What comes before the host may be a password.
    let host = proxy.as_str().rsplit_once('@').map_or(proxy.as_str(), |(_login, host)| host);
    format!("{server} (through the proxy {host})")
}

fn names_of(objects: &[Value]) -> Vec<String> {
    objects.iter().filter_map(|object| object["metadata"]["name"].as_str()).map(String::from).collect()
}

pub fn parse<Spec: DeserializeOwned, Status: DeserializeOwned + Default>(
    kind: Kind,
    body: &Value,
) -> Result<Object<Spec, Status>> {
    let meta = Meta::of(kind, body);
    let key = meta.key().clone();
    Object::parse(meta, body)
        .map_err(|error| anyhow!("{kind} {key} cannot be read by this release of the plugin: {error}"))
}

pub fn parse_ledger(config_map: Value) -> Result<Ledger> {
    kubernetes::ledger::parse(&serde_json::from_value(config_map)?).map_err(anyhow::Error::msg)
}
