//! `capture.preset: DebeziumServer`: the settings that a pod gets, unless its template has its own.

use serde_json::{Map, Value, json};

use super::{
    pin::{Pin, verbatim},
    scheduling,
};
use crate::{
    api::{Capture, PlacementRole, json::items},
    connect::settings::{HOST, OTHER_LISTS, PORT, SAFE_VALUES, SERVICE, TABLES, URL},
    plan::include_list::{INCLUDE_LIST, LIST_FILE},
};

/// The keys of the copied Secret that have the login as Debezium Server must be given it.
pub const ESCAPED_KEYS: [&str; 2] = ["escaped-username", "escaped-password"];

const DATA: &str = "/debezium/data";
const LIST_VOLUME: &str = "ystream-tables";
const LIST_FOLDER: &str = "/debezium/ystream";
const OFFSETS: &str = "offset.storage.file.filename";
/// The user of Debezium's image.
const USER: i64 = 185;

/// Debezium Server takes `${…}` and `$$` in a value for expressions.
pub fn escaped(value: &str) -> String {
    value.replace('$', r"\$")
}

fn variable(key: &str) -> String {
    format!("DEBEZIUM_SOURCE_{}", key.to_uppercase().replace('.', "_"))
}

fn own_value<'a>(container: &'a Value, name: &str) -> Option<&'a Value> {
    items(&container["env"]).iter().find(|own| own["name"] == name)
}

pub struct Preset<'a> {
    pub pin: &'a Pin<'a>,
    /// The name of a Secret, and its keys for the user and the password.
    pub login: (&'a str, [&'a str; 2]),
}

