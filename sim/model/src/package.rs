//! `DBMS_YSTREAM_ADM`: the checks on every call, and the calls that only edit the catalogue.

use std::sync::Arc;

use crate::{
    Call, Code, Database, Error, Instance, Parameter, Point, Reply, Result, Scn, Scope, Status, Topology,
    catalog::{Filter, Service},
    error::require,
    privileges::CAPTURE,
    scope::{NAME_BYTES, invalid},
};

const SLOTS: usize = 32;

impl Database {
    /// Makes a call on an instance, as a user who has logged in.
    pub fn call(&mut self, instance: Instance, user: &str, call: &Call) -> Reply {
        let reply = self.dispatch(instance, user, call).unwrap_or_else(|error| Err(error).into());
        Reply { result: reply.result.map_err(|error| self.as_raised(error)), ..reply }
    }

    /// Adds the service that a logical standby brings, started on the primary.
    pub fn add_logical_standby(&mut self, name: &str) -> Result<()> {
        let instance = self.open_primary()?;
        self.create(instance, name, "", None)?;
        self.start(instance, name)?;
        let created = self.site(instance).catalog.service(name)?.created;
        self.edit_service(self.primary, created, |service, _| service.logical_standby = true);
        Ok(())
    }

    pub(crate) fn as_raised(&self, error: Error) -> Error {
        if self.reads(Point::GenericPackageErrors) { error.code.generic().error(error.text) } else { error }
    }

    pub(crate) fn edit_service(&mut self, site: usize, created: Scn, edit: impl FnOnce(&mut Service, Scn)) {
        self.commit(site, |catalog, scn| catalog.edit(created, |service| edit(service, scn)));
    }

    fn dispatch(&mut self, instance: Instance, user: &str, call: &Call) -> Result<Reply> {
        require(!self.nodes[instance.0].down, Code::CONNECTION_CLOSED)?;
        if self.config.topology == Topology::Isc {
            return Err(Code::INVALID_IDENTIFIER.error("invalid identifier DBMS_YSTREAM_ADM"));
        }
        require(!self.config.basic_edition, Code::NOT_IN_EDITION)?;
        require(self.holds(user, CAPTURE), Code::NO_PRIVILEGE)?;
        require(self.switch.is_none(), Code::CHANGING_ROLE)?;
        let name = call.service();
        if name.is_empty() || self.config.charset.length(name) > NAME_BYTES {
            return Err(invalid("server_name has 1 to 64 bytes"));
        }
        if !matches!(call, Call::Test { .. }) {
            self.check_writable(instance, matches!(call, Call::Stop { .. } | Call::Drop { .. }))?;
        }
        let result = match call {
            Call::Create { connect_user, start_scn, .. } => self.create(instance, name, connect_user, *start_scn),
            Call::AddTables { tables, schemas, .. } => {
                self.add_tables(instance, name, Scope::parse(tables, schemas, user, &self.config)?)
            }
            Call::DropTables { tables, schemas, .. } => {
                self.drop_tables(instance, name, Scope::parse(tables, schemas, user, &self.config)?)
            }
            Call::SetParameter { parameter, value, .. } => self.set_parameter(instance, name, parameter, value),
            Call::Start { .. } => self.start(instance, name),
            Call::Test { target_scn, .. } => return self.test(instance, name, *target_scn),
            Call::Stop { force, .. } => self.stop(instance, name, *force),
            Call::Drop { .. } => self.drop_service(instance, name),
        };
        Ok(result.into())
    }

