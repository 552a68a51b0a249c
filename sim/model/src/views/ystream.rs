//! The views of services.

use super::row::rows;
use crate::{Database, Instance, Name, Parameter, Point, Scn, Status, Timestamp, catalog::Service};

const ROW_BYTES: i64 = 128;

rows! {
    /// `V$YSTREAM_SERVER`
    ServerRow {
        id: i64 = "SERVER_ID",
        name: Name = "SERVER_NAME",
        status: Status = "STATUS",
        node_id: Option<String> = "NODE_ID",
        create_time: Timestamp = "CREATE_TIME",
        start_scn: Scn = "START_SCN",
        start_point: String = "START_POINT",
        restart_point: String = "RESTART_POINT",
        restart_position: String = "RESTART_POSITION",
        capture_point: Option<String> = "CAPTURE_POINT",
        capture_position: Option<String> = "CAPTURE_POSITION",
        applied_position: Option<String> = "APPLIED_POSITION",
        error: Option<String> = "ERROR",
        kind: &'static str = "TYPE",
    }
    /// `V$YSTREAM_STAT`
    StatRow {
        id: i64 = "SERVER_ID",
        name: Name = "SERVER_NAME",
        start_time: Option<Timestamp> = "START_TIME",
        stop_time: Option<Timestamp> = "STOP_TIME",
        capture_instance_id: i64 = "CAPTURE_INSTANCE_ID",
        capture_scn: Option<Scn> = "CAPTURE_SCN",
        capture_time: Option<Timestamp> = "CAPTURE_SCN_LOCAL_TIME",
        send_size: i64 = "SEND_SIZE",
        send_count: i64 = "SEND_COUNT",
        capture_size: i64 = "CAPTURE_SIZE",
        capture_count: i64 = "CAPTURE_COUNT",
        spill_size: i64 = "SPILL_SIZE",
        spill_count: i64 = "SPILL_COUNT",
        memory_used: i64 = "XACT_MEMORY_USED",
    }
    /// `DBA_YSTREAM_TABLES`
    ScopeRow {
        id: i64 = "SERVER_ID",
        schema: Name = "SCHEMA",
        table: Option<Name> = "TABLE_NAME",
    }
    /// `DBA_YSTREAM_PARAMETERS`
    ParameterRow {
        id: i64 = "SERVER_ID",
        name: Name = "SERVER_NAME",
        parameter: &'static str = "PARAM_NAME",
        value: String = "PARAM_VALUE",
        default: String = "PARAM_DEFAULT",
    }
}

impl Database {
    pub fn servers(&self, instance: Instance) -> Vec<ServerRow> {
        let row = |service: &Service| {
            let run = self.run(instance, service);
            let running = run.is_some_and(|run| run.is_running(self.now));
            let captured = run.map(|run| run.captured);
            ServerRow {
                id: service.id,
                name: service.name.clone(),
                status: if running { Status::Running } else { service.status },
                node_id: self.shown_node_id(service),
                create_time: Timestamp::of(service.created),
                start_scn: service.start_scn,
                start_point: self.point(service.start_scn),
                restart_point: self.point(service.restart_scn()),
                restart_position: self.position(service.restart_scn()),
                capture_point: captured.map(|scn| self.point(scn)),
                capture_position: captured.map(|scn| self.position(scn)),
                applied_position: service.applied.map(|scn| self.position(scn)),
                error: run.and_then(|run| run.error.as_ref()).map(ToString::to_string),
                kind: if service.logical_standby { "LOGICAL STANDBY" } else { "API" },
            }
        };
        self.services(instance).map(row).collect()
    }

    pub fn stats(&self, instance: Instance) -> Vec<StatRow> {
        let row = |service: &Service| {
            let run = self.run(instance, service);
            let (captured, rows) = (run.map(|run| run.captured), run.map_or(0, |run| run.rows_sent));
            StatRow {
                id: service.id,
                name: service.name.clone(),
                start_time: run.map(|run| Timestamp::at(run.started)),
                stop_time: run.and_then(|run| run.stopped).map(Timestamp::at),
                capture_instance_id: rows % self.config.topology.threads() as i64,
                capture_scn: captured,
                capture_time: captured.map(Timestamp::of),
                send_size: rows * ROW_BYTES,
                send_count: rows,
                capture_size: rows * ROW_BYTES,
                capture_count: rows,
                spill_size: 0,
                spill_count: 0,
                memory_used: 0,
            }
        };
        self.services(instance).map(row).collect()
    }

    pub fn scopes(&self, instance: Instance) -> Vec<ScopeRow> {
        let mut rows = Vec::new();
        for service in self.services(instance) {
            let (id, scope) = (service.id, &service.filter.entries);
            let schemas = scope.schemas.iter().map(|schema| (schema, None));
            let tables = scope.tables.iter().map(|table| (&table.owner, Some(table.name.clone())));
            rows.extend(schemas.chain(tables).map(|(schema, table)| ScopeRow { id, schema: schema.clone(), table }));
        }
        rows
    }

    pub fn parameters(&self, instance: Instance) -> Vec<ParameterRow> {
        let in_bytes = self.reads(Point::SizeInBytes);
        let rows = |service: &Service| {
            Parameter::ALL.map(|parameter| ParameterRow {
                id: service.id,
                name: service.name.clone(),
                parameter: parameter.name(),
                value: parameter.show(service.parameters[parameter as usize], in_bytes),
                default: parameter.show(parameter.default_value(), in_bytes),
            })
        };
        self.services(instance).flat_map(rows).collect()
    }

    fn services(&self, instance: Instance) -> impl Iterator<Item = &Service> {
        self.site(instance).catalog.services.iter().map(|service| &**service)
    }

    fn shown_node_id(&self, service: &Service) -> Option<String> {
        let forgets = self.reads(Point::StoppedNodeIdEmpty);
        let start = if forgets { service.start() } else { service.last_start.as_ref() };
        Some(self.spell_node_id(start?.instance))
    }

    pub(super) fn spell_node_id(&self, instance: Instance) -> String {
        let (group, node, endpoint) = self.node_id(instance);
        if self.reads(Point::FullNodeId) { format!("{group}-{node}:{endpoint}") } else { format!("{group}-{node}") }
    }

    /// `scn-instance-lsn-offset-row`
    fn position(&self, scn: Scn) -> String {
        let lsn = self.traffic.changes_until(scn);
        self.for_threads(|thread| format!("{scn}-{thread}-{lsn}-0-0"))
    }

    /// `reset-asn-block-lfn`
    fn point(&self, scn: Scn) -> String {
        let (resets, sequence) = self.archives.label(self.archives.sequence_at(scn));
        let lfn = self.traffic.changes_until(scn);
        self.for_threads(|_| format!("{resets}-{sequence}-{}-{lfn}", lfn % 4096 + 1))
    }

    fn for_threads(&self, show: impl Fn(usize) -> String) -> String {
        let threads = if self.reads(Point::PositionPerThread) { self.config.topology.threads() } else { 1 };
        (1..threads).fold(show(0), |list, thread| format!("{list},{}", show(thread)))
    }
}
