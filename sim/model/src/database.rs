//! The database's state, the passing of time, and replay.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::Arc,
};

use crate::{
    Code, Config, Health, Instance, Limits, Millis, Name, Point, Result, Scn, Session, Timestamp,
    accounts::{self, Account},
    archives::{Archives, DiskGroup},
    capture::Run,
    catalog::Catalog,
    dictionary::Dictionary,
    error::require,
    heartbeat::Writes,
    profiles,
    roles::Switch,
    scn_at,
    settings::Settings,
    traffic::Traffic,
};

/// The database has been up this long when it is made, so that SCNs from before then are valid.
const HISTORY: Millis = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Primary,
    Standby,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Primary => "PRIMARY",
            Self::Standby => "STANDBY",
        }
    }
}

/// One copy of the data: a standalone instance, or the instances of a cluster, which share storage.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub role: Role,
    /// It was the primary at a failover, and has not been converted since.
    pub deposed: bool,
    pub catalog: Arc<Catalog>,
    /// The primary's catalogue after each change that has not been replayed here.
    pub backlog: VecDeque<(Scn, Arc<Catalog>)>,
    pub writes: Writes,
    pub received: Scn,
    pub applied: Scn,
    pub lag: Millis,
    pub cut: bool,
    pub health: Health,
    pub resets: i64,
    /// The oldest archive that is still on disk.
    pub oldest_archive: i64,
}

