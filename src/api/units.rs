//! Durations and sizes, as manifests write them.

use std::{borrow::Cow, fmt, str::FromStr};

use k8s_openapi::{apimachinery::pkg::util::intstr::IntOrString, jiff::SignedDuration};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

/// A duration such as `30s`, `1h30m` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub SignedDuration);

const TIME_UNITS: [(&str, i64); 5] = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];

impl Span {
    pub const fn seconds(seconds: i64) -> Self {
        Self(SignedDuration::from_secs(seconds))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("{text:?} is not a duration; write it like 30s, 10m, 1h30m or 7d");
        let mut millis = 0_i64;
        let mut rest = text;
        loop {
            let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).ok_or_else(wrong)?);
            let (unit, tail) = tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
            let (_, scale) = TIME_UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(wrong)?;
            let number: u32 = number.parse().map_err(|_| wrong())?;
            millis = millis.saturating_add(i64::from(number) * scale);
            rest = tail;
            if rest.is_empty() {
                // A century is as good as never, and keeps sums with timestamps in range.
                return Ok(Self(SignedDuration::from_millis(millis.min(36_500 * 86_400_000))));
            }
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = i64::try_from(self.0.as_millis()).unwrap_or(i64::MAX);
        if rest <= 0 {
            return f.write_str("0s");
        }
        for (name, scale) in TIME_UNITS {
            if rest >= scale {
                write!(f, "{}{name}", rest / scale)?;
                rest %= scale;
            }
        }
        Ok(())
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

impl JsonSchema for Span {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "maxLength": 32,
            "x-kubernetes-validations": [{
                "rule": "self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')",
                "message": "write a duration like 30s, 10m, 1h30m or 7d",
            }],
        })
    }
}

/// A number of bytes. Every suffix is binary, as in YashanDB: `128M` is `128Mi`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

const SIZE_UNITS: [char; 5] = ['K', 'M', 'G', 'T', 'P'];

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("{text:?} is not a size; write it like 128M, 1.5Gi or 134217728");
        let upper = text.trim().to_ascii_uppercase();
        let (number, unit) = upper.split_at(upper.find(char::is_alphabetic).unwrap_or(upper.len()));
        let unit = unit.strip_suffix('B').unwrap_or(unit);
        let power = match unit.as_bytes() {
            [] => 0,
            [letter] | [letter, b'I'] => {
                1 + SIZE_UNITS.iter().position(|unit| *unit == char::from(*letter)).ok_or_else(wrong)?
            }
            _ => return Err(wrong()),
        };
        // `1.5G` is 15G divided by 10, which needs no floating point.
        let (whole, fraction) = number.trim_end().split_once('.').unwrap_or((number.trim_end(), ""));
        let digits: u64 = format!("{whole}{fraction}").parse().map_err(|_| wrong())?;
        let divisor = u32::try_from(fraction.len()).ok().and_then(|places| 10_u128.checked_pow(places));
        let bytes = (u128::from(digits) << (10 * power)) / divisor.ok_or_else(wrong)?;
        Ok(Self(u64::try_from(bytes).unwrap_or(u64::MAX)))
    }
}

impl Size {
    /// The exact value in the largest unit that divides it, as YashanDB takes it: `128M`.
    pub fn exact(self) -> String {
        let power = (self.0.trailing_zeros() as usize / 10).min(4);
        if self.0 == 0 || power == 0 {
            return self.0.to_string();
        }
        format!("{}{}", self.0 >> (10 * power), SIZE_UNITS[power - 1])
    }
}

/// Rounded, for people: `1.5Gi`.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.checked_ilog2().unwrap_or(0) as usize / 10).min(SIZE_UNITS.len());
        if power == 0 {
            return write!(f, "{}B", self.0);
        }
        let unit = 1_u64 << (10 * power);
        let number = format!("{:.1}", self.0 as f64 / unit as f64);
        write!(f, "{}{}i", number.trim_end_matches(".0"), SIZE_UNITS[power - 1])
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.exact())
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // `IntOrString` holds 32 bits, and a byte count needs 64.
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse().map_err(D::Error::custom)
    }
}

const SIZE: &str = "^([1-9][0-9]{0,14}([.][0-9]{1,3})?|0[.][1-9][0-9]{0,2}) ?([KMGTPkmgtp][iI]?)?[bB]?$";

impl Size {
    /// Without the rule and its message. Older API servers overrate the rule's cost, and refuse it in a long list.
    pub(super) fn schema_in_list(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true, "maxLength": 32, "minimum": 1, "pattern": SIZE})
    }
}

impl JsonSchema for Size {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        IntOrString::schema_name()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "maxLength": 32,
            "x-kubernetes-validations": [{
                // A number differs from its own text. `admission` cannot evaluate `type(self)`.
                "rule": format!("self != string(self) ? self > 0 : self.matches('{SIZE}')"),
                "message": "write a size above zero, like 128M, 200Gi or 134217728",
            }],
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn durations_add_their_parts() {
        assert_eq!("1h30m".parse(), Ok(Span::seconds(5400)));
        assert_eq!("7d".parse(), Ok(Span::seconds(604_800)));
        assert_eq!("1500ms".parse::<Span>().unwrap().to_string(), "1s500ms");
        for wrong in ["", "30", "s", "1.5h", "-1s", "1 s", "1w", "1s "] {
            assert!(wrong.parse::<Span>().unwrap_err().contains("like 30s"), "{wrong}");
        }
    }

    #[test]
    fn every_spelling_of_a_size_is_the_same_size() {
        for text in ["128M", "128Mi", "128m", "128 MB", "128MiB", "134217728", "131072K", "0.125G"] {
            assert_eq!(text.parse(), Ok(Size(128 << 20)), "{text}");
        }
        assert_eq!(serde_json::from_str::<Size>("1099511627776").unwrap().exact(), "1T");
        assert_eq!(Size(3 << 29).to_string(), "1.5Gi");
        for wrong in ["", "M", "12X", "1..2G", "-1", "1Gii"] {
            assert!(wrong.parse::<Size>().is_err(), "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_duration_survives_printing(millis in 0..3_000_000_000_000_i64) {
            let span = Span(SignedDuration::from_millis(millis));
            prop_assert_eq!(span.to_string().parse(), Ok(span));
        }

        #[test]
        fn a_size_survives_printing(bytes: u64, shift in 0..64_u32) {
            let size = Size(bytes << shift);
            prop_assert_eq!(size.exact().parse(), Ok(size));
        }

        #[test]
        fn whatever_the_schema_admits_parses(
            span in "([0-9]{1,6}(ms|s|m|h|d)){1,5}",
            size in "[1-9][0-9]{0,14}([.][0-9]{1,3})? ?([KMGTPkmgtp][iI]?)?[bB]?",
        ) {
            prop_assert!(span.parse::<Span>().is_ok());
            prop_assert!(size.parse::<Size>().is_ok());
        }

        #[test]
        fn other_text_is_refused_by_name(text in "\\PC*[^0-9a-zA-Z. +\\s]\\PC*") {
            let quoted = format!("{text:?}");
            prop_assert!(text.parse::<Span>().unwrap_err().contains(&quoted));
            prop_assert!(text.parse::<Size>().unwrap_err().contains(&quoted));
        }
    }
}
