//! Stores a sample of each `#[contracttype]` below, then reads every sample as every type.
//! Prints JSON: the stored XDR, and for each read that does not trap, the XDR it would write back.
//! test_contracttype.py spells the same types as a layout does.

use serde_json::json;
use soroban_sdk::testutils::EnvTestConfig;
use soroban_sdk::xdr::{Limits, ScVal, WriteXdr};
use soroban_sdk::{vec, *};
use std::panic::{catch_unwind, AssertUnwindSafe};

macro_rules! contracttypes {
    ($($item:item)*) => { $(#[contracttype] #[derive(Clone)] $item)* };
}

contracttypes! {
    pub struct Pair { pub a: u32, pub b: i128 }
    pub struct Reordered { pub b: i128, pub a: u32 }
    pub struct OptionLast { pub a: u32, pub b: i128, pub c: Option<u32> }
    pub struct OptionBetween { pub a: u32, pub aa: Option<u32>, pub b: i128 }
    pub struct Added { pub a: u32, pub b: i128, pub c: u32 }
    pub struct AddedUnit { pub a: u32, pub b: i128, pub c: () }
    pub struct Removed { pub a: u32 }
    pub struct Renamed { pub a: u32, pub z: i128 }
    pub struct RenamedOption { pub a: u32, pub z: Option<i128> }
    pub struct Retyped { pub a: u64, pub b: i128 }
    pub struct MadeOptional { pub a: Option<u32>, pub b: Option<i128> }
    pub struct Sorted { pub b: u32, pub a_b: u32, pub a1: u32, pub ab: u32, pub a_very_long_name: u32 }
    pub struct Outer { pub inner: Pair }
    pub struct OuterChanged { pub inner: OptionLast }
    pub struct One(pub u32);
    pub struct Two(pub u32, pub u32);
    pub struct TwoOptional(pub u32, pub Option<u32>);

    pub enum Key { Admin, Item(u32), Owned(u64, Address), Inner(Nested) }
    pub enum Nested { Data(u64) }
    pub enum Inserted { First, Item(u32), Admin }
    pub enum RenamedVariant { Owner, Thing(u32) }
    pub enum ChangedPayload { Admin(u32), Item(u64) }
    pub enum LongerPayload { Item(u32, Option<u32>) }
    pub enum NoPayload { Item }
    pub enum Level { Low = 1, High = 2 }
    pub enum RenamedLevel { Small = 1, Large = 2 }
    pub enum Renumbered { High = 1, Low = 3 }
}

#[contract]
struct Contract;

const ACCOUNT: &str = "GAAQCAIBAEAQCAIBAEAQCAIBAEAQCAIBAEAQCAIBAEAQCAIBAEAQDZ7H";
const CONTRACT: &str = "CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABSC4";

fn xdr(env: &Env, value: Val) -> std::string::String {
    ScVal::try_from_val(env, &value).unwrap().to_xdr_base64(Limits::none()).unwrap()
}

/// In a new ledger each time, so that one trap cannot affect the next read.
fn read_as<T>(sample: fn(&Env) -> Val, rebuild: fn(T) -> T) -> Option<std::string::String>
where
    T: TryFromVal<Env, Val> + IntoVal<Env, Val>,
{
    let env = new_env();
    let read = || {
        env.storage().persistent().set(&0u32, &sample(&env));
        let value: T = env.storage().persistent().get(&0u32).unwrap();
        xdr(&env, rebuild(value).into_val(&env))
    };
    catch_unwind(AssertUnwindSafe(|| env.as_contract(&env.register(Contract, ()), read))).ok()
}

fn new_env() -> Env {
    let env = Env::new_with_config(EnvTestConfig { capture_snapshot_at_drop: false });
    env.host().set_diagnostic_level(Default::default()).unwrap();
    env
}

/// A Vec or Map converts its items only as they are used, so these readers use every one.
fn each_item<T: TryFromVal<Env, Val> + IntoVal<Env, Val> + Clone>(items: Vec<T>) -> Vec<T> {
    let mut rebuilt = Vec::new(items.env());
    items.iter().for_each(|item| rebuilt.push_back(item));
    rebuilt
}

fn each_pair<K, V>(pairs: Map<K, V>) -> Map<K, V>
where
    K: TryFromVal<Env, Val> + IntoVal<Env, Val> + Clone,
    V: TryFromVal<Env, Val> + IntoVal<Env, Val> + Clone,
{
    let mut rebuilt = Map::new(pairs.env());
    pairs.iter().for_each(|(key, value)| rebuilt.set(key, value));
    rebuilt
}

macro_rules! samples {
    ($env:ident; $($name:literal: $type:ty = $value:expr $(=> $rebuild:ident)?;)*) => {{
        let samples: &[(&str, &str, fn(&Env) -> Val)] = &[$((
            $name,
            stringify!($type),
            |$env| { let value: $type = $value; value.into_val($env) },
        )),*];
        let readers: &[(&str, fn(fn(&Env) -> Val) -> Option<std::string::String>)] = &[$((
            stringify!($type),
            |sample| read_as::<$type>(sample, |value| { $(let value = $rebuild(value);)? value }),
        )),*];
        (samples, readers)
    }};
}

fn main() {
    std::panic::set_hook(Box::new(|_| ()));
    let (samples, readers) = samples! { e;
        "pair": Pair = Pair { a: 1, b: -2 };
        "reordered": Reordered = Reordered { b: -2, a: 1 };
        "none_field": OptionLast = OptionLast { a: 1, b: -2, c: None };
        "some_field": OptionBetween = OptionBetween { a: 1, aa: Some(3), b: -2 };
        "added": Added = Added { a: 1, b: -2, c: 3 };
        "unit_field": AddedUnit = AddedUnit { a: 1, b: -2, c: () };
        "removed": Removed = Removed { a: 1 };
        "renamed": Renamed = Renamed { a: 1, z: -2 };
        "renamed_option": RenamedOption = RenamedOption { a: 1, z: Some(-2) };
        "retyped": Retyped = Retyped { a: 1, b: -2 };
        "made_optional": MadeOptional = MadeOptional { a: None, b: Some(-2) };
        "sorted": Sorted = Sorted { b: 1, a_b: 2, a1: 3, ab: 4, a_very_long_name: 5 };
        "outer": Outer = Outer { inner: Pair { a: 1, b: -2 } };
        "outer_changed": OuterChanged = OuterChanged { inner: OptionLast { a: 1, b: -2, c: Some(3) } };
        "one": One = One(1);
        "two": Two = Two(1, 2);
        "two_optional": TwoOptional = TwoOptional(1, None);
        "unit_variant": Key = Key::Admin;
        "tuple_variant": Key = Key::Item(1);
        "two_payloads": Key = Key::Owned(1, Address::from_str(e, ACCOUNT));
        "nested_variant": Key = Key::Inner(Nested::Data(1));
        "inserted": Inserted = Inserted::Item(1);
        "renamed_variant": RenamedVariant = RenamedVariant::Thing(1);
        "changed_payload": ChangedPayload = ChangedPayload::Item(1);
        "longer_payload": LongerPayload = LongerPayload::Item(1, None);
        "no_payload": NoPayload = NoPayload::Item;
        "level": Level = Level::High;
        "renamed_level": RenamedLevel = RenamedLevel::Small;
        "renumbered": Renumbered = Renumbered::Low;
        "tuple": (Symbol, u32) = (symbol_short!("Item"), 1);
        "none": Option<u32> = None;
        "some": Option<Pair> = Some(Pair { a: 1, b: -2 });
        "unit": () = ();
        "val": Val = 7u32.into_val(e);
        "bool": bool = true;
        "u32": u32 = u32::MAX;
        "i32": i32 = i32::MIN;
        "u64": u64 = u64::MAX;
        "i64": i64 = -1;
        "u128": u128 = u128::MAX;
        "i128": i128 = i128::MIN;
        "u256": U256 = U256::from_u32(e, 1);
        "i256": I256 = I256::from_i32(e, -1);
        "timepoint": Timepoint = Timepoint::from_unix(e, 1);
        "duration": Duration = Duration::from_seconds(e, 1);
        "symbol": Symbol = Symbol::new(e, "longer_than_nine");
        "string": String = String::from_str(e, "café");
        "bytes": Bytes = Bytes::from_slice(e, b"abcde");
        "bytes_n": BytesN<4> = BytesN::from_array(e, b"abcd");
        "account": Address = Address::from_str(e, ACCOUNT);
        "contract": Address = Address::from_str(e, CONTRACT);
        "vec": Vec<u32> = vec![e, 1, 2] => each_item;
        "empty_vec": Vec<u64> = vec![e] => each_item;
        "vec_of_structs": Vec<Pair> = vec![e, Pair { a: 1, b: -2 }] => each_item;
        "vec_of_changed": Vec<OptionLast> = vec![e, OptionLast { a: 1, b: -2, c: None }] => each_item;
        "empty_map": Map<u32, u32> = map![e] => each_pair;
        "number_keys": Map<i32, bool> = map![e, (1, true), (-1, false)] => each_pair;
        "symbol_keys": Map<Symbol, u32> = map![e, (symbol_short!("a"), 1), (symbol_short!("Z"), 2), (symbol_short!("_"), 3)] => each_pair;
        "address_keys": Map<Address, u32> = map![e, (Address::from_str(e, CONTRACT), 1), (Address::from_str(e, ACCOUNT), 2)] => each_pair;
        "mixed_keys": Map<Val, u32> = map![e, (symbol_short!("a").to_val(), 1), (9u32.into_val(e), 2)] => each_pair;
    };
    let readers: std::collections::BTreeMap<_, _> = readers.iter().copied().collect();
    let recorded = samples.iter().map(|(name, rust_type, sample)| {
        let env = new_env();
        let reads = readers.iter().filter_map(|(reader, read)| Some((*reader, read(*sample)?)));
        let reads: std::collections::BTreeMap<_, _> = reads.collect();
        (*name, json!({ "type": rust_type, "xdr": xdr(&env, sample(&env)), "reads": reads }))
    });
    println!("{}", json!(recorded.collect::<std::collections::BTreeMap<_, _>>()));
}
