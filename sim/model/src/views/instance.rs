//! The views of the database, its instances and its redo.

use super::row::{rows, yes_no};
use crate::{
    Database, Health, Instance, Logging, Point, Role, Scn, Timestamp, archives::BLOCK_SIZE, parameters::show_size,
    time::time_of,
};

/// Deleted archives stay listed for a while, as they do in a control file.
const DELETED_ARCHIVES_LISTED: i64 = 8;
/// The `SID` of the first long transaction. Each has a session of its own.
const FIRST_SESSION: i64 = 41;

rows! {
    /// `V$DATABASE`
    DatabaseRow {
        id: i64 = "DATABASE_ID",
        name: &'static str = "DATABASE_NAME",
        role: Role = "DATABASE_ROLE",
        open_mode: &'static str = "OPEN_MODE",
        status: &'static str = "STATUS",
        log_mode: &'static str = "LOG_MODE",
        switchover_status: &'static str = "SWITCHOVER_STATUS",
        current_scn: Scn = "CURRENT_SCN",
        reset_point: String = "RESET_POINT",
        logging_min: &'static str = "SUPPLEMENTAL_LOG_DATA_MIN",
        logging_pk: &'static str = "SUPPLEMENTAL_LOG_DATA_PK",
        logging_all: &'static str = "SUPPLEMENTAL_LOG_DATA_ALL",
        logged_types: String = "SUPPLEMENTAL_LOG_TABLE_TYPE",
        container: &'static str = "CDB",
    }
    /// `V$INSTANCE`
    InstanceRow {
        status: &'static str = "STATUS",
        number: i64 = "INSTANCE_NUMBER",
        name: String = "INSTANCE_NAME",
        startup_time: Timestamp = "STARTUP_TIME",
        version: String = "VERSION",
        role: &'static str = "INSTANCE_ROLE",
        in_reform: &'static str = "IN_REFORM",
    }
    /// `V$REPLICATION_STATUS`
    ReplicationRow {
        thread: i64 = "THREAD#",
        connection: &'static str = "CONNECTION",
        status: &'static str = "STATUS",
        peer_role: &'static str = "PEER_ROLE",
        peer_node_id: String = "PEER_NODE_ID",
        transport_lag: i64 = "TRANSPORT_LAG",
        apply_lag: i64 = "APPLY_LAG",
        gap: i64 = "GAP_SEQ#",
    }
    /// `V$ARCHIVED_LOG`
    ArchiveRow {
        name: String = "NAME",
        thread: i64 = "THREAD#",
        sequence: i64 = "SEQUENCE#",
        first_change: Scn = "FIRST_CHANGE#",
        next_change: Scn = "NEXT_CHANGE#",
        blocks: i64 = "BLOCKS",
        block_size: i64 = "BLOCK_SIZE",
        completion_time: Timestamp = "COMPLETION_TIME",
        deleted: &'static str = "DELETED",
    }
    /// `V$PARAMETER`
    SettingRow {
        name: &'static str = "NAME",
        value: String = "VALUE",
        default: &'static str = "DEFAULT_VALUE",
    }
    /// `V$TRANSACTION`
    TransactionRow {
        session: i64 = "SID",
        start_scn: Scn = "START_SCN",
        status: &'static str = "STATUS",
    }
}

impl Database {
    pub fn database(&self, instance: Instance) -> DatabaseRow {
        let site = self.site(instance);
        let dictionary = &site.catalog.dictionary;
        let types: Vec<_> = dictionary.logged_types.iter().map(|kind| kind.name()).collect();
        DatabaseRow {
            id: self.config.database_id,
            name: "yasim",
            role: site.role,
            open_mode: match (site.role, site.health) {
                _ if self.is_mounted(instance) => "MOUNTED",
                (_, Health::Abnormal) if self.reads(Point::AbnormalReadsReadOnly) => "READ_ONLY",
                (Role::Primary, _) => "READ_WRITE",
                (Role::Standby, _) => "READ_ONLY",
            },
            status: site.health.name(),
            container: yes_no(self.config.container),
            log_mode: if self.archives.enabled { "ARCHIVELOG" } else { "NOARCHIVELOG" },
            switchover_status: self.switchover_status(instance),
            current_scn: site.applied,
            reset_point: format!("{}-1-1", site.resets),
            logging_min: if dictionary.logging.is_empty() { "NO" } else { "IMPLICIT" },
            logging_pk: yes_no(dictionary.logging.contains(&Logging::PrimaryKey)),
            logging_all: yes_no(dictionary.logging.contains(&Logging::All)),
            logged_types: types.join(if self.reads(Point::TableTypesSpaced) { " " } else { "," }),
        }
    }

