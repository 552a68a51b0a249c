//! A YStreamService, with its names worked out and its text parsed.

use std::{fmt, str::FromStr};

use super::{
    include_list::{self, IncludeList},
    names::Names,
    text::digest,
};
use crate::{
    api::{
        CheckName, ClientFilter, DEFAULT_KEYS, Finding, Key, Kind, MOVE_TO, Meta, Object, Preflight, RESTART, RETRY,
        ServiceSpec, ServiceStatus, Size, Source, Use,
    },
    connect::ConnectorId,
    yashan::{
        call::Parameter,
        filter::{self, Filter, Pattern},
        names::{Ident, MAX_BYTES, Scn, ServerName},
        scope::Scope,
        view::Config,
    },
};

/// How many ConfigMaps, Secrets and single keys one pod may follow. Each is read when it changes.
const FOLLOWED: usize = 100;

/// The longest namespace that Kubernetes takes.
const NAMESPACE_BYTES: usize = 63;
/// The longest name of an object, and the longest key in a ConfigMap or a Secret.
const NAME_BYTES: usize = 253;

/// How long a filter may be. The ledger keeps the filter of every service.
pub const FILTER_BYTES: usize = 2048;

/// What a pod reads from a ConfigMap or a Secret: one key, or all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub kind: Kind,
    pub object: Key,
    pub key: Option<String>,
}

/// Pods carry this text, so it must stay the same.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(key) = &self.key {
            write!(f, "key {key} of ")?;
        }
        write!(f, "{} {}", self.kind, self.object.name)
    }
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub meta: Meta,
    pub spec: ServiceSpec,
    pub status: ServiceStatus,
    pub database: Key,
    /// What the spec says, until [`super::moves::name_services`] has looked at the ledger.
    pub name: ServerName,
    pub children: Names,
    /// An error here leaves a service that already runs as it is.
    pub wanted: Result<Wanted, String>,
}

#[derive(Clone, Debug)]
pub struct Wanted {
    /// An empty scope is `allTables`.
    pub config: Config,
    pub filter: Filter,
    pub user: ConnectUser,
    pub start_scn: Option<Scn>,
    /// See [`include_list::bytes`].
    pub list_bytes: usize,
    /// The first name that only a GBK or GB18030 database can have, with its field.
    pub too_long_in_utf8: Option<String>,
}

