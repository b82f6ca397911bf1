//! Holds tokens for their owners, and does one of everything else that the engine must follow.
#![no_std]
use soroban_sdk::{
    contract, contracterror, contractimpl, contracttype, symbol_short, token, vec, Address, Bytes,
    BytesN, Env, IntoVal, Map, String, Symbol, Val, Vec, I256,
};

const DAY: u32 = 17_280;

#[contracttype]
pub enum Key {
    Admin,
    Token,
    Deposit(Address),
    Offer(Address),
    Note(u32),
}

#[contracterror]
#[derive(Copy, Clone)]
pub enum Error {
    TooLittle = 1,
    NoOffer = 2,
}

#[contracttype]
#[derive(Copy, Clone)]
pub enum Colour {
    Red = 1,
    Blue = 7,
}

#[contracttype]
pub enum Shape {
    Point,
    Line(u32, i64),
}

#[contracttype]
pub struct Pair(pub u64, pub bool);

#[contracttype]
pub struct Everything {
    pub colour: Colour,
    pub shapes: Vec<Shape>,
    pub pair: Pair,
    pub labels: Map<Symbol, String>,
    pub maybe: Option<u128>,
    pub hash: BytesN<4>,
    pub wide: I256,
    pub who: Address,
}

#[contract]
pub struct Vault;

fn token(env: &Env) -> token::Client<'_> {
    token::Client::new(env, &env.storage().instance().get(&Key::Token).unwrap())
}

fn add(env: &Env, owner: &Address, amount: i128) -> i128 {
    let key = Key::Deposit(owner.clone());
    let held = env.storage().persistent().get(&key).unwrap_or(0) + amount;
    env.storage().persistent().set(&key, &held);
    env.storage().persistent().extend_ttl(&key, 30 * DAY, 150 * DAY);
    env.storage().instance().extend_ttl(30 * DAY, 150 * DAY);
    held
}

#[contractimpl]
impl Vault {
    pub fn __constructor(env: Env, admin: Address, token: Address) {
        env.storage().instance().set(&Key::Admin, &admin);
        env.storage().instance().set(&Key::Token, &token);
    }

    pub fn deposit(env: Env, from: Address, amount: i128) -> i128 {
        from.require_auth();
        token(&env).transfer(&from, &env.current_contract_address(), &amount);
        add(&env, &from, amount)
    }

    pub fn withdraw(env: Env, to: Address, amount: i128) -> Result<i128, Error> {
        to.require_auth();
        let held = add(&env, &to, -amount);
        if held < 0 {
            return Err(Error::TooLittle);
        }
        token(&env).transfer(&env.current_contract_address(), &to, &amount);
        Ok(held)
    }

    /// Needs two authorisations.
    pub fn hand_over(env: Env, from: Address, to: Address, amount: i128) {
        from.require_auth();
        to.require_auth();
        add(&env, &from, -amount);
        add(&env, &to, amount);
    }

    pub fn offer(env: Env, to: Address, amount: i128) {
        env.storage().temporary().set(&Key::Offer(to.clone()), &amount);
        env.storage().temporary().extend_ttl(&Key::Offer(to), 7 * DAY, 7 * DAY);
    }

    pub fn accept(env: Env, to: Address) -> Result<i128, Error> {
        to.require_auth();
        let key = Key::Offer(to.clone());
        let amount = env.storage().temporary().get(&key).ok_or(Error::NoOffer)?;
        env.storage().temporary().remove(&key);
        Ok(add(&env, &to, amount))
    }

    /// Whether another vault paid. Its failure is caught, and what it wrote is undone.
    pub fn try_other(env: Env, other: Address, amount: i128) -> bool {
        let arguments = vec![&env, env.current_contract_address().to_val(), amount.into_val(&env)];
        let paid = env.try_invoke_contract::<i128, Error>(&other, &symbol_short!("withdraw"), arguments);
        env.storage().persistent().set(&Key::Note(0), &paid.is_ok());
        paid.is_ok()
    }

    pub fn spawn(env: Env, code: BytesN<32>, salt: BytesN<32>) -> Address {
        let arguments = (env.current_contract_address(), token(&env).address);
        env.deployer().with_current_contract(salt).deploy_v2(code, arguments)
    }

    pub fn wrap(env: Env, asset: Bytes) -> Address {
        env.deployer().with_stellar_asset(asset).deploy()
    }

    pub fn upload(env: Env, wasm: Bytes) -> BytesN<32> {
        env.deployer().upload_contract_wasm(wasm)
    }

    pub fn upgrade(env: Env, code: BytesN<32>) {
        env.storage().instance().get::<_, Address>(&Key::Admin).unwrap().require_auth();
        env.deployer().update_current_contract_wasm(code);
    }

    pub fn note(env: Env, id: u32, value: Val) {
        env.storage().persistent().set(&Key::Note(id), &value);
    }

    pub fn echo(value: Everything) -> Everything {
        value
    }

    #[allow(deprecated)]
    pub fn announce(env: Env, text: Bytes) {
        env.events().publish((symbol_short!("news"),), text);
    }

    pub fn spin(env: Env) {
        while core::hint::black_box(true) {}
        env.storage().instance().remove(&Key::Admin);
    }

    pub fn hoard(env: Env, doublings: u32) -> u32 {
        let mut bytes = Bytes::from_array(&env, &[0; 1]);
        for _ in 0..doublings {
            bytes.append(&bytes.clone());
        }
        bytes.len()
    }

    pub fn now(env: Env) -> (u32, u64) {
        (env.ledger().sequence(), env.ledger().timestamp())
    }
}
