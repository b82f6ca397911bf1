//! The steps of a script, one JSON object a line. Keys and values are `ScVal`s in base64 XDR.

use crate::{fees::Fees, settings::Settings};
use anyhow::Result;
use serde::Deserialize;
use soroban_env_host::xdr::{Limits, ReadXdr, ScAddress, ScSymbol, ScVal};
use std::collections::HashMap;

#[derive(Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    Start(Start),
    Call(Call),
    ExtendFootprint { ledger: u32, entries: Vec<String>, extend_to: u32 },
    RestoreFootprint { ledger: u32, entries: Vec<String> },
    Upload { ledger: u32, wasm: Vec<u8> },
    Finish {},
    Fees(Fees),
}

#[derive(Deserialize)]
pub struct Start {
    pub ledger: u32,
    pub settings: Settings,
    /// The constant and the linear term of each `ParseWasm…` memory cost, by cost type.
    pub code_memory: HashMap<String, (i64, i64)>,
    /// The code of an issued asset; null for XLM.
    pub asset: Option<String>,
    pub issuer: String,
    /// Whether other users of the token keep its instance live.
    pub token_kept_alive: bool,
    /// Balances of the asset, by account.
    pub accounts: HashMap<String, i64>,
    /// Accounts that can sign: each secret key is 32 copies of one of these bytes.
    pub signers: Vec<u8>,
}

#[derive(Deserialize)]
pub struct Call {
    pub ledger: u32,
    pub source: String,
    pub ops: Vec<Op>,
    /// Whether the one operation is a transaction on the token, not made through the contract.
    #[serde(default)]
    pub direct: bool,
    /// When the signatures of accounts other than the source expire.
    #[serde(default)]
    pub signed_until: u32,
}

/// Numbered as the host's `StorageType`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Temporary,
    Persistent,
    Instance,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Get(Tier, String),
    Has(Tier, String),
    Set(Tier, String, String),
    Remove(Tier, String),
    ExtendTtl(Tier, String, u32, u32),
    ExtendInstance(u32, u32),
    ExtendTtlWithLimits(Tier, String, u32, u32, u32),
    ExtendInstanceWithLimits(u32, u32, u32),
    Decimals([(); 0]),
    Balance([String; 1]),
    Transfer(String, String, i64),
    Approve(String, String, i64, u32),
    TransferFrom(String, String, String, i64),
    RequireAuth([String; 1]),
    Publish(String, String),
    Panic([(); 0]),
}

pub fn vec(items: Vec<ScVal>) -> Result<ScVal> {
    Ok(ScVal::Vec(Some(items.try_into()?)))
}

pub fn decode(xdr: &str) -> Result<ScVal> {
    Ok(ScVal::from_xdr_base64(xdr, Limits::none())?)
}

impl Op {
    /// As contract.wat takes it. In a script, the holder "contract" is the contract itself.
    pub fn encode(&self, contract: &ScAddress, token: &ScAddress) -> Result<ScVal> {
        let n = |number: &u32| ScVal::U32(*number);
        let tier = |tier: &Tier| ScVal::U32(*tier as u32);
        let amount = |amount: &i64| ScVal::from(i128::from(*amount));
        let holder = |name: &str| -> Result<ScVal> {
            Ok(ScVal::Address(if name == "contract" { contract.clone() } else { name.parse()? }))
        };
        let on_token = |function: &str, args| -> Result<_> {
            let function = ScVal::Symbol(ScSymbol(function.try_into()?));
            Ok((8, vec![ScVal::Address(token.clone()), function, vec(args)?]))
        };
        let (code, args) = match self {
            Op::Get(t, key) => (0, vec![tier(t), decode(key)?]),
            Op::Has(t, key) => (1, vec![tier(t), decode(key)?]),
            Op::Set(t, key, value) => (2, vec![tier(t), decode(key)?, decode(value)?]),
            Op::Remove(t, key) => (3, vec![tier(t), decode(key)?]),
            Op::ExtendTtl(t, key, threshold, to) => {
                (4, vec![tier(t), decode(key)?, n(threshold), n(to)])
            }
            Op::ExtendInstance(threshold, to) => (5, vec![n(threshold), n(to)]),
            Op::ExtendTtlWithLimits(t, key, to, min, max) => {
                (6, vec![tier(t), decode(key)?, n(to), n(min), n(max)])
            }
            Op::ExtendInstanceWithLimits(to, min, max) => (7, vec![n(to), n(min), n(max)]),
            Op::Decimals(_) => on_token("decimals", vec![])?,
            Op::Balance([of]) => on_token("balance", vec![holder(of)?])?,
            Op::Transfer(from, to, sum) => {
                on_token("transfer", vec![holder(from)?, holder(to)?, amount(sum)])?
            }
            Op::Approve(from, spender, sum, until) => {
                on_token("approve", vec![holder(from)?, holder(spender)?, amount(sum), n(until)])?
            }
            Op::TransferFrom(spender, from, to, sum) => on_token(
                "transfer_from",
                vec![holder(spender)?, holder(from)?, holder(to)?, amount(sum)],
            )?,
            Op::RequireAuth([of]) => (9, vec![holder(of)?]),
            Op::Publish(topics, data) => (10, vec![decode(topics)?, decode(data)?]),
            Op::Panic(_) => (11, vec![]),
        };
        vec([vec![ScVal::U32(code)], args].concat())
    }
}
