//! What the operator's processes use, from `/proc`.

use std::fs;

use anyhow::{Context, Result};

/// The operator's children, which hold its sessions.
pub fn workers(operator: u32) -> Result<Vec<u32>> {
    let parent = format!("PPid:\t{operator}\n");
    let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(pids
        .filter(|pid| fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| it.contains(&parent)))
        .collect())
}

/// The proportional set size, in MiB.
pub fn memory(pid: u32) -> Result<f64> {
    let text = fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
    let line = text.lines().find_map(|line| line.strip_prefix("Pss:")).context("smaps_rollup has no Pss")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

/// The CPU seconds of the operator and its workers, those that have ended too.
pub fn cpu(operator: u32) -> Result<f64> {
    let mut ticks = 0.0;
    for pid in workers(operator)?.into_iter().chain([operator]) {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        // utime, stime, cutime and cstime.
        let times = stat.rsplit_once(") ").unwrap_or_default().1.split(' ').skip(11).take(4);
        ticks += times.map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    }
    Ok(ticks / rustix::param::clock_ticks_per_second() as f64)
}
