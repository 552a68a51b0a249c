//! What the checker can conclude.

use std::collections::BTreeSet;

use strum::VariantArray;

/// The limits that no operator could see past. `docs/promises.md` gives, for each, the two
/// histories that look the same. Each excuses one service, for one stretch of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Limit {
    Race,
    StaleStandby,
    UnknownPlace,
    AbnormalPrimary,
    UnseenStart,
    UnwrittenStatus,
    UnseenUse,
    UnseenScope,
    UnseenNarrowing,
    UnseenLoss,
    UnseenCommit,
    UndoneCorrection,
    UndoneFirstStart,
    UnmarkedCreate,
    UnsentStop,
    UnsentOffer,
    LateRequest,
    HiddenFailover,
    HiddenPromotion,
    Unsaved,
    StepBetweenLeaders,
    LateCall,
    FailedBack,
}

/// The ways in which a promise of `docs/promises.md` can be broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    SecondPod,
    PodPointsWrong,
    StoppedUnderPod,
    RefusedCall,
    Gap,
    CreatedUnasked,
    DroppedUnasked,
    DroppedInUse,
    DroppedRetained,
    FailoverUnreported,
    NotOurs,
    NoSinglePrimary,
    NeedlessStop,
    WrongScope,
    FalseDrained,
    StartedWhileDrained,
    NoConvergence,
    Leak,
    EndlessDeletion,
    FalseStatus,
    DroppedWithoutNotice,
    WrongDatabase,
    StrayHeartbeat,
    MissedHeartbeat,
    WrongHistory,
    SilentLoss,
    UncoveredLoss,
    OfferedEarly,
    FalseGap,
    EndlessGap,
    OldPicture,
    EndlessWait,
}

impl Breach {
    pub fn promise(self) -> u8 {
        match self {
            Self::SecondPod => 1,
            Self::PodPointsWrong | Self::StoppedUnderPod => 2,
            Self::RefusedCall => 3,
            Self::Gap | Self::CreatedUnasked | Self::DroppedUnasked | Self::DroppedInUse => 4,
            Self::DroppedRetained | Self::FailoverUnreported | Self::WrongHistory => 4,
            Self::NotOurs | Self::WrongDatabase => 5,
            Self::NoSinglePrimary | Self::NeedlessStop => 6,
            Self::WrongScope => 7,
            Self::FalseDrained | Self::StartedWhileDrained | Self::StrayHeartbeat => 8,
            Self::NoConvergence | Self::Leak | Self::MissedHeartbeat => 9,
            Self::EndlessDeletion => 10,
            Self::FalseStatus => 14,
            Self::DroppedWithoutNotice => 15,
            Self::SilentLoss | Self::UncoveredLoss | Self::OfferedEarly | Self::FalseGap | Self::EndlessGap => 16,
            Self::OldPicture => 17,
            Self::EndlessWait => 18,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Broken {
    pub breach: Breach,
    pub how: String,
}

#[derive(Clone, Default)]
pub struct Verdicts {
    /// The first.
    pub broken: Option<Broken>,
    /// Each limit that was an excuse, with the service that it excused.
    pub excused: BTreeSet<(Limit, String)>,
}

impl Verdicts {
    pub fn fail(&mut self, breach: Breach, how: String) {
        self.broken.get_or_insert(Broken { breach, how });
    }

    pub fn excuse(&mut self, limit: Limit, service: &str) {
        self.excused.insert((limit, service.into()));
    }

    /// A breach for `service`, unless one of these limits applies.
    pub fn fail_unless(&mut self, limits: &[(Limit, bool)], service: &str, breach: Breach, how: String) {
        match limits.iter().find(|(_, applies)| *applies) {
            Some((limit, _)) => self.excuse(*limit, service),
            None => self.fail(breach, how),
        }
    }
}
