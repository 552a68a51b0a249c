//! The forms that a manifest can have. `reading.rs` gives each to kubectl and to `plan`.

use std::fs;

use testkit::workspace;

pub struct Form {
    pub name: String,
    pub bytes: Vec<u8>,
    /// The words with which the manual lists it as a difference, if it is one.
    pub listed_as: Option<&'static str>,
}

const HEAD: &str = "apiVersion: ystream.dev/v1alpha1\nkind: YStreamService\n";
const NAMED: &str = "metadata:\n  name: orders\n";
const SPEC: &str = "spec:\n  databaseRef: {name: prod}\n  scope: {tables: [SALES.ORDERS]}\n";
const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}\n";
const JSON: &str = r#"{"apiVersion": "ystream.dev/v1alpha1", "kind": "YStreamService", "metadata": {"name": "orders"},
"spec": {"databaseRef": {"name": "prod"}, "scope": {"tables": ["SALES.ORDERS"]}}}"#;

const RARE: &str = "A rare spelling";
const SERVER_ONLY: &str = "What only the API server knows";

fn form(text: impl Into<String>) -> Form {
    let text = text.into();
    let name = text.replace(HEAD, "").replace(NAMED, "…").replace(SPEC, "…").chars().take(200).collect();
    Form { name, bytes: text.into_bytes(), listed_as: None }
}

impl Form {
    fn listed(self, words: &'static str) -> Self {
        Self { listed_as: Some(words), ..self }
    }
}

fn plain() -> String {
    format!("{HEAD}{NAMED}{SPEC}")
}

fn in_spec(lines: &str) -> Form {
    form(format!("{}  {lines}\n", plain()))
}

fn in_metadata(lines: &str) -> Form {
    form(format!("{HEAD}{NAMED}  {lines}\n{SPEC}"))
}

/// A template takes any value, so the comparison is only about how it is read.
fn in_template(entries: &str) -> Form {
    in_spec(&format!("capture:\n    credentialsSecret: {{name: cdc}}\n    template:\n      spec:\n        {entries}"))
}

pub fn scalars() -> Vec<Form> {
    let mut forms = Vec::new();
    for values in [
        "no, No, NO, yes, on, Off, y, N, True, FALSE, ~, null, Null, 'no', \"0440\"",
        "0440, 0o440, 0x1F, -0x1F, 0b101, 1_200, +12, -0, 00, 9007199254740993",
        "1.0, 1e3, 1E3, 1.5, .5, -.5, 1., 1.5e+3",
        "1:30, 2024-01-01, 2024-01-01T10:00:00Z, 1.2.3, 1e, 0x, _1, =, inf, nan, Infinity",
        "!!str 12, !!int '12', !!float 1, !!bool 'true', !!binary aGk=, !custom text",
        r#""\x41\u8ba2\U0001F600\t\N\_", 'it''s'"#,
    ] {
        forms.push(in_template(&format!("values: [{values}]")));
    }
    for value in [
        "08",
        "nULL",
        ".inf",
        ".nan",
        "+.5",
        "123456789012345678901234567890",
        "-0o17",
        "! 12",
        "|\n          a\n          b\n",
        ">-\n          a\n          b",
        "a\n          b",
        "\"a\n          b\"",
        "a # comment",
        "a#b",
        "@a",
        "*a",
        "%a",
        "a: b",
        "- a",
    ] {
        forms.push(in_template(&format!("value: {value}")));
    }
    forms.extend(["on: a", "12: a", "1.5: a", "010: a", "~: a", "? [a]\n        : b"].map(in_template));
    for value in ["12_", "1__2", "0_8", "1_0.5", "0X1F", "0O17", "1e999", "yEs", "tRUE", r#""\/""#, "\"a\"# b"] {
        forms.push(in_template(&format!("value: {value}")).listed(RARE));
    }
    forms.push(in_template("'<<': a").listed(RARE));
    forms
}

pub fn fields() -> Vec<Form> {
    let mut forms = Vec::from(
        [
            "suspend: no",
            "suspend: 'false'",
            "suspend:",
            "suspend: 0",
            "serverName: NO",
            "serverName: 'NO'",
            "serverName: 12",
            "serverName: ''",
            "startScn: 12",
            "startScn: '12'",
            "state: running",
            "incarnation: 2.0",
            "incarnation: 2.5",
            "incarnation: '2'",
            "parameters: {txnAgeSpillThreshold: 1_200}",
            "parameters: {txnLcrSpillThreshold: 1e6}",
            "parameters: {txnLcrSpillThreshold: 1.5}",
            "parameters: {parallelism: 4294967297}",
            "parameters: []",
            "placement: {maxLag: 30}",
            "retention: {idleTimeout: 1 day}",
            "allowFindings: [NotChecked, NotChecked]",
            "allowFindings: [null]",
            "allowFindings: NotChecked",
            "children: {labels: {version: 1.2}}",
            "children: {labels: {version: null}}",
            "capture: {credentialsSecret: {name: cdc}, template: text}",
            "Suspend: true",
            "unknown:",
            "incarnation: 1\n  incarnation: 2",
            "incarnation: 1\n  <<: {incarnation: 2}",
            "<<: {incarnation: 2}\n  incarnation: 3",
            "<<: [{incarnation: 2}, {incarnation: 3, suspend: true}]",
            "<<: {incarnation: 2}\n  <<: {incarnation: 3}",
            "<<: {<<: {incarnation: 2}}",
            "<<:",
            "children: {labels: &marks {team: a}, annotations: {<<: *marks, more: b}}",
        ]
        .map(in_spec),
    );
    forms.extend(
        [
            "namesapce: cdc",
            "namespace: other",
            "namespace: ''",
            "labels: {version: 1.2}",
            "labels: {version: '1.2'}",
            "labels: {version: null}",
            "labels: {team: a b}",
            "labels: {a/b/c: d}",
            "labels: {Example.com/team: a}",
            "labels: [a]",
            "annotations: {wave: 2}",
            "annotations: {ystream.dev/abandon: true}",
            "annotations: {Example.com/Note: a b}",
            "annotations: {a b: c}",
            "creationTimestamp: null",
            "creationTimestamp: today",
            "finalizers: [a b]",
            "generateName: orders-",
        ]
        .map(in_metadata),
    );
    forms.push(in_metadata(&format!("labels: {{team: {}}}", "a".repeat(64))));
    forms.push(in_metadata("ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: ''}]").listed(SERVER_ONLY));
    for name in ["Orders", "orders-", "a..b", "12", "'12'", &"a".repeat(254)] {
        forms.push(form(plain().replace("name: orders", &format!("name: {name}"))));
    }
    forms
}

