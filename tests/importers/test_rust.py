"""What import finds in Rust source. Each expected answer is read off the snippet beside it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stellar_sdk import scval

import splitlab as sl
from splitlab.importers.rust import design_from_source
from splitlab.layout.scvals import to_scval

MANIFEST = '[package]\nname = "sample"\n[dependencies]\nsoroban-sdk = "22.0.1"\n'
KEYS = "#[contracttype] pub enum Key { Admin, Count, Item(u64), Owned(Address) }\n"
PERSISTENT, TEMPORARY = "env.storage().persistent()", "env.storage().temporary()"
INSTANCE = "env.storage().instance()"


def contract(*bodies, items=KEYS):
    """Calls named a, b, ..., one a line from line 3 if `items` is one line."""
    calls = (
        f"pub fn {name}(env: Env, who: Address, id: u64) {{ {body} }}\n"
        for name, body in zip("abcdef", bodies, strict=False)
    )
    return f"{items}#[contractimpl] impl Sample {{\n{''.join(calls)}}}\n"


@pytest.fixture
def read(tmp_path):
    def read(source, **files):
        files = {"Cargo.toml": MANIFEST, "src/lib.rs": source} | files
        for name, text in files.items():
            path = tmp_path / "crate" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return design_from_source(tmp_path / "crate").layout()

    return read


def found(layout):
    return {name: (key.tier, key.type.name) for name, key in layout.keys.items()}


def notes(layout):
    return "\n".join(layout.file.assumptions)


def unread(layout):
    return "\n".join(f"{gap.place}: {gap.why}" for gap in layout.file.unread)


def figures(layout, name):
    policy = layout.policy(layout.keys[name])
    return policy and (policy.threshold, policy.extend_to)


def symbols(*names):
    return [scval.to_symbol(name) for name in names]


SEVEN = scval.to_uint64(7)
KINDS_OF_KEY = """
#[contracttype] enum Key { Unit, Item(u64), Outer(Inner), Pair(Both) }
#[contracttype] enum Inner { Deep(u64) }
#[contracttype] enum Numbered { First = 4, Second = 9 }
#[contracttype] struct Both { b: u64, a: u64 }
#[contracttype] struct Wrapper(Symbol, u64);
#[repr(u32)] enum Plain { Zero, Five = 5, Six }
impl TryFromVal<Env, Plain> for Val {
    fn try_from_val(e: &Env, v: &Plain) -> Result<Val, E> { Ok((*v as u32).into()) }
}
const NAME: Symbol = symbol_short!("name");
const LONG: &str = "a_longer_name";
const SLOT: u32 = 3;
"""


@pytest.mark.parametrize(
    ("key", "name", "arguments", "stored"),
    [
        ("Key::Unit", "Unit", (), scval.to_vec(symbols("Unit"))),
        ("Key::Item(id)", "Item", (7,), scval.to_vec([*symbols("Item"), SEVEN])),
        ("Key::Item(3)", "Item", (7,), scval.to_vec([*symbols("Item"), SEVEN])),
        (
            "Key::Outer(Inner::Deep(id))",
            "Outer.Deep",
            (7,),
            scval.to_vec([*symbols("Outer"), scval.to_vec([*symbols("Deep"), SEVEN])]),
        ),
        ("Numbered::Second", "Second", (), scval.to_uint32(9)),
        ("Plain::Six", "Six", (), scval.to_uint32(6)),
        ("(Plain::Five as u32)", "Five", (), scval.to_uint32(5)),
        ("NAME", "name", (), scval.to_symbol("name")),
        ("Symbol::new(&env, LONG)", "a_longer_name", (), scval.to_symbol("a_longer_name")),
        ("LONG", "a_longer_name", (), scval.to_string("a_longer_name")),
        ('String::from_str(&env, "a b")', "a_b", (), scval.to_string("a b")),
        ("(NAME, id)", "name", (7,), scval.to_vec([*symbols("name"), SEVEN])),
        ("Wrapper(NAME, id)", "name", (7,), scval.to_vec([*symbols("name"), SEVEN])),
        ("(SLOT, id)", "SLOT", (7,), scval.to_vec([scval.to_uint32(3), SEVEN])),
        ("SLOT", "SLOT", (), scval.to_uint32(3)),
        ("id", "u64", (7,), SEVEN),
        (
            "Both { a: id, b: 1 }",
            "Both",
            ({"a": 7, "b": 7},),
            scval.to_struct({"a": SEVEN, "b": SEVEN}),
        ),
    ],
)
def test_each_kind_of_key_encodes_as_the_sdk_does(read, key, name, arguments, stored):
    layout = read(contract(f"{PERSISTENT}.set(&{key}, &true);", items=KINDS_OF_KEY))
    assert found(layout) == {name: ("persistent", "bool")}
    assert to_scval(layout.keys[name].shape.encode(arguments)) == stored
    assert not layout.keys[name].assumed


@pytest.mark.parametrize(
    ("body", "type_"),
    [
        ("S.set(&K, &who)", "Address"),
        ("S.set(&K, &(id + 1, who.clone()))", "(u64, Address)"),
        ("S.set(&K, &env.ledger().timestamp())", "u64"),
        ("S.set(&K, &Some(5i128))", "Option<i128>"),
        ("S.set::<_, u128>(&K, &0)", "u128"),
        ("S.set(&K, &vec![&env, who])", "Vec<Address>"),
        ("let mut m = Map::new(&env); m.set(who, id); S.set(&K, &m)", "Map<Address, u64>"),
        ("let n = S.get(&K).unwrap_or(0); S.set(&K, &(n + id))", "u64"),
        ("let n: i64 = S.get(&K).ok_or(Error::Gone)?; S.set(&K, &n)", "i64"),
        ("if let Some(n) = S.get::<_, Hash>(&K) { S.set(&K, &n) }", "BytesN<32>"),
        ("let r: Row = load(); S.set(&K, &r.cells.get(0).unwrap())", "u32"),
        ("S.update(&K, |n: Option<u32>| n.unwrap_or(0) + 1)", "u32"),
        ("let n = or(&env, &K, || 0); takes(n); S.set(&K, &n)", "i128"),
    ],
)
def test_value_types_are_inferred(read, body, type_):
    items = f"""{KEYS} type Hash = BytesN<{{ 2 * HALF }}>; const HALF: usize = 16;
    #[contracttype] struct Row {{ cells: Vec<u32> }}
    fn takes(n: i128) {{}}
    fn or<V, F: FnOnce() -> V>(env: &Env, key: &Key, default: F) -> V {{
        match {INSTANCE}.get(key) {{ Some(value) => value, None => default() }}
    }}"""
    body = body.replace("S.", f"{INSTANCE}.").replace("&K", "&Key::Count")
    layout = read(contract(body, items=items))
    assert found(layout) == {"Count": ("instance", type_)}
    assert not layout.keys["Count"].assumed


def test_types_are_followed_across_modules_and_keep_their_sizes(read):
    layout = read(
        contract(
            f"{PERSISTENT}.set(&K::Item(id), &make(id));",
            items="mod model; use model::{keys::Key as K, *}; fn make(id: u64) -> Order {}\n",
        ),
        **{
            "src/model/mod.rs": "pub mod keys; mod order; pub use self::order::*;",
            "src/model/keys.rs": KEYS,
            "src/model/order.rs": """
                #[contracttype] pub struct Order { r#type: Kind, price: Price, state: a::Kind }
                #[contracttype] pub enum Kind { Buy = 1, Sell = 2 }
                #[contracttype] pub struct Price(pub i128);
                pub mod a { #[contracttype] pub enum Kind { Open(u64), Shut } }""",
        },
    )
    order = layout.keys["Item"].type
    expected = scval.to_struct(
        {
            "price": scval.to_vec([scval.to_int128(0)]),
            "state": scval.to_vec([*symbols("Open"), scval.to_uint64(0)]),
            "type": scval.to_uint32(1),
        }
    )
    assert to_scval(order.encode(order.default)) == expected
    assert layout.file.sdk == 22


