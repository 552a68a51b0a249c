//! What users do, and what has to be true when the operator is done with it.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::api::{items, text};
use testkit::testbed::Site;
use testkit::testbed::manifests::{capture, merged, service};

const STREAMS: usize = 3;
const SCOPES: [&[&str]; 3] =
    [&["SALES.ORDERS"], &["SALES.CUSTOMERS", "SALES.ORDERS"], &["HR.EMPLOYEES", "SALES.ORDERS"]];

#[derive(Clone, Copy, Debug)]
pub enum Act {
    Edit {
        stream: usize,
        scope: usize,
        parallelism: u8,
        on_standby: bool,
    },
    Rename {
        stream: usize,
    },
    DeleteAndUndo {
        stream: usize,
    },
    /// So many, back to back.
    Switchovers(u8),
    /// A service is created, raised to its next incarnation, deleted and dropped.
    ShortLife,
}

impl Act {
    pub fn draw(random: &mut Rng) -> Self {
        let stream = random.usize(..STREAMS);
        match random.u8(..6) {
            0..=1 => {
                let scope = random.usize(..SCOPES.len());
                Self::Edit { stream, scope, parallelism: random.u8(1..4), on_standby: random.bool() }
            }
            2 => Self::Rename { stream },
            3 => Self::DeleteAndUndo { stream },
            4 => Self::Switchovers(random.u8(1..4)),
            _ => Self::ShortLife,
        }
    }
}

pub struct Users<'a> {
    site: &'a Site,
    streams: Vec<Stream>,
}

/// A service that lives as long as the run.
struct Stream {
    service: String,
    /// The SCN of its CREATE.
    origin: String,
    resource: String,
    spec: Value,
}

impl<'a> Users<'a> {
    pub fn begin(site: &'a Site) -> Self {
        let begin = |number| {
            let name = format!("s{number}");
            let spec = json!({
                "serverName": name.to_uppercase(),
                "scope": {"tables": SCOPES[0]},
                "parameters": {"parallelism": 1, "checkpointInterval": 1},
                "capture": capture(&["--host", "127.0.0.1"]),
            });
            site.run(&name, spec.clone());
            Stream { service: name.clone(), origin: site.stored(&name).create_scn, resource: name, spec }
        };
        Self { site, streams: (0..STREAMS).map(begin).collect() }
    }

    /// `round` makes new names.
    pub fn carry_out(&mut self, act: Act, round: u32) {
        let site = self.site;
        match act {
            Act::Edit { stream, scope, parallelism, on_standby } => {
                let stream = &mut self.streams[stream];
                let edit = json!({
                    "scope": {"tables": SCOPES[scope]},
                    "parameters": {"parallelism": parallelism},
                    "placement": {"role": if on_standby { "Standby" } else { "Primary" }},
                });
                site.edit(&stream.resource, edit.clone());
                stream.spec = merged(stream.spec.take(), edit);
            }
            Act::Rename { stream } => {
                let stream = &mut self.streams[stream];
                let old = std::mem::replace(&mut stream.resource, format!("{}-{round}", stream.service));
                site.create(service(
                    &stream.resource,
                    merged(stream.spec.clone(), json!({"movedFrom": {"name": old}})),
                ));
                site.delete("yss", &old);
                site.wait_gone("yss", &old);
            }
            Act::DeleteAndUndo { stream } => {
                let Stream { resource, spec, .. } = &self.streams[stream];
                site.delete("yss", resource);
                site.wait_gone("yss", resource);
                site.create(service(resource, spec.clone()));
            }
            Act::Switchovers(count) => (0..count).for_each(|number| self.switch_over(&format!("m{round}-{number}"))),
            Act::ShortLife => self.live_briefly(&format!("brief{round}")),
        }
    }

    /// One that fails, as when its standby cannot be read, must leave the streams as well as one that works.
    fn switch_over(&self, name: &str) {
        let nodes = self.site.sim.state().nodes;
        let standby = nodes.iter().find(|node| node.role == "STANDBY").expect("there is a standby");
        self.maintain(name, "Switchover", json!({"promote": standby.name, "execute": true, "timeout": "2m"}));
    }

    fn live_briefly(&self, name: &str) {
        let site = self.site;
        site.run(name, json!({}));
        site.edit(name, json!({"incarnation": 2}));
        site.ready(name);
        site.delete("yss", name);
        site.wait_gone("yss", name);
        let status = self.maintain(name, "Drop", json!({"services": [name.to_uppercase()]}));
        assert_eq!(status["phase"], "Completed", "{status}");
    }

    /// Returns its last status.
    fn maintain(&self, name: &str, operation: &str, spec: Value) -> Value {
        let site = self.site;
        site.maintain(name, operation, spec);
        let has_ended = |object: &Value| ["Completed", "Failed"].contains(&text(&object["status"]["phase"]));
        let mut ended = site.wait_for("ysm", name, "it ends", has_ended);
        if ended["status"]["phase"] == "Failed" {
            println!("         {name} has failed: {}", ended["status"]["conditions"][0]["message"]);
        }
        site.delete("ysm", name);
        site.wait_gone("ysm", name);
        ended["status"].take()
    }

    pub fn assert_settled(&self) {
        let site = self.site;
        for stream in &self.streams {
            site.ready(&stream.resource);
            site.wait_until(&format!("{} is as declared", stream.service), || self.is_as_declared(stream));
            site.flows(&stream.service);
            assert_eq!(items(&site.status("yss", &stream.resource)["gaps"]), [Value::Null; 0]);
            assert_eq!(site.stored(&stream.service).create_scn, stream.origin, "{} was made again", stream.service);
            site.assert_no_overlap(&format!("{}-capture", stream.resource));
        }
        let state = site.sim.state();
        assert_eq!((state.gaps, state.repeats), (vec![], vec![]));
        assert_eq!(state.services.len(), STREAMS, "a service has leaked: {:?}", state.services);

        let owners: BTreeSet<_> = self.streams.iter().map(|stream| stream.resource.as_str()).collect();
        let is_left = |child: &Value| {
            items(&child["metadata"]["ownerReferences"]).iter().any(|owner| !owners.contains(text(&owner["name"])))
        };
        site.wait_until("no child is left behind", || {
            !["pod", "configmap", "service"].into_iter().flat_map(|kind| site.list(kind)).any(|child| is_left(&child))
        });
    }

    fn is_as_declared(&self, Stream { service, spec, .. }: &Stream) -> bool {
        let state = self.site.sim.state();
        let Some(truth) = state.service(&service.to_uppercase()) else { return false };
        let role = if spec["placement"]["role"] == "Standby" { "STANDBY" } else { "PRIMARY" };
        truth.client.as_ref().is_some_and(|instance| state.node(instance).role == role)
            && json!(truth.tables) == spec["scope"]["tables"]
            && json!(truth.parameters["PARALLELISM"]) == spec["parameters"]["parallelism"]
    }
}