impl Site {
    /// Whether the primary's changes are meant for it.
    pub fn follows(&self) -> bool {
        self.role == Role::Standby && !self.deposed
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub down: bool,
    /// It is down but for the logins of SYS.
    pub mounted: bool,
    /// It is open for an upgrade, and takes no new sessions.
    pub upgrading: bool,
    pub hung: bool,
    pub isolated: bool,
    pub epoch: u64,
    pub startup: Millis,
    pub settings: Settings,
    /// The settings that it has after a restart.
    pub stored_settings: Settings,
    /// What it remembers of each service that it started, by the SCN of the service's CREATE.
    pub runs: BTreeMap<Scn, Run>,
}

#[derive(Clone, Debug)]
pub struct Database {
    pub(crate) config: Config,
    pub(crate) now: Millis,
    pub(crate) scn: Scn,
    pub(crate) sites: Vec<Site>,
    /// The site that is rightly primary, even while another claims to be as well.
    pub(crate) primary: usize,
    pub(crate) nodes: Vec<Node>,
    pub(crate) accounts: BTreeMap<Name, Account>,
    pub(crate) profiles: BTreeMap<Name, Limits>,
    /// The session that is at work.
    pub(crate) session: Option<Session>,
    pub(crate) recover_only: bool,
    pub(crate) archives: Archives,
    pub(crate) traffic: Traffic,
    pub(crate) switch: Option<Switch>,
    pub(crate) arbiter: bool,
    pub(crate) switch_time: Millis,
    pub(crate) test_time: Millis,
    pub(crate) disk_group: DiskGroup,
    pub(crate) clients_attached: u64,
    pub(crate) updates: u64,
    pub(crate) last_update: Option<Instance>,
}

impl Database {
    /// `now` must be later than 2020.
    pub fn new(config: Config, now: Millis) -> Self {
        let scn = scn_at(now);
        let catalog = Arc::new(Catalog {
            services: Vec::new(),
            dictionary: Arc::new(Dictionary::sample(&config)),
            last_id: 0,
            scopes_changed: 0,
        });
        let site = |index| Site {
            role: if index == 0 { Role::Primary } else { Role::Standby },
            deposed: false,
            catalog: catalog.clone(),
            backlog: VecDeque::new(),
            writes: Writes::default(),
            received: scn,
            applied: scn,
            lag: 0,
            cut: false,
            health: Health::Normal,
            resets: 0,
            oldest_archive: 1,
        };
        let settings = Settings::initial(&config);
        let node = Node { startup: now - HISTORY, stored_settings: settings.clone(), settings, ..Node::default() };
        Self {
            now,
            scn,
            sites: (0..config.topology.sites()).map(site).collect(),
            primary: 0,
            nodes: config.topology.instances().map(|_| node.clone()).collect(),
            accounts: accounts::sample(&config, now),
            profiles: profiles::built_in(&config),
            session: None,
            recover_only: false,
            archives: Archives::new(scn_at(now - HISTORY), now, &config),
            traffic: Traffic::new(now),
            switch: None,
            arbiter: false,
            switch_time: 0,
            test_time: 0,
            disk_group: DiskGroup::USUAL,
            clients_attached: 0,
            updates: 0,
            last_update: None,
            config,
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn now(&self) -> Millis {
        self.now
    }

    /// `SYSDATE`.
    pub fn date(&self) -> Timestamp {
        Timestamp::date_at(self.now)
    }

    /// Lets time pass, at a cost that does not depend on how much. An earlier time is ignored.
    pub fn advance(&mut self, now: Millis) {
        while self.now < now {
            let due = self.checkpoints_due().map(|(_, _, at)| at).chain(self.switch.map(|s| s.ends));
            self.now = due.filter(|&at| at > self.now).fold(now, Millis::min);
            self.scn = self.scn.max(scn_at(self.now));
            self.archives.write_until(self.now);
            self.replay();
            self.checkpoint();
            self.finish_switchover();
            self.settle();
        }
    }

    /// Whether a SQL session can get through. One that is hung lets it in, and then says nothing.
    pub fn is_reachable(&self, instance: Instance) -> bool {
        let node = &self.nodes[instance.0];
        (!node.down || node.mounted) && !node.isolated
    }

    /// The model answers regardless: making a caller wait is for whoever drives it.
    pub fn is_hung(&self, instance: Instance) -> bool {
        self.nodes[instance.0].hung
    }

    /// Grows whenever the instance cuts its SQL sessions.
    pub fn session_epoch(&self, instance: Instance) -> u64 {
        self.nodes[instance.0].epoch
    }

    pub fn role(&self, instance: Instance) -> Role {
        self.site(instance).role
    }

    /// On a standby, the SCN up to which it has replayed.
    pub fn current_scn(&self, instance: Instance) -> Scn {
        self.site(instance).applied
    }

    pub(crate) fn reads(&self, point: Point) -> bool {
        self.config.readings.has(point)
    }

    pub(crate) fn site_of(&self, instance: Instance) -> usize {
        instance.0 / self.config.topology.threads()
    }

    pub(crate) fn site(&self, instance: Instance) -> &Site {
        &self.sites[self.site_of(instance)]
    }

    pub(crate) fn members(&self, site: usize) -> Range<usize> {
        let threads = self.config.topology.threads();
        site * threads..(site + 1) * threads
    }

    /// The site's first open instance.
    pub(crate) fn master(&self, site: usize) -> Option<Instance> {
        self.members(site).find(|&index| !self.nodes[index].down).map(Instance)
    }

    /// The standby that a cascade standby gets its redo from. Once that is promoted, there is no cascade.
    pub(crate) fn upstream(&self, site: usize) -> Option<usize> {
        (site == 2 && self.primary == 0).then_some(1)
    }

    /// The standbys that redo passes through to get here, this one included.
    fn path(&self, site: usize) -> impl Iterator<Item = usize> {
        self.upstream(site).into_iter().chain([site])
    }

    /// Whether this is a standby with a connection to the site that sends it redo.
    pub(crate) fn connected(&self, site: usize) -> bool {
        self.sites[site].role == Role::Standby
            && !self.sites[site].cut
            && self.master(site).is_some()
            && self.master(self.upstream(site).unwrap_or(self.primary)).is_some()
    }

    /// Whether this is a standby that is getting the primary's redo.
    pub(crate) fn linked(&self, site: usize) -> bool {
        self.path(site).all(|it| self.connected(it) && self.sites[it].health == Health::Normal)
    }

    /// The site that stores a change of status made on this instance, if that can be reached.
    pub(crate) fn writer(&self, instance: Instance) -> Option<usize> {
        let site = self.site_of(instance);
        match self.sites[site].role {
            Role::Primary => Some(site),
            Role::Standby => {
                let damaged_will_do = self.reads(Point::DamagedStandbyWrites);
                self.path(site)
                    .all(|it| self.connected(it) && (damaged_will_do || self.sites[it].health == Health::Normal))
                    .then_some(self.primary)
            }
        }
    }

    /// The instance's site, if it takes changes.
    pub(crate) fn read_write(&self, instance: Instance) -> Result<usize> {
        require(self.role(instance) == Role::Primary, Code::NOT_READ_WRITE)?;
        Ok(self.site_of(instance))
    }

    /// Changes a primary's catalogue at a new SCN.
    pub(crate) fn commit(&mut self, site: usize, change: impl FnOnce(&mut Catalog, Scn)) {
        self.scn += 1;
        change(Arc::make_mut(&mut self.sites[site].catalog), self.scn);
        if site == self.primary {
            let catalog = self.sites[site].catalog.clone();
            for standby in &mut self.sites {
                if standby.follows() {
                    standby.backlog.push_back((self.scn, catalog.clone()));
                }
            }
        }
        self.settle();
    }

    /// Draws the consequences of whatever has just changed.
    pub(crate) fn settle(&mut self) {
        self.replay();
        self.end_stale_runs();
        self.clean_archives();
        let writes = self.master(self.primary).is_some() && self.sites[self.primary].health == Health::Normal;
        self.traffic.follow(self.now, writes);
    }

    fn replay(&mut self) {
        for index in 0..self.sites.len() {
            if self.master(index).is_none() {
                continue;
            }
            let source = self.upstream(index).map_or(self.scn, |upstream| self.sites[upstream].applied);
            let receives = self.connected(index) && self.sites[index].health == Health::Normal;
            let site = &mut self.sites[index];
            if receives || site.role == Role::Primary {
                site.received = site.received.max(source);
            } else if site.health != Health::Normal {
                continue;
            }
            let delayed = site.role == Role::Standby && site.lag > 0;
            let limit = if delayed { scn_at(self.now - site.lag) } else { Scn::MAX };
            site.applied = site.applied.max(site.received.min(limit));
            while let Some((_, catalog)) = site.backlog.pop_front_if(|(scn, _)| *scn <= site.applied) {
                site.catalog = catalog;
            }
        }
    }
}
