//! Instances that are not well: mounted, in need of repair, or unable to write.

use crate::{Code, Database, Instance, Point, Result, Role, error::require};

/// `V$DATABASE.STATUS`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Normal,
    /// A standby that stays connected, and replays nothing.
    NeedRepair,
    RedoMismatch,
    /// A primary that refuses writes, as with a full archive disk.
    Abnormal,
}

impl Health {
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "NORMAL",
            Self::NeedRepair => "NEED REPAIR",
            Self::RedoMismatch => "REDO MISMATCH",
            Self::Abnormal => "ABNORMAL",
        }
    }
}

impl Database {
    /// Restarts the instance as far as MOUNT, where only SYS may log in. [`Self::up`] opens it.
    pub fn mount(&mut self, instance: Instance) {
        self.down(instance);
        self.nodes[instance.0].mounted = true;
    }

    /// `OPEN UPGRADE`, in which nobody may log in. Open sessions go on, so that they can see it. [`Self::up`] ends it.
    pub fn upgrade(&mut self, instance: Instance) -> Result<()> {
        let node = &mut self.nodes[instance.0];
        require(!node.down, Code::NOT_OPEN)?;
        node.upgrading = true;
        Ok(())
    }

    pub fn is_mounted(&self, instance: Instance) -> bool {
        self.nodes[instance.0].mounted
    }

    /// How a mounted instance refuses everyone but SYS.
    pub fn mount_refusal(&self) -> Code {
        if self.reads(Point::MountLooksLikeWrongPassword) { Code::WRONG_PASSWORD } else { Code::NOT_OPEN }
    }

    /// [`Self::heal`] ends it.
    pub fn spoil(&mut self, instance: Instance, health: Health) -> Result<()> {
        let site = if health == Health::Abnormal { self.read_write(instance)? } else { self.standby(instance)? };
        require(self.switch.is_none(), Code::CHANGING_ROLE)?;
        self.sites[site].health = health;
        self.settle();
        Ok(())
    }

    /// `STANDBY_RECOVER_ONLY`, which is the same on every instance. Standbys cannot be read, and nothing starts.
    pub fn set_recover_only(&mut self, on: bool) {
        self.recover_only = on;
    }

    /// Whether the instance answers queries at all.
    pub fn check_readable(&self, instance: Instance) -> Result<()> {
        require(!self.recover_only || self.role(instance) == Role::Primary, Code::STANDBY_UNREADABLE)
    }

    /// Checks that a change made on this instance can be stored. `ending` is for STOP and DROP.
    pub(crate) fn check_writable(&self, instance: Instance, ending: bool) -> Result<()> {
        let abnormal = self.writer(instance).is_some_and(|site| self.sites[site].health == Health::Abnormal);
        require(!abnormal || (ending && self.reads(Point::AbnormalAllowsDrop)), Code::READ_ONLY_AFTER_FAULT)
    }
}
