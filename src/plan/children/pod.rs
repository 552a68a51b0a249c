//! The capture pod: the user's template, pinned to one instance.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Map, Value, json};

use super::{
    observed::Pod,
    pin::{INSTANCE_LABEL, PASSWORD, PIN, Pin, SERVER, SOURCES, TEMPLATE, verbatim},
    preset::{ESCAPED_KEYS, Preset},
    scheduling,
    stamp::{SecretFacts, Sources, Stamp},
};
use crate::{
    api::{Capture, DEFAULT_KEYS},
    plan::{
        resource::{Part, Resource},
        state::PodChange,
        step::Step,
        text::{digest, few},
    },
};

const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];
const NO_BACKUP: &str = "velero.io/exclude-from-backup";
/// The entry of [`Sources`] for the client's login.
const CREDENTIALS: &str = "credentials";

/// An object that is missing now has no entry, since a new pod could not start without it.
pub fn sources(resource: &Resource, secret: &SecretFacts, followed: &BTreeMap<Part, Stamp>) -> Sources {
    let entry = |(part, _): (Part, bool)| Some((part.to_string(), followed.get(&part)?.clone()));
    resource.followed().filter_map(entry).chain([(CREDENTIALS.into(), secret.stamp.clone())]).collect()
}

/// What a capture pod is made from.
pub struct PodPlan<'a> {
    pin: &'a Pin<'a>,
    capture: &'a Capture,
    pub secret: &'a SecretFacts,
    sources: Sources,
    /// A digest of the inputs and not of the pod, so that a new release restarts none.
    pub template: String,
}

impl<'a> PodPlan<'a> {
    pub fn new(
        pin: &'a Pin,
        capture: &'a Capture,
        secret: &'a SecretFacts,
        followed: &BTreeMap<Part, Stamp>,
    ) -> Result<Self, String> {
        capture.template.check()?;
        let plan =
            Self { pin, capture, secret, sources: sources(pin.resource, secret, followed), template: String::new() };
        Ok(Self { template: plan.digest(&secret.stamp), ..plan })
    }

    fn digest(&self, credentials: &Stamp) -> String {
        let Capture { template, credentials_secret: given, containers, .. } = self.capture;
        let mut inputs =
            vec![template.value(), json!(self.pin.instance.scheduling), json!(given.name), json!(credentials.object)];
        let marks = &self.pin.resource.spec.children;
        let keys = [&given.username_key, &given.password_key];
        // The first release had none of these, so their defaults must not count.
        let later = json!([keys, containers, marks.labels, marks.annotations]);
        if later != json!([DEFAULT_KEYS, [], {}, {}]) {
            inputs.push(later);
        }
        // A client reads its list of tables only when it starts.
        if !self.pin.filter.is_empty() {
            inputs.push(json!(self.pin.filter));
        }
        if let Some(preset) = self.capture.preset {
            inputs.push(json!([preset, self.pin.list_by_file]));
        }
        digest(inputs.into())
    }

    /// Whether this pod was made from the same template and login, perhaps from a Secret that has been made again since.
    pub fn made(&self, pod: &Pod) -> bool {
        let then = pod.sources.get(CREDENTIALS).filter(|then| then.same_content(&self.secret.stamp));
        pod.template == self.template || then.is_some_and(|then| pod.template == self.digest(then))
    }

    /// Why this pod has to be replaced, if it has.
    pub fn change(&self, pod: &Pod) -> Option<PodChange> {
        if !self.made(pod) {
            return Some(PodChange::Template);
        }
        let mut followed = self.sources.iter().filter(|(name, _)| *name != CREDENTIALS);
        followed.find_map(|(name, now)| match pod.sources.get(name) {
            Some(then) if then.same_content(now) => None,
            Some(_) => Some(PodChange::Content(name.clone())),
            None => Some(PodChange::UnknownContent(name.clone())),
        })
    }

    /// For a pod with no [`Self::change`]: gives it back its owner, and today's stamps of the same content.
    pub fn mend(&self, pod: &Pod) -> Step {
        let sources: Sources = pod.sources.clone().into_iter().chain(self.sources.clone()).collect();
        let annotations = [(TEMPLATE.into(), self.template.clone()), (SOURCES.into(), json!(sources).to_string())];
        let owner_references = if pod.owned { None } else { self.pin.identity(&pod.id.key).owner_references };
        let metadata = ObjectMeta { annotations: Some(annotations.into()), owner_references, ..ObjectMeta::default() };
        Step::MendPod(pod.id.clone(), metadata.into())
    }

