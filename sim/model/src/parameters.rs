//! The four parameters of a service.

use crate::{Result, scope::invalid};

const UNITS: [(char, i64); 4] = [('T', 1 << 40), ('G', 1 << 30), ('M', 1 << 20), ('K', 1 << 10)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Parallelism,
    TxnAgeSpillThreshold,
    TxnLcrSpillThreshold,
    CheckpointInterval,
}

impl Parameter {
    pub const ALL: [Self; 4] =
        [Self::Parallelism, Self::TxnAgeSpillThreshold, Self::TxnLcrSpillThreshold, Self::CheckpointInterval];

    pub fn name(self) -> &'static str {
        match self {
            Self::Parallelism => "PARALLELISM",
            Self::TxnAgeSpillThreshold => "TXN_AGE_SPILL_THRESHOLD",
            Self::TxnLcrSpillThreshold => "TXN_LCR_SPILL_THRESHOLD",
            Self::CheckpointInterval => "CHECKPOINT_INTERVAL",
        }
    }

    pub fn default_value(self) -> i64 {
        match self {
            Self::Parallelism => 1,
            Self::TxnAgeSpillThreshold => 600,
            Self::TxnLcrSpillThreshold => 128 << 20,
            Self::CheckpointInterval => 3,
        }
    }

    pub(crate) fn parse(name: &str, text: &str) -> Result<(Self, i64)> {
        let known = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        let parameter = known.ok_or_else(|| invalid(&format!("there is no parameter {name}")))?;
        let (value, range) = match parameter {
            Self::Parallelism => (text.parse().ok(), 1..=128),
            Self::TxnAgeSpillThreshold => (text.parse().ok(), 1..=100_000),
            Self::TxnLcrSpillThreshold => (parse_size(text), 32 << 10..=1 << 40),
            Self::CheckpointInterval => (text.parse().ok(), 1..=3600),
        };
        match value {
            Some(value) if range.contains(&value) => Ok((parameter, value)),
            _ => Err(invalid(&format!("{text} is out of range for {name}"))),
        }
    }

    pub(crate) fn show(self, value: i64, sizes_in_bytes: bool) -> String {
        if self == Self::TxnLcrSpillThreshold && !sizes_in_bytes { show_size(value) } else { value.to_string() }
    }
}

pub(crate) fn parse_size(text: &str) -> Option<i64> {
    let text = text.to_ascii_uppercase();
    let suffixed = UNITS.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
    let (digits, size) = suffixed.unwrap_or((&text, 1));
    digits.parse::<i64>().ok().filter(|count| *count >= 0)?.checked_mul(size)
}

pub(crate) fn show_size(bytes: i64) -> String {
    match UNITS.iter().find(|(_, size)| bytes >= *size && bytes % size == 0) {
        Some((unit, size)) => format!("{}{unit}", bytes / size),
        None => bytes.to_string(),
    }
}
