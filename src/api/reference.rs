//! Writes the part of `docs/api.md` that lists the fields, from the CRDs.

use serde_json::Value;

const PAGE: &str = "docs/api.md";
const MARK: &str = "<!-- The rest is generated from the CRDs: UPDATE_DOCS=1 cargo test --lib api::reference -->\n";

#[test]
fn the_reference_is_what_the_crds_give() {
    let stored = std::fs::read_to_string(PAGE).unwrap();
    let (introduction, _) = stored.split_once(MARK).expect("the page has lost the line that starts its generated part");
    let mut listed = Listed::new();
    let kinds: String = super::crd::all().unwrap().iter().map(|crd| kind(crd, &mut listed)).collect();
    let page = format!("{introduction}{MARK}{kinds}");
    if std::env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1") {
        std::fs::write(PAGE, page).unwrap();
    } else {
        assert!(stored == page, "{PAGE} is stale; run: UPDATE_DOCS=1 cargo test --lib api::reference");
    }
}

#[test]
fn the_introduction_names_every_annotation_and_label() {
    use super::{ABANDON, ACCEPT_DATABASE_ID, ACKNOWLEDGE, FINALIZER, FINISHED, MOVE_TO, REFRESH, RETRY, TAKEOVER};
    use crate::plan::children::{INSTANCE_LABEL, MANAGED_LABEL, SERVICE_LABEL};

    let page = std::fs::read_to_string(PAGE).unwrap();
    let introduction = page.split(MARK).next().unwrap();
    let annotations =
        [ABANDON, ACCEPT_DATABASE_ID, ACKNOWLEDGE, FINALIZER, FINISHED, MOVE_TO, REFRESH, RETRY, TAKEOVER];
    for name in annotations.into_iter().chain([SERVICE_LABEL, INSTANCE_LABEL, MANAGED_LABEL]) {
        assert!(introduction.contains(&format!("`{name}`")), "{PAGE} does not explain {name}");
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of each object that the page has listed, with a link to their rows.
type Listed = Vec<(Value, String)>;

fn kind(crd: &Value, listed: &mut Listed) -> String {
    let (names, version) = (&crd["spec"]["names"], &crd["spec"]["versions"][0]);
    let (name, schema) = (text(&names["kind"]), &version["schema"]["openAPIV3Schema"]);
    let [spec, status] = ["spec", "status"].map(|part| {
        let anchor = format!("#{}-{part}", name.to_lowercase());
        let mut tables = Tables { anchor, is_spec: part == "spec", ..Tables::default() };
        tables.walk("", &schema["properties"][part], listed);
        tables
    });
    let mut page = format!(
        "\n## {name}\n\n{}\n\n`apiVersion: {}/{}`, short name `{}`.\n",
        text(&schema["description"]),
        text(&crd["spec"]["group"]),
        text(&version["name"]),
        text(&names["shortNames"][0]),
    );
    page += &format!("\n### {name} spec\n\n| Field | Type | Default | Description |\n|---|---|---|---|\n");
    page.extend(spec.fields);
    page += &format!("\n### {name} rules\n\n| Field | Error message |\n|---|---|\n");
    page.extend(spec.rules.iter().map(|(message, paths)| row(&[&paths.join(", "), message])));
    page += &format!("\n### {name} status\n\n| Field | Type | Description |\n|---|---|---|\n");
    page.extend(status.fields);
    page
}

fn row(cells: &[&str]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
}

#[derive(Default)]
struct Tables {
    anchor: String,
    is_spec: bool,
    fields: Vec<String>,
    /// Each message, with the fields that have its rule.
    rules: Vec<(String, Vec<String>)>,
}

impl Tables {
    fn walk(&mut self, path: &str, schema: &Value, listed: &mut Listed) {
        // The introduction explains these types.
        if ["duration", "size", "reference"].contains(&type_of(schema).as_str()) {
            return;
        }
        for rule in items(&schema["x-kubernetes-validations"]) {
            let message = rule["message"].as_str().unwrap_or_else(|| panic!("a rule of {path} has no message"));
            let place = format!("`{}`", if path.is_empty() { "spec" } else { path });
            match self.rules.iter_mut().find(|(known, _)| known == message) {
                Some((_, places)) => places.push(place),
                None => self.rules.push((message.into(), vec![place])),
            }
        }
        if schema["items"].is_object() {
            self.walk(&format!("{path}[]"), &schema["items"], listed);
        }
        let required = |name: &str| items(&schema["required"]).iter().any(|it| it == name);
        let mut fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        fields.sort_by_key(|(name, _)| (!required(name), *name));
        for (name, field) in fields {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            let description = field["description"].as_str().unwrap_or_else(|| panic!("{path} has no description"));
            let default = match &field["default"] {
                Value::Null if required(name) => "required".into(),
                // An object's default is that of its fields, which have their own rows.
                Value::Null | Value::Object(_) => String::new(),
                Value::String(text) => format!("`{text}`"),
                other => format!("`{other}`"),
            };
            let (name, type_) = (format!("`{path}`"), type_of(field));
            let same = self.listed_before(&path, field, listed);
            let description = same.iter().fold(description.to_owned(), |it, link| format!("{it} Fields as in {link}."));
            self.fields.push(match self.is_spec {
                true => row(&[&name, &type_, &default, &description]),
                false => row(&[&name, &type_, &description]),
            });
            let rows = self.fields.len();
            self.walk(&path, field, listed);
            if same.is_some() {
                // Its rules are still listed.
                self.fields.truncate(rows);
            }
        }
    }

    /// A link to an earlier object with the same fields.
    fn listed_before(&self, path: &str, field: &Value, listed: &mut Listed) -> Option<String> {
        let fields = &field.get("items").unwrap_or(field)["properties"];
        fields.as_object().filter(|_| type_of(field) != "reference")?;
        let link = listed.iter().find(|(known, _)| known == fields).map(|(_, link)| link.clone());
        listed.extend(link.is_none().then(|| (fields.clone(), format!("[`{path}`]({})", self.anchor))));
        link
    }
}

fn type_of(schema: &Value) -> String {
    let rules = items(&schema["x-kubernetes-validations"]);
    if rules.iter().any(|rule| text(&rule["message"]).starts_with("write a duration")) {
        return "duration".into();
    }
    let name = match text(&schema["type"]) {
        _ if schema["x-kubernetes-int-or-string"] == true => return "size".into(),
        _ if schema["enum"].is_array() => {
            items(&schema["enum"]).iter().map(|it| format!("`{}`", text(it))).collect::<Vec<_>>().join(", ")
        }
        _ if schema["format"] == "date-time" => "time".into(),
        "string" if text(&schema["pattern"]).contains("[a-z0-9]([-a-z0-9") => "name".into(),
        "array" => format!("list of {}", type_of(&schema["items"])),
        "object" if schema["properties"].as_object().is_some_and(|it| it.keys().eq(["name"])) => "reference".into(),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        other => other.into(),
    };
    let bounds =
        [("minimum", "maximum", ""), ("minLength", "maxLength", " characters"), ("minItems", "maxItems", " items")];
    let limits =
        bounds.into_iter().filter_map(|(low, high, unit)| match (schema[low].as_f64(), schema[high].as_f64()) {
            (Some(low), Some(high)) => Some(format!(" ({low} to {high}{unit})")),
            (Some(low), None) => Some(format!(" (at least {low}{unit})")),
            (None, Some(high)) => Some(format!(" (up to {high}{unit})")),
            (None, None) => None,
        });
    name + &limits.collect::<String>()
}
