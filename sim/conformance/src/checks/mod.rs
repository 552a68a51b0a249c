//! The checks, each named for the fact that it tests.

mod driver;
mod hardening;
mod heartbeat;
mod mode;
mod placement;
mod services;
mod settings;
mod storage;
mod tables;
mod views;

use anyhow::Result;

use crate::suite::Suite;

#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    Odbc,
    Client,
    Mysql,
    Cluster,
    /// A database with a standby has no NOLOGGING tables.
    ClusterWithoutStandby,
    Standby,
    RoleChanges,
}

type Check = fn(&Suite) -> Result<()>;

macro_rules! checks {
    ($($module:ident::$check:ident needs $needs:ident,)*) => {
        pub const CHECKS: &[(&str, Needs, Check)] = &[$((stringify!($check), Needs::$needs, $module::$check),)*];
    };
}

checks! {
    driver::errors_carry_their_code needs Nothing,
    driver::the_driver_has_no_timeouts needs Odbc,
    driver::other_forms_of_a_call_work_or_are_refused needs Odbc,
    driver::a_connection_string_logs_in needs Odbc,
    driver::an_scn_comes_as_a_whole_number needs Client,
    driver::a_call_commits_by_itself needs Nothing,
    views::views_have_their_columns needs Nothing,
    views::the_release_has_what_its_number_says needs Nothing,
    views::a_standby_names_who_feeds_it needs Standby,
    views::instances_agree_on_what_database_they_are needs Nothing,
    views::an_scn_tells_the_time needs Nothing,
    views::the_capture_grant_can_be_seen needs Nothing,
    views::flags_and_lists_have_a_known_form needs Nothing,
    views::a_table_takes_logging_while_a_service_exists needs Nothing,
    services::each_status_allows_only_its_calls needs Nothing,
    services::names_are_compared_exactly needs Nothing,
    services::a_recreated_service_can_be_told_apart needs Nothing,
    services::there_are_32_slots needs Nothing,
    services::a_restart_moves_no_position needs Nothing,
    services::a_given_start_is_read_back_and_tested needs Nothing,
    services::an_old_start_fails_to_start needs Nothing,
    services::the_connect_user_must_exist needs Nothing,
    settings::names_fold_unless_quoted_and_need_not_exist needs Nothing,
    settings::a_list_holds_4096 needs Nothing,
    settings::parameters_have_their_defaults_and_ranges needs Nothing,
    mode::a_new_session_tells_the_mode needs Nothing,
    mode::a_session_switches_its_syntax needs Mysql,
    mode::the_connect_user_keeps_its_case needs Mysql,
    mode::a_mysql_table_shows_in_both_dictionaries needs Mysql,
    hardening::separation_of_duties_limits_a_password_to_seven_days needs Nothing,
    hardening::a_name_has_64_bytes_in_the_character_set needs Nothing,
    storage::each_instance_shows_its_pools_and_its_clean_up needs Nothing,
    storage::a_cluster_archives_to_a_disk_group needs Cluster,
    tables::a_table_has_the_default_type_unless_it_names_one needs Nothing,
    tables::the_sequence_of_an_identity_column_cannot_be_altered needs Nothing,
    tables::only_the_bound_instance_ends_nologging needs ClusterWithoutStandby,
    heartbeat::a_heartbeat_commits_by_itself_and_reaches_every_instance needs Nothing,
    placement::the_view_names_the_starting_node needs Nothing,
    placement::only_the_starting_instance_of_a_cluster_may_stop needs Cluster,
    placement::a_standby_takes_no_configuration needs Standby,
    placement::a_standby_may_not_stop_what_the_primary_started needs Standby,
    placement::what_a_standby_started_stops_there_or_on_the_primary needs Standby,
    placement::a_switchover_cuts_sessions_and_keeps_services needs RoleChanges,
}
