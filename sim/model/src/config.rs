//! What is fixed when a database is made.

use std::{fmt, str::FromStr};

use crate::{Millis, Mode, Readings, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    Single,
    Standby,
    /// A standby, and another that gets its redo from that one.
    Cascade,
    Cluster,
    ClusterStandby,
    /// Shared-nothing, which has no YStream.
    Isc,
}

impl Topology {
    pub const ALL: [Self; 6] =
        [Self::Single, Self::Standby, Self::Cascade, Self::Cluster, Self::ClusterStandby, Self::Isc];

    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "single",
            Self::Standby => "standby",
            Self::Cascade => "cascade",
            Self::Cluster => "cluster",
            Self::ClusterStandby => "cluster-standby",
            Self::Isc => "isc",
        }
    }

    pub fn is_cluster(self) -> bool {
        matches!(self, Self::Cluster | Self::ClusterStandby)
    }

    pub fn has_standby(self) -> bool {
        matches!(self, Self::Standby | Self::Cascade | Self::ClusterStandby)
    }

    pub fn instances(self) -> impl Iterator<Item = Instance> {
        (0..self.sites() * self.threads()).map(Instance)
    }

    pub(crate) fn sites(self) -> usize {
        1 + usize::from(self.has_standby()) + usize::from(self == Self::Cascade)
    }

    /// Instances per site, each of which writes its own thread of redo.
    pub(crate) fn threads(self) -> usize {
        1 + usize::from(self.is_cluster())
    }
}

impl FromStr for Topology {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|topology| topology.name() == text);
        known.ok_or_else(|| format!("write one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// An instance, counted from 0: `Instance(0)` is `db-1`.
///
/// Methods of [`Database`](crate::Database) panic on one that its topology does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance(pub usize);

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "db-{}", self.0 + 1)
    }
}

/// The character set of the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    Utf8,
    Gbk,
}

impl Charset {
    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF8",
            Self::Gbk => "GBK",
        }
    }

    /// The bytes that a text takes in this set.
    pub(crate) fn length(self, text: &str) -> usize {
        match self {
            Self::Utf8 => text.len(),
            Self::Gbk => text.chars().map(|character| if character.is_ascii() { 1 } else { 2 }).sum(),
        }
    }
}

impl FromStr for Charset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let known = [Self::Utf8, Self::Gbk].into_iter().find(|charset| charset.name().eq_ignore_ascii_case(text));
        known.ok_or("write utf8 or gbk")
    }
}

#[derive(Clone, Debug)]
pub struct Config {
    pub topology: Topology,
    pub release: Release,
    pub mode: Mode,
    pub charset: Charset,
    /// `ENABLE_SEPARATE_DUTY`.
    pub separate_duties: bool,
    /// It lacks the built-in packages and flashback queries.
    pub basic_edition: bool,
    /// It is the root of a container database.
    pub container: bool,
    /// Whether a DBA has made it ready for YStream.
    pub prepared: bool,
    pub readings: Readings,
    pub database_id: i64,
    /// How long RUNNING outlasts its client.
    pub linger: Millis,
    /// The time between log switches; 0 for none but those asked for.
    pub archive_every: Millis,
    /// How long an archive stays when nothing holds it.
    pub archive_keep: Millis,
    pub undo_retention: Millis,
}

impl Config {
    pub fn new(topology: Topology) -> Self {
        Self {
            topology,
            release: Release::V23_4_7,
            mode: Mode::Yashan,
            charset: Charset::Utf8,
            separate_duties: false,
            basic_edition: false,
            container: false,
            prepared: true,
            readings: Readings::FIRST,
            database_id: 1_000_000_000,
            linger: 30_000,
            archive_every: 60_000,
            archive_keep: 10_000,
            undo_retention: 300_000,
        }
    }
}
