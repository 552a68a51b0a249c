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

/// Files of one thread that lie between two SCNs of interest.
#[derive(Clone, Copy, Debug)]
pub struct Archive {
    pub thread: u32,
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
        self.sequences.1.saturating_sub(self.sequences.0).saturating_add(1).saturating_sub(self.files)
    }

    /// Whether a service that restarts there holds, or needs, some of its files and not others.
    pub fn is_divided_by(&self, restart: Scn) -> bool {
        self.first_scn < self.last_scn && (self.first_scn..=self.last_scn).contains(&restart)
    }
}

/// For the files that reach these restart SCNs. A file that ends at one is held, and is not needed.
pub fn query(restarts: &BTreeSet<Scn>, now: Scn) -> String {
    let from = restarts.first().copied().unwrap_or(Scn(i64::MAX));
    let bounds = restarts.iter().flat_map(|scn| [*scn, Scn(scn.0.saturating_add(1))]);
    let bounds: BTreeSet<_> = bounds.chain(WINDOWS.map(|seconds| now.earlier(seconds).max(from))).collect();
    let cases: String = bounds
        .iter()
        .enumerate()
        .rev()
        .map(|(index, scn)| format!("WHEN NEXT_CHANGE# >= {scn} THEN {index} "))
        .collect();
    format!(
        "SELECT THREAD#, DELETED, BLOCK_SIZE, MIN(SEQUENCE#), MAX(SEQUENCE#), COUNT(*), MIN(NEXT_CHANGE#), \
         MAX(NEXT_CHANGE#), SUM(BLOCKS) FROM V$ARCHIVED_LOG WHERE NEXT_CHANGE# >= {from} \
         GROUP BY THREAD#, DELETED, BLOCK_SIZE, CASE {cases}END"
    )
}

pub fn parse(answer: Answer) -> Archives {
    let archive = |[thread, deleted, block_size, lowest, highest, files, first, last, blocks]: [String; 9]| {
        Ok(Archive {
            thread: integer(&thread)?,
            sequences: (integer(&lowest)?, integer(&highest)?),
            files: integer(&files)?,
            first_scn: Scn(integer(&first)?),
            last_scn: Scn(integer(&last)?),
            bytes: integer::<u64>(&blocks)?.saturating_mul(integer(&block_size)?),
            deleted: word("DELETED", &deleted, &FLAGS)?,
        })
    };
    let mut all = columns(answer)?.into_iter().map(archive).collect::<Result<Vec<_>, DbError>>()?;
    all.sort_by_key(|it| it.last_scn);
    Ok(all.into())
}
