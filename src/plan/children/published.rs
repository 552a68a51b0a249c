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
        include_list::{INCLUDE_LIST, IncludeList, LIST_FILE},
        step::{Manifest, Step},
    },
};

/// The address, if it is one that an EndpointSlice refuses.
pub fn unpublishable(instance: &Instance) -> Option<IpAddr> {
    let address: IpAddr = instance.host.parse().ok()?;
    let link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    (link_local || address.is_loopback() || address.is_unspecified()).then_some(address)
}

/// The steps that bring the three objects in line. An object that another resource owns is left alone.
pub fn writes(pin: &Pin, tables: Option<IncludeList>, existing: &BTreeMap<(Kind, Key), Arc<Child>>) -> Vec<Step> {
    let mut steps = Vec::new();
    let (file, tables) = if pin.list_by_file { (tables.map(IncludeList::file), None) } else { (None, tables) };
    for Published { kind, key, manifest } in published(pin, file) {
        let child = existing.get(&(kind, key.clone())).map(Arc::as_ref);
        let owner = child.and_then(|child| child.owner.as_ref());
        if owner.is_some_and(|owner| *owner != pin.resource.key().name) {
            continue;
        }
        match (manifest, child) {
            (Some(manifest), _) => steps.extend(write(key, manifest, tables, child)),
            (None, Some(child)) if !child.deleting => steps.push(Step::Delete(child.id.clone())),
            (None, _) => {}
        }
    }
    steps
}

/// The step that creates or replaces an object, unless it is as it should be.
fn write(key: &Key, mut manifest: Manifest, tables: Option<IncludeList>, child: Option<&Child>) -> Option<Step> {
    let content = Child::new(&manifest)?.content;
    let is_current = |list: Option<[u8; 32]>| child.is_some_and(|child| child.content == content && child.list == list);
    let mut has_list = false;
    if let Manifest::ConfigMap(settings) = &mut manifest
        && let Some(tables) = tables
    {
        // The hash comes first, since it is much cheaper than the text of a long list.
        if is_current(Some(tables.hash())) {
            return None;
        }
        // The other settings, and the pod, must not wait for a list that cannot be stored.
        if let Some(list) = tables.stored_text() {
            settings.data.get_or_insert_default().insert(INCLUDE_LIST.into(), list);
            has_list = true;
        }
    }
    if !has_list && is_current(None) {
        return None;
    }
    match child {
        Some(_) => Some(Step::Replace(key.clone(), manifest)),
        None => Some(Step::Create(key.clone(), manifest)),
    }
}

/// One of the three objects, as it should be.
struct Published<'a> {
    kind: Kind,
    key: &'a Key,
    /// Less the list of tables. `None` if the object should not exist.
    manifest: Option<Manifest>,
}

fn published<'a>(pin: &Pin<'a>, list_file: Option<String>) -> [Published<'a>; 3] {
    let names = &pin.resource.children;
    let entries = pin.variables().into_iter().chain(list_file.map(|text| (LIST_FILE, text)));
    let data = entries.map(|(name, value)| (name.into(), value)).collect();
    let settings = ConfigMap { metadata: pin.metadata(&names.config_map), data: Some(data), ..ConfigMap::default() };
    let mut dns_service = None;
    let mut endpoints = None;
    if pin.resource.spec.children.service {
        let address = pin.instance.host.parse().ok();
        dns_service = Some(Manifest::Service(service(pin, address).into()));
        if let Some(address) = address
            && unpublishable(pin.instance).is_none()
        {
            endpoints = Some(Manifest::EndpointSlice(slice(pin, address).into()));
        }
    }
    [
        Published {
            kind: Kind::ConfigMap,
            key: &names.config_map,
            manifest: Some(Manifest::ConfigMap(settings.into())),
        },
        Published { kind: Kind::DnsService, key: &names.service, manifest: dns_service },
        Published { kind: Kind::EndpointSlice, key: &names.service, manifest: endpoints },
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
