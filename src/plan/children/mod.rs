//! The objects that a YStreamService owns: what they should be, and what is kept of those that are.

mod names;
mod observed;
mod pod;
mod scheduling;

use std::net::IpAddr;

use serde_json::{Map, Value, json};

pub use self::{
    names::Names,
    observed::{Child, Health, Pod},
    pod::PodPlan,
};
use super::{resource::Resource, text::digest};
use crate::{
    api::{Instance, Key, Kind},
    yashan::{names::Scn, scope::Scope},
};

pub const SERVICE_LABEL: &str = "ystream.dev/service";
pub const INSTANCE_LABEL: &str = "ystream.dev/instance";
/// On everything that the operator makes, so that it watches nothing else.
pub const MANAGED_LABEL: &str = "ystream.dev/managed";

/// Where a client finds one start of one service.
pub struct Pin<'a> {
    pub resource: &'a Resource,
    pub instance: &'a Instance,
    pub database_name: &'a str,
    pub incarnation: i64,
    pub start_scn: Scn,
}

impl Pin<'_> {
    fn variables(&self) -> [(&'static str, String); 8] {
        let database = percent_encoding::utf8_percent_encode(self.database_name, &URL_SIGNS);
        [
            ("YSTREAM_HOST", self.instance.host.clone()),
            ("YSTREAM_PORT", self.instance.port.to_string()),
            ("YSTREAM_SERVER_NAME", self.resource.name.to_string()),
            ("YSTREAM_INSTANCE", self.instance.name.clone()),
            ("YSTREAM_INCARNATION", self.incarnation.to_string()),
            ("YSTREAM_START_SCN", self.start_scn.to_string()),
            ("YSTREAM_DATABASE", self.database_name.into()),
            ("YSTREAM_JDBC_URL", format!("jdbc:yasdb://{}/{database}", self.instance.address())),
        ]
    }

    /// Of the facts and not of the variables, so that a release with one more restarts no pod.
    pub fn digest(&self) -> String {
        let Instance { name, host, port, .. } = self.instance;
        digest(&json!([name, host, port, self.resource.name, self.incarnation, self.start_scn]))
    }

    fn object(&self, kind: Kind, key: &Key) -> Value {
        let (owner, (api_version, kind, _)) = (&self.resource.meta.id, kind.names());
        let (owner_version, owner_kind, _) = owner.kind.names();
        json!({
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {
                "name": key.name,
                "namespace": key.namespace,
                "labels": {SERVICE_LABEL: self.resource.children.label, MANAGED_LABEL: "true"},
                "ownerReferences": [{
                    "apiVersion": owner_version,
                    "kind": owner_kind,
                    "name": owner.key.name,
                    "uid": owner.uid,
                    "controller": true,
                }],
            },
        })
    }
}

const URL_SIGNS: percent_encoding::AsciiSet = percent_encoding::NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

/// The address, if it is one that an EndpointSlice refuses.
pub fn unpublishable(instance: &Instance) -> Option<IpAddr> {
    instance.host.parse().ok().filter(|address: &IpAddr| {
        let link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        link_local || address.is_loopback() || address.is_unspecified()
    })
}

/// The ConfigMap, the Service and the EndpointSlice. `None` is an object that should not exist.
pub fn published(pin: &Pin, scope: Option<&Scope>) -> [(Kind, Key, Option<Value>); 3] {
    let (names, Instance { host, port, .. }) = (&pin.resource.children, pin.instance);
    let mut data: Map<_, _> = pin.variables().into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    data.extend(scope.map(|scope| ("table.include.list".into(), scope.include_list().into())));
    let mut settings = pin.object(Kind::ConfigMap, &names.config_map);
    settings["data"] = data.into();

    let address = host.parse::<IpAddr>().ok();
    let ports = json!([{"name": "yashandb", "port": port, "protocol": "TCP"}]);
    let mut service = pin.object(Kind::DnsService, &names.service);
    service["spec"] = match address {
        // Headless, so that the name resolves to the instance itself, as an ExternalName does.
        Some(address) => {
            json!({
                "type": "ClusterIP",
                "clusterIP": "None",
                "ports": ports,
                // Without a selector the default is both families, and then no update could name just one.
                "ipFamilyPolicy": "SingleStack",
                "ipFamilies": [family(address)],
            })
        }
        None => json!({"type": "ExternalName", "externalName": host.to_lowercase(), "ports": ports}),
    };
    let slice = address.filter(|_| unpublishable(pin.instance).is_none()).map(|address| {
        let mut slice = pin.object(Kind::EndpointSlice, &names.service);
        slice["metadata"]["labels"]["kubernetes.io/service-name"] = json!(names.service.name);
        slice["metadata"]["labels"]["endpointslice.kubernetes.io/managed-by"] = json!("ystream.dev");
        slice["addressType"] = json!(family(address));
        slice["endpoints"] = json!([{"addresses": [address], "conditions": {"ready": true}}]);
        slice["ports"] = ports;
        slice
    });
    [
        (Kind::ConfigMap, names.config_map.clone(), Some(settings)),
        (Kind::DnsService, names.service.clone(), Some(service)),
        (Kind::EndpointSlice, names.service.clone(), slice),
    ]
}

fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }
}