@pytest.mark.parametrize(
    "helper",
    [
        "fn put(env: &Env, key: Key) { match key { Key::Admin | Key::Count => I, _ => P } }",
        "fn put(env: &Env, key: Key) { if let Key::Item(_) = key { return P; } I }",
        "fn put(env: &Env, key: Key) { if matches!(key, Key::Item(..)) { P } else { I } }",
        "fn put(env: &Env, key: Key) { if key == Key::Admin { I } else { P } }",
        """impl Key { fn is_small(&self) -> bool { match self { Self::Admin => true, _ => false } }
        }
        fn put(env: &Env, key: Key) { if !key.is_small() { P } else { I } }""",
    ],
)
def test_a_helper_that_chooses_the_tier_gives_each_key_its_own(read, helper):
    helper = helper.replace(" I", f" {INSTANCE}.set(&key, &true)")
    helper = helper.replace(" P", f" {PERSISTENT}.set(&key, &true)")
    layout = read(contract("put(&env, Key::Admin); put(&env, Key::Item(id))", items=KEYS + helper))
    assert found(layout) == {"Admin": ("instance", "bool"), "Item": ("persistent", "bool")}


def test_a_tier_chosen_at_run_time_gives_both_and_says_so(read):
    choose = f"if id > 1 {{ {PERSISTENT}.set(&key, &id) }} else {{ {TEMPORARY}.set(&key, &id) }}"
    layout = read(contract(f"let key = Key::Item(id); {choose}"))
    assert found(layout) == {"Item": ("persistent", "u64"), "Item_temporary": ("temporary", "u64")}
    assert "temporary storage too (src/lib.rs:3)" in layout.keys["Item"].assumed
    assert "persistent storage too (src/lib.rs:3)" in layout.keys["Item_temporary"].assumed


