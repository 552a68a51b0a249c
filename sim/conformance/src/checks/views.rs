//! The views that do not depend on a service.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use yasim_model::Point;

use crate::suite::{Suite, current_scn, parameter};

const COLUMNS: [(&str, &str); 26] = [
    (
        "V$YSTREAM_SERVER",
        "SERVER_ID SERVER_NAME STATUS NODE_ID CREATE_TIME START_SCN START_POINT RESTART_POINT \
      RESTART_POSITION CAPTURE_POINT CAPTURE_POSITION APPLIED_POSITION ERROR TYPE",
    ),
    (
        "V$YSTREAM_STAT",
        "SERVER_ID SERVER_NAME START_TIME STOP_TIME CAPTURE_INSTANCE_ID CAPTURE_SCN \
      CAPTURE_SCN_LOCAL_TIME SEND_SIZE SEND_COUNT CAPTURE_SIZE CAPTURE_COUNT SPILL_SIZE \
      SPILL_COUNT XACT_MEMORY_USED",
    ),
    ("DBA_YSTREAM_TABLES", "SERVER_ID SCHEMA TABLE_NAME"),
    ("DBA_YSTREAM_PARAMETERS", "SERVER_ID SERVER_NAME PARAM_NAME PARAM_VALUE PARAM_DEFAULT"),
    (
        "V$DATABASE",
        "DATABASE_ID DATABASE_NAME DATABASE_ROLE OPEN_MODE STATUS LOG_MODE SWITCHOVER_STATUS \
      CURRENT_SCN RESET_POINT SUPPLEMENTAL_LOG_DATA_MIN SUPPLEMENTAL_LOG_DATA_PK \
      SUPPLEMENTAL_LOG_DATA_ALL SUPPLEMENTAL_LOG_TABLE_TYPE",
    ),
    ("V$INSTANCE", "STATUS INSTANCE_NUMBER INSTANCE_NAME STARTUP_TIME VERSION INSTANCE_ROLE IN_REFORM"),
    ("GV$INSTANCE", "INSTANCE_NUMBER STATUS"),
    ("V$REPLICATION_STATUS", "THREAD# CONNECTION STATUS PEER_ROLE PEER_NODE_ID TRANSPORT_LAG APPLY_LAG GAP_SEQ#"),
    (
        "V$ARCHIVED_LOG",
        "NAME THREAD# SEQUENCE# RESETLOGS_ID FIRST_CHANGE# NEXT_CHANGE# BLOCKS BLOCK_SIZE COMPLETION_TIME \
      DELETED",
    ),
    ("V$PARAMETER", "NAME VALUE DEFAULT_VALUE"),
    ("V$TRANSACTION", "SID START_SCN STATUS"),
    ("GV$TRANSACTION", "SID START_SCN STATUS"),
    ("DBA_TABLES", "OWNER TABLE_NAME TABLE_TYPE \"LOGGING\" \"TEMPORARY\" \"NESTED\""),
    ("DBA_TAB_COLS", "OWNER TABLE_NAME COLUMN_NAME IDENTITY_COLUMN USER_GENERATED COLUMN_ENCODING"),
    ("DBA_TAB_ENCRYPTED", "OWNER TABLE_NAME"),
    ("DBA_ENCRYPTED_COLUMNS", "OWNER TABLE_NAME"),
    ("DBA_LOG_GROUPS", "OWNER TABLE_NAME LOG_GROUP_TYPE"),
    ("DBA_SEQUENCES", "SEQUENCE_OWNER SEQUENCE_NAME ORDER_FLAG DATABASE_MAINTAINED"),
    ("DBA_USERS", "USERNAME ACCOUNT_STATUS EXPIRY_DATE PROFILE DATABASE_MAINTAINED"),
    ("DBA_SYS_PRIVS", "GRANTEE PRIVILEGE"),
    ("DBA_ROLE_PRIVS", "GRANTEE GRANTED_ROLE"),
    ("DBA_TAB_PRIVS", "GRANTEE OWNER TABLE_NAME PRIVILEGE"),
    ("SYS.V_$YSTREAM_SERVER", "SERVER_ID SERVER_NAME STATUS"),
    ("USER_SYS_PRIVS", "USERNAME PRIVILEGE"),
    ("USER_ROLE_PRIVS", "USERNAME GRANTED_ROLE"),
    ("ROLE_SYS_PRIVS", "ROLE PRIVILEGE"),
];

