//! An upgrade of the vault that reads a deposit as a struct, which old entries are not.
#![no_std]
use soroban_sdk::{contract, contractimpl, contracttype, Address, Env};

#[contracttype]
pub enum Key {
    Admin,
    Deposit(Address),
}

#[contracttype]
pub struct Deposit {
    pub amount: i128,
}

#[contract]
pub struct Vault;

#[contractimpl]
impl Vault {
    pub fn admin(env: Env) -> Address {
        env.storage().instance().extend_ttl(3_000_000, 3_000_000);
        env.storage().instance().get(&Key::Admin).unwrap()
    }

    pub fn held(env: Env, owner: Address) -> Option<Deposit> {
        env.storage().persistent().get(&Key::Deposit(owner))
    }
}
