//! Whether the replicas use more and more.

use anyhow::{Result, ensure};

use super::setting::Setting;
use crate::usage;

/// One sample after each round, of the replica that uses more.
#[derive(Default)]
pub struct Growth {
    memory: Vec<f64>,
    descriptors: Vec<f64>,
    workers: Vec<f64>,
}

impl Growth {
    pub fn sample(&mut self, setting: &Setting) -> Result<()> {
        let most = |measure: fn(u32) -> Result<f64>| {
            let [first, second] = &setting.replicas;
            anyhow::Ok(measure(first.0.pid())?.max(measure(second.0.pid())?))
        };
        self.memory.push(most(usage::private_memory)?);
        self.descriptors.push(most(|pid| Ok(usage::descriptors(pid)? as f64))?);
        self.workers.push(most(|pid| Ok(usage::workers(pid)?.len() as f64))?);
        Ok(())
    }

    /// Compares the last quarter of the run with the second. In the first, the histories and the allocator fill up.
    pub fn assert_flat(&self) -> Result<()> {
        ensure!(self.memory.len() >= 4, "the run was too short to tell whether anything grows");
        let measures = [
            ("MiB of memory", &self.memory, 2.0),
            ("descriptors", &self.descriptors, 8.0),
            ("workers", &self.workers, 1.0),
        ];
        let mut grown = Vec::new();
        for (unit, samples, slack) in measures {
            let quarter = samples.len() / 4;
            let early = median(&samples[quarter..2 * quarter]);
            let late = median(&samples[samples.len() - quarter..]);
            println!("{unit}: {early:.1} in the second quarter, and {late:.1} in the last; up to {slack} more is flat");
            if late > early + slack {
                grown.push(unit);
            }
        }
        ensure!(grown.is_empty(), "these have grown: {}", grown.join(", "));
        Ok(())
    }
}

fn median(samples: &[f64]) -> f64 {
    usage::percentile(samples, 50)
}