def test_a_variable_changed_in_a_loop_rules_out_no_branch(read):
    body = f"let mut n = 0; loop {{ if n > 0 {{ {INSTANCE}.set(&Key::Count, &id); }} n += 1; }}"
    assert list(read(contract(body)).keys) == ["Count"]


@pytest.mark.parametrize(
    ("items", "body"),
    [
        ("", "let s = env.storage(); let t = s.persistent(); t.set(&Key::Item(id), &id)"),
        ("fn put(s: &Persistent, n: u64) { s.set(&Key::Item(n), &n) }", f"put(&{PERSISTENT}, id)"),
        ("fn key(n: u64) -> Key { Key::Item(n) }", f"{PERSISTENT}.set(&key(id), &id)"),
        ("use Key::*;", f"{PERSISTENT}.set(&Item(id), &id)"),
        ("", f"let put = |key| {PERSISTENT}.set(&key, &id); put(Key::Item(id))"),
        ("", f"for key in [Key::Item(1), Key::Item(2)] {{ {PERSISTENT}.set(&key, &id) }}"),
        ("", f"assert!({PERSISTENT}.update(&Key::Item(id), |_| id) > 0, 'x')"),
        (
            f"""struct Store(Env); trait Put {{ fn env(&self) -> Env;
            fn put<V>(&self, key: &Key, v: &V) {{ self.{PERSISTENT.replace("env", "env()")}.set(key, v) }} }}
            impl Put for Store {{ fn env(&self) -> Env {{ self.0.clone() }} }}""",  # noqa: E501
            "Store(env).put(&Key::Item(id), &id)",
        ),
        (
            f"macro_rules! put {{ ($e:expr, $($k:expr => $v:expr),*) => {{ $({PERSISTENT}.set(&$k, &$v);)* }} }}",  # noqa: E501
            "put!(env, Key::Item(id) => id + 1, Key::Item(0) => id);",
        ),
        (
            f"""macro_rules! setter {{ ($name:ident, $key:path, $t:ty) => {{ paste::paste! {{
                fn [<set_ $name:snake>](env: &Env, v: $t) {{ {PERSISTENT}.set(&$key(1), &v) }}
            }} }} }} setter!(LastItem, Key::Item, u64);""",
            "set_last_item(&env, 0)",
        ),
    ],
)
def test_keys_and_tiers_are_followed_through_indirection(read, items, body):
    layout = read(contract(body, items=KEYS + items))
    assert found(layout) == {"Item": ("persistent", "u64")}
    assert layout.file.workload["calls"]["a"]["writes"][0] == "Item(items)"
    assert not layout.keys["Item"].assumed


