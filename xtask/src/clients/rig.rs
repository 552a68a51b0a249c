//! A simulated database with its operator, and the comparison of its tables with their topics.

use std::ops::Deref;
use std::time::Duration;

use serde_json::Value;
use testkit::api::{items, text};
use testkit::testbed::{Bed, Operator, Site};
use testkit::wait::wait_within;
use testkit::workspace;

use super::{Shared, topics::Rows};

/// A killed worker's tasks come back only after its session has timed out.
const CATCH_UP: Duration = Duration::from_secs(90);

pub struct Rig<'a> {
    pub shared: &'a Shared,
    pub operator: Operator,
    site: Site,
}

impl Deref for Rig<'_> {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl<'a> Rig<'a> {
    /// With the examples' YashanDatabase and Secrets, and the grants that docs/preparing.md gives a client.
    pub fn new(shared: &'a Shared) -> Self {
        let site = Site::new(Bed::on(shared.cluster.clone()), "standby", &["--readings", &shared.readings]);
        let rig = Self { shared, operator: site.operator(workspace::operator(), &[]), site };
        rig.dba("GRANT SELECT ANY TABLE TO CDC; GRANT FLASHBACK ANY TABLE TO CDC");
        for file in ["database.yaml", "minimal.yaml"] {
            rig.create(rig.documents(file).remove(0));
        }
        rig.apply(&rig.example("kafka-connect/database.yaml"));
        rig
    }

    /// On any instance, since the standby has no lag.
    pub fn table(&self, name: &str) -> Rows {
        let scn = self.sim.sql("db-1", "SELECT CURRENT_SCN FROM V$DATABASE");
        let rows = self.sim.sql("db-1", &format!("SELECT * FROM {name} AS OF SCN {}", text(&scn[0]["CURRENT_SCN"])));
        items(&rows).iter().map(|row| (text(&row["ID"]).into(), row.clone())).collect()
    }

    pub fn topic(&self, prefix: &str, table: &str) -> Rows {
        self.shared.kafka.topics.topic(&format!("{prefix}.{table}")).rows
    }

    /// Waits until each topic has a row that was written after this call.
    #[track_caller]
    pub fn topics_flow(&self, prefixes: &[&str], table: &str) {
        let newest = |rows: Rows| rows.keys().filter_map(|id| id.parse::<i64>().ok()).max();
        let written = newest(self.table(table));
        self.within(&format!("{table} flows to {prefixes:?}"), || {
            prefixes.iter().all(|prefix| newest(self.topic(prefix, table)) > written)
        });
    }

    /// Stops the traffic, which has run until now, and waits until the topics equal the tables.
    #[track_caller]
    pub fn topics_equal(&self, prefixes: &[&str], tables: &[&str]) {
        self.topics_flow(prefixes, tables[0]);
        self.sim.ctl(&["traffic", "off"]);
        for name in tables {
            let table = self.table(name);
            for prefix in prefixes {
                let what = format!("the topic {prefix}.{name} equals its table, which has {} rows", table.len());
                self.within(&what, || self.topic(prefix, name) == table);
            }
        }
        self.sim.ctl(&["traffic", "on"]);
    }

    /// The rows of a table that its topic lacks or has otherwise, once the topic has caught up with `witness`.
    #[track_caller]
    pub fn lost(&self, prefix: &str, witness: &str, table: &str) -> Vec<Value> {
        let before = self.table(table);
        self.topics_flow(&[prefix], witness);
        let (after, topic) = (self.table(table), self.topic(prefix, table));
        let settled = before.into_iter().filter(|(id, row)| after.get(id) == Some(row));
        settled.filter(|(id, row)| topic.get(id) != Some(row)).map(|(_, row)| row).collect()
    }

    #[track_caller]
    pub fn within(&self, what: &str, mut holds: impl FnMut() -> bool) {
        if let Err(error) = wait_within(CATCH_UP, what, || Ok(holds().then_some(()))) {
            panic!("{error}\n---- worker ----\n{}", self.shared.kafka.end_of_log());
        }
    }

    /// Runs the plugin, which has to exit with 0.
    #[track_caller]
    pub fn plugin(&self, words: &str) -> String {
        let mut command = std::process::Command::new(workspace::bin_dir().join("kubectl-ystream"));
        command.env("KUBECONFIG", self.cluster().kubeconfig()).args(words.split(' ')).args(["--namespace", self.ns()]);
        testkit::process::output(&mut command).unwrap_or_else(|error| panic!("{words}: {error}"))
    }
}
