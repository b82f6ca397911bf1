//! The host's three fee functions, on any inputs.

use crate::settings::{rent_fees, resource_fees, Settings};
use serde::Deserialize;
use serde_json::{json, Value};
use soroban_env_host::fees::*;

#[derive(Deserialize)]
pub struct Fees {
    settings: Settings,
    ledger: u32,
    changes: Vec<(bool, bool, u32, u32, u32, u32)>,
    resources: [u32; 7],
}

pub fn compute(Fees { settings, ledger, changes, resources }: Fees) -> Value {
    let changes = changes.into_iter().map(|change| LedgerEntryRentChange {
        is_persistent: change.0,
        is_code_entry: change.1,
        old_size_bytes: change.2,
        new_size_bytes: change.3,
        old_live_until_ledger: change.4,
        new_live_until_ledger: change.5,
    });
    let resources = TransactionResources {
        disk_read_entries: resources[0],
        disk_read_bytes: resources[1],
        write_entries: resources[2],
        write_bytes: resources[3],
        contract_events_size_bytes: resources[4],
        instructions: resources[5],
        transaction_size_bytes: resources[6],
    };
    let prices = FeeConfiguration {
        fee_per_instruction_increment: settings["fee_per_instruction_increment"],
        fee_per_historical_1kb: settings["fee_per_historical_1kb"],
        fee_per_transaction_size_1kb: settings["fee_per_transaction_size_1kb"],
        ..resource_fees(&settings)
    };
    let curve = RentWriteFeeConfiguration {
        state_target_size_bytes: settings["state_target_size_bytes"],
        rent_fee_1kb_state_size_low: settings["rent_fee_1kb_state_size_low"],
        rent_fee_1kb_state_size_high: settings["rent_fee_1kb_state_size_high"],
        state_size_rent_fee_growth_factor: settings["state_size_rent_fee_growth_factor"] as u32,
    };
    json!({
        "rate": compute_rent_write_fee_per_1kb(settings["state_size_bytes"], &curve),
        "rent": compute_rent_fee(&changes.collect::<Vec<_>>(), &rent_fees(&settings), ledger),
        "resource_fee": compute_transaction_resource_fee(&resources, &prices),
    })
}