def test_a_workspace_dependency_is_read_with_its_features(read, tmp_path):
    (tmp_path / "Cargo.toml").write_text(
        '[workspace.dependencies]\nsoroban-sdk = "=25.1"\nmy-base = { path = "base" }'
    )
    manifest = """package.name = "sample"
        dependencies.soroban-sdk.workspace = true
        dependencies.my-base = { workspace = true, features = ["owner"] }"""
    base = f"""{KEYS} #[cfg(feature = "owner")] pub trait Owned {{
        fn set_owner(env: Env, who: Address) {{ {INSTANCE}.set(&Key::Admin, &who) }} }}"""
    layout = read(
        "use my_base::Owned; #[contractimpl(contracttrait)] impl Owned for Sample {}",
        **{
            "Cargo.toml": manifest,
            "../base/Cargo.toml": 'package.name = "my-base"',
            "../base/src/lib.rs": base,
        },
    )
    assert found(layout) == {"Admin": ("instance", "Address")}
    assert (layout.file.sdk, list(layout.file.workload["calls"])) == (25, ["set_owner"])


def test_the_token_sdk_keeps_metadata_in_the_instance(read):
    body = "let util = TokenUtils::new(&env); util.metadata().set_metadata(&m)"
    layout = read(contract(body, items="use soroban_token_sdk::TokenUtils;"))
    assert found(layout) == {"METADATA": ("instance", "TokenMetadata")}


def test_test_code_and_comments_are_left_out(read):
    write = f"{TEMPORARY}.set(&Key::Count, &1u32);"
    items = f"""{KEYS} #[cfg(test)] mod test; mod inner;
    #[cfg(any(test, feature = "testutils"))] fn seed(env: Env) {{ {write} }}
    #[test] fn works() {{ {write} }}
    mod test_helpers {{ fn seed(env: Env) {{ {write} }} }}
    /* fn old(env: Env) {{ {write} }} */"""
    layout = read(
        contract(f"#[cfg(not(test))] {INSTANCE}.set(&Key::Admin, &who);", items=items),
        **{"src/test.rs": "not even Rust {", "src/inner.rs": f"#![cfg(test)] fn f() {{ {write} }}"},
    )
    assert found(layout) == {"Admin": ("instance", "Address")}


def test_storage_that_only_tests_compile_is_no_gap(read):
    layout = read(contract(f"#[cfg(test)] {{ {INSTANCE}.get_ttl(); }} {INSTANCE}.has(&id);"))
    assert not layout.file.unread


def test_a_key_with_an_open_variant_takes_in_the_particular_ones(read):
    items = """#[contracttype] enum Key { Role(Role) } #[contracttype] enum Role { A, B }
    fn any() -> Role { outside() }"""
    layout = read(
        contract(
            f"{INSTANCE}.set(&Key::Role(any()), &who)",
            f"{INSTANCE}.has(&Key::Role(Role::A));",
            items=items,
        )
    )
    assert [key.shape.text for key in layout.keys.values()] == ["Key::Role(Role)"]
    assert layout.file.workload["calls"]["b"]["reads"] == ["Role(items)"]


def test_clashing_and_reserved_names_stay_apart(read):
    items = "#[contracttype] enum A { Data(u64), Code } #[contracttype] enum B { Data }"
    body = "".join(f"{PERSISTENT}.set(&{k}, &id);" for k in ("A::Data(id)", "A::Code", "B::Data"))
    assert list(read(contract(body, items=items)).keys) == ["A.Data", "A.Code", "B.Data"]


def test_ttl_figures_come_through_constants_and_helpers(read):
    items = f"""{KEYS} mod time {{ pub const DAY: u32 = 24 * 60 * 60 / 5; }} use time::DAY;
    struct Ttl; impl Ttl {{ const LONG: u64 = (30 * DAY) as u64; }}
    const fn days(n: u32) -> u32 {{ n.saturating_mul(DAY) }}
    fn keep(env: &Env, key: &Key, to: u32) {{ {PERSISTENT}.extend_ttl(key, to - DAY, to) }}"""
    layout = read(
        contract(
            f"{PERSISTENT}.set(&Key::Count, &id); keep(&env, &Key::Count, Ttl::LONG as u32);",
            f"{PERSISTENT}.set(&Key::Item(id), &id); keep(&env, &Key::Item(id), days(0x0A));",
            f"{PERSISTENT}.set(&Key::Admin, &who);",
            items=items,
        )
    )
    assert figures(layout, "Count") == (501_120, 518_400)
    assert figures(layout, "Item") == (155_520, 172_800)
    assert figures(layout, "Admin") is None


