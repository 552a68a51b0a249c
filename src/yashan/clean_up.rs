//! What the database does with an archive that no service holds any more.

use crate::api::Size;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CleanUp {
    Off,
    /// It begins when all archives together have this size.
    Above {
        threshold: Size,
        needs_backup: bool,
    },
}

impl CleanUp {
    /// From ARCH_CLEAN_UPPER_THRESHOLD, ARCH_CLEAN_IGNORE_MODE and ARCHIVELOG_DELETION_POLICY. Older releases lack the
    /// last, and where it is not DEFAULT, it replaces the second.
    pub fn parse(threshold: &str, ignore_mode: &str, policy: &str) -> Option<Self> {
        let threshold: Size = threshold.parse().ok()?;
        if threshold == Size(0) {
            return Some(Self::Off);
        }
        let policy = policy.to_ascii_uppercase();
        let needs_backup = if policy.is_empty() || policy == "DEFAULT" {
            !["BACKUP", "BOTH"].contains(&ignore_mode.to_ascii_uppercase().as_str())
        } else {
            policy.contains("BACKED UP")
        };
        Some(Self::Above { threshold, needs_backup })
    }
}

#[test]
fn the_policy_replaces_the_ignore_mode_and_a_threshold_of_zero_turns_both_off() {
    let above = |needs_backup| Some(CleanUp::Above { threshold: Size(16 << 30), needs_backup });
    for (threshold, ignore_mode, policy, expected) in [
        ("0", "BOTH", "NONE", Some(CleanUp::Off)),
        ("16G", "NONE", "", above(true)),
        ("16G", "STANDBY", "DEFAULT", above(true)),
        ("16G", "backup", "DEFAULT", above(false)),
        ("16G", "BOTH", "BACKED UP 2 TIMES", above(true)),
        ("16G", "NONE", "SHIPPED TO ALL STANDBY", above(false)),
        ("", "", "", None),
    ] {
        assert_eq!(CleanUp::parse(threshold, ignore_mode, policy), expected, "{threshold} {ignore_mode} {policy}");
    }
}
