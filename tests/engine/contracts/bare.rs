//! Keys that no enum's variant leads: some are constants, and some are one for each item.
#![no_std]
use soroban_sdk::{contract, contractimpl, Address, Env, String, Symbol};

#[contract]
pub struct Bare;

#[contractimpl]
impl Bare {
    pub fn __constructor(env: Env, admin: Address) {
        let instance = env.storage().instance();
        instance.set(&0u32, &admin);
        for reserve in 1..4u32 {
            instance.set(&reserve, &0i128);
        }
        instance.set(&String::from_str(&env, "decimals"), &7u32);
        instance.set(&String::from_str(&env, "period"), &60u32);
    }

    pub fn name(env: Env, name: Symbol) {
        env.storage().instance().set(&name, &true);
    }

    pub fn count(env: Env, id: u32) {
        env.storage().persistent().set(&id, &true);
    }
}
