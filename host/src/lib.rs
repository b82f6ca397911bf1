//! The Soroban host as a Python module. It keeps no ledger and decides nothing: XDR goes in, and
//! XDR comes out. splitlab_host.pyi describes each function for its callers.

mod fees;
mod observer;

use observer::{Event, Observer};
use pyo3::{exceptions::PyValueError, prelude::*, pybacked::PyBackedBytes};
use soroban_env_host::budget::Budget;
use soroban_env_host::e2e_invoke::{self, RecordingInvocationAuthMode, TtlLedgerEntryMeta};
use soroban_env_host::storage::{EntryWithLiveUntil, SnapshotSource, Storage};
use soroban_env_host::xdr::{self, Limits, ReadXdr, WriteXdr};
use soroban_env_host::{meta, HostError, LedgerInfo, ModuleCache, DEFAULT_XDR_RW_LIMITS};
use soroban_simulation::simulation::{self, SimulationAdjustmentConfig};
use soroban_simulation::NetworkConfig;
use std::{cell::RefCell, collections::BTreeSet, fmt::Debug, rc::Rc};

const PROTOCOL: u32 = meta::INTERFACE_VERSION.protocol;

type Xdr = Vec<u8>;

fn refused(error: impl Debug) -> PyErr {
    PyValueError::new_err(format!("{error:?}"))
}

fn encode(value: &impl WriteXdr) -> Xdr {
    value.to_xdr(Limits::none()).expect("writing to memory, with no limit")
}

fn decode<T: ReadXdr>(bytes: &[u8]) -> PyResult<T> {
    T::from_xdr(bytes, DEFAULT_XDR_RW_LIMITS).map_err(refused)
}

/// Such as `Storage/MissingValue`, or `Contract/3`.
fn error_name(error: &HostError) -> String {
    let code = error.error.get_code();
    match (xdr::ScError::try_from(error.error), xdr::ScErrorCode::try_from(code as i32)) {
        (Ok(xdr::ScError::Contract(_)), _) => format!("Contract/{code}"),
        (Ok(kind), Ok(code)) => format!("{}/{}", kind.name(), code.name()),
        _ => format!("{:?}", error.error),
    }
}

/// The ledger, as a Python function from a key to its entry and `live_until`.
struct Snapshot {
    lookup: Py<PyAny>,
    keys: RefCell<BTreeSet<Rc<xdr::LedgerKey>>>,
    failure: RefCell<Option<PyErr>>,
}

impl Snapshot {
    fn new(lookup: Py<PyAny>) -> Rc<Self> {
        Rc::new(Self { lookup, keys: Default::default(), failure: Default::default() })
    }

    fn look_up(&self, py: Python, key: &[u8]) -> PyResult<Option<EntryWithLiveUntil>> {
        let found: Option<(PyBackedBytes, Option<u32>)> =
            self.lookup.call1(py, (key,))?.extract(py)?;
        found.map(|(entry, until)| Ok((Rc::new(decode(&entry)?), until))).transpose()
    }

