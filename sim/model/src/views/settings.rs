//! The view of an instance's parameters.

use super::row::rows;
use crate::{Database, Instance, Mode, Point, parameters::show_size, settings::Settings};

rows! {
    /// `V$PARAMETER`
    SettingRow {
        name: &'static str = "NAME",
        value: String = "VALUE",
        default: String = "DEFAULT_VALUE",
    }
}

impl Database {
    pub fn settings(&self, instance: Instance) -> Vec<SettingRow> {
        let (group, node, endpoint) = self.node_id(instance);
        let flag = |on| if on { "TRUE" } else { "FALSE" };
        let row = |name, value: &str, default: &str| SettingRow { name, value: value.into(), default: default.into() };
        let mut rows = vec![
            row("CHARACTER_SET", self.config.charset.name(), "UTF8"),
            row("CLUSTER_DATABASE", flag(self.config.topology.is_cluster()), "FALSE"),
            row("EMPTY_STRING_AS_NULL", flag(self.config.mode == Mode::Yashan), "TRUE"),
            row("ENABLE_SEPARATE_DUTY", flag(self.config.separate_duties), "FALSE"),
            row("NODE_ID", &format!("{group}-{node}:{endpoint}"), "1-1:1"),
            row("STANDBY_RECOVER_ONLY", flag(self.recover_only), "FALSE"),
            row("UNDO_RETENTION", &(self.config.undo_retention / 1000).to_string(), "300"),
        ];
        if !self.reads(Point::NoCompatParameter) {
            let mode = if self.reads(Point::CompatShowsInstallation) { self.config.mode } else { self.syntax() };
            rows.push(row("COMPAT_VECTOR", mode.name(), "yashan"));
        }
        let values = self.show_settings(&self.nodes[instance.0].settings);
        let defaults = self.show_settings(&Settings::defaults(&self.config));
        rows.extend(values.zip(defaults).map(|((name, value), (_, default))| SettingRow { name, value, default }));
        rows
    }

    fn show_settings(&self, settings: &Settings) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let alias =
            self.config.release.has_newest_names().then(|| ("SHARED_POOL_SIZE", show_size(settings.share_pool)));
        let shown = [
            ("ARCH_CLEAN_IGNORE_MODE", settings.ignore_mode.clone()),
            ("ARCH_CLEAN_LOWER_THRESHOLD", show_size(settings.clean_lower)),
            ("ARCH_CLEAN_UPPER_THRESHOLD", show_size(settings.clean_upper)),
            ("ARCHIVE_LOCAL_DEST", settings.archive_dest.clone()),
            ("ARCHIVELOG_DELETION_POLICY", settings.deletion_policy.clone()),
            ("DEFAULT_TABLE_TYPE", settings.table_type.name().into()),
            ("SHARE_POOL_SIZE", show_size(settings.share_pool)),
            ("STREAM_POOL_SIZE", show_size(settings.stream_pool)),
        ];
        shown.into_iter().chain(alias)
    }
}
