//! Draws the next event of a seed.

use super::Sim;

impl Sim {
    pub(super) fn happen(&mut self) {
        self.act_on_drained();
        // A mistake in the hosts is soon noticed.
        if self.elsewhere.is_some() && self.one_in(3) {
            self.repoint();
        }
        if self.lossy && self.one_in(3) {
            self.risk_a_gap();
            return self.changed();
        }
        if !self.calm && self.one_in(8) {
            self.back_up_database();
        }
        if !self.calm && self.one_in(8) {
            self.snapshot_etcd();
        }
        // The first 16 choices are no faults.
        let choices = if self.calm { 16 } else { 40 };
        match self.random.u8(..choices) {
            0..=4 => self.apply(),
            5 => self.delete(),
            6..=7 => self.maintain(),
            8 => self.end_maintenance(),
            9 => self.disturb_pod(),
            10 => {
                let instance = self.any_instance();
                let lag = self.pick(&[0, 400, 4000, 12_000]);
                self.log(|| format!("{instance} lags by {lag} ms when a standby"));
                self.database.set_lag(instance, lag).ok();
            }
            11 => self.retry(),
            12 => self.toggle_client(),
            13 => self.ask_to_drop(),
            14..=15 => self.rename(),
            27 | 30..=31 => self.meddle(),
            16..=21 => self.break_something(),
            22 => self.crash(),
            23..=24 => self.break_view(),
            25..=26 => self.break_writes(),
            28 => self.repoint(),
            29 => {
                let present = self.one_in(3);
                self.set_heartbeat_row(present);
            }
            32 => self.step_clock(),
            33..=35 => {
                // The longest are those that cannot be replaced at once.
                let time = self.pick(&[8000, 20_000, 20_000, 60_000]);
                self.silence_watches(time);
            }
            36 => self.toggle_dry_run(),
            37..=38 => self.restore_database(),
            _ => self.restore_etcd(),
        }
        self.changed();
    }

    fn risk_a_gap(&mut self) {
        match self.random.u8(..13) {
            0..=4 => self.change_table(),
            5 if self.database.oldest_transaction().is_some() => self.commit(),
            5 => {
                self.open_transaction();
                self.apply();
            }
            6 => {
                self.commit();
                self.retry();
            }
            7..=8 if !self.calm => self.take_a_table_out(),
            7..=9 => self.edit_scope(),
            _ => self.acknowledge_something(),
        }
    }
}
