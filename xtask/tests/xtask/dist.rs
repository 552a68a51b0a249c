//! The files of a release, made from stand-ins for the programs. `cargo xtask e2e` installs from real ones.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::api::{items, text};
use testkit::process::output;
use testkit::{tools, workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TWO_ARCHITECTURES: &str = "--programs=amd64 --programs=arm64";
const PLACES: &str = "--image=registry.example.com:5000/dba/operator --url=https://example.com/v1/";

/// A folder with programs in `amd64` and `arm64` that are no more than an ELF header, and are not executable.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        for (architecture, machine) in [("amd64", 62), ("arm64", 183)] {
            fs::create_dir(dir.path().join(architecture)).unwrap();
            for program in ["ystream-operator", "kubectl-ystream"] {
                let header = [&b"\x7fELF"[..], &[0; 14], &[machine, 0]].concat();
                fs::write(dir.path().join(architecture).join(program), header).unwrap();
            }
        }
        Self(dir)
    }

    fn with_release() -> Self {
        let folder = Self::new();
        folder.dist(&format!("{PLACES} {TWO_ARCHITECTURES} --out=out")).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, program: impl AsRef<Path>, line: &str) -> Result<String, String> {
        output(Command::new(program.as_ref()).current_dir(&self.0).args(line.split(' '))).map_err(|it| it.to_string())
    }

    fn dist(&self, line: &str) -> Result<String, String> {
        self.run(env!("CARGO_BIN_EXE_xtask"), &format!("dist {line}"))
    }

    fn schema(&self, kind: &str) -> PathBuf {
        self.path(&format!("out/{}_v1alpha1.json", kind.to_lowercase()))
    }

    /// Helm is the validator: it checks a chart's values against any JSON schema.
    fn validate(&self, manifest: &Value) -> Result<String, String> {
        fs::create_dir_all(self.path("chart")).unwrap();
        fs::write(self.path("chart/Chart.yaml"), "{apiVersion: v2, name: schema, version: 1.0.0}").unwrap();
        fs::write(self.path("chart/values.yaml"), manifest.to_string()).unwrap();
        fs::copy(self.schema(text(&manifest["kind"])), self.path("chart/values.schema.json")).unwrap();
        self.run(tools::helm().unwrap(), "template chart")
    }
}

fn documents(path: impl AsRef<Path>) -> Vec<Value> {
    let yaml = fs::read_to_string(path).unwrap();
    serde_saphyr::from_multiple(&yaml).unwrap()
}

fn manifests(path: &Path) -> Vec<Value> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| manifests(&entry.unwrap().path())).collect();
    }
    let all = if path.extension().is_some_and(|it| it == "yaml") { documents(path) } else { Vec::new() };
    all.into_iter().filter(|it| text(&it["apiVersion"]).starts_with("ystream.dev/")).collect()
}

fn patterns(schema: &Value) -> Vec<&str> {
    let inner = schema.as_object().into_iter().flat_map(|fields| fields.values()).flat_map(patterns);
    schema["pattern"].as_str().into_iter().chain(inner).collect()
}

#[test]
fn krew_gets_an_archive_for_each_architecture_and_every_file_has_a_checksum() {
    let folder = Folder::with_release();
    let sums = fs::read_to_string(folder.path("out/SHA256SUMS")).unwrap();
    assert_eq!(sums.lines().count(), fs::read_dir(folder.path("out")).unwrap().count() - 1);

    let krew = documents(folder.path("out/ystream.yaml")).remove(0);
    assert_eq!(krew["spec"]["version"], format!("v{VERSION}"));
    assert_eq!(items(&krew["spec"]["platforms"]).len(), 2);
    for (platform, architecture) in items(&krew["spec"]["platforms"]).iter().zip(["amd64", "arm64"]) {
        let name = format!("ystream-operator-{VERSION}-linux-{architecture}.tar.gz");
        assert_eq!(platform["selector"]["matchLabels"]["arch"], architecture);
        assert_eq!(platform["uri"], format!("https://example.com/v1/{name}"));
        assert!(sums.contains(&format!("{}  {name}\n", text(&platform["sha256"]))), "{sums}");

        let listing = folder.run("tar", &format!("-tvf out/{name}")).unwrap();
        let entries: Vec<_> = listing.lines().map(|line| (&line[..10], line.rsplit(' ').next().unwrap())).collect();
        let [program, file] = ["-rwxr-xr-x", "-rw-r--r--"];
        assert_eq!(entries, [(program, "ystream-operator"), (program, text(&platform["bin"])), (file, "LICENSE")]);
    }
}

