//! Manifests, as `kubectl apply` takes them. What kubectl would read differently is refused, with the cause.

mod fields;
mod sources;
mod yaml;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::yaml::{Allowance, Document, Unreadable};
pub use self::{
    fields::{spec, strictly, without_nulls},
    sources::Flags,
};
use crate::api::{Key, Kind, Meta, Object, Ref};

const OUR_KINDS: [Kind; 3] = [Kind::Database, Kind::Service, Kind::Maintenance];
const HELM_ADVICE: &str = ". If this is a Helm template, give -f the output of helm template";
pub const DECRYPT: &str = "is encrypted with SOPS; give -f the output of sops --decrypt";

/// An object, and where it is written.
pub struct Manifest {
    /// The file and the line.
    pub place: String,
    pub body: Value,
}

pub struct Manifests(Vec<Manifest>);

impl Manifests {
    pub fn read(flags: &Flags) -> Result<Self> {
        let mut manifests = Self(Vec::new());
        let mut allowance = Allowance::default();
        for source in flags.sources()? {
            let name = source.name();
            let text = source.text().with_context(|| format!("cannot read {name}"))?;
            if let Err(error) = manifests.add_file(&name, &text, &mut allowance) {
                let may_be_template = text.contains("{{");
                bail!("cannot read {error:#}{}", if may_be_template { HELM_ADVICE } else { "" });
            }
        }
        ensure!(
            !manifests.0.is_empty(),
            "the input has no manifests. If another command produces them, that command may have failed"
        );
        Ok(manifests)
    }

    fn add_file(&mut self, name: &str, text: &str, allowance: &mut Allowance) -> Result<()> {
        let documents = yaml::documents(text, allowance)
            .map_err(|Unreadable { line, cause }| anyhow!("{name}, line {line}: {cause}"))?;
        for Document { line, body } in documents {
            let place = format!("{name}, line {line}");
            self.add(&place, body).with_context(|| place.clone())?;
        }
        Ok(())
    }

    /// For kubectl, whatever has `items` is a list.
    fn add(&mut self, place: &str, mut body: Value) -> Result<()> {
        check_type(&body)?;
        match body.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items.into_iter().try_for_each(|item| self.add(place, item)),
            Some(Value::Null) => Ok(()),
            Some(_) => bail!("items must be a list of objects"),
            None => {
                check_kind(&body)?;
                self.0.push(Manifest { place: place.into(), body });
                Ok(())
            }
        }
    }

    pub fn all(&self) -> &[Manifest] {
        &self.0
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Manifest> {
        self.0.iter().filter(move |manifest| manifest.is(kind))
    }

    /// Those of one kind, each once. What names no namespace goes into this one.
    pub fn keyed(&self, kind: Kind, namespace: &str) -> Result<BTreeMap<Key, &Manifest>> {
        let mut all = BTreeMap::new();
        for manifest in self.of(kind) {
            let key = manifest.key(namespace)?;
            if let Some(other) = all.insert(key.clone(), manifest)
                && other.body != manifest.body
            {
                bail!(
                    "{kind} {key} has two different manifests, one in {} and one in {}; keep only one manifest",
                    other.place,
                    manifest.place
                );
            }
        }
        Ok(all)
    }
}

/// A document whose kind cannot be told may be one of ours.
fn check_type(body: &Value) -> Result<()> {
    ensure!(body.is_object(), "it is not a manifest, but text or a list; separate manifests with ---");
    let text = |field: &str| body[field].as_str().filter(|text| !text.is_empty());
    let Some(kind) = text("kind") else { bail!("it has no kind, so it is not a manifest") };
    let Some(version) = text("apiVersion") else { bail!("it has no apiVersion, so it is not a manifest") };
    ensure!(!kind.starts_with("ENC["), "it {DECRYPT}");
    ensure!(!version.starts_with("kustomize.config.k8s.io/"), "it is for Kustomize; give its folder to -k");
    Ok(())
}

/// An object of another kind is ignored, so a misspelt kind of ours would go unnoticed.
fn check_kind(body: &Value) -> Result<()> {
    let kinds = OUR_KINDS.map(|kind| kind.names().1);
    let kind = body["kind"].as_str().unwrap_or_default();
    let is_in_our_group = body["apiVersion"].as_str().is_some_and(|version| version.starts_with("ystream.dev/"));
    let looks_like_ours = is_in_our_group || kinds.iter().any(|ours| ours.eq_ignore_ascii_case(kind));
    ensure!(!looks_like_ours || kinds.contains(&kind), "there is no kind {kind:?}; write one of {}", kinds.join(", "));
    Ok(())
}

impl Manifest {
    fn is(&self, kind: Kind) -> bool {
        self.body["kind"] == kind.names().1
    }

    pub fn is_encrypted(&self) -> bool {
        self.body["sops"].is_object()
    }

    /// The namespace that it names.
    pub fn namespace(&self) -> Option<&str> {
        self.body["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    pub fn key(&self, default_namespace: &str) -> Result<Key> {
        let Some(name) = self.body["metadata"]["name"].as_str() else {
            let kind = self.body["kind"].as_str().unwrap_or_default();
            bail!("{}: the {kind} needs a metadata.name, and it must be text", self.place);
        };
        Ok(Key::new(self.namespace().unwrap_or(default_namespace), name))
    }

    pub fn parse<Spec: DeserializeOwned, Status: Default>(
        &self,
        kind: Kind,
        key: &Key,
    ) -> Result<Object<Spec, Status>> {
        ensure!(!self.is_encrypted(), "{}: {kind} {key} {DECRYPT}", self.place);
        let spec = spec(kind, &self.body).with_context(|| format!("{}: {kind} {key}", self.place))?;
        let id = Ref { kind, key: key.clone(), uid: format!("{kind} {key}") };
        Ok(Object {
            meta: Meta { id, generation: 1, ..Meta::new(kind, &Default::default()) },
            spec,
            status: Status::default(),
        })
    }

    /// A Secret or a ConfigMap, as the API server would store it. That takes base64 with line breaks, as Kustomize
    /// writes it.
    pub fn with_plain_base64(&self) -> Value {
        let mut body = self.body.clone();
        let field = if self.is(Kind::Secret) { "data" } else { "binaryData" };
        for value in body[field].as_object_mut().into_iter().flat_map(|entries| entries.values_mut()) {
            if let Value::String(text) = value {
                text.retain(|character| !matches!(character, '\r' | '\n'));
            }
        }
        without_nulls(&body)
    }
}