impl Preset<'_> {
    /// Its variables come after the operator's own and before the template's, so each can use those before it.
    pub fn apply(&self, spec: &mut Map<String, Value>, clients: &[String]) -> Result<(), String> {
        let pod = json!({
            "automountServiceAccountToken": false,
            "securityContext": {
                "runAsNonRoot": true, "runAsUser": USER, "fsGroup": USER, "seccompProfile": {"type": "RuntimeDefault"},
            },
        });
        let volumes = spec.get("volumes").cloned().unwrap_or_default();
        let containers = scheduling::list(spec, "containers")?.iter_mut();
        for container in containers.filter(|it| clients.is_empty() || clients.iter().any(|name| it["name"] == **name)) {
            keeps_offsets(container, &volumes)?;
            self.has_no_other_list(container)?;
            self.fill(container)?;
        }
        if self.pin.list_by_file {
            let source = json!({"name": self.config_map(), "items": [{"key": LIST_FILE, "path": LIST_FILE}]});
            scheduling::list(spec, "volumes")?.push(json!({"name": LIST_VOLUME, "configMap": source}));
        }
        add_missing(spec, pod);
        Ok(())
    }

    fn config_map(&self) -> &str {
        &self.pin.resource.children.config_map.name
    }

    /// Debezium drops a row that such a list leaves out, and no status could tell.
    fn has_no_other_list(&self, container: &Value) -> Result<(), String> {
        let is_ours = |own: &Value| {
            let source = &own["valueFrom"]["configMapKeyRef"];
            own["name"] == variable(TABLES) && source["name"] == self.config_map() && source["key"] == INCLUDE_LIST
        };
        for name in OTHER_LISTS.into_iter().chain([TABLES]).map(variable) {
            if own_value(container, &name).is_some_and(|own| !is_ours(own)) {
                return Err(format!(
                    "with {name}, Debezium would drop rows of the service; remove it, and use spec.scope.clientFilter"
                ));
            }
        }
        Ok(())
    }

    fn fill(&self, container: &mut Value) -> Result<(), String> {
        let mut variables = self.variables(container);
        variables.retain(|ours| ours["name"].as_str().is_some_and(|name| own_value(container, name).is_none()));
        let Some(container) = container.as_object_mut() else { return Ok(()) };
        scheduling::list(container, "env")?.splice(..0, variables);
        if self.pin.list_by_file {
            scheduling::list(container, "volumeMounts")?.push(json!({"name": LIST_VOLUME, "mountPath": LIST_FOLDER}));
        }
        let live = json!({"path": "/q/health/live", "port": 8080});
        let defaults = json!({
            "startupProbe": {"httpGet": live, "failureThreshold": 30},
            "livenessProbe": {"httpGet": live},
            "readinessProbe": {"httpGet": {"path": "/q/health/ready", "port": 8080}},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        add_missing(container, defaults);
        Ok(())
    }

    fn variables(&self, container: &Value) -> Vec<Value> {
        let plain = |name: &str, value: &str| json!({"name": name, "value": verbatim(&escaped(value))});
        let mut variables: Vec<_> = self.settings().iter().map(|(key, value)| plain(&variable(key), value)).collect();

        let (secret, [user, password]) = self.login;
        for (key, source) in [("database.user", user), ("database.password", password)] {
            variables
                .push(json!({"name": variable(key), "valueFrom": {"secretKeyRef": {"name": secret, "key": source}}}));
        }
        if !self.pin.list_by_file {
            let list = json!({"configMapKeyRef": {"name": self.config_map(), "key": INCLUDE_LIST}});
            variables.push(json!({"name": variable(TABLES), "valueFrom": list}));
        } else {
            variables.push(plain("SMALLRYE_CONFIG_LOCATIONS", &format!("{LIST_FOLDER}/{LIST_FILE}")));
        }

        if own_value(container, "DEBEZIUM_SINK_TYPE").is_none_or(|sink| sink["value"] == "kafka") {
            let serializer = "org.apache.kafka.common.serialization.StringSerializer";
            variables.push(plain("DEBEZIUM_SINK_TYPE", "kafka"));
            variables.push(plain("DEBEZIUM_SINK_KAFKA_PRODUCER_KEY_SERIALIZER", serializer));
            variables.push(plain("DEBEZIUM_SINK_KAFKA_PRODUCER_VALUE_SERIALIZER", serializer));
        }
        variables
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        let Pin { resource, instance, incarnation, start_scn, .. } = self.pin;
        let fits_a_topic = |sign: char| sign.is_ascii_alphanumeric() || sign == '-';
        let prefix = resource.name.0.to_lowercase().replace(|sign| !fits_a_topic(sign), "_");
        let mut settings = vec![
            ("connector.class", "io.debezium.connector.yashandb.YashanDbConnector".into()),
            ("topic.prefix", prefix),
            (HOST, instance.host.clone()),
            (PORT, instance.port.to_string()),
            (URL, self.pin.jdbc_url()),
            ("database.dbname", self.pin.database_name.into()),
            (SERVICE, resource.name.to_string()),
            // A service that is created again gets new files, so Debezium takes a new snapshot.
            (OFFSETS, format!("{DATA}/offsets-{incarnation}-{start_scn}.dat")),
            ("schema.history.internal", "io.debezium.storage.file.history.FileSchemaHistory".into()),
            ("schema.history.internal.file.filename", format!("{DATA}/history-{incarnation}-{start_scn}.dat")),
            // Otherwise a snapshot reads the DDL of every table in the database.
            ("schema.history.internal.store.only.captured.tables.ddl", "true".into()),
            // Each attempt is a login, and ten refused logins lock the account.
            ("ystream.retry.max.attempts", "3".into()),
            // A stop waits for the read that is under way.
            ("ystream.poll.timeout", "1".into()),
        ];
        settings.extend(SAFE_VALUES.map(|(key, value)| (key, value.into())));
        let placement = &resource.spec.placement;
        if placement.instance.is_some() || placement.role.is_some_and(|role| role != PlacementRole::Primary) {
            // A standby probably refuses LOCK TABLE.
            settings.push(("snapshot.locking.mode", "none".into()));
        }
        settings
    }
}

/// The preset gives each new service a new file of offsets, unless the template says where they are.
pub fn begins_without_offset(capture: &Capture) -> bool {
    capture.preset.is_some() && !items(&capture.template.value()["spec"]["containers"]).iter().any(has_own_offsets)
}

fn has_own_offsets(container: &Value) -> bool {
    [OFFSETS, "offset.storage"].iter().any(|key| own_value(container, &variable(key)).is_some())
}

/// A pod that forgets its offsets takes a new snapshot at each start, which misses the rows deleted in between.
fn keeps_offsets(container: &Value, volumes: &Value) -> Result<(), String> {
    if has_own_offsets(container) {
        return Ok(());
    }
    let at_data = |mount: &&Value| mount["mountPath"].as_str().is_some_and(|path| path.trim_end_matches('/') == DATA);
    let mount = items(&container["volumeMounts"]).iter().find(at_data);
    let volume = mount.and_then(|mount| items(volumes).iter().find(|volume| volume["name"] == mount["name"]));
    if volume.is_some_and(|volume| volume.get("emptyDir").is_none() && volume.get("ephemeral").is_none()) {
        return Ok(());
    }
    Err(format!(
        "capture.preset keeps Debezium's offsets in {DATA}, and a new pod would lose them; mount a \
         PersistentVolumeClaim there"
    ))
}

/// A field that the template has stays as a whole.
fn add_missing(object: &mut Map<String, Value>, defaults: Value) {
    let Value::Object(defaults) = defaults else { return };
    for (field, value) in defaults {
        object.entry(field).or_insert(value);
    }
}
