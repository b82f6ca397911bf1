//! Runs scripts on the Soroban host: for each step on standard input, prints what happened.

mod fees;
mod ledger;
mod script;
mod settings;

use anyhow::{bail, Context, Result};
use ed25519_dalek::SigningKey;
use ledger::{encoded, Applied, Ledger};
use script::{Call, Start, Step};
use serde_json::{json, Value};
use soroban_env_host::xdr::*;
use soroban_env_host::{meta, Host, HostError, ModuleCache};
use std::{io::BufRead, rc::Rc};

/// A ledger with the contract and a Stellar Asset Contract deployed on it.
struct World {
    ledger: Ledger,
    contract: ScAddress,
    token: ScAddress,
}

fn asset(code: &Option<String>, issuer: AccountId) -> Result<Asset> {
    Ok(match code.as_deref().map(str::parse).transpose()? {
        None => Asset::Native,
        Some(AssetCode::CreditAlphanum4(asset_code)) => {
            Asset::CreditAlphanum4(AlphaNum4 { asset_code, issuer })
        }
        Some(AssetCode::CreditAlphanum12(asset_code)) => {
            Asset::CreditAlphanum12(AlphaNum12 { asset_code, issuer })
        }
    })
}

/// A bare account, and its bare trustline if the asset needs one.
fn holdings(account_id: AccountId, asset: &Asset, balance: i64) -> Vec<LedgerEntryData> {
    let account = LedgerEntryData::Account(AccountEntry {
        account_id: account_id.clone(),
        balance,
        thresholds: Thresholds([1, 0, 0, 0]),
        ..Default::default()
    });
    let asset = match asset.clone() {
        Asset::Native => return vec![account],
        Asset::CreditAlphanum4(asset) => TrustLineAsset::CreditAlphanum4(asset),
        Asset::CreditAlphanum12(asset) => TrustLineAsset::CreditAlphanum12(asset),
    };
    let (limit, flags) = (i64::MAX, TrustLineFlags::AuthorizedFlag as u32);
    let ext = TrustLineEntryExt::V0;
    let trustline = TrustLineEntry { account_id, asset, balance, limit, flags, ext };
    vec![account, LedgerEntryData::Trustline(trustline)]
}

fn addresses(value: &ScVal) -> Vec<&ScAddress> {
    match value {
        ScVal::Address(address) => vec![address],
        ScVal::Vec(Some(items)) => items.iter().flat_map(addresses).collect(),
        ScVal::Map(Some(fields)) => fields.iter().flat_map(|field| addresses(&field.val)).collect(),
        _ => vec![],
    }
}

impl World {
    fn start(start: &Start) -> Result<(Self, Value)> {
        let (network, host) = (settings::network(start)?, Host::default());
        let mut ledger = Ledger {
            entries: Default::default(),
            signers: start.signers.iter().map(|byte| SigningKey::from([*byte; 32])).collect(),
            modules: ModuleCache::new(&host)?,
            cost_models: settings::budget(&network)?,
            network,
            transactions: 0,
            seconds: Default::default(),
        };
        let deployer: AccountId = start.issuer.parse()?;
        let asset = asset(&start.asset, deployer.clone())?;
        let mut classic = vec![];
        for (holder, balance) in &start.accounts {
            classic.extend(holdings(holder.parse()?, &asset, *balance));
        }
        for data in classic {
            let entry = Rc::new(LedgerEntry { data, ..Default::default() });
            ledger.entries.0.borrow_mut().insert(entry.to_key(), (entry, None));
        }

        let wasm = wat::parse_str(include_str!("contract.wat"))?;
        let protocol = meta::INTERFACE_VERSION.protocol;
        ledger.modules.parse_and_cache_module_simple(&host, protocol, &wasm)?;
        let mut submit = |function| {
            Ok::<_, anyhow::Error>(ledger.submit(start.ledger, &deployer, function, 0)??)
        };
        let upload = submit(HostFunction::UploadContractWasm(wasm.clone().try_into()?))?;
        let LedgerKey::ContractCode(code) = &upload.footprint[0] else { bail!("no code") };
        let mut create = |contract_id_preimage, executable| -> Result<_> {
            let args = CreateContractArgs { contract_id_preimage, executable };
            let created = submit(HostFunction::CreateContract(args))?;
            Ok((addresses(&created.result)[0].clone(), created.costs))
        };
        let from_deployer = ContractIdPreimage::Address(ContractIdPreimageFromAddress {
            address: ScAddress::Account(deployer.clone()),
            salt: Uint256([0; 32]),
        });
        let (contract, created) =
            create(from_deployer, ContractExecutable::Wasm(code.hash.clone()))?;
        let (token, _) =
            create(ContractIdPreimage::Asset(asset), ContractExecutable::StellarAsset)?;

        if start.token_kept_alive {
            for (key, (_, live_until)) in ledger.entries.0.borrow_mut().iter_mut() {
                if matches!(key, LedgerKey::ContractData(data) if data.contract == token) {
                    *live_until = Some(u32::MAX);
                }
            }
        }

        let world = World { ledger, contract, token };
        let mut report = world.code_report(&upload)?;
        report["protocol"] = json!(protocol);
        report["create"] = json!(created);
        report["entries"] = json!(world.describe(&world.keys()));
        Ok((world, report))
    }

    fn upload(&mut self, ledger: u32, wasm: Vec<u8>) -> Result<Value> {
        let function = HostFunction::UploadContractWasm(wasm.try_into()?);
        match self.ledger.submit(ledger, &Default::default(), function, 0)? {
            Ok(upload) => self.code_report(&upload),
            Err(trap) => Ok(json!({ "error": error_name(&trap)? })),
        }
    }

