//! Privileges and roles, and what each lets a user do.

use crate::{Access, Code, Database, Ddl, Instance, ObjectName, Point, Result, error::require, views::GUARDED};

pub(crate) const CAPTURE: &str = "YSTREAM_CAPTURE";
pub(crate) const CREATE_SESSION: &str = "CREATE SESSION";
pub(crate) const ANY_DICTIONARY: &str = "SELECT ANY DICTIONARY";
pub(crate) const CATALOG_ROLE: &str = "SELECT_CATALOG_ROLE";
pub(crate) const SECURITY_ROLE: &str = "SECURITY_ADMIN";
const LOCK_ANY_TABLE: &str = "LOCK ANY TABLE";

pub(crate) const PRIVILEGES: [&str; 13] = [
    CREATE_SESSION,
    ANY_DICTIONARY,
    "ALTER DATABASE",
    "ALTER SESSION",
    "ALTER SYSTEM",
    "CREATE TABLE",
    "CREATE SEQUENCE",
    "FLASHBACK ANY TABLE",
    "SELECT ANY TABLE",
    LOCK_ANY_TABLE,
    "CREATE ANY TABLE",
    "ALTER ANY TABLE",
    "ALTER ANY SEQUENCE",
];

pub(crate) const ROLES: [&str; 5] = ["CONNECT", "RESOURCE", CATALOG_ROLE, "DBA", SECURITY_ROLE];

impl Database {
    /// Whether the user has a grant, directly or through a role.
    pub(crate) fn holds(&self, user: &str, grant: &str) -> bool {
        let session = self.session.as_ref().filter(|session| *session.user == *user);
        let active = |grant: &str| {
            self.accounts.get(user).is_some_and(|account| account.grants.contains(grant))
                && session.is_none_or(|session| !self.is_role(grant) || session.roles.contains(grant))
        };
        active(grant) || ROLES.iter().any(|role| active(role) && self.role_has(role, grant))
    }

    pub(crate) fn role_has(&self, role: &str, privilege: &str) -> bool {
        match role {
            "CONNECT" | SECURITY_ROLE => privilege == CREATE_SESSION,
            "RESOURCE" => ["CREATE TABLE", "CREATE SEQUENCE"].contains(&privilege),
            "DBA" if privilege == LOCK_ANY_TABLE && !self.has_lock_privilege() => false,
            "DBA" if self.config.separate_duties && privilege.contains(" ANY ") => privilege == ANY_DICTIONARY,
            "DBA" => PRIVILEGES.contains(&privilege),
            _ => false,
        }
    }

    pub(crate) fn is_role(&self, grant: &str) -> bool {
        (grant == CAPTURE && !self.reads(Point::CaptureIsPrivilege)) || ROLES.contains(&grant)
    }

    /// Without `access`, whether the user may do anything to the table.
    pub(crate) fn may_access(
        &self,
        instance: Instance,
        user: &str,
        table: &ObjectName,
        access: Option<Access>,
    ) -> bool {
        let grants = &self.site(instance).catalog.dictionary.grants;
        &*table.owner == user
            || access.is_some_and(|access| grants.contains(&(table.clone(), user.into(), access)))
            || (access == Some(Access::Select) && self.holds(user, "SELECT ANY TABLE"))
            || self.may_do_anything(user)
    }

    /// A table on which the user has no privilege at all looks like a missing table.
    pub(crate) fn sees(&self, instance: Instance, user: &str, table: &ObjectName) -> bool {
        [Access::Select, Access::Update].into_iter().any(|access| self.may_access(instance, user, table, Some(access)))
    }

    pub(crate) fn may_run(&self, user: &str, ddl: &Ddl) -> bool {
        let holds = |grant| self.holds(user, grant);
        let owns = |object: &ObjectName| &*object.owner == user;
        let enough = match ddl {
            Ddl::AddDatabaseLogging(_)
            | Ddl::DropDatabaseLogging(_)
            | Ddl::AddLoggedTypes(_)
            | Ddl::DropLoggedTypes(_) => holds("ALTER DATABASE"),
            Ddl::SetSystem { .. } => holds("ALTER SYSTEM"),
            Ddl::CreateTable(table, _) => (owns(table) && holds("CREATE TABLE")) || holds("CREATE ANY TABLE"),
            Ddl::SetTableLogging(table, _)
            | Ddl::SetNologging(table, _)
            | Ddl::DropIdentity(table, _)
            | Ddl::DropColumn(table, _) => owns(table) || holds("ALTER ANY TABLE"),
            Ddl::CreateSequence { name, .. } => owns(name) && holds("CREATE SEQUENCE"),
            Ddl::AlterSequence { name, .. } => owns(name) || holds("ALTER ANY SEQUENCE"),
            Ddl::DropTable(name) | Ddl::Truncate(name) | Ddl::DropSequence(name) => owns(name),
            Ddl::SetAccess { table, .. } => owns(table) || holds(SECURITY_ROLE),
            Ddl::Grant { .. } | Ddl::Revoke { .. } => holds(SECURITY_ROLE),
            Ddl::Archivelog
            | Ddl::Open
            | Ddl::Fix(_)
            | Ddl::CreateUser { .. }
            | Ddl::SetPassword { .. }
            | Ddl::SetLocked { .. }
            | Ddl::ExpirePassword(_)
            | Ddl::SetProfile { .. }
            | Ddl::CreateProfile(..)
            | Ddl::AlterProfile(..) => holds("DBA"),
        };
        enough || self.may_do_anything(user)
    }

    /// A grant that is mistyped, or that this release lacks, must fail here, as it would for a DBA.
    pub(crate) fn check_grant(&self, grant: &str) -> Result<()> {
        require(
            !self.config.separate_duties || !["DBA", SECURITY_ROLE].contains(&grant),
            Code::GRANT_UNDER_SEPARATION,
        )?;
        let known = match grant.strip_prefix("SELECT ON ") {
            Some(object) => GUARDED.contains(&object.strip_prefix('G').unwrap_or(object)),
            None if grant == ANY_DICTIONARY => self.config.release.has_later_features(),
            None if grant == LOCK_ANY_TABLE => self.has_lock_privilege(),
            None => grant == CAPTURE || PRIVILEGES.contains(&grant) || ROLES.contains(&grant),
        };
        if known { Ok(()) } else { Err(Code::INVALID_IDENTIFIER.error(format!("{grant} cannot be granted"))) }
    }

    fn may_do_anything(&self, user: &str) -> bool {
        !self.config.separate_duties && self.holds(user, "DBA")
    }

    fn has_lock_privilege(&self) -> bool {
        self.config.release.has_newest_names() || self.reads(Point::UnlistedLockAccepted)
    }
}
