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
    mebibytes(pid, "Pss:")
}

/// The heap and the stacks, in MiB. Unlike [`memory`], it does not depend on who else runs the same program.
pub fn private_memory(pid: u32) -> Result<f64> {
    mebibytes(pid, "Anonymous:")
}

fn mebibytes(pid: u32, field: &str) -> Result<f64> {
    let text = fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
    let line = text
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .with_context(|| format!("smaps_rollup lacks {field}"))?;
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

/// How many files, sockets and pipes a process has open.
pub fn descriptors(pid: u32) -> Result<usize> {
    Ok(fs::read_dir(format!("/proc/{pid}/fd"))?.count())
}

pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}
