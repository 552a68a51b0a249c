//! Writes the part of `docs/api.md` that lists the fields, from the CRDs.

use serde_json::Value;

use super::json::{fields, items};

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

/// The objects that the page has listed.
type Listed = Vec<ListedObject>;

struct ListedObject {
    properties: Value,
    /// To its rows.
    link: String,
}

fn kind(crd: &Value, listed: &mut Listed) -> String {
    let names = &crd["spec"]["names"];
    let name = text(&names["kind"]);
    let version = &crd["spec"]["versions"][0];
    let schema = &version["schema"]["openAPIV3Schema"];
    let spec = Tables::of(name, "spec", schema, listed);
    let status = Tables::of(name, "status", schema, listed);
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
    page.extend(spec.rules.iter().map(|rule| row(&[&rule.places.join(", "), &rule.message])));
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
    rules: Vec<Rule>,
}

struct Rule {
    message: String,
    /// The fields that have it.
    places: Vec<String>,
}

impl Tables {
    /// `part` is `spec` or `status`.
    fn of(kind: &str, part: &str, schema: &Value, listed: &mut Listed) -> Self {
        let anchor = format!("#{}-{part}", kind.to_lowercase());
        let mut tables = Self { anchor, is_spec: part == "spec", ..Self::default() };
        tables.walk("", &schema["properties"][part], listed);
        tables
    }

    fn walk(&mut self, path: &str, schema: &Value, listed: &mut Listed) {
        // The introduction explains these types.
        if ["duration", "size", "reference"].contains(&type_of(schema).as_str()) {
            return;
        }
        self.add_rules(path, schema);
        if schema["items"].is_object() {
            self.walk(&format!("{path}[]"), &schema["items"], listed);
        }
        let required = |name: &str| items(&schema["required"]).iter().any(|required| required == name);
        let mut fields: Vec<_> = fields(&schema["properties"]).collect();
        fields.sort_by_key(|(name, _)| (!required(name), *name));
        for (name, field) in fields {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            self.add_field(&path, field, required(name), listed);
        }
    }

    fn add_rules(&mut self, path: &str, schema: &Value) {
        for rule in items(&schema["x-kubernetes-validations"]) {
            let message = rule["message"].as_str().unwrap_or_else(|| panic!("a rule of {path} has no message"));
            let place = format!("`{}`", if path.is_empty() { "spec" } else { path });
            match self.rules.iter_mut().find(|known| known.message == message) {
                Some(known) => known.places.push(place),
                None => self.rules.push(Rule { message: message.into(), places: vec![place] }),
            }
        }
    }

    fn add_field(&mut self, path: &str, field: &Value, required: bool, listed: &mut Listed) {
        let Some(description) = field["description"].as_str() else { panic!("{path} has no description") };
        let mut description = description.to_owned();
        let same_as = self.listed_before(path, field, listed);
        if let Some(link) = &same_as {
            description += &format!(" Fields as in {link}.");
        }
        let default = match &field["default"] {
            Value::Null if required => "required".into(),
            // An object's default is that of its fields, which have their own rows.
            Value::Null | Value::Object(_) => String::new(),
            Value::String(text) => format!("`{text}`"),
            other => format!("`{other}`"),
        };
        let name = format!("`{path}`");
        if self.is_spec {
            self.fields.push(row(&[&name, &type_of(field), &default, &description]));
        } else {
            self.fields.push(row(&[&name, &type_of(field), &description]));
        }
        let rows = self.fields.len();
        self.walk(path, field, listed);
        if same_as.is_some() {
            // Its rules are still listed.
            self.fields.truncate(rows);
        }
    }

    /// A link to an earlier object with the same fields. If there is none, this object is noted as the first.
    fn listed_before(&self, path: &str, field: &Value, listed: &mut Listed) -> Option<String> {
        let properties = &field.get("items").unwrap_or(field)["properties"];
        if !properties.is_object() || type_of(field) == "reference" {
            return None;
        }
        if let Some(earlier) = listed.iter().find(|earlier| earlier.properties == *properties) {
            return Some(earlier.link.clone());
        }
        listed.push(ListedObject { properties: properties.clone(), link: format!("[`{path}`]({})", self.anchor) });
        None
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
    name + &bounds(schema, "minimum", "maximum", "")
        + &bounds(schema, "minLength", "maxLength", " characters")
        + &bounds(schema, "minItems", "maxItems", " items")
}

fn bounds(schema: &Value, min_keyword: &str, max_keyword: &str, unit: &str) -> String {
    match (schema[min_keyword].as_f64(), schema[max_keyword].as_f64()) {
        (Some(low), Some(high)) => format!(" ({low} to {high}{unit})"),
        (Some(low), None) => format!(" (at least {low}{unit})"),
        (None, Some(high)) => format!(" (up to {high}{unit})"),
        (None, None) => String::new(),
    }
}
