//! The views of the database, its instances and their replication.

use super::row::{rows, yes_no};
use crate::{Database, Health, Instance, Logging, Point, Role, Scn, Timestamp, time::time_of};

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
        let edition = if self.config.basic_edition { "Basic Edition" } else { "Simulated" };
        InstanceRow {
            status: match &self.nodes[instance.0] {
                node if node.mounted => "MOUNTED",
                node if node.upgrading => "OPEN UPGRADE",
                _ => "OPEN",
            },
            number,
            name: format!("yasim{number}"),
            // No two processes start in the same microsecond.
            startup_time: Timestamp::at(self.nodes[instance.0].startup).plus_micros(instance.0),
            version: format!("{edition} Release {}.100", self.config.release.name()),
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

    /// Long transactions run on the primary's master instance.
    pub fn transactions(&self, instance: Instance) -> Vec<TransactionRow> {
        let here = self.master(self.primary) == Some(instance);
        let open = (FIRST_SESSION..).zip(&self.traffic.transactions).filter(|(_, span)| here && span.end == Scn::MAX);
        open.map(|(session, span)| TransactionRow { session, start_scn: span.start, status: "OPEN" }).collect()
    }

    pub(crate) fn instance_number(&self, instance: Instance) -> i64 {
        (instance.0 % self.config.topology.threads()) as i64 + 1
    }

    pub(super) fn threads(&self) -> impl Iterator<Item = i64> {
        1..=self.config.topology.threads() as i64
    }
}