    fn create(&mut self, instance: Instance, name: &str, user: &str, start_scn: Option<Scn>) -> Result<()> {
        let site = self.read_write(instance)?;
        require(self.archives.enabled, Code::ARCHIVING_OFF)?;
        require(self.has_stream_pool(instance), Code::POOL_EXHAUSTED)?;
        if start_scn.is_some_and(|scn| scn < 0) {
            return Err(invalid("start_scn is negative"));
        }
        let connect_user = (!user.is_empty()).then(|| self.parse_connect_user(user)).transpose()?;
        if let Some(user) = &connect_user {
            self.account(user)?;
            require(self.holds(user, CAPTURE), Code::NO_PRIVILEGE)?;
        }
        let catalog = &self.sites[site].catalog;
        if catalog.services.iter().any(|service| &*service.name == name) {
            return Err(Code::SERVICE_EXISTS.error(format!("ystream server {name} already exists")));
        }
        let all_count = self.reads(Point::LogicalStandbyCounted);
        if catalog.services.iter().filter(|s| all_count || !s.logical_standby).count() >= SLOTS {
            return Err(Code::TOO_MANY.error("too many ystream servers, the limit is 32"));
        }
        let mut id = if self.reads(Point::ServerIdReused) { 1 } else { catalog.last_id + 1 };
        while catalog.services.iter().any(|service| service.id == id) {
            id += 1;
        }
        let filter = Arc::new(Filter { any_case: self.config.entries_match_any_case(), ..Filter::default() });
        self.commit(site, |catalog, scn| {
            catalog.last_id = id;
            catalog.services.push(Arc::new(Service {
                id,
                name: name.into(),
                created: scn,
                logical_standby: false,
                connect_user,
                start_scn: start_scn.unwrap_or(scn),
                explicit_start: start_scn.is_some(),
                status: Status::Created,
                last_start: None,
                filter,
                widened: 0,
                parameters: Parameter::ALL.map(Parameter::default_value),
                applied: None,
            }));
        });
        // Two services of one name must differ in CREATE_TIME, which has microseconds.
        self.scn += 1 << 12;
        self.settle();
        Ok(())
    }

    fn add_tables(&mut self, instance: Instance, name: &str, added: Scope) -> Result<()> {
        let site = self.read_write(instance)?;
        let service = self.sites[site].catalog.service(name)?;
        service.filter.entries.check_room_for(&added)?;
        if let Some(start) = service.start() {
            if start.filter.is_open() && !added.is_empty() {
                return Err(service.wrong_status());
            }
            if start.instance != instance && self.site_of(start.instance) == site {
                return Err(self.started_elsewhere(start.instance));
            }
        }
        let created = service.created;
        self.commit(site, |catalog, scn| {
            catalog.scopes_changed = scn;
            catalog.edit(created, |service| {
                service.widened = scn;
                Arc::make_mut(&mut service.filter).entries.add(added);
            });
        });
        Ok(())
    }

    fn drop_tables(&mut self, instance: Instance, name: &str, dropped: Scope) -> Result<()> {
        let (site, created) = self.idle_service(instance, name)?;
        let readings = self.config.readings;
        self.commit(site, |catalog, scn| {
            catalog.scopes_changed = scn;
            catalog.edit(created, |service| {
                let filter = Arc::make_mut(&mut service.filter);
                let dropped = filter.entries.remove(dropped);
                filter.closed |= !dropped.is_empty() && readings.has(Point::EmptiedScopeIsNothing);
                if service.last_start.is_some() && readings.has(Point::DroppedTableContinues) {
                    filter.leftover.add(dropped);
                }
            });
        });
        Ok(())
    }

    fn set_parameter(&mut self, instance: Instance, name: &str, parameter: &str, value: &str) -> Result<()> {
        let (site, created) = self.idle_service(instance, name)?;
        let (parameter, value) = Parameter::parse(parameter, value)?;
        self.edit_service(site, created, |service, _| service.parameters[parameter as usize] = value);
        Ok(())
    }

    fn drop_service(&mut self, instance: Instance, name: &str) -> Result<()> {
        let (site, created) = self.idle_service(instance, name)?;
        self.commit(site, |catalog, scn| {
            catalog.scopes_changed = scn;
            catalog.services.retain(|service| service.created != created);
        });
        Ok(())
    }

    /// Finds a service for a call that needs the primary, and CREATED or STOPPED.
    fn idle_service(&self, instance: Instance, name: &str) -> Result<(usize, Scn)> {
        let site = self.read_write(instance)?;
        let service = self.sites[site].catalog.service(name)?;
        service.require_idle()?;
        Ok((site, service.created))
    }
}
