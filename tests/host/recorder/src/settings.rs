//! A script's network settings, in the structures that the host takes.

use crate::script::Start;
use anyhow::Result;
use soroban_env_host::budget::Budget;
use soroban_env_host::fees::{FeeConfiguration, RentFeeConfiguration};
use soroban_env_host::xdr::{ContractCostParamEntry, ContractCostParams, ContractCostType};
use soroban_env_host::{meta, xdr::ExtensionPoint, LedgerInfo};
use soroban_simulation::NetworkConfig;
use std::collections::HashMap;

pub type Settings = HashMap<String, i64>;

/// CPU, transaction size and history are free here: what is left of the fee is storage.
pub fn resource_fees(settings: &Settings) -> FeeConfiguration {
    FeeConfiguration {
        fee_per_disk_read_entry: settings["fee_per_disk_read_entry"],
        fee_per_write_entry: settings["fee_per_write_entry"],
        fee_per_disk_read_1kb: settings["fee_per_disk_read_1kb"],
        fee_per_write_1kb: settings["fee_per_write_1kb"],
        fee_per_contract_event_1kb: settings["fee_per_contract_event_1kb"],
        ..Default::default()
    }
}

pub fn rent_fees(settings: &Settings) -> RentFeeConfiguration {
    RentFeeConfiguration {
        fee_per_write_1kb: settings["fee_per_write_1kb"],
        fee_per_rent_1kb: settings["fee_per_rent_1kb"],
        fee_per_write_entry: settings["fee_per_write_entry"],
        persistent_rent_rate_denominator: settings["persistent_rent_rate_denominator"],
        temporary_rent_rate_denominator: settings["temporary_rent_rate_denominator"],
    }
}

pub fn network(start: &Start) -> Result<NetworkConfig> {
    let setting = |name: &str| start.settings[name];
    let costs = |terms: &dyn Fn(&str) -> (i64, i64)| -> Result<_> {
        let entries = ContractCostType::VARIANTS.map(|cost| {
            let (const_term, linear_term) = terms(cost.name());
            ContractCostParamEntry { ext: ExtensionPoint::V0, const_term, linear_term }
        });
        Ok(ContractCostParams(entries.try_into()?))
    };
    Ok(NetworkConfig {
        fee_configuration: resource_fees(&start.settings),
        rent_fee_configuration: rent_fees(&start.settings),
        tx_max_instructions: u32::MAX.into(),
        tx_memory_limit: u32::MAX,
        cpu_cost_params: costs(&|_| (1, 0))?,
        memory_cost_params: costs(&|name| start.code_memory.get(name).copied().unwrap_or((0, 0)))?,
        min_temp_entry_ttl: setting("min_temporary_ttl").try_into()?,
        min_persistent_entry_ttl: setting("min_persistent_ttl").try_into()?,
        max_entry_ttl: setting("max_entry_ttl").try_into()?,
    })
}

pub fn budget(network: &NetworkConfig) -> Result<Budget> {
    Ok(Budget::try_from_configs(
        network.tx_max_instructions.try_into()?,
        network.tx_memory_limit.into(),
        network.cpu_cost_params.clone(),
        network.memory_cost_params.clone(),
    )?)
}

pub fn ledger_info(network: &NetworkConfig, sequence_number: u32) -> LedgerInfo {
    let protocol_version = meta::INTERFACE_VERSION.protocol;
    let mut info = LedgerInfo { protocol_version, sequence_number, ..Default::default() };
    network.fill_config_fields_in_ledger_info(&mut info);
    info
}
