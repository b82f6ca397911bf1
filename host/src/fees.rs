//! The host's three fee functions, on any inputs.

use crate::refused;
use pyo3::{exceptions::PyKeyError, prelude::*};
use soroban_env_host::fees::*;
use std::collections::HashMap;

/// Network settings, named as in splitlab's network files.
#[derive(FromPyObject)]
pub struct Settings(HashMap<String, i64>);

impl Settings {
    pub fn get<T: TryFrom<i64>>(&self, name: &str) -> PyResult<T> {
        let value = *self.0.get(name).ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        value.try_into().map_err(|_| refused((name, value)))
    }

    pub fn resource_fees(&self) -> PyResult<FeeConfiguration> {
        Ok(FeeConfiguration {
            fee_per_instruction_increment: self.get("fee_per_instruction_increment")?,
            fee_per_disk_read_entry: self.get("fee_per_disk_read_entry")?,
            fee_per_write_entry: self.get("fee_per_write_entry")?,
            fee_per_disk_read_1kb: self.get("fee_per_disk_read_1kb")?,
            fee_per_write_1kb: self.get("fee_per_write_1kb")?,
            fee_per_historical_1kb: self.get("fee_per_historical_1kb")?,
            fee_per_contract_event_1kb: self.get("fee_per_contract_event_1kb")?,
            fee_per_transaction_size_1kb: self.get("fee_per_transaction_size_1kb")?,
        })
    }

    pub fn rent_fees(&self) -> PyResult<RentFeeConfiguration> {
        Ok(RentFeeConfiguration {
            fee_per_write_1kb: self.get("fee_per_write_1kb")?,
            fee_per_rent_1kb: self.get("fee_per_rent_1kb")?,
            fee_per_write_entry: self.get("fee_per_write_entry")?,
            persistent_rent_rate_denominator: self.get("persistent_rent_rate_denominator")?,
            temporary_rent_rate_denominator: self.get("temporary_rent_rate_denominator")?,
        })
    }
}

#[pyfunction]
pub fn rent_rate(settings: Settings) -> PyResult<i64> {
    let curve = RentWriteFeeConfiguration {
        state_target_size_bytes: settings.get("state_target_size_bytes")?,
        rent_fee_1kb_state_size_low: settings.get("rent_fee_1kb_state_size_low")?,
        rent_fee_1kb_state_size_high: settings.get("rent_fee_1kb_state_size_high")?,
        state_size_rent_fee_growth_factor: settings.get("state_size_rent_fee_growth_factor")?,
    };
    Ok(compute_rent_write_fee_per_1kb(settings.get("state_size_bytes")?, &curve))
}

#[pyfunction]
pub fn rent_fee(
    settings: Settings,
    ledger: u32,
    changes: Vec<(bool, bool, u32, u32, u32, u32)>,
) -> PyResult<i64> {
    let changes = changes.into_iter().map(|change| LedgerEntryRentChange {
        is_persistent: change.0,
        is_code_entry: change.1,
        old_size_bytes: change.2,
        new_size_bytes: change.3,
        old_live_until_ledger: change.4,
        new_live_until_ledger: change.5,
    });
    Ok(compute_rent_fee(&changes.collect::<Vec<_>>(), &settings.rent_fees()?, ledger))
}

#[pyfunction]
pub fn resource_fee(settings: Settings, used: [u32; 7]) -> PyResult<(i64, i64)> {
    let used = TransactionResources {
        disk_read_entries: used[0],
        disk_read_bytes: used[1],
        write_entries: used[2],
        write_bytes: used[3],
        contract_events_size_bytes: used[4],
        instructions: used[5],
        transaction_size_bytes: used[6],
    };
    Ok(compute_transaction_resource_fee(&used, &settings.resource_fees()?))
}
