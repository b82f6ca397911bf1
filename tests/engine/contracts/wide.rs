//! Over 40 KB of Wasm, for the benchmark: a macro makes 72 entry points, each with its own key and
//! its own arithmetic. Real contracts of this size have about as many.
#![no_std]
use soroban_sdk::{contract, contractimpl, contracttype, Address, Env, Symbol};

const DAY: u32 = 17_280;

#[contracttype]
pub struct Account {
    pub total: i128,
    pub count: u32,
}

#[contract]
pub struct Wide;

macro_rules! books {
    ($($name:ident $rate:literal)*) => {
        #[contractimpl]
        impl Wide {
            $(pub fn $name(env: Env, owner: Address, amount: i128) -> i128 {
                owner.require_auth();
                let storage = env.storage().persistent();
                let key = (Symbol::new(&env, stringify!($name)), owner);
                let old = storage.get(&key).unwrap_or(Account { total: 0, count: 0 });
                let fee = amount * $rate / (10_000 + $rate) + i128::from(old.count % $rate);
                let bonus = (old.total >> $rate % 61).min(amount / $rate);
                let new = Account { total: old.total + amount - fee + bonus, count: old.count + 1 };
                storage.set(&key, &new);
                storage.extend_ttl(&key, $rate * DAY, 150 * DAY);
                env.storage().instance().extend_ttl(30 * DAY, 150 * DAY);
                new.total
            })*
        }
    };
}

books! {
    a0 11 a1 12 a2 13 a3 14 a4 15 a5 16 a6 17 a7 18 a8 19 a9 20 b0 21 b1 22 b2 23 b3 24 b4 25 b5 26
    b6 27 b7 28 b8 29 b9 30 c0 31 c1 32 c2 33 c3 34 c4 35 c5 36 c6 37 c7 38 c8 39 c9 40 d0 41 d1 42
    d2 43 d3 44 d4 45 d5 46 d6 47 d7 48 d8 49 d9 50 e0 51 e1 52 e2 53 e3 54 e4 55 e5 56 e6 57 e7 58
    e8 59 e9 60 f0 61 f1 62 f2 63 f3 64 f4 65 f5 66 f6 67 f7 68 f8 69 f9 70 g0 71 g1 72 g2 73 g3 74
    g4 75 g5 76 g6 77 g7 78 g8 79 g9 80 h0 81 h1 82
}
