//! The capture pod: the user's template, pinned to one instance.

use serde_json::{Map, Value, json};

use super::{
    pin::{INSTANCE_LABEL, PIN, Pin, SERVER, TEMPLATE},
    scheduling,
};
use crate::{
    api::Capture,
    plan::{step::Step, text::digest},
};

/// What the planner may know of a Secret.
#[derive(Clone, Debug, PartialEq)]
pub struct SecretFacts {
    /// Changes with the credentials. Salted with the Secret's UID, so that it gives nothing away to
    /// someone who cannot read the Secret.
    pub fingerprint: String,
    pub ends_in_newline: bool,
}

impl SecretFacts {
    pub fn new(uid: &str, values: [&str; 2]) -> Self {
        Self {
            fingerprint: digest(json!([uid, values])),
            ends_in_newline: values.iter().any(|value| value.ends_with(['\n', '\r'])),
        }
    }
}

/// What a capture pod is made from.
pub struct PodPlan<'a> {
    pin: &'a Pin<'a>,
    capture: &'a Capture,
    pub secret: &'a SecretFacts,
    /// A digest of the inputs and not of the pod, so that a new release restarts none.
    pub template: String,
}

impl<'a> PodPlan<'a> {
    pub fn new(pin: &'a Pin, capture: &'a Capture, secret: &'a SecretFacts) -> Result<Self, String> {
        capture.template.check()?;
        let given = &capture.credentials_secret.name;
        let template = digest(json!([capture.template.value(), pin.instance.scheduling, given, secret.fingerprint]));
        Ok(Self { pin, capture, secret, template })
    }

    /// The step that comes before the pod, when its Secret ends in a newline. A reference hands the
    /// pod the value as it is, and a password with a newline is a wrong one.
    pub fn trim(&self) -> Option<Step> {
        let names = &self.pin.resource.children;
        self.secret.ends_in_newline.then(|| Step::TrimSecret {
            from: names.pod.sibling(&self.capture.credentials_secret.name),
            copy: self.pin.metadata(&names.config_map).into(),
        })
    }

    pub fn render(&self) -> Result<Value, String> {
        let Self { pin, capture, template, .. } = self;
        let (names, given) = (&pin.resource.children, capture.template.value());
        let source =
            if self.secret.ends_in_newline { &names.config_map.name } else { &capture.credentials_secret.name };
        let mut variables: Vec<_> =
            pin.variables().map(|(name, value)| json!({"name": name, "value": verbatim(&value)})).into();
        for (name, key) in [("YSTREAM_USER", "username"), ("YSTREAM_PASSWORD", "password")] {
            variables.push(json!({"name": name, "valueFrom": {"secretKeyRef": {"name": source, "key": key}}}));
        }

        let mut fields = given.as_object().into_iter().flat_map(Map::keys);
        if let Some(field) = fields.find(|field| !["metadata", "spec"].contains(&field.as_str())) {
            return Err(format!("capture.template has the field {field}; a pod template has only metadata and spec"));
        }
        let mut spec = given["spec"].as_object().cloned().ok_or("capture.template needs a spec, with containers")?;
        for (_, containers) in
            spec.iter_mut().filter(|(field, _)| ["initContainers", "containers"].contains(&field.as_str()))
        {
            for container in containers.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
                let own = scheduling::list(container, "env")?;
                if let Some(variable) = own.iter().find(|own| variables.iter().any(|ours| ours["name"] == own["name"]))
                {
                    return Err(format!(
                        "capture.template sets {}, which the operator provides; remove it",
                        variable["name"]
                    ));
                }
                own.splice(..0, variables.iter().cloned());
            }
        }
        if let Some(extra) = &pin.instance.scheduling {
            scheduling::narrow(&mut spec, extra)
                .map_err(|why| format!("the scheduling of instance {}: {why}", pin.instance.name))?;
        }

        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": pin.metadata(&names.pod)});
        pod["spec"] = spec.into();
        let meta = &mut pod["metadata"];
        meta["labels"][INSTANCE_LABEL] = json!(pin.instance.name);
        meta["annotations"] = json!({PIN: pin.digest(), SERVER: pin.resource.name, TEMPLATE: template});
        for field in ["labels", "annotations"] {
            for (name, value) in given["metadata"][field].as_object().into_iter().flatten() {
                if meta[field].get(name).is_none() {
                    meta[field][name] = value.clone();
                }
            }
        }
        Ok(pod)
    }
}

/// Kubernetes expands `$(NAME)` in a value, and turns `$$` into `$`.
fn verbatim(value: &str) -> String {
    if value.contains("$(") || value.contains("$$") { value.replace('$', "$$") } else { value.into() }
}
