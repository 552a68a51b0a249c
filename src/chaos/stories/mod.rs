//! Scripts for what seeds seldom reach, by subject.

mod drop_requests;
mod failed_reads_writes_and_clocks;
mod gaps;
mod heartbeats;
mod moves_and_deletions;
mod rare_rules;
mod silences_and_restores;
mod unwell_instances;