pub fn documents() -> Vec<Form> {
    let other = plain().replace("name: orders", "name: other");
    let item = format!("items:\n- {}", plain().replace('\n', "\n  "));
    let many_tables: Vec<_> = (0..9000).map(|n| format!("SALES.A_TABLE_WITH_A_LONG_NAME_{n}")).collect();
    let mut forms = vec![
        form(format!("---\n# nothing\n---\n{}--- # next\n{other}...\n---\n", plain())),
        form(format!("{}---\n{}", plain(), plain())),
        form(format!("{}...\n{other}", plain())).listed("A document after `...`"),
        form(format!("{}--- {}\n", other, JSON.replace('\n', " "))),
        form(format!("%YAML 1.1\n---\n{}", plain())),
        form(format!("{other}{}", plain())),
        form(format!("\u{feff}{}", plain())),
        form(format!("\u{feff}{}---\n\u{feff}{other}", plain())),
        form(format!("{}---\nreplicas: 1\n", plain())),
        form(format!("{}---\n- a\n", plain())),
        form(format!("{}---\n{{}}\n", plain())),
        form(format!("{}---\nnull\n", plain())),
        form(format!("{}---\n{CONFIG_MAP}data: {{a: b, a: c}}\n", plain())),
        form(format!("{CONFIG_MAP}data: &d {{team: a}}\n---\n{HEAD}{NAMED}  labels: *d\n{SPEC}")),
        form(format!("apiVersion: v1\nkind: List\n{item}")),
        form(format!("kind: List\n{item}")),
        form(format!("apiVersion: ystream.dev/v1alpha1\nkind: YStreamServiceList\n{item}")),
        form(format!("{}state: Stopped\n", plain())),
        form(format!("{}status: {{}}\n", plain())),
        form(format!("{}sops: {{version: 3.9.0}}\n", plain())),
        form(format!("{HEAD}{NAMED}")),
        form(plain().replace("v1alpha1", "v1")),
        form(plain().replace("apiVersion", "apiversion")),
        form(plain().replace("prod", "{{ .Values.database }}")),
        form(format!("{{{{- if .Values.enabled }}}}\n{}{{{{- end }}}}\n", plain())),
        form(JSON.replace(": ", ":\t").replace("ORDERS", r"\ud840\udc00")),
        form(format!("{JSON}\n---\n{other}")),
        form(format!("[{JSON}]")),
        form(format!("{}status: {{unknown: 1}}\n", plain())).listed(SERVER_ONLY),
        form(format!("{}---\n{}  suspend: true\n", plain(), plain())).listed("Two different manifests"),
        form(format!("{JSON}\n{}", JSON.replace("orders", "other"))).listed("JSON objects without"),
        form(format!("{}---\n{CONFIG_MAP}data: {{port: 1}}\n", plain())).listed("an object of another kind"),
        form(plain().replace("SALES.ORDERS", &many_tables.join(", "))).listed("above 256 KiB"),
        in_template(&format!("deep: {}{}", "[".repeat(120), "]".repeat(120))).listed("100 levels"),
    ];
    let text = format!("\u{feff}{}", plain().replace("ORDERS", "订单"));
    for (name, unit) in [("UTF-16LE", u16::to_le_bytes as fn(u16) -> [u8; 2]), ("UTF-16BE", u16::to_be_bytes)] {
        forms.push(Form { bytes: text.encode_utf16().flat_map(unit).collect(), ..form(name) });
    }
    let gbk = [b"# \xb6\xa9\xb5\xa5\n", plain().as_bytes()].concat();
    forms.push(Form { bytes: gbk, ..form("GBK").listed("not UTF-8") });
    forms
}

/// One manifest, as editors, Windows and chats change it. Each file has the name of its change.
pub fn saved_files() -> Vec<Form> {
    let files = fs::read_dir(workspace::root().join("tests/manifests")).unwrap().map(|entry| entry.unwrap());
    files
        .map(|file| Form { bytes: fs::read(file.path()).unwrap(), ..form(file.file_name().to_str().unwrap()) })
        .collect()
}
