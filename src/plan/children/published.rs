//! The ConfigMap, the Service and the EndpointSlice that point clients at a service's instance.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use k8s_openapi::api::{
    core::v1::{ConfigMap, Service, ServicePort, ServiceSpec},
    discovery::v1::{Endpoint, EndpointConditions, EndpointPort, EndpointSlice},
};

use super::{observed::Child, pin::Pin};
use crate::{
    api::{Instance, Key, Kind},
    plan::{
        include_list::{INCLUDE_LIST, IncludeList, LIST_BYTES},
        step::{Manifest, Step},
    },
};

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

/// The steps that bring those in line that are the resource's own, or that nobody has.
pub fn writes(pin: &Pin, tables: Option<IncludeList>, existing: &BTreeMap<(Kind, Key), Arc<Child>>) -> Vec<Step> {
    let write = |(kind, key, manifest): (Kind, &Key, Option<Manifest>)| {
        let child = existing.get(&(kind, key.clone()));
        if child.and_then(|it| it.owner.as_ref()).is_some_and(|owner| *owner != pin.resource.key().name) {
            return None;
        }
        let Some(mut manifest) = manifest else {
            return child.filter(|it| !it.deleting).map(|child| Step::Delete(child.id.clone()));
        };
        let tables = tables.filter(|_| kind == Kind::ConfigMap);
        let content = Child::new(&manifest)?.content;
        let is_current = |list| child.is_some_and(|child| (child.content, child.list) == (content, list));
        if is_current(tables.map(IncludeList::hash)) {
            return None;
        }
        // The other settings, and the pod, must not wait for a list that cannot be stored.
        match (&mut manifest, tables.map(IncludeList::text).filter(|list| list.len() <= LIST_BYTES)) {
            (Manifest::ConfigMap(settings), Some(list)) => {
                _ = settings.data.get_or_insert_default().insert(INCLUDE_LIST.into(), list)
            }
            _ if is_current(None) => return None,
            _ => {}
        }
        Some(if child.is_some() { Step::Replace } else { Step::Create }(key.clone(), manifest))
    };
    published(pin).into_iter().filter_map(write).collect()
}

/// Less the list of tables. `None` is an object that should not exist.
fn published<'a>(pin: &Pin<'a>) -> [(Kind, &'a Key, Option<Manifest>); 3] {
    let names = &pin.resource.children;
    let data = pin.variables().into_iter().map(|(name, value)| (name.into(), value)).collect();
    let settings = ConfigMap { metadata: pin.metadata(&names.config_map), data: Some(data), ..ConfigMap::default() };
    let address = pin.instance.host.parse().ok();
    let named = pin.resource.spec.children.service;
    let slice = address.filter(|_| named && unpublishable(pin.instance).is_none()).map(|address| slice(pin, address));
    [
        (Kind::ConfigMap, &names.config_map, Some(Manifest::ConfigMap(settings.into()))),
        (Kind::DnsService, &names.service, named.then(|| Manifest::Service(service(pin, address).into()))),
        (Kind::EndpointSlice, &names.service, slice.map(|slice| Manifest::EndpointSlice(slice.into()))),
    ]
}

fn some(text: &str) -> Option<String> {
    Some(text.into())
}

fn family(address: IpAddr) -> String {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }.into()
}

fn service(pin: &Pin, address: Option<IpAddr>) -> Service {
    let port =
        ServicePort { name: some("yashandb"), port: pin.instance.port, protocol: some("TCP"), ..Default::default() };
    let spec = ServiceSpec { ports: Some(vec![port]), ..ServiceSpec::default() };
    let spec = match address {
        // Headless, so that the name resolves to the instance itself, as an ExternalName does.
        Some(address) => ServiceSpec {
            type_: some("ClusterIP"),
            cluster_ip: some("None"),
            // Without a selector the default is both families, and then no update could name just one.
            ip_family_policy: some("SingleStack"),
            ip_families: Some(vec![family(address)]),
            ..spec
        },
        None => {
            ServiceSpec { type_: some("ExternalName"), external_name: Some(pin.instance.host.to_lowercase()), ..spec }
        }
    };
    Service { metadata: pin.metadata(&pin.resource.children.service), spec: Some(spec), status: None }
}

fn slice(pin: &Pin, address: IpAddr) -> EndpointSlice {
    let key = &pin.resource.children.service;
    let mut metadata = pin.metadata(key);
    metadata.labels.get_or_insert_default().extend([
        ("kubernetes.io/service-name".into(), key.name.clone()),
        ("endpointslice.kubernetes.io/managed-by".into(), "ystream.dev".into()),
    ]);
    let conditions = Some(EndpointConditions { ready: Some(true), ..Default::default() });
    let endpoint = Endpoint { addresses: vec![address.to_string()], conditions, ..Endpoint::default() };
    let port = EndpointPort {
        name: some("yashandb"),
        port: Some(pin.instance.port),
        protocol: some("TCP"),
        app_protocol: None,
    };
    EndpointSlice { metadata, address_type: family(address), endpoints: vec![endpoint], ports: Some(vec![port]) }
}