ARITHMETIC = st.recursive(
    st.integers(1, 999).map(str),
    lambda inner: st.tuples(inner, st.sampled_from("+*/%"), inner).map(
        lambda parts: "({} {} ({} + 1))".format(*parts)
    ),
    max_leaves=6,
)


@settings(max_examples=30, deadline=None)
@given(ARITHMETIC)
def test_constant_arithmetic_agrees_with_python(tmp_path_factory, expression):
    path = tmp_path_factory.mktemp("sum") / "sum.rs"
    items = f"const N: u64 = {expression} % 1_000_000;"
    path.write_text(contract(f"{INSTANCE}.extend_ttl(0, N as u32)", items=items))
    policy = design_from_source(path).layout().policies["instance"]
    assert policy.extend_to == eval(expression.replace("/", "//")) % 1_000_000


@pytest.mark.parametrize(
    ("writer", "reader", "on", "calls"),
    [
        (True, False, ("write",), ()),
        (True, True, ("read", "write"), ()),
        (False, True, (), ("b",)),
    ],
)
def test_a_policy_extends_in_just_the_calls_that_do(read, writer, reader, on, calls):
    extend = f"{PERSISTENT}.extend_ttl(&Key::Count, 1, 2);"
    layout = read(
        contract(
            f"{PERSISTENT}.set(&Key::Count, &id); {extend * writer}",
            f"{PERSISTENT}.has(&Key::Count); {extend * reader}",
        )
    )
    policy = layout.policy(layout.keys["Count"])
    assert (policy.on, policy.calls) == (on, calls)


def test_a_computed_ttl_takes_its_lower_bound_and_says_so(read):
    extend = f"{PERSISTENT}.extend_ttl(&Key::Count, 100, (id / 5).clamp(7_000, 9_000) as u32)"
    layout = read(contract(f"{PERSISTENT}.set(&Key::Count, &id); {extend}"))
    assert figures(layout, "Count") == (100, 7_000)
    assert "src/lib.rs:3 is not a constant" in layout.keys["Count"].assumed


def test_an_allowance_that_lives_to_a_given_ledger_is_no_fault(read, tmp_path):
    key = "&Key::Owned(who)"
    left = "let left = id as u32 - env.ledger().sequence();"
    read(contract(f"{left} {TEMPORARY}.set({key}, &id); {TEMPORARY}.extend_ttl({key}, left, left)"))
    run = sl.simulate(tmp_path / "crate", a_every_days=60)
    assert set(run.expiries.query("name == 'Owned'")["outcome"]) == {"lapsed"}


def test_only_a_temporary_key_removed_last_is_taken_for_a_lock(read):
    def body(key, *verbs):
        return "".join(f"{TEMPORARY}.{verb.replace('K', key)};" for verb in verbs)

    layout = read(
        contract(
            body("&Key::Admin", "set(K, &true)", "remove(K)"),
            body("&Key::Count", "remove(K)", "set(K, &true)"),
        )
    )
    assert [key.needed.text for key in layout.keys.values()] == ["one call", "forever"]


@pytest.mark.parametrize(
    ("items", "body", "note"),
    [
        ("", f"{PERSISTENT}.set(&mystery(), &id)", "3: the key of this write in persistent"),
        ("", "other::store(&env)", "3: the source of other::store is not here"),
        ("use other::*;", "Base::mint(&env)", "3: the source of Base::mint is not here"),
        ("#[derive(Stored)] struct Pool;", "Pool.save(&env)", "3: the source of Pool::save is not"),
        ("mod gone;", "", "1: module gone has no file"),
        ("other::generate!();", "", "1: generate! is defined elsewhere"),
        ("#[stored] enum Slots { A }", "", "1: #[stored] is a procedural macro"),
        ("#[contract] #[derive(Clone, Ownable)] struct Sample;", "", "1: #[derive(Ownable)] is a"),
        ("", "mystery().extend_ttl(&id, 1, 2)", "3: the tier of this extend_ttl"),
        ("", "mystery().set(&Key::Count, &id)", "3: the tier of this set"),
        ("", f"other::put({PERSISTENT}, id)", "3: the source of other::put is not here"),
        ("use other::Settings;", "env.save_fee(id)", "3: the source of Env::save_fee is not here"),
        ("", "other::put!(env, id);", "3: the source of put! is not here"),
        ("", "let x = @ 1;", "3: could not be parsed"),
    ],
)
def test_storage_that_cannot_be_read_is_listed_with_file_and_line(read, items, body, note):
    layout = read(contract(body, items=items + KEYS))
    assert f"src/lib.rs:{note}" in unread(layout)
    with pytest.raises(sl.InputError, match="no verdict"):
        layout.require_fully_read()


