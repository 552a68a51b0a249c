//! From a file to its documents, with the values that kubectl would send.

use std::{
    fmt,
    io::{self, Read},
    mem::take,
};

use encoding_rs_io::DecodeReaderBytes;
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{
    DuplicateKeyPolicy, Error, ExternalMessageSource, MergeKeyPolicy, Options, Spanned, budget::BudgetBreach,
    granit_parser::ErrorKind,
};

const MOST_BYTES: usize = 64 << 20;
/// The largest object that a cluster stores has fewer than half as many.
const MOST_VALUES: usize = 2_000_000;
/// The schemas of the deepest CRDs have about 40 levels.
const DEEPEST: usize = 100;
/// How many values the aliases of one document may repeat.
const MOST_REPEATED: usize = 100_000;

const MERGE_KEY: &str = "<<";

pub struct Document {
    /// Where it begins.
    pub line: u64,
    pub body: Value,
}

/// Why a file cannot be read. A file may have passwords, so no value is quoted.
#[derive(Debug)]
pub struct Unreadable {
    pub line: u64,
    pub cause: String,
}

/// What the files that are still to come may have. The library's own limits begin again with each document.
pub struct Allowance {
    bytes: usize,
    values: usize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { bytes: MOST_BYTES, values: MOST_VALUES }
    }
}

impl Allowance {
    /// `None` once it is used up.
    fn spend(&mut self, value: &Value) -> Option<()> {
        self.values = self.values.checked_sub(1)?;
        match value {
            Value::String(text) => self.bytes = self.bytes.checked_sub(text.len())?,
            Value::Array(items) => items.iter().try_for_each(|item| self.spend(item))?,
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.bytes = self.bytes.checked_sub(name.len())?;
                    self.spend(field)?;
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        Some(())
    }
}

fn too_large() -> String {
    format!("the manifests have more than {} MiB or {MOST_VALUES} values; give fewer at a time", MOST_BYTES >> 20)
}

/// All that `source` has, unless that is past the limit. PowerShell writes UTF-16, which kubectl takes.
pub fn text(source: impl Read) -> io::Result<String> {
    let mut text = String::new();
    DecodeReaderBytes::new(source).take(MOST_BYTES as u64 + 1).read_to_string(&mut text)?;
    if text.len() > MOST_BYTES {
        return Err(io::Error::other(too_large()));
    }
    Ok(text)
}

/// kubectl cuts a file at each line that begins with `---`, and reads one document from each piece. It ignores any
/// further one, whose object it would then prune. Empty documents are left out.
pub fn documents(text: &str, allowance: &mut Allowance) -> Result<Vec<Document>, Unreadable> {
    let mut documents = Vec::new();
    let mut piece = String::new();
    let mut lines_before = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let Some(rest) = line.strip_prefix("---").map(str::trim) else {
            piece += line;
            continue;
        };
        if !rest.is_empty() && !rest.starts_with('#') {
            return Err(Unreadable { line: number, cause: "only a comment may follow --- on its line".into() });
        }
        documents.extend(document(&take(&mut piece), lines_before, allowance)?);
        lines_before = number;
    }
    documents.extend(document(&piece, lines_before, allowance)?);
    Ok(documents)
}

fn document(piece: &str, lines_before: u64, allowance: &mut Allowance) -> Result<Option<Document>, Unreadable> {
    let at = |line: u64, cause| Unreadable { line: lines_before + line.max(1), cause };
    let found: Vec<Spanned<Node>> = serde_saphyr::from_multiple_with_options(piece, options())
        .map_err(|error| at(error.location().map_or(1, |location| location.line()), cause(&error)))?;
    if let Some(second) = found.get(1) {
        return Err(at(second.referenced.line(), "a document begins here; put a line with --- before it".into()));
    }
    let Some(Spanned { value: Node(body), referenced, .. }) = found.into_iter().next() else { return Ok(None) };
    if allowance.spend(&body).is_none() {
        return Err(at(referenced.line(), too_large()));
    }
    Ok(Some(Document { line: lines_before + referenced.line(), body }))
}

fn options() -> Options {
    serde_saphyr::options! {
        // kubectl reads YAML 1.1.
        legacy_octal_numbers: true,
        // `Node` gets the entries of a mapping as they are written, since their order decides.
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        merge_keys: MergeKeyPolicy::AsOrdinary,
        emit_comments: false,
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MOST_REPEATED },
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_nodes: MOST_VALUES,
            max_events: 2 * MOST_VALUES,
            max_total_scalar_bytes: MOST_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    }
}