const UNIX_SECONDS_AT_2020: u64 = 1_577_836_800;
const CLOCK_TOLERANCE_SECONDS: u64 = 3600;

pub fn views_have_their_columns(suite: &Suite) -> Result<()> {
    for session in suite.sessions() {
        for (view, columns) in COLUMNS {
            let list = columns.replace(' ', ", ");
            session.query(&format!("SELECT {list} FROM {view} WHERE 1 = 0")).context(view)?;
        }
    }
    Ok(())
}

pub fn the_release_has_what_its_number_says(suite: &Suite) -> Result<()> {
    let version = suite.primary().value("SELECT VERSION FROM V$INSTANCE")?;
    let numbers = |word: &str| word.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().ok();
    let Some(&[23, line @ (4 | 5), patch, ..]) = version.split(' ').find_map(numbers).as_deref() else {
        bail!("VERSION is {version:?}, which names no release of 23.4 or 23.5");
    };
    ensure!(!version.starts_with("Basic"), "VERSION is {version:?}, and that edition lacks the package");
    let has = |column, view| suite.primary().query(&format!("SELECT {column} FROM {view} WHERE 1 = 0")).is_ok();
    ensure!(line == 4 || has("CDB", "V$DATABASE"), "V$DATABASE has no column CDB");
    if patch >= if line == 4 { 7 } else { 2 } {
        suite.saw(Point::NoVirtualColumn, !has("VIRTUAL_COLUMN", "DBA_TAB_COLS"));
    }
    Ok(())
}

pub fn a_standby_names_who_feeds_it(suite: &Suite) -> Result<()> {
    let id = |text: &str| text.split(':').next().unwrap_or_default().to_owned();
    let mut peers = Vec::new();
    for session in suite.sessions() {
        let role = session.value("SELECT DATABASE_ROLE FROM V$DATABASE")?;
        peers.push((role, id(&parameter(session, "NODE_ID")?)));
    }
    for (_, standby) in &suite.standbys {
        let links = standby.query("SELECT STATUS, PEER_ROLE, PEER_NODE_ID FROM V$REPLICATION_STATUS")?;
        match standby.value("SELECT INSTANCE_ROLE FROM V$INSTANCE")? == "MASTER_ROLE" {
            true => ensure!(!links.is_empty(), "V$REPLICATION_STATUS is empty on a standby's master"),
            false => suite.saw(Point::OnlyMasterReplicates, links.is_empty()),
        }
        for link in links {
            let known = peers.contains(&(link[1].clone(), id(&link[2])));
            ensure!(link[0] == "NORMAL" && known, "the link is {link:?}, and the instances are {peers:?}");
        }
    }
    Ok(())
}

pub fn instances_agree_on_what_database_they_are(suite: &Suite) -> Result<()> {
    let id = suite.primary().value("SELECT DATABASE_ID FROM V$DATABASE")?;
    for (group, mode) in [(&suite.primaries, "READ_WRITE"), (&suite.standbys, "READ_ONLY")] {
        for (_, session) in group {
            let shown = session.query("SELECT DATABASE_ID, OPEN_MODE, LOG_MODE FROM V$DATABASE")?;
            ensure!(shown == [[&*id, mode, "ARCHIVELOG"]], "V$DATABASE has {shown:?}");
            ensure!(session.value("SELECT USERENV('GROUP_ID') FROM DUAL")? == "0", "GROUP_ID is not 0");
            let peers = session.column("SELECT STATUS FROM GV$INSTANCE")?;
            let cluster = parameter(session, "CLUSTER_DATABASE")?;
            ensure!(["TRUE", "FALSE"].contains(&&*cluster), "CLUSTER_DATABASE is {cluster}");
            ensure!(
                peers == vec!["OPEN"; if cluster == "TRUE" { group.len() } else { 1 }],
                "GV$INSTANCE has {peers:?}"
            );
        }
    }
    if let Some((_, standby)) = suite.standbys.first() {
        let link = standby.value("SELECT CONNECTION FROM V$REPLICATION_STATUS")?;
        ensure!(link == "CONNECTED", "the standby is {link:?}");
    }
    Ok(())
}