@pytest.mark.parametrize(
    ("items", "body", "note"),
    [
        ('#[cfg(feature = "extra")] fn f() {}', "", "1: the feature extra is taken to be off"),
        ("", f"if false {{ {TEMPORARY}.has(&id); }}", "3: this use of temporary storage was never"),
        ("", f"{INSTANCE}.extend_ttl(1, id as u32)", "3 is not a constant"),
        ("", f"{INSTANCE}.extend_ttl(1, 2); {INSTANCE}.extend_ttl(3, 4)", "3 give way"),
    ],
)
def test_a_harmless_gap_is_noted_and_leaves_a_verdict_standing(read, items, body, note):
    layout = read(contract(body, items=items + KEYS))
    assert f"src/lib.rs:{note}" in notes(layout)
    assert not layout.file.unread


def test_a_contract_with_no_readable_call_is_given_none(read):
    assert read(contract("other::store(&env)")).file.workload["calls"] == {}


@pytest.mark.parametrize(
    ("items", "body", "doubt"),
    [
        ("", f"{PERSISTENT}.set(&Key::Count, &mystery())", "taken to be i128 (src/lib.rs:3)"),
        ("", f"{PERSISTENT}.set(&Key::Count, &0)", "i32, Rust's default (src/lib.rs:3)"),
        ("", f"{PERSISTENT}.set(&Key::Count, &other::Far::new())", "Far is not defined"),
        ("", f"{PERSISTENT}.get::<_, u32>(&Key::Count);", "first use at src/lib.rs:3"),
        (f"fn f() {{ {PERSISTENT}.set(&Key::Count, &true) }}", "", "first write at src/lib.rs:1"),
        (
            "",
            f"{PERSISTENT}.set(&Key::Count, &id); {PERSISTENT}.get::<_, u32>(&Key::Count);",
            "also used as u32 (src/lib.rs:3)",
        ),
    ],
)
def test_a_guess_about_a_key_is_marked_on_it(read, items, body, doubt):
    assert doubt in read(contract(body, items=items + KEYS)).keys["Count"].assumed


def test_calls_that_are_not_exported_do_not_run(read):
    forgotten = f"impl Sample {{ pub fn late(env: Env) {{ {INSTANCE}.set(&Key::Count, &true) }} }}"
    layout = read(contract(f"{INSTANCE}.set(&Key::Admin, &who)") + forgotten)
    assert layout.file.workload["calls"]["late"]["times"] == 0
    assert "src/lib.rs:5: this impl has no #[contractimpl]" in notes(layout)


def test_only_a_loaded_collection_that_is_added_to_grows(read, tmp_path):
    items = f"{KEYS} #[contracttype] struct Club {{ people: Map<Address, bool>, ids: Vec<u64> }}"
    layout = read(
        contract(
            f"""let mut club: Club = {INSTANCE}.get(&Key::Admin).unwrap_or_default();
            club.people.set(who, true); {INSTANCE}.set(&Key::Admin, &club)""",
            f"let mut v = Vec::new(&env); v.push_back(id); {INSTANCE}.set(&Key::Count, &v)",
            items=items,
        )
    )
    calls = layout.file.workload["calls"]
    assert (calls["a"]["appends"], calls["b"]["writes"]) == (["Admin.people"], ["Count"])
    small, large = (sl.simulate(tmp_path / "crate", users=n).entries["bytes"].sum() for n in (1, 6))
    assert large - small == 5 * (44 + 8)  # an account and a bool each


CLUB = f"""{KEYS} #[contracttype] struct Club {{ ids: Vec<u64>, branches: Vec<Club> }}
impl Club {{ fn enrol(&mut self, id: u64) {{ add(&mut self.ids, id) }} }}
fn add(ids: &mut Vec<u64>, id: u64) {{ ids.push_back(id) }}
fn load(env: &Env, key: Key) -> Club {{ {INSTANCE}.get(&key).unwrap() }}
"""


