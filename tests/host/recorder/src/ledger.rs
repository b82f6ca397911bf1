//! The part of a wallet and a validator: simulate, sign, apply, and store what the host returns.

use crate::settings::{budget, ledger_info};
use anyhow::{ensure, Context, Result};
use ed25519_dalek::{Signer, SigningKey};
use serde::Serialize;
use sha2::{Digest, Sha256};
use soroban_env_host::budget::Budget;
use soroban_env_host::e2e_invoke::{LedgerEntryChange, *};
use soroban_env_host::fees::{
    compute_rent_fee, compute_transaction_resource_fee, TransactionResources,
};
use soroban_env_host::storage::{EntryWithLiveUntil, SnapshotSource};
use soroban_env_host::xdr::*;
use soroban_env_host::{ledger_info::get_key_durability, HostError, LedgerInfo, ModuleCache};
use soroban_simulation::simulation::{self, SimulationAdjustmentConfig};
use soroban_simulation::NetworkConfig;
use std::{cell::RefCell, collections::HashMap, rc::Rc, time::Instant};

#[derive(Default)]
pub struct Entries(pub RefCell<HashMap<LedgerKey, EntryWithLiveUntil>>);

impl SnapshotSource for Entries {
    fn get(&self, key: &Rc<LedgerKey>) -> Result<Option<EntryWithLiveUntil>, HostError> {
        Ok(self.0.borrow().get(key).cloned())
    }
}

#[derive(Default, Serialize)]
pub struct Costs {
    rent: i64,
    storage_fee: i64,
    event_fee: i64,
    footprint_entries: usize,
    disk_read_entries: u32,
    disk_read_bytes: u32,
    write_entries: u32,
    write_bytes: u32,
    event_bytes: u32,
    restored: usize,
}

pub struct Applied {
    pub result: ScVal,
    pub costs: Costs,
    pub footprint: Vec<LedgerKey>,
}

#[derive(Default, Serialize)]
pub struct Seconds {
    simulate: f64,
    apply: f64,
}

pub struct Ledger {
    pub entries: Rc<Entries>,
    pub network: NetworkConfig,
    pub signers: Vec<SigningKey>,
    pub modules: ModuleCache,
    pub cost_models: Budget,
    pub transactions: u64,
    pub seconds: Seconds,
}

pub fn encoded(value: &impl WriteXdr) -> Vec<u8> {
    value.to_xdr(Limits::none()).expect("valid XDR")
}

fn account(public_key: [u8; 32]) -> AccountId {
    AccountId(PublicKey::PublicKeyTypeEd25519(Uint256(public_key)))
}

fn keys(footprint: &LedgerFootprint) -> Vec<LedgerKey> {
    [footprint.read_only.as_slice(), footprint.read_write.as_slice()].concat()
}