    /// Raises what the function raised, such as an interrupt, which the host saw as an error.
    fn check(&self) -> PyResult<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl SnapshotSource for Snapshot {
    fn get(&self, key: &Rc<xdr::LedgerKey>) -> Result<Option<EntryWithLiveUntil>, HostError> {
        self.keys.borrow_mut().insert(key.clone());
        Python::attach(|py| self.look_up(py, &encode(&**key))).map_err(|error| {
            self.failure.replace(Some(error));
            (xdr::ScErrorType::Storage, xdr::ScErrorCode::InternalError).into()
        })
    }
}

#[derive(FromPyObject)]
struct Transaction {
    function: PyBackedBytes,
    source: PyBackedBytes,
    ledger: u32,
    timestamp: u64,
    seed: [u8; 32],
    max_instructions: u64,
    max_memory: u64,
}

/// What every way of running a transaction reports. Each fills in the parts that it has.
#[pyclass(get_all, frozen)]
#[derive(Default)]
struct Report {
    result: Option<Xdr>,
    error: Option<String>,
    instructions: u64,
    memory: u64,
    read_only: Vec<Xdr>,
    read_write: Vec<Xdr>,
    auth: Vec<Xdr>,
    restored: Vec<u32>,
    disk_read_bytes: u32,
    write_bytes: u32,
    diagnostics: Vec<Xdr>,
    events: Vec<Xdr>,
    changes: Vec<(Xdr, Option<Xdr>, u32, Option<u32>)>,
    rent: i64,
    operations: Vec<Event>,
}

impl Report {
    fn new(outcome: Result<Xdr, HostError>, budget: &Budget) -> PyResult<Self> {
        Ok(Self {
            error: outcome.as_ref().err().map(error_name),
            result: outcome.ok(),
            instructions: budget.get_cpu_insns_consumed().map_err(refused)?,
            memory: budget.get_mem_bytes_consumed().map_err(refused)?,
            ..Default::default()
        })
    }
}

#[pyclass(frozen)]
struct Host {
    network: NetworkConfig,
    network_id: [u8; 32],
    base_reserve: u32,
    modules: ModuleCache,
}

impl Host {
    fn budget(&self, instructions: u64, memory: u64) -> PyResult<Budget> {
        let NetworkConfig { cpu_cost_params, memory_cost_params, .. } = &self.network;
        let (cpu, mem) = (cpu_cost_params.clone(), memory_cost_params.clone());
        Budget::try_from_configs(instructions, memory, cpu, mem).map_err(refused)
    }

    fn ledger_info(&self, sequence_number: u32, timestamp: u64) -> LedgerInfo {
        let mut info = LedgerInfo {
            protocol_version: PROTOCOL,
            sequence_number,
            timestamp,
            network_id: self.network_id,
            base_reserve: self.base_reserve,
            ..Default::default()
        };
        self.network.fill_config_fields_in_ledger_info(&mut info);
        info
    }
}

fn cost_params(terms: Vec<(i64, i64)>) -> PyResult<xdr::ContractCostParams> {
    let entries = terms.into_iter().map(|(const_term, linear_term)| xdr::ContractCostParamEntry {
        ext: xdr::ExtensionPoint::V0,
        const_term,
        linear_term,
    });
    Ok(xdr::ContractCostParams(entries.collect::<Vec<_>>().try_into().map_err(refused)?))
}

#[pymethods]
impl Host {
    #[new]
    fn new(
        settings: fees::Settings,
        cpu_costs: Vec<(i64, i64)>,
        memory_costs: Vec<(i64, i64)>,
        network_id: [u8; 32],
        base_reserve: u32,
    ) -> PyResult<Self> {
        let network = NetworkConfig {
            fee_configuration: settings.resource_fees()?,
            rent_fee_configuration: settings.rent_fees()?,
            tx_max_instructions: settings.get("tx_max_instructions")?,
            tx_memory_limit: settings.get("tx_memory_limit")?,
            cpu_cost_params: cost_params(cpu_costs)?,
            memory_cost_params: cost_params(memory_costs)?,
            min_temp_entry_ttl: settings.get("min_temporary_ttl")?,
            min_persistent_entry_ttl: settings.get("min_persistent_ttl")?,
            max_entry_ttl: settings.get("max_entry_ttl")?,
        };
        let modules = ModuleCache::new(&soroban_env_host::Host::default()).map_err(refused)?;
        Ok(Self { network, network_id, base_reserve, modules })
    }

    fn cache(&self, wasm: &[u8]) -> PyResult<()> {
        let unlimited = self.budget(u64::MAX, u64::MAX)?;
        let host = soroban_env_host::Host::with_storage_and_budget(Default::default(), unlimited);
        self.modules.parse_and_cache_module_simple(&host, PROTOCOL, wasm).map_err(refused)
    }

    fn rent_size(&self, entry: &[u8]) -> PyResult<u32> {
        let budget = self.budget(u64::MAX, u64::MAX)?;
        e2e_invoke::entry_size_for_rent(&budget, &decode(entry)?, entry.len() as u32)
            .map_err(refused)
    }