#[test]
fn the_manifest_has_the_namespace_first_the_crds_and_the_image_that_was_given() {
    let objects = documents(Folder::with_release().path("out/install.yaml"));
    let of_kind = |kind: &str| objects.iter().filter(|it| it["kind"] == kind).collect::<Vec<_>>();
    assert_eq!(of_kind("Namespace"), [&objects[0]]);
    assert_eq!(of_kind("CustomResourceDefinition").len(), 3);
    let deployment = of_kind("Deployment")[0];
    assert_eq!(deployment["metadata"]["namespace"], objects[0]["metadata"]["name"]);
    assert_eq!(deployment["metadata"]["labels"]["app.kubernetes.io/managed-by"], "kubectl");
    let image = &deployment["spec"]["template"]["spec"]["containers"][0]["image"];
    assert_eq!(text(image), format!("registry.example.com:5000/dba/operator:{VERSION}"));
}

#[test]
fn wrong_arguments_are_refused_with_the_reason() {
    let folder = Folder::new();
    fs::create_dir(folder.path("mixed")).unwrap();
    for (from, program) in [("amd64", "ystream-operator"), ("arm64", "kubectl-ystream")] {
        fs::copy(folder.path(from).join(program), folder.path("mixed").join(program)).unwrap();
    }
    for (line, reason) in [
        (format!("--image=operator:1 --url=https://example.com {TWO_ARCHITECTURES} --out=a"), "no scheme, tag"),
        (format!("--image=Dba/operator --url=https://example.com {TWO_ARCHITECTURES} --out=b"), "lower case"),
        (format!("--image=operator --url=example.com {TWO_ARCHITECTURES} --out=c"), "https://"),
        (format!("{PLACES} {TWO_ARCHITECTURES} --out=amd64"), "is not empty"),
        (format!("{PLACES} --programs=amd64 --programs=amd64 --out=d"), "two folders for amd64"),
        (format!("{PLACES} --programs=mixed --out=e"), "different architectures"),
        (format!("{PLACES} --programs=absent --out=f"), "absent/ystream-operator"),
    ] {
        let error = folder.dist(&line).unwrap_err();
        assert!(error.contains(reason), "{line}: {error}");
    }
}

#[test]
fn the_schemas_accept_every_example_and_flag_mistakes() {
    let folder = Folder::with_release();
    let examples = manifests(&workspace::root().join("examples"));
    for kind in ["YashanDatabase", "YStreamService", "YStreamMaintenance"] {
        assert!(examples.iter().any(|it| it["kind"] == kind), "no example has a {kind}");
    }
    for example in &examples {
        folder.validate(example).unwrap_or_else(|error| panic!("{error}\n{example}"));
    }

    let service = manifests(&workspace::root().join("examples/minimal.yaml")).remove(0);
    for (parent, field, value, complaint) in [
        ("", "specs", json!({}), "specs"),
        ("/metadata", "label", json!({}), "label"),
        ("/spec", "databaseRefs", json!({"name": "prod"}), "databaseRefs"),
        ("/spec/scope", "table", json!(["SALES.ORDERS"]), "'table'"),
        ("/spec/scope", "tables", json!(["ORDERS"]), "/spec/scope/tables/0"),
        ("/spec", "retention", json!({"maxArchiveSize": true}), "maxArchiveSize"),
    ] {
        let mut wrong = service.clone();
        wrong.pointer_mut(parent).unwrap()[field] = value;
        let error = folder.validate(&wrong).unwrap_err();
        assert!(error.contains(complaint), "{field}: {error}");
    }
}

#[test]
fn the_patterns_are_valid_in_ecmascript_and_accept_the_same_names_as_the_crds() {
    let folder = Folder::with_release();
    let names =
        ["SALES", "SALES.ORDERS", r#""a.b"."c*""#, "销售.订单", "A.B.C", "A,B", "S.%", r#""A"#, "*", "db-1", ""];
    for crd in documents(workspace::root().join("crds/ystream.dev.yaml")) {
        let schema = documents(folder.schema(text(&crd["spec"]["names"]["kind"]))).remove(0);
        let (originals, converted) = (patterns(&crd["spec"]["versions"][0]), patterns(&schema));
        assert!(!originals.is_empty() && originals.len() == converted.len());
        for (original, converted) in originals.into_iter().zip(converted) {
            let in_cluster = regex::Regex::new(original).unwrap();
            let in_editor = regress::Regex::with_flags(converted, "u").unwrap_or_else(|it| panic!("{converted}: {it}"));
            for name in names {
                assert_eq!(in_editor.find(name).is_some(), in_cluster.is_match(name), "{name:?} in {converted}");
            }
        }
    }
}