fn cause(error: &Error) -> String {
    let too_deep = || format!("it is nested deeper than {DEEPEST} levels");
    match error {
        Error::AliasError { error, .. } => cause(error),
        Error::Message { msg, .. } => msg.clone(),
        Error::ExternalMessage { source, msg, .. } => match &**source {
            ExternalMessageSource::Parser(scan) if matches!(scan.kind(), ErrorKind::RecursionLimitExceeded) => {
                too_deep()
            }
            ExternalMessageSource::Parser(scan) if matches!(scan.kind(), ErrorKind::UnexpectedCharacter { .. }) => {
                "it is not valid YAML: a value that begins with a special character needs quotes".into()
            }
            _ => format!("it is not valid YAML: {msg}"),
        },
        Error::UnknownAnchor { .. } => "an alias has no anchor; a value that begins with * needs quotes".into(),
        Error::RecursiveReferencesRequireWeakTypes { .. } => "an alias is inside its own anchor".into(),
        Error::NonFiniteFloat { .. } => "a number is infinite, or is .nan; if it is text, it needs quotes".into(),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        Error::Budget { breach: BudgetBreach::Aliases { .. } | BudgetBreach::Anchors { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            format!("the aliases of one document may repeat at most {MOST_REPEATED} values")
        }
        Error::Budget { .. } => too_large(),
        _ => "it is not valid YAML: a value does not fit its place or its tag".into(),
    }
}

/// In a mapping, kubectl lets the later entry win, whether that is a repeated key or a merge. In the YAML standard a
/// merge never wins, so the library's own merge could hide an edit.
struct Node(Value);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor).map(Self)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// kubectl sends `2.0` and `1e3` as integers.
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let whole = value as i64;
        Ok(if whole as f64 == value { whole.into() } else { value.into() })
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Node(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((Node(key), Node(value))) = access.next_entry()? {
            match key {
                Value::String(name) if name == MERGE_KEY => merge(&mut fields, value)?,
                Value::String(name) => _ = fields.insert(name, value),
                Value::Bool(_) | Value::Number(_) => _ = fields.insert(key.to_string(), value),
                _ => return Err(de::Error::custom("a key is empty, a list or a mapping; it must be text")),
            }
        }
        Ok(fields.into())
    }
}

/// Of several mappings in one merge, the first wins.
fn merge<E: de::Error>(fields: &mut Map<String, Value>, merged: Value) -> Result<(), E> {
    let mappings = match merged {
        Value::Array(mappings) => mappings,
        mapping => vec![mapping],
    };
    for mapping in mappings.into_iter().rev() {
        let Value::Object(entries) = mapping else {
            return Err(E::custom("the key << takes a mapping, or a list of mappings"));
        };
        fields.extend(entries);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<Document>, Unreadable> {
        documents(text, &mut Allowance::default())
    }

    #[track_caller]
    fn assert_refused(text: &str, line: u64, cause: &str) {
        let Err(error) = read(text) else { panic!("it was read") };
        assert!(error.cause.contains(cause) && error.line == line, "{error:?}");
    }

    /// Each level has ten aliases of the level before.
    fn aliases(levels: usize) -> String {
        let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, vec![format!("*a{n}"); 10].join(", "));
        "a0: &a0 x\n".to_owned() + &(0..levels).map(level).collect::<String>()
    }

    #[test]
    fn what_is_past_a_limit_is_refused_with_that_limit() {
        let nested = |levels: usize| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
        assert!(read(&nested(DEEPEST)).is_ok());
        assert_refused(&nested(DEEPEST + 1), 1, "deeper than 100 levels");
        assert_refused(&"[".repeat(60_000), 1, "deeper than 100 levels");
        assert_refused(&"- ".repeat(60_000), 1, "deeper than 100 levels");

        assert!(read(&aliases(4)).is_ok());
        assert_refused(&aliases(9), 6, "at most 100000 values");
        assert_refused(&format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), ["*a"; 70].join(", ")), 2, "64 MiB");
        assert!(text(io::repeat(b' ')).unwrap_err().to_string().contains("64 MiB"));
    }

    #[test]
    fn the_limits_hold_for_all_documents_together() {
        let mut allowance = Allowance { values: 5, ..Allowance::default() };
        assert!(documents("[a, b]\n---\nc", &mut allowance).is_ok());
        assert_eq!(documents("d\n---\ne", &mut allowance).err().unwrap().line, 3);
    }

    #[test]
    fn an_error_has_the_line_and_the_cause_and_no_value() {
        for (value, cause) in [
            ("@hunter2", "needs quotes"),
            ("*hunter2", "begins with *"),
            ("\"hunter2\\q\"", "escape"),
            ("hunter2: x", "mapping values are not allowed"),
            ("!!int hunter2", "its tag"),
            ("!!binary hunter2", "its tag"),
            ("{[hunter2]: x}", "it must be text"),
            ("{<<: hunter2}", "takes a mapping"),
            ("2e999", "infinite"),
        ] {
            let text = format!("user: cdc\npassword: {value}\n");
            assert_refused(&text, 2, cause);
            let error = read(&text).err().unwrap();
            assert!(!["hunter2", "@", "2e999"].iter().any(|secret| error.cause.contains(secret)), "{error:?}");
        }
    }
}