    fn preview(&self, tx: Transaction, lookup: Py<PyAny>) -> PyResult<Report> {
        let (snapshot, budget) =
            (Snapshot::new(lookup), self.budget(tx.max_instructions, tx.max_memory)?);
        let storage = Storage::with_recording_footprint(snapshot.clone());
        let host = soroban_env_host::Host::with_storage_and_budget(storage, budget.clone());
        let (function, source) = (decode(&tx.function)?, decode(&tx.source)?);
        let mut auth = vec![];
        let run = || {
            host.set_source_account(source)?;
            host.set_ledger_info(self.ledger_info(tx.ledger, tx.timestamp))?;
            host.set_base_prng_seed(tx.seed)?;
            host.set_module_cache(self.modules.clone())?;
            host.switch_to_recording_auth(false)?;
            let result = host.invoke_function(function)?;
            auth.extend(host.get_recorded_auth_payloads()?.into_iter().map(auth_entry));
            Ok(encode(&result))
        };
        let report = Report::new({ run }(), &budget)?;
        snapshot.check()?;
        let read_only = snapshot.keys.take().iter().map(|key| encode(&**key)).collect();
        Ok(Report { read_only, auth, ..report })
    }

    fn simulate(&self, tx: Transaction, lookup: Py<PyAny>, diagnose: bool) -> PyResult<Report> {
        let (snapshot, mut diagnostics) = (Snapshot::new(lookup), vec![]);
        let budget = self.budget(tx.max_instructions, tx.max_memory)?;
        let simulated = e2e_invoke::invoke_host_function_in_recording_mode(
            &budget,
            diagnose,
            &decode(&tx.function)?,
            &decode(&tx.source)?,
            RecordingInvocationAuthMode::recording(false, false),
            self.ledger_info(tx.ledger, tx.timestamp),
            snapshot.clone(),
            tx.seed,
            &mut diagnostics,
        );
        snapshot.check()?;
        let report = match simulated {
            Err(error) => Report::new(Err(error), &budget)?,
            Ok(simulated) => Report {
                read_only: simulated.resources.footprint.read_only.iter().map(encode).collect(),
                read_write: simulated.resources.footprint.read_write.iter().map(encode).collect(),
                auth: simulated.auth.iter().map(encode).collect(),
                restored: simulated.restored_rw_entry_indices,
                disk_read_bytes: simulated.resources.disk_read_bytes,
                write_bytes: simulated.resources.write_bytes,
                ..Report::new(simulated.invoke_result.map(|result| encode(&result)), &budget)?
            },
        };
        Ok(Report { diagnostics: diagnostics.iter().map(encode).collect(), ..report })
    }

    fn apply(
        &self,
        tx: Transaction,
        resources: &[u8],
        restored: Vec<u32>,
        entries: Vec<(Option<PyBackedBytes>, Option<u32>, u32)>,
        auth: Option<Vec<PyBackedBytes>>,
        observe: Vec<String>,
    ) -> PyResult<Report> {
        let budget = self.budget(tx.max_instructions, tx.max_memory)?;
        let observer = Observer::new(observe, auth.is_none());
        let entries = entries.iter().map(|(entry, live_until, entry_size_for_rent)| {
            let ttl = live_until.map(|live_until_ledger| TtlLedgerEntryMeta {
                live_until_ledger,
                entry_size_for_rent: *entry_size_for_rent,
            });
            (entry.as_deref(), ttl)
        });
        let applied = e2e_invoke::invoke_host_function(
            &budget,
            false,
            &*tx.function,
            resources,
            &restored,
            &*tx.source,
            auth.unwrap_or_default().iter().map(|entry| &**entry),
            self.ledger_info(tx.ledger, tx.timestamp),
            entries,
            &tx.seed[..],
            &mut vec![],
            observer.hook(),
            Some(self.modules.clone()),
        );
        let mut report = match applied {
            Err(error) => Report::new(Err(error), &budget)?,
            Ok(applied) => Report {
                rent: soroban_env_host::fees::compute_rent_fee(
                    &e2e_invoke::extract_rent_changes(&applied.ledger_changes),
                    &self.network.rent_fee_configuration,
                    tx.ledger,
                ),
                changes: applied.ledger_changes.into_iter().map(change).collect(),
                events: applied.encoded_contract_events,
                ..Report::new(applied.encoded_invoke_result, &budget)?
            },
        };
        observer.finish(&mut report);
        Ok(report)
    }

