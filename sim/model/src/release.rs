//! The releases, and what each has. A higher number is not always a superset.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    V23_4_4,
    V23_4_7,
    V23_4_14,
    /// It derives from 23.4.4.
    V23_5_1,
    /// It derives from 23.4.7.
    V23_5_2,
    V23_5_4,
}

impl Release {
    pub const ALL: [Self; 6] =
        [Self::V23_4_4, Self::V23_4_7, Self::V23_4_14, Self::V23_5_1, Self::V23_5_2, Self::V23_5_4];

    pub fn name(self) -> &'static str {
        match self {
            Self::V23_4_4 => "23.4.4",
            Self::V23_4_7 => "23.4.7",
            Self::V23_4_14 => "23.4.14",
            Self::V23_5_1 => "23.5.1",
            Self::V23_5_2 => "23.5.2",
            Self::V23_5_4 => "23.5.4",
        }
    }

    /// `SELECT ANY DICTIONARY`, and virtual columns.
    pub fn has_later_features(self) -> bool {
        !matches!(self, Self::V23_4_4 | Self::V23_5_1)
    }

    pub fn has_containers(self) -> bool {
        matches!(self, Self::V23_5_1 | Self::V23_5_2 | Self::V23_5_4)
    }

    pub fn has_mysql_clusters(self) -> bool {
        self.name().starts_with("23.5")
    }

    pub fn parses_auto_increment(self) -> bool {
        matches!(self, Self::V23_4_14 | Self::V23_5_2 | Self::V23_5_4)
    }

    /// Its manual lists `LOCK ANY TABLE` and `SHARED_POOL_SIZE`.
    pub fn has_newest_names(self) -> bool {
        matches!(self, Self::V23_4_14 | Self::V23_5_4)
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|release| release.name() == text);
        known.ok_or_else(|| format!("write one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}
