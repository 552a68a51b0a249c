//! The settings that a connector needs for one start of its service.

use serde_json::json;

use super::{children::Pin, include_list::IncludeList, names::Names, text::digest};
use crate::{
    api::Key,
    connect::{
        Changes, Settings,
        settings::{HOST, PORT, TABLES, URL, reference},
    },
};

/// Each incarnation has its own schema history, because the operator cannot delete a topic.
const HISTORY_SUFFIX: &str = "-incarnation-";

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub pin: &'a Pin<'a>,
    pub list: IncludeList<'a>,
}

impl Wanted<'_> {
    /// Stored in the ledger. A release that changes it restarts every connector of Strimzi's.
    pub fn digest(self) -> String {
        digest(json!([self.pin.digest(), self.pin.resource.key(), self.list.hash()]))
    }

    /// What the operator has to set through the REST API.
    pub fn changes(self, settings: &Settings) -> Changes {
        let instance = self.pin.instance;
        let mut changes = Changes::from([(HOST, instance.host.clone()), (PORT, instance.port.to_string())]);
        if settings.get(URL).is_some() {
            changes.insert(URL, instance.address());
        }
        changes.retain(|key, value| settings.get(key) != Some(value));
        if settings.tables.hash != self.list.hash() {
            changes.insert(TABLES, self.list.text());
        }
        changes.extend(settings.unset().map(|(key, value)| (key, value.into())));
        changes
    }

    /// The key and the value for a new schema history, unless the connector has one for this incarnation.
    pub fn next_history(self, owner: &Key, settings: &Settings) -> Option<(&'static str, String)> {
        let (key, present) = settings.history()?;
        let config_map = Names::of(owner).config_map;
        let follows = |variable| present.contains(&reference(&config_map, variable));
        let stem = present.rsplit_once(HISTORY_SUFFIX).map_or(present, |(stem, _)| stem);
        let next = format!("{stem}{HISTORY_SUFFIX}{}", self.pin.incarnation);
        if next == present || follows("YSTREAM_INCARNATION") || follows("YSTREAM_START_SCN") {
            return None;
        }
        Some((key, next))
    }

    /// The first key whose value does not lead to the service's instance. `follows` knows the hosts that always do.
    pub fn fixed_address(
        self,
        owner: &Key,
        settings: &Settings,
        follows: impl Fn(&str) -> bool,
    ) -> Option<&'static str> {
        let instance = self.pin.instance;
        let ports = [instance.port.to_string(), reference(&Names::of(owner).config_map, "YSTREAM_PORT")];
        let is_host = |host: &str| host.eq_ignore_ascii_case(&instance.host) || follows(host);
        let is_address = |address: &str| {
            let mut hosts = ports.iter().filter_map(|port| address.strip_suffix(port)?.strip_suffix(':'));
            hosts.any(|host| is_host(host.trim_matches(['[', ']'])))
        };
        if !settings.get(HOST).is_some_and(is_host) {
            Some(HOST)
        } else if !ports.iter().any(|port| port == settings.port()) {
            Some(PORT)
        } else if !settings.get(URL).is_none_or(is_address) {
            Some(URL)
        } else {
            None
        }
    }
}
