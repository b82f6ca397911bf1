//! A loyalty scheme: members join, earn points and claim one welcome bonus.
//! Its storage has two deliberate flaws. Do not deploy it.
#![no_std]

mod storage;

use soroban_sdk::{contract, contractimpl, Address, Env};
use storage::Card;

const WELCOME_BONUS: i128 = 500;

#[contract]
pub struct Loyalty;

#[contractimpl]
impl Loyalty {
    pub fn __constructor(env: Env, shop: Address) {
        storage::set_shop(&env, &shop);
        storage::extend_instance(&env);
    }

    pub fn join(env: Env, member: Address) {
        member.require_auth();
        assert!(!storage::has_card(&env, &member), "already a member");
        let card = Card {
            points: 0,
            joined_at: env.ledger().timestamp(),
        };
        storage::save_card(&env, &member, &card);
        storage::add_member(&env, &member);
        storage::extend_instance(&env);
    }

    pub fn earn(env: Env, member: Address, points: i128) {
        storage::shop(&env).require_auth();
        credit(&env, &member, points);
    }

    pub fn claim_bonus(env: Env, member: Address) {
        member.require_auth();
        assert!(!storage::has_claimed(&env, &member), "already claimed");
        storage::mark_claimed(&env, &member);
        credit(&env, &member, WELCOME_BONUS);
    }

    pub fn points(env: Env, member: Address) -> i128 {
        storage::card(&env, &member).points
    }
}

fn credit(env: &Env, member: &Address, points: i128) {
    let mut card = storage::card(env, member);
    card.points += points;
    storage::save_card(env, member, &card);
    storage::extend_instance(env);
}
