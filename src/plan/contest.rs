//! Which resources could keep a service from being dropped. `observe` works out whether one of them does. This is
//! wider than that, and simple enough to be asked again of what the API server has just before the DROP.

use std::collections::BTreeSet;

use super::{names::Names, resource::Resource};
use crate::{api::Key, yashan::names::ServerName};

#[derive(Clone, Debug, PartialEq)]
pub struct Contest {
    pub service: ServerName,
    pub holder: Option<Key>,
    /// Those in which a resource may take the service. `None` is all.
    pub namespaces: Option<BTreeSet<String>>,
}

impl Contest {
    /// For a resource of the service's database.
    pub fn has(&self, resource: &Resource) -> bool {
        let key = resource.key();
        let may_take = self.namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(&key.namespace));
        // The planner may know a resource under the name that a move has brought. The API server does not.
        let names = [&resource.name, &Names::default_server(key)];
        let means_it = names.iter().any(|name| name.resembles(&self.service))
            || resource.moved_from().is_some_and(|from| Some(from) == self.holder);
        may_take && means_it && !resource.meta.deleting && Some(key) != self.holder.as_ref()
    }
}