    fn code_report(&self, upload: &Applied) -> Result<Value> {
        let (entry, _) = self.ledger.entries.0.borrow()[&upload.footprint[0]].clone();
        let LedgerEntryData::ContractCode(code) = &entry.data else { bail!("no code") };
        Ok(json!({
            "wasm": code.code.as_slice(),
            "wasm_bytes": code.code.len(),
            "code_rent_bytes": self.ledger.rent_size(&entry, encoded(&*entry).len())?,
            "upload": upload.costs,
        }))
    }

    fn call(&mut self, call: &Call) -> Result<Value> {
        let ops = call.ops.iter().map(|op| op.encode(&self.contract, &self.token));
        let ops: Vec<ScVal> = ops.collect::<Result<_>>()?;
        let function = HostFunction::InvokeContract(match ops.first() {
            Some(ScVal::Vec(Some(op))) if call.direct => {
                let [_, _, ScVal::Symbol(name), ScVal::Vec(Some(args))] = op.as_slice() else {
                    bail!("not an operation on the token")
                };
                let (contract_address, function_name) = (self.token.clone(), name.clone());
                InvokeContractArgs { contract_address, function_name, args: args.0.clone() }
            }
            _ => InvokeContractArgs {
                contract_address: self.contract.clone(),
                function_name: ScSymbol("run".try_into()?),
                args: vec![script::vec(ops)?].try_into()?,
            },
        });
        match self.ledger.submit(call.ledger, &call.source.parse()?, function, call.signed_until)? {
            Ok(applied) => self.report(applied),
            Err(trap) => Ok(json!({ "error": error_name(&trap)? })),
        }
    }

    fn maintain(&mut self, ledger: u32, names: &[String], extend_to: Option<u32>) -> Result<Value> {
        let mut listed = self.keys();
        listed.retain(|key| names.contains(&self.name(key)));
        let applied = self.ledger.maintain(ledger, &listed, extend_to)?;
        self.report(applied)
    }

    fn report(&self, applied: Applied) -> Result<Value> {
        let results = match &applied.result {
            ScVal::Vec(Some(results)) => results.as_slice(),
            direct => std::slice::from_ref(direct),
        };
        let results: Result<Vec<_>, _> =
            results.iter().map(|result| result.to_xdr_base64(Limits::none())).collect();
        let entries = self.describe(&applied.footprint);
        Ok(json!({ "results": results?, "costs": applied.costs, "entries": entries }))
    }

    fn keys(&self) -> Vec<LedgerKey> {
        self.ledger.entries.0.borrow().keys().cloned().collect()
    }

    /// Name, XDR size and `live_until` of those that exist and have a TTL.
    fn describe(&self, keys: &[LedgerKey]) -> Vec<(String, usize, u32)> {
        let entries = self.ledger.entries.0.borrow();
        let row = |key| {
            let (entry, live_until) = entries.get(key)?;
            Some((self.name(key), encoded(&**entry).len(), (*live_until)?))
        };
        let mut rows: Vec<_> = keys.iter().filter_map(row).collect();
        rows.sort();
        rows
    }

    fn name(&self, key: &LedgerKey) -> String {
        let data = match key {
            LedgerKey::ContractData(data) => data,
            LedgerKey::ContractCode(_) => return "code".into(),
            _ => return key.name().into(),
        };
        let holder = |address: &ScAddress| {
            if *address == self.contract {
                "contract".into()
            } else {
                address.to_string()
            }
        };
        let holders: Vec<String> = addresses(&data.key).into_iter().map(holder).collect();
        match (&data.key, data.contract == self.token) {
            (ScVal::LedgerKeyNonce(_), _) => "nonce".into(),
            (ScVal::LedgerKeyContractInstance, true) => "token".into(),
            (ScVal::LedgerKeyContractInstance, false) => "instance".into(),
            (_, true) if holders.len() == 1 => format!("balance {}", holders[0]),
            (_, true) => format!("allowance {}", holders.join(" ")),
            (key, false) => {
                let key = key.to_xdr_base64(Limits::none()).expect("valid XDR");
                format!("{} {key}", data.durability.name().to_lowercase())
            }
        }
    }
}

fn error_name(trap: &HostError) -> Result<String> {
    Ok(match ScError::try_from(trap.error)? {
        ScError::Contract(number) => format!("Contract/{number}"),
        error => format!(
            "{}/{}",
            error.name(),
            ScErrorCode::try_from(trap.error.get_code() as i32)?.name()
        ),
    })
}

fn main() -> Result<()> {
    let mut current: Option<World> = None;
    for line in std::io::stdin().lock().lines() {
        let report = match (serde_json::from_str(&line?)?, current.as_mut().context("no start")) {
            (Step::Start(start), _) => {
                let (world, report) = World::start(&start)?;
                current = Some(world);
                report
            }
            (Step::Call(call), world) => world?.call(&call)?,
            (Step::ExtendFootprint { ledger, entries, extend_to }, world) => {
                world?.maintain(ledger, &entries, Some(extend_to))?
            }
            (Step::RestoreFootprint { ledger, entries }, world) => {
                world?.maintain(ledger, &entries, None)?
            }
            (Step::Upload { ledger, wasm }, world) => world?.upload(ledger, wasm)?,
            (Step::Fees(inputs), _) => fees::compute(inputs),
            (Step::Finish {}, world) => {
                let world = world?;
                json!({ "entries": world.describe(&world.keys()), "seconds": world.ledger.seconds })
            }
        };
        println!("{report}");
    }
    Ok(())
}
