//! The parameters that `ALTER SYSTEM SET` changes. Each instance has its own.

use crate::{Code, Config, Database, Error, Instance, Mode, Result, TableType, parameters::parse_size};

const LEAST_SHARE_POOL: i64 = 256 << 20;

/// The `SCOPE` of `ALTER SYSTEM SET`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Until the next restart.
    Memory,
    /// From the next restart.
    Spfile,
    Both,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub stream_pool: i64,
    pub share_pool: i64,
    pub table_type: TableType,
    pub archive_dest: String,
    pub clean_upper: i64,
    pub clean_lower: i64,
    pub ignore_mode: String,
    pub deletion_policy: String,
}

impl Settings {
    pub fn defaults(config: &Config) -> Self {
        Self {
            stream_pool: 50,
            share_pool: 320 << 20,
            table_type: TableType::Heap,
            archive_dest: if config.topology.is_cluster() { "+DG0/arch_files" } else { "?/archive" }.into(),
            clean_upper: 16 << 30,
            clean_lower: 12 << 30,
            ignore_mode: "NONE".into(),
            deletion_policy: "DEFAULT".into(),
        }
    }

    /// Nobody backs archives up here, so a prepared database does not wait for that.
    pub fn initial(config: &Config) -> Self {
        let defaults = Self::defaults(config);
        if config.prepared { Self { ignore_mode: "BACKUP".into(), ..defaults } } else { defaults }
    }

    pub fn deletes_archives(&self) -> bool {
        let waits_for_backup = match &*self.deletion_policy {
            "DEFAULT" => ["NONE", "STANDBY"].contains(&&*self.ignore_mode),
            policy => policy.contains("BACKED UP"),
        };
        self.clean_upper > 0 && !waits_for_backup
    }

    fn with(mut self, name: &str, value: &str, config: &Config) -> Result<Self> {
        let size = |least: i64| parse_size(value).filter(|size| *size >= least).ok_or_else(|| invalid(name));
        let word = value.to_ascii_uppercase();
        match name {
            "STREAM_POOL_SIZE" => self.stream_pool = size(0)?,
            "SHARE_POOL_SIZE" => self.share_pool = size(LEAST_SHARE_POOL)?,
            "SHARED_POOL_SIZE" if config.release.has_newest_names() => self.share_pool = size(LEAST_SHARE_POOL)?,
            "DEFAULT_TABLE_TYPE" => match word.parse() {
                Ok(TableType::External) | Err(_) => return Err(invalid(name)),
                Ok(kind) => self.table_type = kind,
            },
            "ARCHIVE_LOCAL_DEST" => self.archive_dest = value.into(),
            "ARCH_CLEAN_UPPER_THRESHOLD" => self.clean_upper = size(0)?,
            "ARCH_CLEAN_LOWER_THRESHOLD" => self.clean_lower = size(0)?,
            "ARCH_CLEAN_IGNORE_MODE" if ["NONE", "BACKUP", "STANDBY", "BOTH"].contains(&&*word) => {
                self.ignore_mode = word
            }
            "ARCH_CLEAN_IGNORE_MODE" => return Err(invalid(name)),
            "ARCHIVELOG_DELETION_POLICY" if is_deletion_policy(&word) => self.deletion_policy = word,
            "ARCHIVELOG_DELETION_POLICY" => {
                return Err(Code::BAD_DELETION_POLICY.error(format!("{value} is no policy")));
            }
            _ => return Err(Code::NO_SUCH_PARAMETER.error(format!("there is no parameter {name}"))),
        }
        if self.clean_lower > self.clean_upper {
            return Err(Code::INVALID_VALUE.error("ARCH_CLEAN_LOWER_THRESHOLD would be above the upper threshold"));
        }
        Ok(self)
    }
}

fn is_deletion_policy(policy: &str) -> bool {
    let is_condition = |condition: &str| {
        condition == "SHIPPED TO ALL STANDBY" || (1..=15).any(|times| condition == format!("BACKED UP {times} TIMES"))
    };
    ["DEFAULT", "NONE"].contains(&policy) || policy.split(',').map(str::trim).all(is_condition)
}

pub(crate) fn invalid(name: &str) -> Error {
    Code::INVALID_VALUE.error(format!("the value of {name} is invalid"))
}

impl Database {
    /// The type of a table whose definition names none.
    pub fn default_table_type(&self, instance: Instance) -> TableType {
        if self.config.mode == Mode::Mysql { TableType::Heap } else { self.nodes[instance.0].settings.table_type }
    }

    pub(crate) fn has_stream_pool(&self, instance: Instance) -> bool {
        self.nodes[instance.0].settings.stream_pool > 0
    }

    pub(crate) fn set_system(&mut self, instance: Instance, name: &str, value: &str, reach: Reach) -> Result<()> {
        // A cluster keeps its clean-up the same on every instance.
        let is_shared = name.starts_with("ARCH_CLEAN_") || name == "ARCHIVELOG_DELETION_POLICY";
        let targets = if is_shared { self.members(self.site_of(instance)) } else { instance.0..instance.0 + 1 };
        for node in &mut self.nodes[targets] {
            let mut settings = node.settings.clone();
            if reach != Reach::Spfile {
                settings = settings.with(name, value, &self.config)?;
                if settings.share_pool < node.settings.share_pool || name == "ARCHIVE_LOCAL_DEST" {
                    return Err(Code::INVALID_VALUE.error(format!("this change of {name} needs SCOPE = SPFILE")));
                }
            }
            if reach != Reach::Memory {
                node.stored_settings = node.stored_settings.clone().with(name, value, &self.config)?;
            }
            node.settings = settings;
        }
        self.settle();
        Ok(())
    }
}
