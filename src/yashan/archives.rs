//! An instance's archive logs. The database sums them up, so that their number does not matter.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    error::DbError,
    names::Scn,
    rows::{Answer, FLAGS, columns, integer, word},
};

/// The stretches before now, in seconds, over which the growth of the archives is measured.
pub const WINDOWS: [i64; 2] = [3600, 86_400];

/// In the order of their last SCN.
pub type Archives = Result<Arc<[Archive]>, DbError>;

/// Files of one thread and one RESETLOGS_ID that lie between two SCNs of interest.
#[derive(Clone, Copy, Debug)]
pub struct Archive {
    pub thread: u32,
    /// After a failover, this grows, and sequence numbers may repeat.
    pub resetlogs: u64,
    /// The lowest sequence number, and the highest.
    pub sequences: (u64, u64),
    pub files: u64,
    /// The last SCN of the oldest file, and of the newest.
    pub first_scn: Scn,
    pub last_scn: Scn,
    pub bytes: u64,
    pub deleted: bool,
}

impl Archive {
    pub fn file(sequence: u64, last_scn: Scn, bytes: u64) -> Self {
        Self {
            thread: 1,
            resetlogs: 0,
            sequences: (sequence, sequence),
            files: 1,
            first_scn: last_scn,
            last_scn,
            bytes,
            deleted: false,
        }
    }

    /// How many of its sequence numbers have no file here.
    pub fn holes(&self) -> u64 {
        let (lowest, highest) = self.sequences;
        let numbers = highest.saturating_sub(lowest).saturating_add(1);
        numbers.saturating_sub(self.files)
    }

    /// Whether a service that restarts there holds, or needs, some of its files and not others.
    pub fn is_divided_by(&self, restart: Scn) -> bool {
        self.first_scn < self.last_scn && (self.first_scn..=self.last_scn).contains(&restart)
    }
}

/// For the files that reach these restart SCNs. A file that ends at one is held, and is not needed.
pub fn query(restarts: &BTreeSet<Scn>, now: Scn) -> String {
    let from = restarts.first().copied().unwrap_or(Scn(i64::MAX));
    let mut bounds = BTreeSet::new();
    for restart in restarts {
        bounds.insert(*restart);
        bounds.insert(Scn(restart.0.saturating_add(1)));
    }
    for seconds in WINDOWS {
        bounds.insert(now.earlier(seconds).max(from));
    }
    // CASE takes the first branch that holds, so the highest bound comes first.
    let mut cases = String::new();
    for (index, bound) in bounds.iter().enumerate().rev() {
        cases += &format!("WHEN NEXT_CHANGE# >= {bound} THEN {index} ");
    }
    format!(
        "SELECT THREAD#, RESETLOGS_ID, DELETED, BLOCK_SIZE, MIN(SEQUENCE#), MAX(SEQUENCE#), COUNT(*), MIN(NEXT_CHANGE#), \
         MAX(NEXT_CHANGE#), SUM(BLOCKS) FROM V$ARCHIVED_LOG WHERE NEXT_CHANGE# >= {from} \
         GROUP BY THREAD#, RESETLOGS_ID, DELETED, BLOCK_SIZE, CASE {cases}END"
    )
}

pub fn parse(answer: Answer) -> Archives {
    let mut all = Vec::new();
    for [thread, resetlogs, deleted, block_size, lowest, highest, files, first, last, blocks] in columns(answer)? {
        all.push(Archive {
            thread: integer(&thread)?,
            resetlogs: integer(&resetlogs)?,
            sequences: (integer(&lowest)?, integer(&highest)?),
            files: integer(&files)?,
            first_scn: Scn(integer(&first)?),
            last_scn: Scn(integer(&last)?),
            bytes: integer::<u64>(&blocks)?.saturating_mul(integer(&block_size)?),
            deleted: word("DELETED", &deleted, &FLAGS)?,
        });
    }
    all.sort_by_key(|archive| archive.last_scn);
    Ok(all.into())
}

/// Whether sums that were read earlier still tell exactly what services with these restart SCNs hold.
pub fn still_fit(archives: &Archives, restarts: &BTreeSet<Scn>) -> bool {
    let Ok(archives) = archives else { return true };
    restarts.iter().all(|restart| !archives.iter().any(|archive| archive.is_divided_by(*restart)))
}
