//! Whether kubectl and the API server would take a manifest. The API server is asked in a dry run. That needs the
//! permission to write, which a pull request's CI should not have, so its checks are also made here.

use std::{collections::BTreeMap, sync::LazyLock};

use anyhow::{Result, anyhow, bail, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::apply::ANNOTATION_BYTES;
use crate::{
    api::{
        Key, Kind,
        admission::{Admission, Fault},
        json::metadata,
    },
    cli::{
        cluster::{Cluster, Error},
        manifests::{self, DECRYPT, Manifest, Manifests},
    },
    kubernetes::Creation,
    plan::{resource, text::few},
};

const DNS_NAME: &str = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
const LABEL_WORD: &str = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
static NAME: LazyLock<Regex> = LazyLock::new(|| whole(DNS_NAME));
static LABEL_KEY: LazyLock<Regex> = LazyLock::new(|| whole(&format!("({DNS_NAME}/)?{LABEL_WORD}")));
static LABEL_VALUE: LazyLock<Regex> = LazyLock::new(|| whole(&format!("({LABEL_WORD})?")));
const LONGEST_NAME: usize = 253;

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("^{pattern}$")).expect("the patterns are constants")
}

pub enum Answer {
    /// As the API server would store it, after its webhooks.
    Accepted(Value),
    /// The API server was not asked, and no fault is known.
    Plausible(Value),
    Refused(anyhow::Error),
}

pub struct Validator<'a> {
    cluster: &'a Cluster,
    admission: Admission,
    /// The namespace of -n.
    flag: Option<&'a str>,
    /// The Namespaces in the files. They may not exist yet.
    namespaces: Vec<String>,
    /// By verb, kind and namespace.
    permissions: BTreeMap<(&'static str, Kind, String), bool>,
}

impl<'a> Validator<'a> {
    pub fn new(cluster: &'a Cluster, manifests: &Manifests, flag: Option<&'a str>) -> Result<Self> {
        let namespaces = manifests.all().iter().filter(|manifest| manifest.body["kind"] == "Namespace");
        let names = namespaces.filter_map(|manifest| manifest.body["metadata"]["name"].as_str());
        let namespaces = names.map(String::from).collect();
        Ok(Self { cluster, admission: Admission::new()?, flag, namespaces, permissions: BTreeMap::new() })
    }

    /// `body` is the manifest with what others have set.
    pub async fn ask<Spec: DeserializeOwned>(
        &mut self,
        kind: Kind,
        key: &Key,
        manifest: &Manifest,
        body: Value,
        live: Option<&Value>,
    ) -> Result<Answer> {
        if let Err(why) = self.check_envelope(kind, key, manifest, live) {
            return Ok(Answer::Refused(why));
        }
        let fault = self.check_content::<Spec>(kind, &body, live).err();
        Ok(match (self.dry_run(kind, key, &body, live).await?, fault) {
            (Some(Ok(stored)), _) => Answer::Accepted(stored),
            // Our words also say what to write.
            (_, Some(why)) => Answer::Refused(why),
            (Some(Err(why)), None) => Answer::Refused(anyhow!(why)),
            (None, None) => Answer::Plausible(body),
        })
    }

    /// What decides whether a request is made, and for which object.
    fn check_envelope(&self, kind: Kind, key: &Key, manifest: &Manifest, live: Option<&Value>) -> Result<()> {
        ensure!(!manifest.is_encrypted(), "it {DECRYPT}");
        let version = kind.names().0;
        ensure!(manifest.body["apiVersion"] == version, "its apiVersion must be {version}");
        ensure!(
            NAME.is_match(&key.name) && key.name.len() <= LONGEST_NAME,
            "metadata.name may have up to {LONGEST_NAME} lower-case letters, digits, - and ., and must begin and end \
             with a letter or a digit"
        );
        if let Some(flag) = self.flag {
            ensure!(key.namespace == flag, "its namespace differs from -n {flag}; leave out -n");
        }
        let metadata: ObjectMeta = manifests::strictly(&manifest.body, "metadata")?;
        let Some(live) = live else { return Ok(()) };
        for (field, given) in [("uid", metadata.uid), ("resourceVersion", metadata.resource_version)] {
            let is_stale = given.is_some_and(|given| !given.is_empty() && live["metadata"][field] != given);
            ensure!(!is_stale, "metadata.{field} differs from the cluster's; remove it");
        }
        Ok(())
    }