    pub fn instance(&self, instance: Instance) -> InstanceRow {
        let master = self.master(self.site_of(instance)) == Some(instance);
        let number = self.instance_number(instance);
        InstanceRow {
            status: if self.is_mounted(instance) { "MOUNTED" } else { "OPEN" },
            number,
            name: format!("yasim{number}"),
            // No two processes start in the same microsecond.
            startup_time: Timestamp::at(self.nodes[instance.0].startup).plus_micros(instance.0),
            version: format!("Simulated Release {}.100", self.config.release.name()),
            role: if master { "MASTER_ROLE" } else { "NORMAL_ROLE" },
            in_reform: "NO",
        }
    }

    /// The instances that a `GV$` view spans from here, this one included.
    pub fn open_peers(&self, instance: Instance) -> impl Iterator<Item = Instance> {
        self.members(self.site_of(instance)).filter(|&index| !self.nodes[index].down).map(Instance)
    }

    /// Empty on a primary. A cascade standby shows its link to its upstream, whatever that one's own is like.
    pub fn replication(&self, instance: Instance) -> Vec<ReplicationRow> {
        let index = self.site_of(instance);
        let (site, connected, upstream) = (&self.sites[index], self.connected(index), self.upstream(index));
        let peer = self.master(upstream.unwrap_or(self.primary)).filter(|_| connected);
        // A standby that is cut off looks up to date: the trap that a reader has to avoid.
        let apply_lag = match site.health {
            _ if !connected => 0,
            Health::Normal => site.lag.max(time_of(site.received) - time_of(site.applied)),
            _ if self.reads(Point::DamagedLagGrows) => self.now - time_of(site.applied),
            _ => 0,
        };
        let row = |thread| ReplicationRow {
            thread,
            connection: if connected { "CONNECTED" } else { "DISCONNECTED" },
            status: site.health.name(),
            peer_role: peer.map_or("UNKNOWN", |peer| self.role(peer).name()),
            peer_node_id: peer.map(|peer| self.spell_node_id(peer)).unwrap_or_default(),
            transport_lag: 0,
            apply_lag,
            gap: 0,
        };
        let listed = self.master(index) == Some(instance) || !self.reads(Point::OnlyMasterReplicates);
        self.threads().filter(|_| site.role == Role::Standby && listed).map(row).collect()
    }

    pub fn archived_logs(&self, instance: Instance) -> Vec<ArchiveRow> {
        let on_disk = self.archives_on(self.site_of(instance));
        let mut rows = Vec::new();
        for sequence in (on_disk.start - DELETED_ARCHIVES_LISTED).max(1)..on_disk.end {
            let (first_change, _) = self.archives.file(sequence - 1);
            let (next_change, bytes) = self.archives.file(sequence);
            rows.extend(self.threads().map(|thread| ArchiveRow {
                name: format!("?/archive/arch_{thread}_{sequence}.ARC"),
                thread,
                sequence,
                first_change,
                next_change,
                blocks: bytes / BLOCK_SIZE,
                block_size: BLOCK_SIZE,
                completion_time: Timestamp::of(next_change),
                deleted: yes_no(sequence < on_disk.start),
            }));
        }
        rows
    }

    pub fn settings(&self, instance: Instance) -> Vec<SettingRow> {
        let (group, node, endpoint) = self.node_id(instance);
        let flag = |on| if on { "TRUE" } else { "FALSE" }.to_owned();
        let row = |name, value, default| SettingRow { name, value, default };
        let mut rows = vec![
            row("CHARACTER_SET", self.config.charset.name().into(), "UTF8"),
            row("CLUSTER_DATABASE", flag(self.config.topology.is_cluster()), "FALSE"),
            row("ENABLE_SEPARATE_DUTY", flag(self.config.separate_duties), "FALSE"),
            row("NODE_ID", format!("{group}-{node}:{endpoint}"), "1-1:1"),
            row("STANDBY_RECOVER_ONLY", flag(self.recover_only), "FALSE"),
            row("STREAM_POOL_SIZE", show_size(self.stream_pool), "50"),
            row("UNDO_RETENTION", (self.config.undo_retention / 1000).to_string(), "300"),
        ];
        if !self.reads(Point::NoCompatParameter) {
            let mode = if self.reads(Point::CompatShowsInstallation) { self.config.mode } else { self.syntax() };
            rows.push(row("COMPAT_VECTOR", mode.name().into(), "yashan"));
        }
        rows
    }

    /// Long transactions run on the primary's master instance.
    pub fn transactions(&self, instance: Instance) -> Vec<TransactionRow> {
        let here = self.master(self.primary) == Some(instance);
        let open = (FIRST_SESSION..).zip(&self.traffic.transactions).filter(|(_, span)| here && span.end == Scn::MAX);
        open.map(|(session, span)| TransactionRow { session, start_scn: span.start, status: "OPEN" }).collect()
    }

    pub(super) fn instance_number(&self, instance: Instance) -> i64 {
        (instance.0 % self.config.topology.threads()) as i64 + 1
    }

    fn threads(&self) -> impl Iterator<Item = i64> {
        1..=self.config.topology.threads() as i64
    }
}
