//! A client in Kafka Connect.

mod crashes;
mod failures;
mod lists;
mod offsets;
mod steering;

use std::sync::Arc;

use serde_json::{Value, json};

use super::scene::Scene;
use crate::{
    api::{GapCause, condition},
    connect::{
        Connector, ConnectorId, Home, Offset, Reading, RunState, Settings,
        settings::{self, HOST, TABLES},
    },
    plan::step::StepKind,
    yashan::view::Status,
};

const WIDER: [&str; 2] = ["SALES.ORDERS", "SALES.ITEMS"];

fn reference(key: &str) -> String {
    format!("${{configmaps:cdc/orders-ystream:{key}}}")
}

/// `orders` with the connector `sales` of the Kafka Connect `main`, before the operator has run.
fn rest() -> Scene {
    let mut scene = Scene::standby();
    scene.configure(json!({"kafkaConnect": [{"name": "main", "url": "http://connect:8083"}]})).given();
    let config = json!({HOST: "db-1.example.com", TABLES: r"SALES\.ORDERS"});
    scene.add_connector(Home::Rest("main".into()), config, Offset::Empty);
    scene.apply("orders", json!({"connector": {"name": "sales", "kafkaConnect": "main"}}));
    scene
}

/// The same with a KafkaConnector, which reads the resource's ConfigMap.
fn strimzi() -> Scene {
    let mut scene = Scene::standby();
    let config = json!({
        HOST: reference("YSTREAM_HOST"),
        TABLES: reference(TABLES),
        "schema.history.internal.kafka.topic": format!("history-incarnation-{}", reference("YSTREAM_INCARNATION")),
    });
    scene.add_connector(Home::Strimzi("cdc".into()), config, Offset::Hidden);
    scene.apply("orders", json!({"connector": {"name": "sales"}}));
    scene
}

fn streaming(mut scene: Scene) -> Scene {
    scene.given().attach().later(10).given();
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    scene
}

impl Scene {
    fn add_connector(&mut self, home: Home, own: Value, offset: Offset) {
        let mut config = settings::config(&json!({
            "database.ystream.server.name": "ORDERS",
            "schema.history.internal.kafka.topic": "history",
            "skipped.operations": "none",
            "lob.enabled": true,
        }));
        config.extend(settings::config(&own));
        let settings = Arc::new(Settings::new(&config));
        let connector = Connector { settings, state: RunState::Running, offset, other_database: None };
        let reading = Reading { at: self.world.clock.now, found: Ok(Some(connector)) };
        self.world.connectors.insert(ConnectorId { name: "sales".into(), home }, reading);
    }

    fn found(&mut self) -> &mut Result<Option<Connector>, String> {
        &mut self.world.connectors.values_mut().next().unwrap().found
    }

    fn connector(&mut self) -> &mut Connector {
        self.found().as_mut().unwrap().as_mut().unwrap()
    }

    /// Somebody else edits its configuration. An empty value removes a key.
    fn set(&mut self, key: &'static str, value: &str) -> &mut Self {
        let connector = self.connector();
        connector.settings = Arc::new(connector.settings.with(&[(key, value.to_owned())].into()));
        self
    }

    fn set_state(&mut self, state: RunState) -> &mut Self {
        self.connector().state = state;
        self
    }

    /// Returns what Kafka Connect will show when it is back.
    fn lose_connect(&mut self) -> Result<Option<Connector>, String> {
        std::mem::replace(self.found(), Err("http://connect:8083 cannot be reached".into()))
    }

    /// Requests are accepted from now on, and have no effect.
    fn ignore_requests(&mut self) -> &mut Self {
        self.ignored = Some(StepKind::Steer);
        self
    }

    fn attach(&mut self) -> &mut Self {
        self.play().row("db", "ORDERS", |row| row.status = Status::Running)
    }

    fn widen(&mut self) -> &mut Self {
        self.apply("orders", json!({"scope": {"tables": WIDER}}))
    }

    fn switch_over(&mut self) -> &mut Self {
        self.maintain("move", json!({"operation": "Switchover", "promote": "db-2", "execute": true}))
    }

    /// The calls and requests since the last time that this was asked, each by its first word.
    fn acts(&mut self) -> Vec<String> {
        let text = std::mem::take(&mut self.play().text);
        let steps = text.lines().filter_map(|line| line.strip_prefix("  "));
        let steps = steps.map(|step| step.trim_start_matches("DBMS_YSTREAM_ADM."));
        let acts = steps.filter(|step| step.contains(" on db-") || step.contains("onnector sales"));
        let first_word = |step: &str| {
            if step.contains("resume") { "resume".into() } else { step.split([' ', '(']).next().unwrap().to_owned() }
        };
        acts.map(first_word).collect()
    }

    #[track_caller]
    fn says(&mut self, reason: &str, part: &str) -> &mut Self {
        let ready = condition(&self.status("orders").conditions, "Ready").unwrap().clone();
        assert!(ready.reason == reason && ready.message.contains(part), "{ready:?}");
        self
    }

    /// Each gap's cause, and whether it has ended.
    fn gap_list(&mut self) -> Vec<(GapCause, bool)> {
        self.status("orders").gaps.iter().map(|gap| (gap.cause, gap.to_scn.is_some())).collect()
    }
}
