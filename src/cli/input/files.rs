//! Manifests, as `kubectl apply -f` takes them. Objects of other kinds are passed over.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Read},
    net::IpAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::Input;
use crate::{
    api::{Database, DatabaseSpec, Key, Kind, Meta, Object, Ref},
    plan::{resource::Resource, text::few},
};

/// An object, and the file that it is in.
struct Manifest {
    file: String,
    body: Value,
}

pub fn load(paths: &[PathBuf], namespace: Option<&str>) -> Result<Input> {
    let mut manifests = Vec::new();
    for path in paths {
        for file in files(path).with_context(|| format!("cannot read {}", path.display()))? {
            let name = if file == Path::new("-") { "standard input".into() } else { file.display().to_string() };
            let bodies = documents(&file).with_context(|| format!("cannot read {name}"))?;
            manifests.extend(bodies.into_iter().map(|body| Manifest { file: name.clone(), body }));
        }
    }
    let of = |kind: Kind| manifests.iter().filter(move |it| it.body["kind"] == kind.names().1);
    // As with kubectl, what names no namespace goes into one and the same.
    let referred = of(Kind::Service).find_map(|it| it.body["spec"]["databaseRef"]["namespace"].as_str());
    let own = of(Kind::Database).find_map(|it| it.body["metadata"]["namespace"].as_str());
    let namespace = namespace.or(own).or(referred).unwrap_or("default");
    let keyed = |kind| {
        let mut all = BTreeMap::new();
        for manifest in of(kind) {
            let key = manifest.key(namespace)?;
            if let Some(other) = all.insert(key.clone(), manifest).filter(|other| other.body != manifest.body) {
                bail!("{kind} {key} is in {} and again, differently, in {}; keep one", other.file, manifest.file);
            }
        }
        Ok(all)
    };
    let kinds = [Kind::Database, Kind::Service, Kind::Maintenance].map(|kind| kind.names().1);
    let ours = |it: &&Manifest| it.body["apiVersion"].as_str().is_some_and(|it| it.starts_with("ystream.dev/"));
    if let Some(Manifest { file, body }) =
        manifests.iter().filter(ours).find(|it| kinds.iter().all(|kind| it.body["kind"] != *kind))
    {
        bail!("{file}: there is no kind {}; write one of {}", body["kind"], kinds.join(", "));
    }

    let databases = keyed(Kind::Database)?;
    let database: Database = match Vec::from_iter(&databases)[..] {
        [(key, manifest)] => manifest.parse(Kind::Database, key)?,
        [] => bail!("the files have no YashanDatabase; add its manifest with -f"),
        _ => bail!("the files have several YashanDatabases ({}); give one at a time", few(databases.keys(), ", ")),
    };
    check_instances(&database.spec).with_context(|| format!("YashanDatabase {}", database.meta.key()))?;
    let (mut resources, mut strays) = (Vec::new(), Vec::new());
    for (key, manifest) in keyed(Kind::Service)? {
        let resource = Resource::new(manifest.parse(Kind::Service, &key)?);
        match resource.database == *database.meta.key() {
            true => resources.push(resource),
            false => strays.push((key, resource.database)),
        }
    }
    let secrets = keyed(Kind::Secret)?.into_iter().map(|(key, manifest)| (key, Some(manifest.body.clone()))).collect();
    Ok(Input {
        database,
        resources,
        ledger: None,
        notes: Vec::new(),
        strays,
        secrets,
        place: "in the files; add its manifest with -f",
    })
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.is_file() && file.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json")
    });
    files.sort();
    Ok(files)
}

fn documents(file: &Path) -> Result<Vec<Value>> {
    let mut bytes = Vec::new();
    if file == Path::new("-") {
        io::stdin().read_to_end(&mut bytes)
    } else {
        fs::File::open(file)?.read_to_end(&mut bytes)
    }?;
    let (text, mut bodies) = (decode(&bytes)?, Vec::new());
    for document in serde_yaml::Deserializer::from_str(&text) {
        // The parser's own message could quote a password.
        let invalid = |error: serde_yaml::Error| {
            let place = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            anyhow!("it is not valid YAML{}", place.unwrap_or_default())
        };
        let mut yaml = serde_yaml::Value::deserialize(document).map_err(invalid)?;
        yaml.apply_merge().map_err(invalid)?;
        match serde_json::to_value(yaml).map_err(|_| anyhow!("it has a key that is not text"))? {
            mut list if list["kind"] == "List" => {
                bodies.extend(list["items"].as_array_mut().map(std::mem::take).into_iter().flatten())
            }
            body => bodies.push(body),
        }
    }
    Ok(bodies)
}

/// Windows writes a mark at the start, and PowerShell writes UTF-16. kubectl takes both.
fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.into()).ok(),
    };
    text.context("it is not UTF-8 text; save it as that")
}

impl Manifest {
    fn key(&self, namespace: &str) -> Result<Key> {
        let Self { file, body } = self;
        let name = body["metadata"]["name"].as_str();
        let name = name
            .with_context(|| format!("{file}: a {} has no metadata.name", body["kind"].as_str().unwrap_or_default()))?;
        Ok(Key::new(body["metadata"]["namespace"].as_str().unwrap_or(namespace), name))
    }

    fn parse<Spec: DeserializeOwned, Status: Default>(&self, kind: Kind, key: &Key) -> Result<Object<Spec, Status>> {
        let (place, version) = (format!("{}: {kind} {key}", self.file), kind.names().0);
        ensure!(self.body["apiVersion"] == version, "{place}: its apiVersion has to be {version}");
        // The API server drops a field that is null.
        let (spec, mut unknown) = (without_nulls(&self.body["spec"]), Vec::new());
        let mut note = |path: serde_ignored::Path| unknown.push(format!("spec.{}", path.to_string().replace("?.", "")));
        let spec = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&spec, &mut note));
        ensure!(unknown.is_empty(), "{place}: there is no field {}", few(unknown, ", "));
        let spec = spec.map_err(|error| {
            anyhow!("{place}: {}: {}", format!("spec.{}", error.path()).trim_end_matches('.'), error.inner())
        })?;
        let id = Ref { kind, key: key.clone(), uid: format!("{kind} {key}") };
        Ok(Object {
            meta: Meta { id, generation: 1, ..Meta::new(kind, &Default::default()) },
            spec,
            status: Status::default(),
        })
    }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name.clone(), without_nulls(it))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// As much of the schema as decides where a password is sent.
fn check_instances(spec: &DatabaseSpec) -> Result<()> {
    ensure!(!spec.instances.is_empty(), "spec.instances is empty; list every instance");
    let mut names = BTreeSet::new();
    for instance in &spec.instances {
        let (name, host) = (&instance.name, &instance.host);
        ensure!(names.insert(name), "two instances have the name {name:?}");
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        ensure!(
            is_name || host.parse::<IpAddr>().is_ok(),
            "the host {host:?} is not one host name or IP address; the port has its own field"
        );
        ensure!((1..=65535).contains(&instance.port), "the port {} is not from 1 to 65535", instance.port);
    }
    Ok(())
}
