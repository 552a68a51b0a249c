//! Scripts for what seeds seldom reach, by subject.

mod failed_reads_writes_and_clocks;
mod gaps;
mod heartbeats_and_drops;
mod moves_and_deletions;
mod rare_rules;
mod unwell_instances;
