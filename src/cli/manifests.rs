//! Manifests, as `kubectl apply -f` takes them.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    api::{Key, Kind, Meta, Object, Ref},
    plan::text::few,
};

const OUR_KINDS: [Kind; 3] = [Kind::Database, Kind::Service, Kind::Maintenance];
/// The path that means standard input.
const STDIN: &str = "-";

/// An object, and the file that it is in.
pub struct Manifest {
    pub file: String,
    pub body: Value,
}

pub struct Manifests(pub Vec<Manifest>);

impl Manifests {
    pub fn read(paths: &[PathBuf], recursive: bool) -> Result<Self> {
        let mut manifests = Vec::new();
        for path in paths {
            for file in files(path, recursive).with_context(|| format!("cannot read {}", path.display()))? {
                manifests.extend(read_file(&file)?);
            }
        }
        for manifest in &manifests {
            manifest.check_kind()?;
        }
        Ok(Self(manifests))
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Manifest> {
        self.0.iter().filter(move |it| it.body["kind"] == kind.names().1)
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
                    other.file,
                    manifest.file
                );
            }
        }
        Ok(all)
    }
}

fn files(path: &Path, recursive: bool) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let path = entry.path();
        // A link to a folder is not followed, since it may lead in a circle.
        if recursive && entry.file_type()?.is_dir() {
            found.extend(files(&path, true)?);
        } else if path.is_file() && matches!(path.extension().and_then(OsStr::to_str), Some("yaml" | "yml" | "json")) {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

fn read_file(file: &Path) -> Result<Vec<Manifest>> {
    let name = if file == Path::new(STDIN) { "standard input".into() } else { file.display().to_string() };
    let bodies = documents(file).with_context(|| format!("cannot read {name}"))?;
    let objects = bodies.into_iter().filter(|body| !body.is_null());
    Ok(objects.map(|body| Manifest { file: name.clone(), body }).collect())
}

/// The YAML documents of a file. A `List` gives its items.
fn documents(file: &Path) -> Result<Vec<Value>> {
    let text = decode(&read_bytes(file)?)?;
    let mut bodies = Vec::new();
    for document in serde_yaml::Deserializer::from_str(&text) {
        let mut yaml = serde_yaml::Value::deserialize(document).map_err(invalid_yaml)?;
        yaml.apply_merge().map_err(invalid_yaml)?;
        let mut body = serde_json::to_value(yaml).map_err(|_| anyhow!("it has a key that is not text"))?;
        if body["kind"] != "List" {
            bodies.push(body);
        } else if let Value::Array(items) = body["items"].take() {
            bodies.extend(items);
        }
    }
    Ok(bodies)
}

fn read_bytes(file: &Path) -> io::Result<Vec<u8>> {
    if file != Path::new(STDIN) {
        return fs::read(file);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The parser's own message could quote a password.
fn invalid_yaml(error: serde_yaml::Error) -> anyhow::Error {
    match error.location() {
        Some(at) => anyhow!("it is not valid YAML at line {}, column {}", at.line(), at.column()),
        None => anyhow!("it is not valid YAML"),
    }
}

/// Windows writes a mark at the start, and PowerShell writes UTF-16. kubectl takes both.
fn decode(bytes: &[u8]) -> Result<String> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.into()).ok(),
    };
    text.context("it is not UTF-8 text; save it as UTF-8")
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, _odd_byte) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).ok()
}

impl Manifest {
    /// An object of another kind is ignored, so a misspelt kind of ours would go unnoticed.
    fn check_kind(&self) -> Result<()> {
        let Self { file, body } = self;
        let kinds = OUR_KINDS.map(|kind| kind.to_string());
        let is_in_our_group = body["apiVersion"].as_str().is_some_and(|version| version.starts_with("ystream.dev/"));
        if is_in_our_group && !kinds.iter().any(|kind| body["kind"] == *kind) {
            bail!("{file}: there is no kind {}; write one of {}", body["kind"], kinds.join(", "));
        }
        Ok(())
    }

    fn key(&self, default_namespace: &str) -> Result<Key> {
        let metadata = &self.body["metadata"];
        let Some(name) = metadata["name"].as_str() else {
            bail!("{}: a {} has no metadata.name", self.file, self.body["kind"].as_str().unwrap_or_default());
        };
        let namespace = metadata["namespace"].as_str().filter(|namespace| !namespace.is_empty());
        Ok(Key::new(namespace.unwrap_or(default_namespace), name))
    }

    pub fn parse<Spec: DeserializeOwned, Status: Default>(
        &self,
        kind: Kind,
        key: &Key,
    ) -> Result<Object<Spec, Status>> {
        let spec = spec(kind, &self.body).with_context(|| format!("{}: {kind} {key}", self.file))?;
        let id = Ref { kind, key: key.clone(), uid: format!("{kind} {key}") };
        Ok(Object {
            meta: Meta { id, generation: 1, ..Meta::new(kind, &Default::default()) },
            spec,
            status: Status::default(),
        })
    }
}

/// An object's spec, which may have no field that is unknown.
pub fn spec<Spec: DeserializeOwned>(kind: Kind, body: &Value) -> Result<Spec> {
    let version = kind.names().0;
    ensure!(body["apiVersion"] == version, "its apiVersion must be {version}");
    let given = without_nulls(&body["spec"]);
    let mut unknown = Vec::new();
    // The library marks each `Option` on a path with `?`.
    let mut note = |path: serde_ignored::Path| unknown.push(format!("spec.{}", path.to_string().replace("?.", "")));
    let spec = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&given, &mut note));
    ensure!(unknown.is_empty(), "there is no field {}", few(unknown, ", "));
    spec.map_err(|error| {
        let is_root = error.path().iter().next().is_none();
        let field = if is_root { "spec".to_owned() } else { format!("spec.{}", error.path()) };
        anyhow!("{field}: {}", error.inner())
    })
}

/// The API server drops a field that is null.
pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, field)| !field.is_null());
            given.map(|(name, field)| (name.clone(), without_nulls(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}
