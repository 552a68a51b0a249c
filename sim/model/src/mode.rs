//! mysql mode: the syntax of a session, and the case of names.

use std::str::FromStr;

use crate::{Code, Config, Database, Name, ObjectName, Point, Result, Session, error::require, scope::parse_name};

/// The mode of an installation, or the syntax of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Yashan,
    Mysql,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Yashan => "yashan",
            Self::Mysql => "mysql",
        }
    }
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "yashan" | "oracle" => Ok(Self::Yashan),
            "mysql" => Ok(Self::Mysql),
            _ => Err("write yashan or mysql"),
        }
    }
}

impl Config {
    /// Whether this is mysql mode, and a point about that mode has its second reading.
    pub fn mysql_reads(&self, point: Point) -> bool {
        self.mode == Mode::Mysql && self.readings.has(point)
    }

    /// How the dictionary spells a schema or a table that the application has created.
    pub fn stored_name(&self, name: &str) -> Name {
        match self.mode {
            Mode::Yashan => name.into(),
            Mode::Mysql if self.readings.has(Point::MysqlStoresUpper) => name.to_ascii_uppercase().into(),
            Mode::Mysql => name.to_ascii_lowercase().into(),
        }
    }

    pub fn stored_object(&self, owner: &str, name: &str) -> ObjectName {
        ObjectName { owner: self.stored_name(owner), name: self.stored_name(name) }
    }

    pub(crate) fn entries_match_any_case(&self) -> bool {
        self.mysql_reads(Point::MysqlMatchesAnyCase) || self.mysql_reads(Point::MysqlEntriesLower)
    }
}

impl Database {
    /// `ALTER SESSION SET COMPAT_VECTOR`.
    pub fn set_syntax(&mut self, session: &mut Session, syntax: Mode) -> Result<()> {
        let allowed = self.in_session(session, |database| database.holds(&session.user, "ALTER SESSION"));
        require(allowed, Code::NO_PRIVILEGE)?;
        if self.config.mode == Mode::Yashan {
            return Err(Code::UNSUPPORTED.error("COMPAT_VECTOR cannot be changed"));
        }
        session.syntax = syntax;
        Ok(())
    }

    /// The object that a name means in mysql mode when its case does not count. It need not exist.
    pub fn find_in_any_case(&self, name: &ObjectName) -> ObjectName {
        let stored = self.config.stored_object(&name.owner, &name.name);
        let dictionary = &self.sites[self.primary].catalog.dictionary;
        if dictionary.tables.contains_key(&stored) {
            return stored;
        }
        let created = dictionary.tables.keys().chain(dictionary.sequences.keys());
        let mut objects = created.cloned().chain(dictionary.identity_sequences());
        if let Some(object) = objects.find(|object| object.equals_in_any_case(name)) {
            return object;
        }
        match self.accounts.keys().find(|user| user.eq_ignore_ascii_case(&name.owner)) {
            Some(user) if !self.accounts.contains_key(&stored.owner) => ObjectName { owner: user.clone(), ..stored },
            _ => stored,
        }
    }

    /// The syntax of the session that is at work. A caller without a session uses yashan syntax.
    pub(crate) fn syntax(&self) -> Mode {
        self.session.as_ref().map_or(Mode::Yashan, |session| session.syntax)
    }

    /// mysql mode takes `connect_user` as it is, with any double quotes.
    pub(crate) fn parse_connect_user(&self, text: &str) -> Result<Name> {
        let mode = if self.reads(Point::ConnectUserFollowsSession) { self.syntax() } else { self.config.mode };
        match mode {
            Mode::Yashan => parse_name(text, self.config.charset),
            Mode::Mysql => Ok(text.into()),
        }
    }
}
