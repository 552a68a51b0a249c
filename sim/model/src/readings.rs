//! The points on which the real database's behaviour is not confirmed, each with two readings.

macro_rules! points {
    ($($(#[$doc:meta])* $point:ident = $name:literal: $first:literal | $second:literal,)*) => {
        /// An open point, named after its second reading.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Point { $($(#[$doc])* $point,)* }

        impl Point {
            pub const ALL: &[Self] = &[$(Self::$point,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$point => $name,)* }
            }

            /// The names of its first and second reading.
            pub fn values(self) -> [&'static str; 2] {
                match self { $(Self::$point => [$first, $second],)* }
            }
        }
    };
}

points! {
    /// Whether `{call …}` works.
    CallEscapeAccepted = "call-escape": "refused" | "accepted",
    /// Whether `?` works inside a block.
    BlockMarkersAccepted = "block-markers": "refused" | "accepted",
    /// What a service captures once its last entry is dropped.
    EmptiedScopeIsNothing = "emptied-scope": "everything" | "nothing",
    /// What the 4096 of a list counts.
    ListLimitInCharacters = "list-limit": "bytes" | "characters",
    /// Whether a table that was being parsed is still captured after DROP_TABLES.
    DroppedTableContinues = "dropped-table": "ends" | "continues",
    /// How a size parameter is shown.
    SizeInBytes = "size-display": "suffix" | "bytes",
    /// What TEST leaves in the capture position.
    TestMovesPosition = "test-position": "untouched" | "moved",
    /// Whether the first START moves a start SCN that was given.
    ExplicitStartMoves = "explicit-start": "stays" | "moves",
    /// Whether a transaction that was open at the start SCN is delivered.
    OpenTransactionDelivered = "open-transaction": "skipped" | "delivered",
    /// A service's status after its instance has restarted.
    RestartStops = "after-restart": "started" | "stopped",
    /// A service's status after a switchover for which it was left started.
    SwitchoverStops = "after-switchover": "started" | "stopped",
    /// `V$YSTREAM_SERVER.NODE_ID`: `1-2` or `1-2:2`.
    FullNodeId = "node-id": "short" | "full",
    /// The view's `NODE_ID` for a stopped service.
    StoppedNodeIdEmpty = "stopped-node-id": "kept" | "empty",
    /// Whether a logical standby's service takes one of the 32 slots.
    LogicalStandbyCounted = "logical-standby-slot": "free" | "counted",
    /// Whether the id of a dropped service is given out again.
    ServerIdReused = "server-id": "fresh" | "reused",
    /// Positions and points on a cluster: one, or a list with one per thread.
    PositionPerThread = "cluster-position": "single" | "per-thread",
    /// The first field of `RESET_POINT` at a switchover.
    SwitchoverResets = "switchover-reset": "same" | "grows",
    /// The separator in `SUPPLEMENTAL_LOG_TABLE_TYPE`.
    TableTypesSpaced = "table-type-separator": "comma" | "space",
    /// `DBA_SEQUENCES.ORDER_FLAG`: `Y` and `N`, or `1` and `0`.
    OrderFlagDigits = "order-flag": "letters" | "digits",
    /// Whether a standby holds archives for services that it did not start.
    SomeNodesHold = "archive-hold": "every-node" | "some-nodes",
    /// Whether `{…}` quotes a password in a connection string.
    PasswordUnescaped = "password-escape": "braces" | "none",
    /// Where a diagnostic carries the YAS code.
    NativeErrorCode = "error-code": "text" | "native",
    /// Whether the text of a statement's error begins with `[line:col]`.
    NoErrorPosition = "error-position": "present" | "absent",
    /// `HY000` for everything, or a class for each cause.
    SpecificSqlstate = "sqlstate": "general" | "specific",
    /// Whether the package raises a cause's own code, or 02730 and 02736 with a reason.
    GenericPackageErrors = "package-errors": "specific" | "generic",
    /// What `YSTREAM_CAPTURE` is.
    CaptureIsPrivilege = "capture-grant": "role" | "privilege",
    /// The type that a column of integers has.
    IntegersAsNumber = "integer-type": "bigint" | "number",
    /// The code with which a mounted instance refuses a login. A wrong password counts toward a lock.
    MountLooksLikeWrongPassword = "mount-login": "not-open" | "wrong-password",
    /// Whether a login on one instance resets the count of failed logins on a standby.
    FailuresPerSite = "failed-logins": "shared" | "per-standby",
    /// The lag of a standby that needs repair.
    DamagedLagGrows = "repair-lag": "still" | "grows",
    /// Whether such a standby can still store a START or a STOP on its primary.
    DamagedStandbyWrites = "repair-calls": "refused" | "accepted",
    /// Which instances of a standby cluster have rows in `V$REPLICATION_STATUS`.
    OnlyMasterReplicates = "replication-rows": "every-instance" | "master",
    /// `OPEN_MODE` of a primary that is ABNORMAL.
    AbnormalReadsReadOnly = "abnormal-mode": "read-write" | "read-only",
    /// Whether STOP and DROP work there.
    AbnormalAllowsDrop = "abnormal-drop": "refused" | "accepted",
    /// Whether `DBA_TABLES` lists the recycle bin.
    RecycleBinHidden = "recycle-bin": "listed" | "hidden",
    /// Whether every node keeps the default `NODE_ID`, as hand-built ones may.
    SharedNodeIds = "node-ids": "distinct" | "shared",
    /// Whether this version has `DBA_TAB_COLS.VIRTUAL_COLUMN`.
    NoVirtualColumn = "virtual-column": "present" | "absent",
    /// What a client gets for a position before the service's start.
    EarlyPositionRefused = "early-position": "skipped" | "refused",
    /// Whether the ODBC driver gets a session on a database in mysql mode.
    OdbcConnectsToMysql = "mysql-odbc": "refused" | "connects",
    /// Whether `V$PARAMETER` has `COMPAT_VECTOR`.
    NoCompatParameter = "compat-parameter": "listed" | "absent",
    /// Whose mode that row shows after a session has switched.
    CompatShowsInstallation = "compat-value": "session" | "installation",
    /// Whose mode decides how `connect_user` is read.
    ConnectUserFollowsSession = "connect-user": "installation" | "session",
    /// The case in which mysql mode stores schemas and tables.
    MysqlStoresUpper = "mysql-dictionary": "lower" | "upper",
    /// How a service's entries, and names in yashan syntax, find those schemas and tables.
    MysqlMatchesAnyCase = "mysql-match": "exact" | "any-case",
    /// How `DBA_YSTREAM_TABLES` spells entries in mysql mode. Entries in lower case match in any case.
    MysqlEntriesLower = "mysql-entries": "as-given" | "lower",
    /// Whether yashan syntax can read `INFORMATION_SCHEMA`.
    InformationNeedsMysqlSyntax = "information-schema": "any-syntax" | "mysql-syntax",
    /// Whether `INFORMATION_SCHEMA.TABLES` hides the tables that the user cannot read.
    InformationOnlyReadable = "information-rows": "all" | "readable",
    /// Whether `LOCK ANY TABLE` can be granted on a release whose manual does not list it.
    UnlistedLockAccepted = "lock-privilege": "refused" | "accepted",
    /// What fails on an instance whose `STREAM_POOL_SIZE` is 0.
    EmptyPoolFailsClient = "empty-pool": "start-fails" | "client-fails",
    /// `DBA_SEQUENCES.DATABASE_MAINTAINED` of an identity column's sequence.
    IdentitySequenceUnmarked = "identity-sequence": "maintained" | "unmarked",
    /// Whether the numbers of archives begin again after a failover or RESETLOGS.
    ArchiveSequenceRepeats = "archive-sequence": "continues" | "repeats",
}

/// One reading of every point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Readings(u64);

impl Readings {
    pub const FIRST: Self = Self(0);

    /// The second reading of each point, but for the two that take information away: under those,
    /// some things cannot be seen at all, so they are asked for by name.
    pub const SECOND: Self =
        Self::from_bits(u64::MAX).with(Point::SharedNodeIds, false).with(Point::NoVirtualColumn, false);

    /// Bit `n` picks the second reading of `Point::ALL[n]`, so that a seed can pick a mix.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits & ((1 << Point::ALL.len()) - 1))
    }

    pub const fn with(self, point: Point, second: bool) -> Self {
        Self(self.0 & !(1 << point as u32) | (second as u64) << point as u32)
    }

    /// Whether the point has its second reading.
    pub fn has(self, point: Point) -> bool {
        self.0 >> point as u32 & 1 == 1
    }

    pub fn value(self, point: Point) -> &'static str {
        point.values()[usize::from(self.has(point))]
    }

    /// Applies `NAME=VALUE`.
    pub fn with_setting(self, setting: &str) -> Result<Self, String> {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let Some(&point) = Point::ALL.iter().find(|point| point.name() == name) else {
            let names: Vec<_> = Point::ALL.iter().map(|point| point.name()).collect();
            return Err(format!("no reading is named {name}; there are: {}", names.join(", ")));
        };
        let [first, second] = point.values();
        if value != first && value != second {
            return Err(format!("write {name}={first} or {name}={second}"));
        }
        Ok(self.with(point, value == second))
    }
}