def club_workload(read, change):
    body = f"let mut club = load(&env, Key::Admin); {change}; {INSTANCE}.set(&Key::Admin, &club)"
    layout = read(contract(body, items=CLUB))
    return layout.file.workload["calls"]["a"].get("appends"), notes(layout)


@pytest.mark.parametrize(
    ("change", "appends"),
    [
        ("add(&mut club.ids, id)", ["Admin.ids"]),
        ("club.enrol(id)", ["Admin.ids"]),
        ("let mut ids = club.ids; ids.push_back(id); club = Club { ids, ..club }", ["Admin.ids"]),
        ("let mut ids = Vec::new(&env); ids = club.ids; ids.push_back(id)", ["Admin.ids"]),
        ("load(&env, Key::Count).enrol(id)", None),
    ],
)
def test_growth_is_followed_wherever_the_collection_goes(read, change, appends):
    assert club_workload(read, change)[0] == appends


@pytest.mark.parametrize("item", ["get_unchecked(0)", "try_get(0).unwrap().unwrap()"])
def test_growth_inside_an_item_is_said_to_be_left_out(read, item):
    appends, said = club_workload(read, f"club.branches.{item}.enrol(id)")
    assert appends is None
    assert "src/lib.rs:4: Admin.branches[].ids grows, but keeps one size" in said


def test_who_calls_follows_from_who_signs(read):
    admin = f"{INSTANCE}.get::<_, Address>(&Key::Admin).unwrap().require_auth()"
    layout = read(f"""{KEYS} #[contractimpl] impl Sample {{
        pub fn init(env: Env, who: Address) {{ {INSTANCE}.set(&Key::Admin, &who) }}
        pub fn hand_over(env: Env, who: Address) {{
            {admin}; who.require_auth(); {INSTANCE}.set(&Key::Admin, &who) }}
        pub fn harvest(env: Env) -> i128 {{ {admin}; {INSTANCE}.extend_ttl(1, 2); 0 }}
        pub fn is_set(env: Env) -> bool {{ {INSTANCE}.has(&Key::Admin) }}
    }}""")
    calls = layout.file.workload["calls"]
    assert [name for name, call in calls.items() if call.get("view")] == ["is_set"]
    assert calls["hand_over"] == {"place": "src/lib.rs:4", "needs": ["Admin"], "writes": ["Admin"]}


def test_monthly_calls_go_on_for_as_many_days_as_are_set(read, tmp_path):
    write = f"{PERSISTENT}.set(&Key::Owned(who), &id)"
    read(contract(write, write))
    calls = sl.simulate(tmp_path / "crate", users=1, days=730).calls
    assert (calls["name"] == "b").sum() == len(range(0, 730, 30))


def test_cfg_if_keeps_the_branch_that_a_build_would(read):
    source = """cfg_if::cfg_if! {
        if #[cfg(test)] { mod absent; }
        else if #[cfg(feature = "library")] { mod missing; }
        else { mod inner;
               mod lost; }
    }"""
    layout = read(source, **{"src/inner.rs": contract(f"{INSTANCE}.set(&Key::Admin, &who)")})
    assert found(layout) == {"Admin": ("instance", "Address")}
    assert "src/lib.rs:5: module lost has no file" in unread(layout)
    assert "module absent" not in unread(layout)
    damaged = read(contract("") + "cfg_if! { if #[] { fn = } }")
    assert "part of cfg_if! could not be parsed" in unread(damaged)


def test_source_with_no_contract_in_sight_says_what_was_not_read(read):
    with pytest.raises(sl.InputError, match=r"src/lib.rs:1: whole_contract! is defined elsewhere"):
        read("whole_contract!();")


def test_the_sdk_may_come_through_another_crate(read, tmp_path):
    manifest = '[package]\nname = "app"\n[dependencies]\nbase = { path = "../base" }'
    files = {"../base/Cargo.toml": MANIFEST, "../base/src/lib.rs": "", "Cargo.toml": manifest}
    read(contract(f"{INSTANCE}.set(&Key::Admin, &who)"), **files)
    layout = design_from_source(tmp_path).layout()
    assert (layout.name, layout.file.sdk) == ("app", 22)