impl Ledger {
    /// One transaction. The inner error is the contract's trap, which changes nothing.
    pub fn submit(
        &mut self,
        sequence: u32,
        source: &AccountId,
        function: HostFunction,
        signed_until: u32,
    ) -> Result<Result<Applied, HostError>> {
        let info = ledger_info(&self.network, sequence);
        self.transactions += 1;
        let seed: [u8; 32] = Sha256::digest(self.transactions.to_be_bytes()).into();

        let (simulation_budget, clock) = (budget(&self.network)?, Instant::now());
        let mut simulated = invoke_host_function_in_recording_mode(
            &simulation_budget,
            false,
            &function,
            source,
            RecordingInvocationAuthMode::recording(false, false),
            info.clone(),
            self.entries.clone(),
            seed,
            &mut vec![],
        )?;
        self.seconds.simulate += clock.elapsed().as_secs_f64();
        if let Err(trap) = simulated.invoke_result {
            return Ok(Err(trap));
        }
        for entry in &mut simulated.auth {
            self.sign(entry, signed_until, &info)?;
        }

        let (resources, restored) = (&simulated.resources, &simulated.restored_rw_entry_indices);
        let footprint = keys(&resources.footprint);
        let (apply_budget, clock) = (budget(&self.network)?, Instant::now());
        let loaded = footprint.iter().enumerate().map(|(index, key)| {
            let written = index.checked_sub(resources.footprint.read_only.len());
            self.load(key, written.is_some_and(|at| restored.contains(&(at as u32))), &info)
        });
        let applied = invoke_host_function(
            &apply_budget,
            false,
            encoded(&function),
            encoded(resources),
            restored,
            encoded(source),
            simulated.auth.iter().map(encoded),
            info.clone(),
            loaded.collect::<Result<Vec<_>>>()?.into_iter(),
            seed.to_vec(),
            &mut vec![],
            None,
            Some(self.modules.clone()),
        )?;
        let changes = &applied.ledger_changes;
        let rent_fees = &self.network.rent_fee_configuration;
        let rent = compute_rent_fee(&extract_rent_changes(changes), rent_fees, sequence);
        self.seconds.apply += clock.elapsed().as_secs_f64();
        let result = match applied.encoded_invoke_result {
            Ok(result) => ScVal::from_xdr(result, Limits::none())?,
            Err(trap) => return Ok(Err(trap)),
        };
        ensure!(simulated.invoke_result? == result, "simulation and application differ");

        for change in changes {
            self.store(change)?;
        }
        // The return value is charged with the events. `run` returns its Vec only to be observed,
        // so it is charged as a function that returns nothing.
        let returned = if matches!(result, ScVal::Vec(_)) { &ScVal::Void } else { &result };
        let events = applied.encoded_contract_events.iter().map(Vec::len).sum::<usize>();
        let event_bytes = events + encoded(returned).len();
        let costs = Costs { rent, ..self.costs(resources, restored.len(), event_bytes as u32) };
        Ok(Ok(Applied { result, costs, footprint }))
    }

    /// `ExtendFootprintTTLOp`, or without `extend_to`, `RestoreFootprintOp`. Validators run these
    /// outside the host, so the footprint and the fee come from the RPC server's simulation.
    pub fn maintain(
        &mut self,
        sequence: u32,
        listed: &[LedgerKey],
        extend_to: Option<u32>,
    ) -> Result<Applied> {
        let (entries, network) = (self.entries.as_ref(), &self.network);
        let info = ledger_info(network, sequence);
        let exact = SimulationAdjustmentConfig::no_adjustments();
        let (data, live_until) = match extend_to {
            Some(to) => (
                simulation::simulate_extend_ttl_op(entries, network, &exact, &info, listed, to)?
                    .transaction_data,
                Some(sequence + to),
            ),
            None => (
                simulation::simulate_restore_op(entries, network, &exact, &info, listed)?
                    .transaction_data,
                info.min_live_until_ledger_checked(ContractDataDurability::Persistent),
            ),
        };
        let footprint = keys(&data.resources.footprint);
        for key in &footprint {
            entries.0.borrow_mut().get_mut(key).context("a listed entry")?.1 = live_until;
        }
        let mut costs = self.costs(&data.resources, data.resources.footprint.read_write.len(), 0);
        // Validators charge a disk read for each key to restore; this simulation leaves those out.
        costs.rent = data.resource_fee - self.costs(&data.resources, 0, 0).storage_fee;
        costs.footprint_entries = listed.len(); // simulation drops those that need no extension
        Ok(Applied { result: crate::script::vec(vec![])?, costs, footprint: listed.to_vec() })
    }