    fn check_content<Spec: DeserializeOwned>(&self, kind: Kind, body: &Value, live: Option<&Value>) -> Result<()> {
        for field in body.as_object().into_iter().flat_map(|fields| fields.keys()) {
            let is_known = ["apiVersion", "kind", "metadata", "spec", "status"].contains(&field.as_str());
            ensure!(is_known, "there is no field {field}; it may belong under spec or metadata");
        }
        check_metadata(&manifests::strictly(body, "metadata")?)?;
        manifests::spec::<Spec>(kind, body)?;

        let mut body = body.clone();
        body["status"] = live.map_or(json!({}), |live| live["status"].clone());
        let faults = self.admission.faults(kind, &body, live);
        if faults.is_empty() {
            return Ok(());
        }
        // The operator's own words for a name are clearer than a pattern.
        if faults.iter().all(|fault| matches!(fault, Fault::Pattern(_)))
            && let Ok(spec) = serde_json::from_value(body["spec"].clone())
            && let Err(why) = resource::wanted(&spec)
        {
            bail!(why);
        }
        bail!(few(faults.iter().map(Fault::message), "; "))
    }

    /// The object, or why it is refused. `None` if the API server cannot be asked.
    async fn dry_run(
        &mut self,
        kind: Kind,
        key: &Key,
        body: &Value,
        live: Option<&Value>,
    ) -> Result<Option<Result<Value, String>>> {
        if !self.may(if live.is_some() { "patch" } else { "create" }, kind, &key.namespace).await? {
            return Ok(None);
        }
        let answer = match live {
            Some(live) => self.cluster.try_patch(kind, key, &patch(body, live)?).await,
            None => {
                let how = Creation { dry_run: true, strict: true };
                self.cluster.create(kind, &key.namespace, &without_version(body), how).await
            }
        };
        match answer {
            Ok(stored) => Ok(Some(Ok(stored))),
            Err(Error::NotFound(_)) if self.namespaces.contains(&key.namespace) => Ok(None),
            Err(Error::NotFound(why) | Error::Forbidden(why) | Error::Refused(why)) => Ok(Some(Err(why))),
            Err(other) => Err(other.into()),
        }
    }

    async fn may(&mut self, verb: &'static str, kind: Kind, namespace: &str) -> Result<bool> {
        let question = (verb, kind, namespace.to_owned());
        if let Some(known) = self.permissions.get(&question) {
            return Ok(*known);
        }
        let is_permitted = self.cluster.may(verb, kind, namespace).await?;
        self.permissions.insert(question, is_permitted);
        Ok(is_permitted)
    }
}

fn check_metadata(metadata: &ObjectMeta) -> Result<()> {
    const WORD: &str = "up to 63 letters, digits, -, _ and ., with a letter or a digit at each end";
    for (name, value) in metadata.labels.iter().flatten() {
        ensure!(LABEL_KEY.is_match(name), "the name of the label {name:?} must be {WORD}, after any prefix");
        ensure!(LABEL_VALUE.is_match(value), "the value of the label {name} must be {WORD}");
    }
    let mut bytes = 0;
    for (name, value) in metadata.annotations.iter().flatten() {
        let is_valid = LABEL_KEY.is_match(&name.to_lowercase());
        ensure!(is_valid, "the name of the annotation {name:?} must be {WORD}, after any prefix");
        bytes += name.len() + value.len();
    }
    ensure!(bytes <= ANNOTATION_BYTES, "its annotations have more than {ANNOTATION_BYTES} bytes");
    for name in metadata.finalizers.iter().flatten() {
        ensure!(LABEL_KEY.is_match(name), "the finalizer {name:?} must be {WORD}, after any prefix");
    }
    Ok(())
}

/// kubectl removes that from an object that it creates.
fn without_version(body: &Value) -> Value {
    let mut body = body.clone();
    if let Some(metadata) = body["metadata"].as_object_mut() {
        metadata.remove("resourceVersion");
    }
    body
}

/// Replaces each field of `live` that `body` has. The labels that others have added stay.
fn patch(body: &Value, live: &Value) -> Result<json_patch::Patch> {
    let mut labels = json!(metadata(live).labels.unwrap_or_default());
    json_patch::merge(&mut labels, &json!(metadata(body).labels.unwrap_or_default()));
    // A manifest without a spec or annotations removes them.
    let mut values = BTreeMap::from([("/spec".to_owned(), json!({})), ("/metadata/annotations".into(), json!({}))]);
    for (parent, object) in [("", body), ("/metadata", &body["metadata"])] {
        for (name, value) in object.as_object().into_iter().flatten() {
            values.insert(format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1")), value.clone());
        }
    }
    values.remove("/metadata");
    values.insert("/metadata/labels".into(), labels);
    let operations = values.into_iter().map(|(path, value)| json!({"op": "add", "path": path, "value": value}));
    Ok(serde_json::from_value(operations.collect())?)
}
