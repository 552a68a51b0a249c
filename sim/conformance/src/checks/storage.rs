//! Memory, archives and disks.

use anyhow::{Context, Result, ensure};

use crate::suite::{Suite, parameter};

pub fn each_instance_shows_its_pools_and_its_clean_up(suite: &Suite) -> Result<()> {
    for session in suite.sessions() {
        for name in ["STREAM_POOL_SIZE", "SHARE_POOL_SIZE", "ARCH_CLEAN_UPPER_THRESHOLD", "ARCH_CLEAN_LOWER_THRESHOLD"]
        {
            let size = parameter(session, name)?;
            ensure!(size.trim_end_matches(['K', 'M', 'G', 'T']).parse::<u64>().is_ok(), "{name} is {size:?}");
        }
        let alias = parameter(session, "SHARED_POOL_SIZE")?;
        ensure!(alias.is_empty() || alias == parameter(session, "SHARE_POOL_SIZE")?, "SHARED_POOL_SIZE is {alias}");
        let ignored = parameter(session, "ARCH_CLEAN_IGNORE_MODE")?;
        ensure!(["NONE", "BACKUP", "STANDBY", "BOTH"].contains(&&*ignored), "ARCH_CLEAN_IGNORE_MODE is {ignored:?}");
        let policy = parameter(session, "ARCHIVELOG_DELETION_POLICY")?;
        let is_known = ["DEFAULT", "NONE", "BACKED UP ", "SHIPPED TO "].iter().any(|start| policy.starts_with(start));
        ensure!(is_known, "ARCHIVELOG_DELETION_POLICY is {policy:?}");
    }
    Ok(())
}

pub fn a_cluster_archives_to_a_disk_group(suite: &Suite) -> Result<()> {
    let folder = parameter(suite.primary(), "ARCHIVE_LOCAL_DEST")?;
    let path = folder.strip_prefix('+').with_context(|| format!("ARCHIVE_LOCAL_DEST is {folder:?}"))?;
    let group = path.split('/').next().unwrap_or(path);
    let sizes = format!("SELECT USABLE_FILE_MB, FREE_MB, TOTAL_MB FROM V$YFS_DISKGROUP WHERE NAME = '{group}'");
    let sizes = suite.primary().query(&sizes)?.pop().with_context(|| format!("there is no disk group {group}"))?;
    let sizes: Vec<i64> = sizes.iter().map(|size| size.parse()).collect::<Result<_, _>>()?;
    ensure!(sizes.is_sorted() && sizes[2] > 0, "the usable, free and total sizes are {sizes:?}");
    Ok(())
}