    /// The step that comes before the pod, when it needs a copy of its Secret.
    pub fn trim(&self) -> Option<Step> {
        let names = &self.pin.resource.children;
        self.secret.needs_copy(self.pin.resource).then(|| Step::TrimSecret {
            from: self.capture.credentials_secret.source(&names.pod),
            copy: self.pin.metadata(&names.config_map).into(),
        })
    }

    pub fn render(&self) -> Result<Value, String> {
        let Self { pin, capture, template, sources, .. } = self;
        let given = capture.template.value();
        let mut fields = given.as_object().into_iter().flat_map(Map::keys);
        if let Some(field) = fields.find(|field| !["metadata", "spec"].contains(&field.as_str())) {
            return Err(format!("capture.template has the field {field}; a pod template has only metadata and spec"));
        }
        let mut spec = given["spec"].as_object().cloned().ok_or("capture.template needs a spec, with containers")?;
        if capture.preset.is_some() {
            let (secret, keys) = self.login();
            let login = (secret, if self.secret.expands { ESCAPED_KEYS } else { keys });
            Preset { pin, login }.apply(&mut spec, &capture.containers)?;
        }
        self.add_variables(&mut spec)?;
        if let Some(extra) = &pin.instance.scheduling {
            scheduling::narrow(&mut spec, extra)
                .map_err(|why| format!("the scheduling of instance {}: {why}", pin.instance.name))?;
        }

        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": pin.identity(&pin.resource.children.pod)});
        pod["spec"] = spec.into();
        let meta = &mut pod["metadata"];
        let children = json!(pin.resource.spec.children);
        meta["labels"][INSTANCE_LABEL] = json!(pin.instance.name);
        meta["annotations"] = json!({PIN: pin.digest(), SERVER: pin.resource.name, TEMPLATE: template, SOURCES: json!(sources).to_string()});
        for field in ["labels", "annotations"] {
            for (name, value) in
                [&given["metadata"][field], &children[field]].into_iter().filter_map(Value::as_object).flatten()
            {
                if meta[field].get(name).is_none() {
                    meta[field][name] = value.clone();
                }
            }
        }
        // A pod that is restored into another cluster would attach to production.
        if meta["labels"].get(NO_BACKUP).is_none() {
            meta["labels"][NO_BACKUP] = json!("true");
        }
        Ok(pod)
    }

    /// The name of the Secret that the pod reads, and its keys for the user and the password.
    fn login(&self) -> (&str, [&str; 2]) {
        let given = &self.capture.credentials_secret;
        if self.secret.needs_copy(self.pin.resource) {
            (&self.pin.resource.children.config_map.name, DEFAULT_KEYS)
        } else {
            (&given.name, [&given.username_key, &given.password_key])
        }
    }

    /// Every container learns where the service runs. Only the client gets the login.
    fn add_variables(&self, spec: &mut Map<String, Value>) -> Result<(), String> {
        let clients = &self.capture.containers;
        let (source, keys) = self.login();
        let place = self.pin.variables().map(|(name, value)| json!({"name": name, "value": verbatim(&value)}));
        let login = [("YSTREAM_USER", keys[0]), (PASSWORD, keys[1])]
            .map(|(name, key)| json!({"name": name, "valueFrom": {"secretKeyRef": {"name": source, "key": key}}}));

        let lists = spec.iter_mut().filter(|(field, _)| CONTAINER_LISTS.contains(&field.as_str()));
        let mut names = Vec::new();
        for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(Value::as_object_mut) {
            let name = container.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
            let is_client = clients.is_empty() || clients.contains(&name);
            names.push(name);
            let own = scheduling::list(container, "env")?;
            let reserved = |own: &&Value| place.iter().chain(&login).any(|ours| ours["name"] == own["name"]);
            if let Some(variable) = own.iter().find(reserved) {
                return Err(format!(
                    "capture.template sets {}, which the operator provides; remove it",
                    variable["name"]
                ));
            }
            own.splice(..0, place.iter().chain(login.iter().filter(|_| is_client)).cloned());
        }
        match clients.iter().find(|client| !names.contains(client)) {
            Some(unknown) => Err(format!(
                "capture.containers names {unknown}, but capture.template has no such container; choose from: {}",
                few(names, ", ")
            )),
            None => Ok(()),
        }
    }
}
