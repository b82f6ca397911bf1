use soroban_sdk::{contracttype, Address, Env, Vec};

const DAY: u32 = 17_280;
const MONTH: u32 = 30 * DAY;
const HALF_YEAR: u32 = 6 * MONTH;

#[contracttype]
pub enum DataKey {
    /// The shop, which awards points.
    Shop,
    /// Everyone who has joined.
    Members,
    /// A member's points.
    Card(Address),
    /// Stops a member from claiming the bonus twice.
    Claimed(Address),
}

#[contracttype]
pub struct Card {
    pub points: i128,
    pub joined_at: u64,
}

pub fn extend_instance(env: &Env) {
    env.storage().instance().extend_ttl(MONTH, HALF_YEAR);
}

pub fn shop(env: &Env) -> Address {
    env.storage().instance().get(&DataKey::Shop).unwrap()
}

pub fn set_shop(env: &Env, shop: &Address) {
    env.storage().instance().set(&DataKey::Shop, shop);
}

pub fn add_member(env: &Env, member: &Address) {
    let instance = env.storage().instance();
    let mut members = instance.get(&DataKey::Members).unwrap_or(Vec::new(env));
    members.push_back(member.clone());
    instance.set(&DataKey::Members, &members);
}

pub fn has_card(env: &Env, member: &Address) -> bool {
    env.storage().persistent().has(&DataKey::Card(member.clone()))
}

pub fn card(env: &Env, member: &Address) -> Card {
    let key = DataKey::Card(member.clone());
    env.storage().persistent().get(&key).expect("not a member")
}

pub fn save_card(env: &Env, member: &Address, card: &Card) {
    let key = DataKey::Card(member.clone());
    env.storage().persistent().set(&key, card);
    env.storage().persistent().extend_ttl(&key, MONTH, HALF_YEAR);
}

pub fn has_claimed(env: &Env, member: &Address) -> bool {
    env.storage().temporary().has(&DataKey::Claimed(member.clone()))
}

pub fn mark_claimed(env: &Env, member: &Address) {
    let key = DataKey::Claimed(member.clone());
    env.storage().temporary().set(&key, &true);
    env.storage().temporary().extend_ttl(&key, MONTH, MONTH);
}
