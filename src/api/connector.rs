//! A client in Kafka Connect: `YStreamService.spec.connector`, and `YashanDatabase.spec.kafkaConnect`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    CredentialsRef,
    common::{DNS_LABEL, NameRef},
};

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": r"has(self.kafkaConnect) || self.name.matches(r'^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')",
    "message": "connector.name is not the name of a KafkaConnector; for a connector without Strimzi, also set connector.kafkaConnect",
}]))]
pub struct ConnectorSpec {
    /// The connector's name. Its `database.ystream.server.name` must name this service.
    #[schemars(length(max = 128), extend("x-kubernetes-validations" = [{
        "rule": r"size(bytes(self)) <= 128 && self.matches(r'^[\pL\pN_]([-\pL\pN_.:@+ ]*[-\pL\pN_.:@+])?$')",
        "message": "connector.name must have at most 128 bytes: letters, digits, spaces and _ - . : @ +",
    }]))]
    pub name: String,
    /// An entry of the database's `kafkaConnect`. Default: the connector is a Strimzi KafkaConnector in this namespace.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub kafka_connect: Option<String>,
    /// When the service is created again, the connector's offsets are useless. `Stall` keeps it stopped until they are
    /// reset. `ResetOffsets` resets them, so that it takes a new snapshot.
    #[serde(default)]
    pub on_recreate: OnRecreate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnRecreate {
    #[default]
    Stall,
    ResetOffsets,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KafkaConnect {
    /// The value for `connector.kafkaConnect` of a YStreamService.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub name: String,
    /// The address of the REST API, such as `https://connect.kafka.svc:8083`. It needs Kafka 3.8 or later.
    #[schemars(length(max = 512), extend("x-kubernetes-validations" = [{
        "rule": r"self.matches(r'^https?://[-A-Za-z0-9._:\[\]]+(/[-A-Za-z0-9._~/]*)?$')",
        "message": "url must look like https://connect.kafka.svc:8083; put a login into credentialsSecret",
    }]))]
    pub url: String,
    /// A Secret with the login for Basic authentication.
    pub credentials_secret: Option<CredentialsRef>,
    /// A Secret with `ca.crt`. Default: the system's authorities.
    pub ca_secret: Option<NameRef>,
}