pub fn an_scn_tells_the_time(suite: &Suite) -> Result<()> {
    let scn = current_scn(suite.primary())?;
    let seconds = (scn >> 12).unsigned_abs() / 1_000_000 + UNIX_SECONDS_AT_2020;
    let apart = seconds.abs_diff(SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs());
    ensure!(apart < CLOCK_TOLERANCE_SECONDS, "SCN {scn} is {apart} s from now");
    let sql = format!("SELECT TO_CHAR(SCN_TO_TIMESTAMP({scn}), 'YYYY-MM-DD HH24:MI:SS.FF6') FROM DUAL");
    let time = suite.primary().value(&sql)?;
    let expected = format!(":{:02}.{:06}", seconds % 60, (scn >> 12) % 1_000_000);
    ensure!(time.ends_with(&expected), "SCN {scn} reads as {time}, which does not end in {expected}");
    Ok(())
}

pub fn the_capture_grant_can_be_seen(suite: &Suite) -> Result<()> {
    let kind = suite.primary().value(
        "SELECT 'role' FROM USER_ROLE_PRIVS WHERE GRANTED_ROLE = 'YSTREAM_CAPTURE' \
         UNION ALL SELECT 'privilege' FROM USER_SYS_PRIVS WHERE PRIVILEGE = 'YSTREAM_CAPTURE' \
         UNION ALL SELECT 'privilege' FROM ROLE_SYS_PRIVS WHERE PRIVILEGE = 'YSTREAM_CAPTURE'",
    )?;
    suite.saw_one_of(Point::CaptureIsPrivilege, kind.trim(), ["role", "privilege"])
}

pub fn flags_and_lists_have_a_known_form(suite: &Suite) -> Result<()> {
    let types = suite.primary().value("SELECT SUPPLEMENTAL_LOG_TABLE_TYPE FROM V$DATABASE")?;
    let listed: Vec<_> = types.split([',', ' ']).filter(|kind| !kind.is_empty()).collect();
    ensure!(listed.iter().all(|kind| ["HEAP", "TAC", "LSC"].contains(kind)), "the table types are {types:?}");
    if listed.len() > 1 {
        suite.saw(Point::TableTypesSpaced, !types.contains(','));
    }
    for flag in suite.primary().column("SELECT DISTINCT ORDER_FLAG FROM DBA_SEQUENCES")? {
        ensure!(["Y", "N", "1", "0"].contains(&&*flag), "ORDER_FLAG is {flag:?}");
        suite.saw(Point::OrderFlagDigits, flag.parse::<u8>().is_ok());
    }
    Ok(())
}

pub fn a_table_takes_logging_while_a_service_exists(suite: &Suite) -> Result<()> {
    let session = suite.primary();
    suite.with_table(&suite.create("LOGGING")?, "(ID INT PRIMARY KEY) ORGANIZATION HEAP", |table| {
        session.query(&format!("ALTER TABLE {table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"))?;
        let shown = session.query(&format!(
            "SELECT T.TABLE_TYPE FROM DBA_TABLES T JOIN DBA_LOG_GROUPS G \
             ON G.OWNER = T.OWNER AND G.TABLE_NAME = T.TABLE_NAME \
             WHERE UPPER(T.TABLE_NAME) = '{table}' AND G.LOG_GROUP_TYPE LIKE 'ALL%'"
        ))?;
        ensure!(shown.len() == 1, "DBA_LOG_GROUPS does not have one row of the type ALL for {table}");
        Ok(())
    })
}