    fn sign(
        &self,
        entry: &mut SorobanAuthorizationEntry,
        signature_expiration_ledger: u32,
        info: &LedgerInfo,
    ) -> Result<()> {
        let SorobanCredentials::Address(credentials) = &mut entry.credentials else {
            return Ok(());
        };
        let address =
            |key: &SigningKey| ScAddress::Account(account(key.verifying_key().to_bytes()));
        let signer = self.signers.iter().find(|key| address(key) == credentials.address);
        let signer = signer.with_context(|| format!("{} cannot sign", credentials.address))?;
        let payload = HashIdPreimage::SorobanAuthorization(HashIdPreimageSorobanAuthorization {
            network_id: Hash(info.network_id),
            nonce: credentials.nonce,
            signature_expiration_ledger,
            invocation: entry.root_invocation.clone(),
        });
        let field = |name: &str, bytes: &[u8]| -> Result<_> {
            let key = ScVal::Symbol(ScSymbol(name.try_into()?));
            Ok(ScMapEntry { key, val: ScVal::Bytes(ScBytes(bytes.try_into()?)) })
        };
        let signature = vec![
            field("public_key", signer.verifying_key().as_bytes())?,
            field("signature", &signer.sign(&Sha256::digest(encoded(&payload))).to_bytes())?,
        ];
        credentials.signature = crate::script::vec(vec![ScVal::Map(Some(signature.try_into()?))])?;
        credentials.signature_expiration_ledger = signature_expiration_ledger;
        Ok(())
    }

    /// An entry as a validator hands it to the host: left out if expired, unless it is restored.
    fn load(
        &self,
        key: &LedgerKey,
        restore: bool,
        info: &LedgerInfo,
    ) -> Result<(Option<Vec<u8>>, Option<TtlLedgerEntryMeta>)> {
        let Some((entry, mut live_until)) = self.entries.0.borrow().get(key).cloned() else {
            return Ok((None, None));
        };
        if restore {
            live_until = info.min_live_until_ledger_checked(ContractDataDurability::Persistent);
        }
        let bytes = encoded(&*entry);
        Ok(match live_until {
            None => (Some(bytes), None),
            Some(until) if until < info.sequence_number => (None, None),
            Some(live_until_ledger) => {
                let entry_size_for_rent = self.rent_size(&entry, bytes.len())?;
                (Some(bytes), Some(TtlLedgerEntryMeta { live_until_ledger, entry_size_for_rent }))
            }
        })
    }

    pub fn rent_size(&self, entry: &LedgerEntry, bytes: usize) -> Result<u32> {
        Ok(entry_size_for_rent(&self.cost_models, entry, bytes as u32)?)
    }

    fn store(&self, change: &LedgerEntryChange) -> Result<()> {
        let key = LedgerKey::from_xdr(&change.encoded_key, Limits::none())?;
        let live_until = change.ttl_change.as_ref().map(|ttl| ttl.new_live_until_ledger);
        let mut entries = self.entries.0.borrow_mut();
        if let Some(bytes) = &change.encoded_new_value {
            let entry = LedgerEntry::from_xdr(bytes, Limits::none())?;
            entries.insert(key, (Rc::new(entry), live_until));
        } else if !change.read_only || live_until == Some(0) {
            entries.remove(&key);
        } else if let Some(stored) = entries.get_mut(&key) {
            stored.1 = live_until;
        }
        Ok(())
    }

    fn costs(&self, resources: &SorobanResources, restored: usize, event_bytes: u32) -> Costs {
        let footprint = keys(&resources.footprint);
        let classic = footprint.iter().filter(|key| get_key_durability(key).is_none()).count();
        let used = TransactionResources {
            instructions: 0,
            transaction_size_bytes: 0,
            disk_read_entries: (classic + restored) as u32,
            disk_read_bytes: resources.disk_read_bytes,
            write_entries: resources.footprint.read_write.len() as u32,
            write_bytes: resources.write_bytes,
            contract_events_size_bytes: event_bytes,
        };
        let (storage_fee, event_fee) =
            compute_transaction_resource_fee(&used, &self.network.fee_configuration);
        Costs {
            rent: 0,
            storage_fee,
            event_fee,
            footprint_entries: footprint.len(),
            disk_read_entries: used.disk_read_entries,
            disk_read_bytes: used.disk_read_bytes,
            write_entries: used.write_entries,
            write_bytes: used.write_bytes,
            event_bytes,
            restored,
        }
    }
}
