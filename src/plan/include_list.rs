//! The scope as a key of the resource's ConfigMap, and the sizes at which that stops working.

use sha2::{Digest, Sha256};

use super::names::Names;
use crate::{
    api::{Kind, ServiceSpec, Use},
    yashan::{filter::Filter, names::TableName, scope::Scope},
};

pub const INCLUDE_LIST: &str = "table.include.list";
/// Stands in its place for Debezium Server, if the list is too long for a variable.
pub const LIST_FILE: &str = "debezium.properties";

/// Linux takes 128 KiB in one variable, with its name. The rest is room for that and for the heartbeat table.
const VARIABLE_BYTES: usize = (128 << 10) - 1000;
/// A ConfigMap takes 1 MiB. The rest is room for its other keys, and for the heartbeat table.
pub const LIST_BYTES: usize = (1 << 20) - 2000;
/// No list of so few names is too long for either.
const FEW_NAMES: usize = 200;

/// The tables that a client is to read.
#[derive(Clone, Copy)]
pub struct IncludeList<'a> {
    pub scope: &'a Scope,
    pub filter: &'a Filter,
    /// No filter leaves this table out.
    pub heartbeat: Option<&'a TableName>,
}

impl IncludeList<'_> {
    /// Mysql mode shows its names in lower case.
    pub fn text(self) -> String {
        let text = self.expressions();
        if self.filter.ignores_case { text.to_ascii_lowercase() } else { text }
    }

    fn expressions(self) -> String {
        if self.filter.is_empty() {
            return self.scope.include_list();
        }
        let narrowed = self.filter.narrow(&self.scope.include_list());
        match self.heartbeat.filter(|table| self.scope.covers(table)) {
            Some(table) => format!("{narrowed},{}", Scope::of_table(table.clone()).include_list()),
            None => narrowed,
        }
    }

    /// `None` if no ConfigMap can hold it. As in [`bytes`], the heartbeat table does not count.
    pub fn stored_text(self) -> Option<String> {
        let text = self.text();
        if text.len() <= LIST_BYTES {
            return Some(text);
        }
        let without_heartbeat = self.scope.minus(&Scope::of_table(self.heartbeat?.clone()));
        (bytes(&without_heartbeat, self.filter) <= LIST_BYTES).then_some(text)
    }

    /// The content of [`LIST_FILE`].
    pub fn file(self) -> String {
        format!("debezium.source.{INCLUDE_LIST}={}\n", self.text().replace('\\', r"\\"))
    }

    /// The SHA-256 of [`Self::text`].
    pub fn hash(self) -> [u8; 32] {
        let is_plain_scope = self.filter.is_empty() && !self.filter.ignores_case;
        if is_plain_scope { self.scope.include_hash() } else { Sha256::digest(self.text()).into() }
    }
}

/// The size of a scope's `table.include.list`, if that may matter.
pub fn bytes(scope: &Scope, filter: &Filter) -> usize {
    if scope.len() <= FEW_NAMES { 0 } else { IncludeList { scope, filter, heartbeat: None }.text().len() }
}

/// Whether a preset gets a list of this size as a file.
pub fn needs_file(bytes: usize) -> bool {
    bytes > VARIABLE_BYTES
}

/// Each place where the pod's template reads the list, by its key or with the whole ConfigMap.
fn uses<'a>(spec: &'a ServiceSpec, names: &'a Names) -> impl Iterator<Item = &'a Use> {
    let all = spec.capture.iter().flat_map(|capture| capture.template.uses());
    let own = all.filter(|used| used.kind == Kind::ConfigMap && used.name == names.config_map.name);
    own.filter(|used| used.key.as_ref().is_none_or(|key| key == INCLUDE_LIST))
}

/// Refuses a list that a connector or a preset cannot be given.
pub fn check_client(spec: &ServiceSpec, list: IncludeList, bytes: usize) -> Result<(), String> {
    let given = if spec.has_preset() && needs_file(bytes) { list.file().len() } else { bytes };
    if given > LIST_BYTES && spec.has_debezium() {
        return Err(format!(
            "this scope makes a table list of {given} bytes, and the client can be given only 1 MiB. Use \
             scope.schemas or several services"
        ));
    }
    Ok(())
}

/// Refuses a pod that needs a list which its ConfigMap cannot hold.
pub fn check(spec: &ServiceSpec, names: &Names, bytes: usize) -> Result<(), String> {
    if bytes > LIST_BYTES && uses(spec, names).next().is_some() {
        return Err(format!(
            "capture.template reads {INCLUDE_LIST} from ConfigMap {}, but this scope makes a list of {bytes} bytes, and \
             a ConfigMap holds only 1 MiB. Use scope.schemas or several services, or give the client a list of its own",
            names.config_map.name
        ));
    }
    Ok(())
}

pub fn warning(spec: &ServiceSpec, children: &Names, bytes: usize) -> Option<String> {
    let settings = &children.config_map.name;
    if bytes > LIST_BYTES {
        return Some(format!(
            "ConfigMap {settings} has no key {INCLUDE_LIST}, since the list has {bytes} bytes and a ConfigMap holds \
             only 1 MiB. If the client needs that list, use scope.schemas or several services"
        ));
    }
    if bytes > VARIABLE_BYTES && uses(spec, children).any(|used| used.variable) {
        return Some(format!(
            "capture.template puts {INCLUDE_LIST} into a variable, but the list has {bytes} bytes, and a program \
             cannot start with a variable above 128 KiB. Mount ConfigMap {settings} as a volume, and read the file \
             {INCLUDE_LIST}"
        ));
    }
    None
}
