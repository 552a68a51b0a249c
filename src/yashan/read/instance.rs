//! What an instance says of itself and of its database: one row of `V$INSTANCE`, and one of `V$DATABASE`.

use super::cells::HEALTH;
use crate::yashan::{
    error::DbError,
    release::Release,
    rows::{Answer, FLAGS, columns, integer, single, word},
    view::{Damage, Logging, Role},
};

pub const DATABASE: &str = "SELECT DATABASE_ID, DATABASE_NAME, DATABASE_ROLE, OPEN_MODE, LOG_MODE, \
     SWITCHOVER_STATUS, CURRENT_SCN, RESET_POINT, SUPPLEMENTAL_LOG_DATA_PK, SUPPLEMENTAL_LOG_DATA_ALL, \
     SUPPLEMENTAL_LOG_TABLE_TYPE, STATUS FROM V$DATABASE";
/// The time has an explicit format, so that an epoch does not depend on the session's settings.
pub const INSTANCE: &str = "SELECT STATUS, INSTANCE_NUMBER, TO_CHAR(STARTUP_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6'), \
     VERSION, INSTANCE_ROLE, IN_REFORM FROM V$INSTANCE";
pub const OPEN_PEERS: &str = "SELECT INSTANCE_NUMBER FROM GV$INSTANCE WHERE STATUS = 'OPEN'";

const UPGRADING: &str = "OPEN UPGRADE";

/// The answer to [`DATABASE`].
pub struct DatabaseRow {
    pub id: String,
    pub name: String,
    pub role: String,
    open_mode: String,
    log_mode: String,
    switchover_status: String,
    pub current_scn: String,
    reset_point: String,
    logs_keys: String,
    logs_all: String,
    pub logged_types: String,
    status: String,
}

impl DatabaseRow {
    pub fn parse(answer: Answer) -> Result<Self, DbError> {
        let [
            id,
            name,
            role,
            open_mode,
            log_mode,
            switchover_status,
            current_scn,
            reset_point,
            logs_keys,
            logs_all,
            logged_types,
            status,
        ] = single(answer)?;
        Ok(Self {
            id,
            name,
            role,
            open_mode,
            log_mode,
            switchover_status,
            current_scn,
            reset_point,
            logs_keys,
            logs_all,
            logged_types,
            status,
        })
    }

    pub fn reset(&self) -> Result<u64, DbError> {
        integer(self.reset_point.split('-').next().unwrap_or_default())
    }

    pub fn damage(&self) -> Result<Option<Damage>, DbError> {
        word("database status", &self.status, &HEALTH)
    }

    pub fn is_abnormal(&self, role: Role) -> bool {
        role == Role::Primary && self.status.eq_ignore_ascii_case("ABNORMAL")
    }

    /// Whether it is open in the mode that its role needs.
    pub fn is_open(&self, role: Role) -> Result<bool, DbError> {
        let primary = role == Role::Primary;
        // An abnormal primary answers queries, and the manual does not give its OPEN_MODE.
        let may_be_read_only = !primary || self.is_abnormal(role);
        let modes = [("READ_WRITE", primary), ("READ_ONLY", may_be_read_only), ("MOUNTED", false)];
        word("OPEN_MODE", &self.open_mode, &modes)
    }

    pub fn is_changing_role(&self) -> Result<bool, DbError> {
        let statuses = [
            ("NOT ALLOWED", false),
            ("TO STANDBY", false),
            ("TO PRIMARY", false),
            ("WAIT PRIMARY DEMOTE", true),
            ("PROMOTING", true),
            ("DEMOTING", true),
        ];
        word("SWITCHOVER_STATUS", &self.switchover_status, &statuses)
    }

    pub fn is_archiving(&self) -> Result<bool, DbError> {
        word("LOG_MODE", &self.log_mode, &[("ARCHIVELOG", true), ("NOARCHIVELOG", false)])
    }

    pub fn logging(&self) -> Result<Logging, DbError> {
        let all = word("SUPPLEMENTAL_LOG_DATA_ALL", &self.logs_all, &FLAGS)?;
        let keys = word("SUPPLEMENTAL_LOG_DATA_PK", &self.logs_keys, &FLAGS)?;
        Ok(match (all, keys) {
            (true, _) => Logging::All,
            (false, true) => Logging::Keys,
            (false, false) => Logging::None,
        })
    }
}

/// The answer to [`INSTANCE`].
pub struct InstanceRow {
    status: String,
    pub number: String,
    pub startup_time: String,
    pub version: String,
    role: String,
    in_reform: String,
}

impl InstanceRow {
    pub fn parse(answer: Answer) -> Result<Self, DbError> {
        let [status, number, startup_time, version, role, in_reform] = single(answer)?;
        Ok(Self { status, number, startup_time, version, role, in_reform })
    }

    pub fn release(&self) -> Option<Release> {
        Release::of(&self.version)
    }

    pub fn is_open(&self) -> Result<bool, DbError> {
        let statuses = [("OPEN", true), (UPGRADING, false), ("MOUNTED", false), ("STARTED", false), ("CLOSED", false)];
        word("instance status", &self.status, &statuses)
    }

    pub fn is_upgrading(&self) -> bool {
        self.status.eq_ignore_ascii_case(UPGRADING)
    }

    /// Outside a cluster, the cell may be empty.
    pub fn is_reforming(&self) -> Result<bool, DbError> {
        Ok(!self.in_reform.is_empty() && word("IN_REFORM", &self.in_reform, &FLAGS)?)
    }

    /// Outside a cluster, the cell may be empty.
    pub fn is_master(&self) -> Result<bool, DbError> {
        word("INSTANCE_ROLE", &self.role, &[("MASTER_ROLE", true), ("NORMAL_ROLE", false), ("", false)])
    }
}

/// From the answer to [`OPEN_PEERS`].
pub fn open_peers(answer: Answer) -> Result<Vec<u32>, DbError> {
    columns(answer)?.iter().map(|[number]| integer(number)).collect()
}
