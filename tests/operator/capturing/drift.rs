//! Changes that are made by hand.

use serde_json::json;

use super::*;

#[test]
fn changes_by_hand_are_put_back() {
    under_both_readings("single", &[], |stage| {
        stage.run("orders", json!({}));
        let spec = || {
            let stored = stage.stored("orders");
            (stored.tables, stored.schemas, stored.parameters, stored.status)
        };
        let declared = spec();
        let before = stage.history("orders");
        let changes = [
            "STOP('ORDERS')",
            "DROP_TABLES('ORDERS', 'SALES.ORDERS', NULL)",
            "ADD_TABLES('ORDERS', NULL, 'HR')",
            "SET_PARAMETER('ORDERS', 'TXN_LCR_SPILL_THRESHOLD', '1G')",
            "START('ORDERS')",
        ];
        stage.meddle("orders", &changes);
        stage.ready("orders");
        assert_eq!(stage.history("orders"), format!("{before} STOP ADD_TABLES DROP_TABLES SET_PARAMETER START"));
        assert_eq!(spec(), declared);
        stage.assert_clean();
    });
}
