//! The model's views and the cache, as the controller would hand them to the planner.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::SignedDuration;
use yasim_model::{self as model, Instance};

use super::{Sim, cluster::key, time};
use crate::{
    api::Size,
    plan::world::{Intervals, SecretFacts, World},
    yashan::{
        call::Parameter,
        dictionary::Dictionary,
        error::{Class, DbError},
        names::{Ident, Scn, ServerName, TableName},
        view::*,
    },
};

impl Sim {
    pub(super) fn in_sight(&self, instance: Instance) -> bool {
        self.database.is_reachable(instance) && !self.database.is_hung(instance)
    }

    pub(super) fn world(&self) -> World {
        let view = |instance| match self.in_sight(instance) {
            true => Ok(Arc::new(view(&self.database, instance))),
            false => Err(DbError::new(Class::NoAnswer, "no answer")),
        };
        let cache = &self.cache;
        let mut world = World {
            now: time(self.now),
            leading_since: time(self.operator.since),
            intervals: Intervals {
                figures: SignedDuration::from_mins(5),
                preflight: SignedDuration::from_mins(3),
                progress: SignedDuration::from_secs(1),
            },
            key: key("prod"),
            database: Some(cache.database.clone()),
            others: Vec::new(),
            resources: cache.resources.values().cloned().collect(),
            unseen: Default::default(),
            maintenances: cache.maintenances.values().cloned().collect(),
            ledger: Ok(self.operator.ledger.clone()),
            ledger_protected: true,
            secret_problem: None,
            user: Some(model::ADMIN.into()),
            rejections: None,
            views: self.database.config().topology.instances().map(|it| (it.to_string(), view(it))).collect(),
            dictionary: self.operator.dictionary.clone(),
            pods: cache.pods.iter().map(|(key, live)| (key.clone(), live.pod.clone())).collect(),
            children: cache.children.clone(),
            secrets: [(key("cdc"), Ok(SecretFacts { fingerprint: String::new(), ends_in_newline: false }))].into(),
            crowded: false,
            busy: self.operator.running.iter().map(|running| running.job.subject.clone()).collect(),
        };
        world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        world.maintenances.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        world
    }

    /// Every table can be captured: what preflight finds has tests of its own.
    pub(super) fn dictionary(&self, instance: Instance) -> Dictionary {
        let tables = self
            .database
            .tables(instance)
            .into_iter()
            .map(|row| (TableName::stored(&row.owner, &row.table), row.kind.into()));
        Dictionary {
            at: time(self.now),
            owners: None,
            saw_scopes: true,
            tables: Ok(tables.collect()),
            logged: Ok(Default::default()),
            identity_columns: Ok(Default::default()),
            virtual_columns: Ok(Default::default()),
            dictionary_columns: Ok(Default::default()),
            encrypted: Ok(Default::default()),
            encrypted_columns: Ok(Default::default()),
            unordered_sequences: Ok(Default::default()),
            users: Ok(Default::default()),
            system_users: Ok(Default::default()),
            privileges: Ok(["YSTREAM_CAPTURE".into()].into()),
            roles: Ok(Default::default()),
            grants: Ok(Default::default()),
            closed_views: Vec::new(),
            transactions: Ok(Vec::new()),
        }
    }
}

pub fn identity(row: &model::views::ServerRow) -> Identity {
    Identity { database_id: "1".into(), server_id: row.id, create_time: row.create_time.micros.to_string() }
}

fn view(model: &model::Database, instance: Instance) -> View {
    let (database, own) = (model.database(instance), model.instance(instance));
    let cluster = model.config().topology.is_cluster();
    let node = model.settings(instance).into_iter().find(|row| row.name == "NODE_ID").unwrap();
    let connected = model.replication(instance).into_iter().filter(|row| row.connection == "CONNECTED");
    View {
        at: time(model.now()),
        database_id: "1".into(),
        database_name: database.name.into(),
        role: if database.role == model::Role::Primary { Role::Primary } else { Role::Standby },
        open: true,
        changing: !["NOT ALLOWED", "TO STANDBY", "TO PRIMARY"].contains(&database.switchover_status),
        scn: Scn(database.current_scn),
        reset: database.reset_point.split('-').next().unwrap().parse().unwrap(),
        archiving: true,
        logs_keys: true,
        logged_types: database.logged_types,
        number: own.number.try_into().unwrap(),
        master: own.role == "MASTER_ROLE",
        startup: own.startup_time.micros.to_string(),
        version: String::new(),
        settings: Settings { cluster, shared_nothing: false, node_id: node_id(&node.value), stream_pool: None },
        lag: connected.map(|row| SignedDuration::from_millis(row.apply_lag)).max(),
        open_peers: cluster.then(|| model.open_peers(instance).map(|peer| peer.0 as u32 % 2 + 1).collect()),
        services: Ok(services(model, instance)),
        config_error: None,
        archives: Ok(Arc::default()),
    }
}

fn services(model: &model::Database, instance: Instance) -> BTreeMap<ServerName, Row> {
    let mut configs = BTreeMap::<i64, Config>::new();
    for row in model.scopes(instance) {
        let scope = &mut configs.entry(row.id).or_default().scope;
        match row.table {
            Some(table) => scope.tables.insert(TableName::stored(&row.schema, &table)),
            None => scope.schemas.insert(Ident::stored(&row.schema)),
        };
    }
    for row in model.parameters(instance) {
        let parameter = Parameter::ALL.into_iter().find(|it| it.name() == row.parameter).unwrap();
        let value = row.value.parse().unwrap_or_else(|_| row.value.parse::<Size>().unwrap().0);
        configs.entry(row.id).or_default().parameters.insert(parameter, value);
    }
    let rows = model.servers(instance).into_iter().zip(model.stats(instance)).map(|(row, stat)| Row {
        name: ServerName(row.name.to_string()),
        identity: identity(&row),
        status: Status::ALL.into_iter().find(|it| it.name() == row.status.name()).unwrap(),
        node_id: node_id(&row.node_id.unwrap_or_default()),
        start_scn: Scn(row.start_scn),
        restart_scn: Scn::of_position(&row.restart_position).unwrap(),
        capture_scn: stat.capture_scn.map(Scn),
        applied: row.applied_position.unwrap_or_default(),
        error: row.error.unwrap_or_default(),
        internal: row.kind != "API",
        config: configs.remove(&row.id).map(Arc::new),
        sent: Some(Sent { records: stat.send_count.unsigned_abs(), bytes: 0 }),
    });
    rows.map(|row| (row.name.clone(), row)).collect()
}