impl Wanted {
    /// The list for a client, without the heartbeat table.
    pub fn list(&self) -> IncludeList<'_> {
        IncludeList { scope: &self.config.scope, filter: &self.filter, heartbeat: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConnectUser {
    /// The user in the capture Secret or, with no pod, any user.
    Unset,
    Anyone,
    Only(Ident),
}

impl Resource {
    pub fn new(Object { meta, spec, status }: Object<ServiceSpec, ServiceStatus>) -> Self {
        let key = meta.key();
        let namespace = spec.database_ref.namespace.as_ref().unwrap_or(&key.namespace);
        let children = Names::of(key);
        let name = match &spec.server_name {
            Some(given) => ServerName(given.clone()),
            None => Names::default_server(key),
        };
        let wanted = wanted(&spec).and_then(|wanted| {
            include_list::check_client(&spec, wanted.list(), wanted.list_bytes)?;
            include_list::check(&spec, &children, wanted.list_bytes)?;
            Ok(wanted)
        });
        Self { database: Key::new(namespace, &spec.database_ref.name), name, wanted, children, meta, spec, status }
    }

    /// Without the spec's own text of the scope, which takes several times the memory of `wanted`.
    pub fn slim(mut self) -> Self {
        self.spec.scope.tables = Default::default();
        self.spec.scope.schemas = Default::default();
        self
    }

    pub fn key(&self) -> &Key {
        self.meta.key()
    }

    pub fn allows(&self, check: CheckName) -> bool {
        self.spec.allow_findings.contains(&check)
    }

    pub fn allows_finding(&self, finding: &Finding) -> bool {
        self.spec.allow_findings.iter().any(|check| check.name() == finding.check)
    }

    /// Whether a finding keeps it from being created or edited.
    pub fn is_blocked_by(&self, finding: &Finding) -> bool {
        finding.blocking && self.spec.preflight == Preflight::Enforce && !self.allows_finding(finding)
    }

    /// Whether it does without a check that cannot be made.
    pub fn accepts_unchecked(&self) -> bool {
        self.spec.preflight == Preflight::Warn || self.allows(CheckName::NotChecked)
    }

    /// The digest of its template, if that has several containers and names none as the client.
    pub fn shared_login(&self) -> Option<String> {
        let capture = self.spec.capture.as_ref()?;
        let is_shared = capture.containers.is_empty() && capture.template.containers() > 1;
        is_shared.then(|| digest(capture.template.value()))
    }

    pub fn moved_from(&self) -> Option<Key> {
        let from = self.spec.moved_from.as_ref()?;
        Some(Key::new(from.namespace.as_ref().unwrap_or(&self.key().namespace), &from.name))
    }

    /// The resource that its annotation names, or why that names none.
    pub fn move_to(&self) -> Option<Result<Key, String>> {
        let text = self.meta.annotation(MOVE_TO)?.trim();
        let (namespace, name) = text.split_once('/').unwrap_or((&self.key().namespace, text));
        if is_spelled_as_name(namespace, NAMESPACE_BYTES) && is_spelled_as_name(name, NAME_BYTES) {
            Some(Ok(Key::new(namespace, name)))
        } else {
            Some(Err(format!("the annotation {MOVE_TO} does not name a YStreamService; write NAMESPACE/NAME")))
        }
    }

    /// Whether its service has a name that the spec does not give.
    pub fn inherits_name(&self) -> bool {
        self.spec.server_name.is_none() && self.name != Names::default_server(self.key())
    }

    /// Whether its client may connect through the Kubernetes Service. A capture pod is given the instance's own address.
    pub fn may_use_dns_service(&self) -> bool {
        self.spec.children.service && self.spec.capture.is_none()
    }

    pub fn capture_secret(&self) -> Option<Source> {
        self.spec.capture.as_ref().map(|capture| capture.credentials_secret.source(self.key()))
    }

    /// The login in the copy of that Secret, which exists if the pod cannot use the values as they are.
    pub fn trimmed_secret(&self) -> Source {
        Source { secret: self.children.config_map.clone(), keys: DEFAULT_KEYS.map(Into::into) }
    }

    /// What replaces its pod when it changes, and whether a pod starts without that. Its own ConfigMap
    /// changes only when the pod is replaced anyway.
    pub fn followed(&self) -> impl Iterator<Item = (Part, bool)> {
        let others = followed(&self.spec).filter(|used| used.name != self.children.config_map.name);
        others.take(FOLLOWED).map(|used| {
            let part = Part { kind: used.kind, object: self.key().sibling(&used.name), key: used.key.clone() };
            (part, used.optional)
        })
    }

    /// What the ledger keeps of its restart annotation.
    pub fn restart(&self) -> Option<String> {
        self.meta.annotation(RESTART).map(|value| digest(value.into()))
    }

    pub fn retry_digest(&self) -> String {
        digest(self.meta.annotation(RETRY).into())
    }

    pub fn connector(&self) -> Option<ConnectorId> {
        self.spec.connector.as_ref().map(|spec| ConnectorId::new(spec, self.key()))
    }

    /// Every Secret that its pod would get.
    pub fn pod_secrets(&self) -> impl Iterator<Item = Key> {
        let capture = self.spec.capture.iter();
        let names = capture.flat_map(|capture| capture.template.secrets().chain([&capture.credentials_secret.name]));
        names.map(|name| self.key().sibling(name))
    }
}

/// Whether a text has only the characters of a Kubernetes name, and fits.
fn is_spelled_as_name(text: &str, most_bytes: usize) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte);
    (1..=most_bytes).contains(&text.len()) && text.bytes().all(is_allowed)
}

/// What the template reads from ConfigMaps and Secrets, under `restartOnChange`.
fn followed(spec: &ServiceSpec) -> impl Iterator<Item = &Use> {
    let capture = spec.capture.iter().filter(|capture| capture.restart_on_change);
    capture.flat_map(|capture| capture.template.uses()).filter(|used| can_exist(used))
}

/// The name becomes part of a URL, so one that no object can have is never asked for.
fn can_exist(used: &Use) -> bool {
    let name = &used.name;
    name.starts_with(char::is_alphanumeric)
        && name.len() <= NAME_BYTES
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
        && used.key.as_ref().is_none_or(|key| key.len() <= NAME_BYTES)
}