def test_recursion_and_circular_definitions_end(read):
    items = f"""{KEYS} const A: u32 = B; const B: u32 = A; type T = U; type U = T;
    mod x {{ pub use crate::y::*; }} mod y {{ pub use crate::x::*; }} use x::*;
    #[contracttype] struct Tree {{ children: Vec<Tree> }}
    fn walk(env: &Env, tree: Tree, t: T) {{
        walk(env, tree, t); {INSTANCE}.set(&Key::Count, &tree)
    }}
    """
    layout = read(contract(f"walk(&env, lost(), 0); {INSTANCE}.extend_ttl(A, B)", items=items))
    assert found(layout) == {"Count": ("instance", "Tree")}


GET = f"{INSTANCE}.get::<_, u32>(&Key::Count)"
HAS = f"{INSTANCE}.has(&Key::Count)"
LOADERS = f"""{KEYS}
fn find(env: &Env) -> Option<u32> {{ let n = {GET}?; Some(n) }}
fn load(env: &Env) -> Result<u32, E> {{ let n = {GET}.ok_or(E::Gone)?; Ok(n) }}
fn exists(env: &Env) -> bool {{ {HAS} }}
fn insist(env: &Env) -> Result<(), E> {{ if !exists(env) {{ return Err(E::Gone); }} Ok(()) }}
"""


@pytest.mark.parametrize(
    ("body", "verb"),
    [
        (f"{GET}.unwrap();", "needs"),
        (f'{GET}.expect("set");', "needs"),
        (f"{GET}.unwrap_or_else(|| panic_with_error!(&env, E::Gone));", "needs"),
        (f"match {GET} {{ Some(n) => n, None => panic!() }};", "needs"),
        (f"let Some(n) = {GET} else {{ return Err(E::Gone) }};", "needs"),
        (f"if id > 9 || !{HAS} {{ panic!() }}", "needs"),
        (f"assert!({HAS});", "needs"),
        (f"if {GET}.is_none() {{ panic!() }}", "needs"),
        (f"if id > 9 {{ {GET}.unwrap(); }}", "needs"),
        ("find(&env).unwrap();", "needs"),
        ("load(&env)?;", "needs"),
        ("load(&env)", "needs"),
        ("insist(&env)?;", "needs"),
        (f"{GET}.unwrap_or(0);", "reads"),
        (f"{GET}.unwrap_or_else(|| 0);", "reads"),
        (f"if {HAS} {{ {GET}.unwrap(); }}", "reads"),
        (f"if {HAS} && {GET}.unwrap() > 0 {{ panic!() }}", "reads"),
        (f"if !exists(&env) {{ return; }} {GET}.unwrap();", "reads"),
        (f"if {HAS} {{ panic!() }}", "reads"),
        (f"{INSTANCE}.set(&Key::Count, &1u32); load(&env)?;", "reads"),
        (f"if {INSTANCE}.has(&Key::Admin) {{ {GET}.unwrap(); }}", "reads"),
        ("find(&env);", "reads"),
        ("load(&env).unwrap_or(0);", "reads"),
        ("if let Ok(n) = load(&env) {}", "reads"),
    ],
)
def test_a_call_needs_a_key_only_if_it_fails_without_it(read, body, verb):
    call = read(contract(body, items=LOADERS)).file.workload["calls"]["a"]
    assert [each for each in ("needs", "reads") if "Count" in call.get(each, ())] == [verb]


def test_an_initialiser_is_known_by_its_name_or_its_guard(read):
    write = f"{INSTANCE}.set(&Key::Count, &1u32)"
    layout = read(f"""{KEYS} #[contractimpl] impl Sample {{
        pub fn __constructor(env: Env) {{ {write} }}
        pub fn initialize(env: Env) {{ {write} }}
        pub fn set_up(env: Env) {{ if {HAS} {{ panic!() }} {write} }}
        pub fn reset(env: Env) {{ {write} }}
        pub fn init_item(env: Env, id: u64) {{ {PERSISTENT}.set(&Key::Item(id), &id) }}
    }}""")
    calls = layout.file.workload["calls"].items()
    once = [name for name, call in calls if call.get("initialiser")]
    assert once == ["__constructor", "initialize", "set_up"]
