//! Reading whatever the API server holds. It takes objects that are nested deeper than a JSON parser
//! follows, or that take a hundred times their size in memory, and one of those must fail no list.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapDeserializer},
};
use serde_json::{Map, Value};

/// Both are well above the limits of a [`super::Template`], so one that was cut is always refused.
const DEPTH: usize = 64;
/// For each field of `spec`, `status` and `metadata`. A scope may have 20,000 names.
const VALUES: usize = 25_000;

/// An object, without what lies past those limits.
pub struct Bounded(pub Value);

impl<'de> Deserialize<'de> for Bounded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut room = VALUES;
        Part { depth: 0, room: &mut room }.deserialize(deserializer).map(Self)
    }
}

/// One value that is being read.
struct Part<'a> {
    depth: usize,
    /// How many more values the field that it is in may have.
    room: &'a mut usize,
}

impl Part<'_> {
    /// For the next value within this one, if there is room for it.
    fn inner(&mut self) -> Option<Part<'_>> {
        // Each field of `spec`, `status` and `metadata` has room of its own.
        if self.depth < 2 {
            *self.room = VALUES;
        }
        *self.room = self.room.checked_sub(1)?;
        if self.depth >= DEPTH {
            return None;
        }
        Some(Part { depth: self.depth + 1, room: self.room })
    }
}

impl<'de> DeserializeSeed<'de> for Part<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

/// `IgnoredAny` skips a value of any depth.
impl<'de> Visitor<'de> for Part<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(part) = self.inner() {
            let Some(item) = access.next_element_seed(part)? else {
                // The list has ended, so the room that was taken for this item is free.
                *self.room += 1;
                return Ok(items.into());
            };
            items.push(item);
        }
        IgnoredAny.visit_seq(access)?;
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = access.next_key()? {
            if let Some(part) = self.inner() {
                fields.insert(name, access.next_value_seed(part)?);
            } else {
                access.next_value::<IgnoredAny>()?;
            }
        }
        Ok(fields.into())
    }
}

/// As YAML, with no line folded, so that `grep` finds a whole message.
pub fn to_yaml(data: &impl Serialize) -> Result<String, serde_saphyr::SerializeError> {
    serde_saphyr::to_string_with_options(data, serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX })
}

/// The items of a list. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of an object. Any other value has none.
pub(super) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// An object's metadata, less the fields that do not parse. Any client may write its managed fields, so they go too.
pub fn metadata(object: &Value) -> ObjectMeta {
    let mut fields: Vec<_> = fields(&object["metadata"]).collect();
    fields.retain(|(name, _)| *name != "managedFields");
    if let Ok(meta) = parse_metadata(&fields) {
        return meta;
    }
    fields.retain(|field| parse_metadata(&[*field]).is_ok());
    parse_metadata(&fields).unwrap_or_default()
}

fn parse_metadata(fields: &[(&String, &Value)]) -> serde_json::Result<ObjectMeta> {
    let fields = fields.iter().map(|(name, value)| (name.as_str(), *value));
    ObjectMeta::deserialize(MapDeserializer::new(fields))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Value {
        serde_json::from_str::<Bounded>(text).unwrap().0
    }

    #[test]
    fn a_part_that_is_too_deep_or_too_wide_costs_no_other_part() {
        let deep = format!("{}0{}", r#"{"a":["#.repeat(5000), "]}".repeat(5000));
        for odd in [deep, json!(vec![json!({"a": 0}); 100_000]).to_string()] {
            let object =
                read(&format!(r#"{{"spec": {{"capture": {odd}, "state": "Stopped"}}, "status": {{"x": [1]}}}}"#));
            assert_eq!([&object["spec"]["state"], &object["status"]], [&json!("Stopped"), &json!({"x": [1]})]);
            assert!(object.to_string().len() < odd.len() / 5);
        }
    }

    #[test]
    fn an_ordinary_object_is_read_whole() {
        let scope = json!({"tables": vec!["A.B"; 10_000], "schemas": vec!["A"; 10_000]});
        let object = json!({"spec": {"scope": scope, "more": [null, true, -1, 1.5, u64::MAX, [], {}, "\n"]}});
        assert_eq!(read(&object.to_string()), object);
    }

    #[test]
    fn a_time_that_is_out_of_range_costs_no_other_metadata() {
        let late = "9999-12-31T23:59:59Z";
        let meta =
            metadata(&json!({"metadata": {"name": "a", "deletionTimestamp": late, "managedFields": [{"time": late}]}}));
        assert_eq!(meta, ObjectMeta { name: Some("a".into()), ..Default::default() });
    }
}