fn parse<T: FromStr<Err = String>>(field: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|error| format!("{field}: {error}"))
}

/// Parses a spec. An error names the first field that is wrong.
pub fn wanted(spec: &ServiceSpec) -> Result<Wanted, String> {
    check_capture(spec)?;
    let scope = scope(spec)?;
    let spill = spec.parameters.txn_lcr_spill_threshold;
    if !(Size(32 << 10)..=Size(1 << 40)).contains(&spill) {
        return Err(format!("parameters.txnLcrSpillThreshold is {}; give a size from 32K to 1T", spill.exact()));
    }
    let parameters = Parameter::ALL.map(|parameter| (parameter, parameter.of(&spec.parameters))).into();
    let filter = match &spec.scope.client_filter {
        Some(given) => filter(given)?,
        None => Filter::default(),
    };
    let user = match spec.connect_user.as_deref().map(str::trim) {
        None => ConnectUser::Unset,
        Some("*") => ConnectUser::Anyone,
        Some(name) => ConnectUser::Only(parse("connectUser", name)?),
    };
    let start_scn = match &spec.start_scn {
        Some(text) => Some(parse("startScn", text)?),
        None => None,
    };
    let list_bytes = include_list::bytes(&scope, &filter);
    let too_long_in_utf8 = too_long_in_utf8(&scope, &user);
    let config = Config { scope, spelled: None, parameters };
    Ok(Wanted { config, filter, user, start_scn, list_bytes, too_long_in_utf8 })
}

fn too_long_in_utf8(scope: &Scope, user: &ConnectUser) -> Option<String> {
    let tables = scope.tables.pairs().flat_map(|(schema, table)| [schema.as_str(), table]);
    let mut names: Vec<_> = tables.map(|name| ("scope.tables", name)).collect();
    names.extend(scope.schemas.iter().map(|schema| ("scope.schemas", schema.as_str())));
    if let ConnectUser::Only(user) = user {
        names.push(("connectUser", user.as_str()));
    }
    let (field, name) = names.into_iter().find(|(_, name)| name.len() > MAX_BYTES)?;
    Some(format!("{field}: '{name}'"))
}

fn check_capture(spec: &ServiceSpec) -> Result<(), String> {
    let Some(capture) = &spec.capture else { return Ok(()) };
    capture.template.check()?;
    capture.template.check_metadata()?;
    if followed(spec).count() > FOLLOWED {
        return Err(format!(
            "capture.restartOnChange watches at most {FOLLOWED} references to ConfigMaps and Secrets; use fewer in \
             capture.template"
        ));
    }
    Ok(())
}

fn scope(spec: &ServiceSpec) -> Result<Scope, String> {
    let scope = Scope {
        tables: spec.scope.tables.iter().map(|text| parse("scope.tables", text)).collect::<Result<_, _>>()?,
        schemas: spec.scope.schemas.iter().map(|text| parse("scope.schemas", text)).collect::<Result<_, _>>()?,
    };
    // The CRD refuses this too. It is checked again because an empty list would capture everything.
    if scope.is_empty() != spec.scope.all_tables {
        return Err("scope needs either tables and schemas, or allTables: true".into());
    }
    Ok(scope)
}

fn filter(given: &ClientFilter) -> Result<Filter, String> {
    let filter = Filter {
        include: patterns("scope.clientFilter.include", &given.include)?,
        exclude: patterns("scope.clientFilter.exclude", &given.exclude)?,
        ignores_case: false,
    };
    // As it would be stored in mysql mode, which is the longer form.
    let bytes = serde_json::json!(Filter { ignores_case: true, ..filter.clone() }).to_string().len();
    if bytes > FILTER_BYTES {
        return Err(format!(
            "scope.clientFilter takes {bytes} bytes, and may take {FILTER_BYTES}; use wider patterns, or name the \
             tables in scope.tables"
        ));
    }
    Ok(filter)
}

fn patterns(field: &str, texts: &[String]) -> Result<Vec<Pattern>, String> {
    let patterns = texts.iter().map(|text| parse(field, text)).collect::<Result<_, _>>()?;
    Ok(filter::sorted(patterns))
}
