//! The figures of one pass, for metrics. Unlike those in a status, they are always fresh.

use crate::{
    api::{Key, Ownership, ServiceStatus, condition},
    plan::{pass::Pass, resource::Resource},
    yashan::{names::ServerName, view::Sent},
};

#[derive(Default)]
pub struct Figures {
    /// `None` while no primary is in sight.
    pub slots_used: Option<usize>,
    pub instances: Vec<(String, bool)>,
    pub resources: Vec<ResourceFigures>,
    pub services: Vec<ServiceFigures>,
}

pub struct ResourceFigures {
    pub key: Key,
    pub name: ServerName,
    pub phase: String,
    pub ready: bool,
    pub stalled: bool,
    pub lag_seconds: Option<f64>,
}

/// Of any service in the database, ours or not.
pub struct ServiceFigures {
    pub name: ServerName,
    pub resource: Option<Key>,
    pub ownership: Ownership,
    pub attached: bool,
    pub held_bytes: Option<i64>,
    pub idle_seconds: f64,
    pub sent: Option<Sent>,
}

impl ResourceFigures {
    pub(super) fn new(resource: &Resource, status: &ServiceStatus) -> Self {
        let says = |type_| condition(&status.conditions, type_).is_some_and(|it| it.status == "True");
        Self {
            key: resource.key().clone(),
            name: resource.name.clone(),
            phase: status.phase.clone().unwrap_or_default(),
            ready: says("Ready"),
            stalled: says("Stalled"),
            lag_seconds: status.lag_seconds,
        }
    }
}

impl Figures {
    pub(super) fn new(pass: &Pass, resources: Vec<ResourceFigures>) -> Self {
        let topology = &pass.topology;
        let rows = topology.primary.iter().flat_map(|primary| primary.view.rows());
        let services: Vec<_> = rows
            .filter_map(|row| {
                let (assessment, usage) = (pass.assessments.get(&row.name)?, pass.ledger.usage_of(row)?);
                let idle = usage.idle_since.map(|since| usage.paused_at.unwrap_or(pass.now).duration_since(since));
                Some(ServiceFigures {
                    name: row.name.clone(),
                    resource: pass.owner(row).map(|owner| owner.key().clone()),
                    ownership: assessment.ownership,
                    attached: topology.nodes.iter().any(|node| node.attached(row)),
                    held_bytes: assessment.held.as_ref().map(|held| held.bytes),
                    idle_seconds: idle.unwrap_or_default().as_secs_f64(),
                    sent: pass.locate(row).and_then(|name| topology.node(name)?.view.same(row)?.sent),
                })
            })
            .collect();
        Self {
            slots_used: topology.primary.is_ok().then_some(services.len()),
            instances: pass
                .spec
                .instances
                .iter()
                .map(|it| (it.name.clone(), topology.node(&it.name).is_some()))
                .collect(),
            resources,
            services,
        }
    }
}
