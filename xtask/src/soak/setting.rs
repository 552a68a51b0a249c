//! The cluster, the database, the two replicas, and the relays between them.

use std::net::Ipv4Addr;

use anyhow::Result;
use serde_json::{Value, json};
use testkit::relay::Relay;
use testkit::testbed::{Bed, Operator, Site};
use testkit::workspace;

/// The database's relays have its own ports on this address. Capture clients go past them, to 127.0.0.1.
const RELAY_HOST: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);
/// Shorter than the defaults, so that more rounds fit into the time. No relay holds a call back for as long as this.
const FLAGS: [&str; 2] = ["--call-timeout=15s", "--late-call-limit=20s"];

/// Whose traffic a relay carries.
#[derive(Clone, Copy, Debug)]
pub enum Path {
    /// From the replica that leads to the API server.
    Leader,
    Follower,
    /// From either replica to the instance of this index.
    Instance(usize),
}

pub struct Setting {
    pub replicas: [(Operator, Relay); 2],
    instances: Vec<Relay>,
    pub site: Site,
}

impl Setting {
    pub fn start() -> Result<Self> {
        workspace::build(&["ystream-operator"])?;
        let site = Site::new(Bed::isolated(), "standby", &[]);
        let replicas = [(); 2].map(|()| site.relayed_operator(workspace::operator(), &FLAGS));
        let mut instances = Vec::new();
        let mut listed = Vec::<Value>::new();
        for (name, port) in site.sim.instances() {
            instances.push(Relay::start((RELAY_HOST, port).into(), port)?);
            listed.push(json!({"name": name, "host": RELAY_HOST, "port": port}));
        }
        site.add_database(json!({"instances": listed, "pollInterval": "2s"}));
        Ok(Self { replicas, instances, site })
    }

    pub fn relay(&self, path: Path) -> &Relay {
        let [(first, _), _] = &self.replicas;
        let leader = usize::from(!first.leads());
        match path {
            Path::Leader => &self.replicas[leader].1,
            Path::Follower => &self.replicas[1 - leader].1,
            Path::Instance(index) => &self.instances[index],
        }
    }

    /// What the replicas' logs say that they have been through.
    pub fn incidents(&self) -> String {
        let logs: String = self.replicas.iter().map(|(operator, _)| operator.log()).collect();
        assert!(!logs.contains("panicked"), "a replica has panicked");
        let [terms, watches, calls] =
            [" leading", " is replaced: ", "CallFailed"].map(|words| logs.matches(words).count());
        format!("{terms} terms as leader, {watches} watches replaced, {calls} calls that failed or got no answer")
    }
}