    fn simulate_operation(
        &self,
        tx: Transaction,
        keys: Vec<PyBackedBytes>,
        lookup: Py<PyAny>,
    ) -> PyResult<Option<Xdr>> {
        let (snapshot, network) = (Snapshot::new(lookup), &self.network);
        let exact = SimulationAdjustmentConfig::no_adjustments();
        let info = self.ledger_info(tx.ledger, tx.timestamp);
        let keys = keys.iter().map(|key| decode(key)).collect::<PyResult<Vec<_>>>()?;
        let data = match decode(&tx.function)? {
            xdr::OperationBody::InvokeHostFunction(op) => {
                simulation::simulate_invoke_host_function_op(
                    snapshot.clone(),
                    network,
                    &exact,
                    &info,
                    op.host_function,
                    RecordingInvocationAuthMode::recording(false, false),
                    &decode(&tx.source)?,
                    tx.seed,
                    false,
                )
                .map(|simulated| simulated.transaction_data)
            }
            xdr::OperationBody::ExtendFootprintTtl(op) => {
                let to = op.extend_to;
                simulation::simulate_extend_ttl_op(&*snapshot, network, &exact, &info, &keys, to)
                    .map(|simulated| Some(simulated.transaction_data))
            }
            xdr::OperationBody::RestoreFootprint(_) => {
                simulation::simulate_restore_op(&*snapshot, network, &exact, &info, &keys)
                    .map(|simulated| Some(simulated.transaction_data))
            }
            other => return Err(refused(other.name())),
        };
        snapshot.check()?;
        Ok(data.map_err(refused)?.as_ref().map(encode))
    }
}

/// Unsigned, as simulation gives it.
fn auth_entry(payload: soroban_env_host::auth::RecordedAuthPayload) -> Xdr {
    let credentials = match (payload.address, payload.nonce) {
        (Some(address), Some(nonce)) => {
            xdr::SorobanCredentials::Address(xdr::SorobanAddressCredentials {
                address,
                nonce,
                signature_expiration_ledger: 0,
                signature: xdr::ScVal::Void,
            })
        }
        _ => xdr::SorobanCredentials::SourceAccount,
    };
    encode(&xdr::SorobanAuthorizationEntry { credentials, root_invocation: payload.invocation })
}

fn change(change: e2e_invoke::LedgerEntryChange) -> (Xdr, Option<Xdr>, u32, Option<u32>) {
    let live_until = change.ttl_change.map(|ttl| ttl.new_live_until_ledger);
    (change.encoded_key, change.encoded_new_value, change.new_entry_size_bytes_for_rent, live_until)
}

#[pyfunction]
fn sorted_keys(keys: Vec<PyBackedBytes>) -> Option<Vec<Xdr>> {
    let keys =
        keys.iter().map(|key| decode(key).ok()).collect::<Option<BTreeSet<xdr::LedgerKey>>>();
    Some(keys?.iter().map(encode).collect())
}

#[pymodule]
fn splitlab_host(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("PROTOCOL", PROTOCOL)?;
    module.add_class::<Host>()?;
    module.add_class::<Report>()?;
    module.add_function(wrap_pyfunction!(sorted_keys, module)?)?;
    module.add_function(wrap_pyfunction!(fees::rent_rate, module)?)?;
    module.add_function(wrap_pyfunction!(fees::rent_fee, module)?)?;
    module.add_function(wrap_pyfunction!(fees::resource_fee, module)?)
}
