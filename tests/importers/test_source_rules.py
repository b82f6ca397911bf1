"""Each rule about source, on code as it is really written, and on the sound code nearest to it."""

import pytest

import splitlab as sl
from splitlab.importers.rust import design_from_source

PRELUDE = """
#[contracttype] pub enum Key { Admin, Next, Fee, List, Count, Of(Address), Item(u64), Seen(u64) }
#[contracttype] pub struct Club { people: Vec<Address>, invited: Vec<Address>,
    size: u32, most: u32 }
fn keep(env: &Env, key: &Key) { P.extend_ttl(key, 100, 200) }
fn admin(env: &Env) -> Address { I.get(&Key::Admin).unwrap() }
fn officers(env: &Env) -> Vec<Address> { I.get(&symbol_short!("officers")).unwrap() }
fn list(env: &Env) -> Vec<Address> { P.get(&Key::List).unwrap_or(Vec::new(env)) }
fn save(env: &Env, list: &Vec<Address>) { P.set(&Key::List, list) }
fn balance(env: &Env, who: &Address) -> i128 { P.get(&Key::Of(who.clone())).unwrap_or(0) }
impl Club {
    fn load(env: &Env) -> Club { P.get(&Key::List).unwrap() }
    fn add(&mut self, who: Address) { self.people.push_back(who); self.size += 1; }
    fn store(&self, env: &Env) { P.set(&Key::List, self) }
}
"""
TIERS = {"P.": "persistent", "I.": "instance", "T.": "temporary"}


def expanded(source):
    for short, tier in TIERS.items():
        source = source.replace(f" {short}", f" env.storage().{tier}().")
    return source


def contract(*bodies):
    """Calls named a, b, ..., after a constructor that sets the admin and the fee."""
    calls = "".join(
        f"pub fn {name}(env: Env, who: Address, id: u64) {{ {body} }}\n"
        for name, body in zip("abcd", bodies, strict=False)
    )
    setup = "I.set(&Key::Admin, &who); P.set(&Key::Fee, &1u32);"
    constructor = f"pub fn __constructor(env: Env, who: Address) {{ {setup} }}"
    return expanded(f"{PRELUDE} #[contractimpl] impl C {{ {constructor}\n{calls} }}")


@pytest.fixture
def found(tmp_path):
    """Each finding of one rule, as its key and whether it is only information."""

    def found(rule, *bodies):
        (tmp_path / "c.rs").write_text(contract(*bodies))
        layout = design_from_source(tmp_path / "c.rs").layout()
        assert not layout.file.unread
        findings = (each for each in layout.file.findings if each.rule == rule)
        return " ".join(each.key + "?" * (each.severity == "info") for each in findings)

    return found


OF = "&Key::Of(who.clone())"
PAY = f"P.set({OF}, &5i128);"


@pytest.mark.parametrize(
    ("body", "traps"),
    [
        (f"balance(&env, &who); keep(&env, {OF});", True),
        (f"keep(&env, {OF}); {PAY}", True),
        (f"if id > 0 {{ {PAY} }} keep(&env, {OF});", True),
        (f"if ! P.has({OF}) {{ keep(&env, {OF}); }}", True),
        (f"P.set(&Key::Count, &id); keep(&env, {OF});", True),
        (f"{PAY} keep(&env, {OF});", False),
        (f"if P.has({OF}) {{ keep(&env, {OF}); }}", False),
        (f"if ! P.has({OF}) {{ {PAY} }} keep(&env, {OF});", False),
        (f"if balance(&env, &who) > 0 {{ keep(&env, {OF}); }}", False),
        (f"let n: Option<i128> = P.get({OF}); if n.is_some() {{ keep(&env, {OF}); }}", False),
        (f"let n = P.get::<_, i128>({OF}).inspect(|_| keep(&env, {OF}));", False),
        (f"keep(&env, {OF}); let n: i128 = P.get({OF}).unwrap();", False),  # it fails either way
        (f"keep(&env, {OF});", False),  # a call that is only there to extend
        ("let n: u32 = P.get(&Key::Fee).unwrap_or(0); keep(&env, &Key::Fee);", False),
    ],
)
def test_an_extension_traps_only_where_the_entry_may_be_absent(found, body, traps):
    assert found("extension-traps", PAY, body) == "Of" * traps


def test_an_entry_is_there_if_one_that_is_written_with_it_was_found(found):
    both = "P.set(&Key::Item(id), &id); P.set(&Key::Seen(id), &true);"
    use = "P.has(&Key::Seen(id)); keep(&env, &Key::Seen(id));"
    assert found("extension-traps", both, use) == "Seen"
    assert found("extension-traps", both, f"assert!( P.has(&Key::Item(id))); {use}") == ""


@pytest.mark.parametrize(
    ("rule", "extension", "key"),
    [
        ("extension-traps", "I.extend_ttl(201, 200)", "Instance"),
        ("extension-traps", "I.extend_ttl(200, 200)", ""),
        (
            "extension-traps",
            "T.set(&Key::Count, &id); T.extend_ttl(&Key::Count, 1, 3_110_400)",
            "Count",
        ),
        ("extension-traps", "T.set(&Key::Count, &id); T.extend_ttl(&Key::Count, 1, 3_110_399)", ""),
        ("ttl-too-long", "I.extend_ttl(1, 3_110_400)", ""),
        ("ttl-too-long", "I.extend_ttl(1, id as u32)", ""),
        (
            "ttl-too-long",
            "if id > env.ledger().timestamp() { I.extend_ttl(1, id as u32) }",
            "Instance",
        ),
        ("ttl-too-long", "I.extend_ttl(1, env.ledger().sequence() + 100)", "Instance"),
        ("ttl-too-long", "I.extend_ttl(1, id as u32 - env.ledger().sequence() + 100)", ""),
        (
            "extension-traps",
            "T.set(&Key::Count, &id); T.extend_ttl(&Key::Count, 1, env.ledger().sequence() + 9)",
            "Count",
        ),
        (
            "ttl-too-long",
            "I.extend_ttl(1, u32::MAX); P.extend_ttl(&Key::Fee, 1, u32::MAX)",
            "Instance",
        ),
    ],
)
def test_ttl_constants(found, rule, extension, key):
    assert found(rule, extension) == key


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ("I.has(&Key::Fee);", "Fee"),
        ("I.remove(&Key::Fee);", "Fee"),
        ("if ! P.has(&Key::Fee) { I.has(&Key::Fee); }", ""),  # it looks in the old place too
        ("if I.has(&Key::Fee) { I.remove(&Key::Fee); P.set(&Key::Fee, &2u32); }", ""),
    ],
)
def test_a_read_in_the_wrong_tier_is_not_a_migration(found, body, key):
    assert found("wrong-tier", body) == key


def test_a_write_to_the_tier_that_nothing_reads_has_no_effect(found):
    read, stray = "P.has(&Key::Fee);", "I.set(&Key::Fee, &2u32);"
    assert found("wrong-tier", read, stray) == "Fee"
    assert found("wrong-tier", read, f"{stray} P.set(&Key::Fee, &2u32);") == ""  # a copy


def test_a_count_under_a_reserved_id_is_no_certain_collision(found):
    item, count = "P.set(&Key::Item(id), &who);", "P.set(&Key::Item(u64::MAX), &id);"
    assert found("key-collision", item, count) == "Item?"


def test_two_contracts_in_a_crate_may_each_have_an_admin(tmp_path):
    def one(name):
        return f"""#[contracttype] enum {name}Key {{ Admin }} #[contract] struct {name};
        #[contractimpl] impl {name} {{
            pub fn start_{name}(env: Env, who: Address) {{ I.set(&{name}Key::Admin, &who); }} }}"""

    (tmp_path / "c.rs").write_text(expanded(one("Mill") + one("Farm")))
    file = design_from_source(tmp_path / "c.rs").layout().file
    assert [each.severity for each in file.findings if each.rule == "key-collision"] == ["info"]
    assert "Mill, Farm are read as one contract" in file.assumptions[0].replace(" and", ",")


def test_keys_with_a_bare_id_are_companions_only_if_a_call_uses_both(found):
    item, seen = "P.set(&Key::Item(id), &1u32);", "P.set(&Key::Seen(id), &true);"
    remove = "P.remove(&Key::Item(id));"
    assert found("left-behind", f"{item} {seen}", remove) == "Seen?"
    assert found("left-behind", item, seen, remove) == ""


def test_a_tuple_can_spell_an_enums_key(found):
    tuple_ = 'P.set(&(symbol_short!("Item"), id), &1u32);'
    assert found("key-collision", tuple_, "P.set(&Key::Item(id), &2u32);") == "Item"


def test_a_key_that_nothing_writes_is_a_fault_only_if_a_call_must_have_it(found):
    assert found("never-written", "let n: u32 = I.get(&Key::Count).unwrap();") == "Count"
    assert found("never-written", "let n: u32 = I.get(&Key::Count).unwrap_or(0);") == ""


@pytest.mark.parametrize(
    ("type_", "key"), [("i128", "Fee"), ("u32", ""), ("Option<u32>", ""), ("Val", "")]
)
def test_a_key_read_as_another_type(found, type_, key):
    assert found("key-collision", f"P.get::<_, {type_}>(&Key::Fee);") == key


JOIN = "let mut all = list(&env); all.push_back(who); save(&env, &all);"
CLUB = "let mut club = Club::load(&env); CHECK club.add(who); club.store(&env);"
MAP = """let mut m: Map<Address, u64> = P.get(&Key::List).unwrap(); CHECK
    m.set(who, id); P.set(&Key::List, &m);"""
BY_ADMIN = "admin(&env).require_auth();"


@pytest.mark.parametrize(
    ("body", "grows"),
    [
        (f"who.require_auth(); {JOIN}", "List"),
        (f"if list(&env).len() == 0 {{ return; }} {JOIN}", "List"),
        (f"if id as u32 >= list(&env).len() {{ panic!() }} {JOIN}", "List"),
        (f"assert!(list(&env).len() < 20); {JOIN}", ""),
        (JOIN.replace("save", "if id > 0 { all.pop_front(); } save"), ""),
        ("let mut all = list(&env); all.push_back(who);", ""),  # never saved
        (f"{BY_ADMIN} {JOIN}", "List?"),
        (f"who.require_auth(); if who != admin(&env) {{ panic!() }} {JOIN}", "List?"),
        (f"if id > 0 {{ {BY_ADMIN} }} else {{ who.require_auth(); }} {JOIN}", "List"),
        (f"who.require_auth(); if who == admin(&env) {{ panic!() }} {JOIN}", "List"),
        (f"who.require_auth(); assert!(!officers(&env).contains(&who)); {JOIN}", "List"),
        (f"who.require_auth(); assert!(officers(&env).contains(&who)); {JOIN}", "List?"),
        (
            f"""who.require_auth(); let mut is_one = false;
            for one in officers(&env) {{ if one == who {{ is_one = true; break; }} }}
            assert!(is_one); {JOIN}""",
            "List?",
        ),
        (f"who.require_auth(); assert!(roles::Client::new(&env).has_role(&who)); {JOIN}", "List?"),
        (f"who.require_auth(); assert!(scores::Client::new(&env).is_good(&who)); {JOIN}", "List"),
        (f"if list(&env).len() < 3 {{ panic!() }} {JOIN}", "List"),  # a minimum is no cap
        (f"assert!(list(&env).len() < u32::MAX); {JOIN}", "List"),
        # 65,536 B, less 56 for the entry, 24 for the key and 12 for the Vec, hold 1,487 accounts.
        (f"assert!(list(&env).len() < 1_487); {JOIN}", ""),
        (f"assert!(list(&env).len() < 1_488); {JOIN}", "List"),
        (CLUB.replace("CHECK", "assert!(club.invited.contains(&who));"), "List?"),
        (CLUB.replace("CHECK", "if club.people.contains(&who) { return; }"), "List"),
        (MAP.replace("CHECK", "if id == 0 { m.remove(who.clone()); }"), "List"),
        (CLUB.replace("CHECK", ""), "List"),
        (CLUB.replace("CHECK", "if club.size >= club.most { panic!() }"), ""),
        (MAP.replace("CHECK", ""), "List"),
        (MAP.replace("CHECK", "m.get(who.clone()).unwrap();"), ""),  # it only updates
        (f"who.require_auth(); I.set({OF}, &id);", "Of"),
        (f"{BY_ADMIN} I.set({OF}, &id);", "Of?"),
        (f"assert!( I.has({OF})); I.set({OF}, &id);", ""),
        (
            """let n: u64 = I.get(&Key::Next).unwrap_or(0) + 1;
            I.set(&Key::Next, &n); I.set(&Key::Item(n), &id);""",
            "Item",
        ),
    ],
)
def test_growth_is_a_warning_if_anyone_can_cause_it_and_nothing_caps_it(found, body, grows):
    assert found("unbounded-growth", body) == grows


def test_an_admin_whom_anyone_can_replace_is_no_limit(found):
    join, appoint = f"{BY_ADMIN} {JOIN}", "I.set(&Key::Admin, &who);"
    assert found("unbounded-growth", join, f"{BY_ADMIN} {appoint}") == "List?"
    assert found("unbounded-growth", join, f"who.require_auth(); {appoint}") == "List"


@pytest.mark.parametrize(
    ("loop", "each_round"),
    [
        ("for one in list(&env).iter() { balance(&env, &one); }", (1, 0, 0)),
        ("list(&env).iter().for_each(|one| P.set(&Key::Of(one), &0i128));", (0, 1, 0)),
        (
            """let all = list(&env); let mut i = 0;
            while i < all.len() { balance(&env, &all.get(i).unwrap()); i += 1; }""",
            (1, 0, 0),
        ),
        (
            "for one in list(&env) { token::Client::new(&env, &who).transfer(&who, &one, &1); }",
            (0, 0, 1),
        ),
        (
            """assert!(list(&env).len() >= 2); let mut max = 0;
            for one in list(&env) { // never break
                for _ in 0..3 { break; } if balance(&env, &one) > max { max = 1; } }""",
            (1, 0, 0),
        ),
        ("for one in list(&env) { if balance(&env, &one) > 0 { break; } }", None),
        ("for one in list(&env).iter() { balance(&env, &who); }", None),
        ("for one in list(&env).iter().take(10) { balance(&env, &one); }", None),
        ("for i in 0..list(&env).len().min(10) { P.has(&Key::Item(i as u64)); }", None),
        ("for i in id..(id + 5).min(list(&env).len() as u64) { P.has(&Key::Item(i)); }", None),
    ],
)
def test_a_loop_over_what_grows_counts_what_each_round_touches(tmp_path, loop, each_round):
    (tmp_path / "c.rs").write_text(contract(JOIN, loop))
    findings = design_from_source(tmp_path / "c.rs").layout().file.findings
    rounds = [tuple(dict(f.each_round).values()) for f in findings if f.rule == "unbounded-loop"]
    assert rounds == [each_round] * bool(each_round)


def test_a_loop_over_a_capped_list_is_no_fault(found):
    capped = f"assert!(list(&env).len() < 20); {JOIN}"
    assert found("unbounded-loop", capped, "for one in list(&env) { balance(&env, &one); }") == ""


@pytest.mark.parametrize(
    ("bodies", "keys"),
    [
        ([f"{PAY} if id > 0 {{ return; }} I.extend_ttl(1, 2);"], "Instance"),
        ([f"{PAY} if id > 0 {{ panic!() }} I.extend_ttl(1, 2);"], ""),
        ([f"balance(&env, &who); {PAY} if id > 0 {{ keep(&env, {OF}); }}"], "Of"),
        ([f"balance(&env, &who); {PAY} keep(&env, {OF});"], ""),
        (
            [
                f"{BY_ADMIN} P.set(&Key::Fee, &2u32); keep(&env, &Key::Fee);",
                f"P.has(&Key::Fee); {PAY}",
            ],
            "Fee",
        ),
    ],
)
def test_an_extension_that_some_uses_miss(found, bodies, keys):
    assert found("partly-extended", *bodies) == keys


@pytest.mark.parametrize(("test", "key"), [("id > 0", ""), ("who == admin(&env)", "Item")])
def test_an_extension_that_depends_on_the_value_is_skipped_on_purpose(found, test, key):
    body = f"P.set(&Key::Item(1), &id); if {test} {{ keep(&env, &Key::Item(1)); }}"
    assert found("partly-extended", body, "P.has(&Key::Item(id));") == key


@pytest.mark.parametrize(("before", "key"), [("", ""), ("P.set(&Key::Count, &id);", "Seen")])
def test_a_repeated_call_that_changes_nothing_need_not_extend(found, before, key):
    seen = "&Key::Seen(id)"
    once = f"if P.has({seen}) {{ return; }} P.set({seen}, &true); keep(&env, {seen});"
    assert found("partly-extended", f"{before} {once}") == key


GUARD = "if T.has(&Key::Seen(id)) { panic!() } T.set(&Key::Seen(id), &true);"


@pytest.mark.parametrize(
    ("rest", "key"),
    [
        ("", "Seen"),
        ("T.extend_ttl(&Key::Seen(id), 9, 9);", "Seen?"),
        ("T.extend_ttl(&Key::Seen(id), 9, id as u32);", ""),
        ("T.remove(&Key::Seen(id));", ""),
        ("T.set(&Key::Seen(id), &false);", ""),
    ],
)
def test_a_temporary_guard_expires_unless_its_ttl_is_computed_or_it_is_a_lock(found, rest, key):
    assert found("guard-expires", f"{GUARD} {rest}") == key


def test_a_lock_that_drop_releases_is_not_lost_data(tmp_path):
    source = f"""{PRELUDE} struct Lock(Env);
    impl Lock {{ fn take(env: &Env) -> Lock {{
        if T.has(&Key::Next) {{ panic!() }} T.set(&Key::Next, &true); Lock(env.clone()) }} }}
    impl Drop for Lock {{ fn drop(&mut self) {{ let env = &self.0; T.remove(&Key::Next); }} }}
    #[contractimpl] impl C {{ pub fn a(env: Env) {{ let _lock = Lock::take(&env); }} }}"""
    (tmp_path / "c.rs").write_text(expanded(source))
    layout = design_from_source(tmp_path / "c.rs").layout()
    assert layout.keys["Next"].needed.text == "one call"
    assert not layout.file.findings


def test_a_fault_and_its_waiver_in_another_crate_of_the_workspace(tmp_path):
    files = {
        "app/Cargo.toml": 'package.name = "app"\ndependencies.base.path = "../base"',
        "app/src/lib.rs": "#[contractimpl] impl C { pub fn a(e: Env) { base::log(&e, 1) } }",
        "base/Cargo.toml": 'package.name = "base"',
        "base/src/lib.rs": expanded(f"""{PRELUDE}pub fn log(env: &Env, n: u64) {{
            let mut all: Vec<u64> = P.get(&Key::Count).unwrap_or(Vec::new(env));
            all.push_back(n); P.set(&Key::Count, &all); // splitlab: allow(never-extended) A bot.
        }}"""),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    file = design_from_source(tmp_path / "app").layout().file
    assert {(each.rule, each.place) for each in file.findings if each.key == "Count"} == {
        ("unbounded-growth", "../base/src/lib.rs:18"),
        ("never-extended", "../base/src/lib.rs:18"),
    }
    assert [(each.rule, each.key) for each in file.waivers] == [("never-extended", "Count")]


def test_a_call_needs_what_it_extends_without_a_test(tmp_path):
    tested = "if P.has(&Key::Fee) { keep(&env, &Key::Fee); }"
    calls = calls_of(tmp_path, contract("keep(&env, &Key::Fee);", tested))
    assert (calls["a"].get("needs"), calls["b"].get("needs")) == (["Fee"], None)


def calls_of(tmp_path, source):
    (tmp_path / "c.rs").write_text(expanded(source))
    layout = design_from_source(tmp_path / "c.rs").layout()
    return layout.file.workload["calls"]


def test_only_addresses_that_act_or_hold_are_users(tmp_path):
    calls = calls_of(
        tmp_path,
        """#[contracttype] enum Key { Reserve(Address), Feed(Address), Position(Address, Address) }
        #[contractimpl] impl Pool {
            pub fn list(env: Env, asset: Address, source: Address) {
                FeedClient::new(&env, &source).price();
                P.set(&Key::Reserve(asset), &0i128); P.set(&Key::Feed(source), &true); }
            pub fn supply(env: Env, from: Address, asset: Address) {
                from.require_auth(); P.set(&Key::Position(from, asset), &1i128); }
        }""",
    )
    assert calls["list"]["writes"] == ["Reserve(items)", "Feed(items)"]
    counts = sl.simulate(tmp_path / "c.rs", users=40, days=1).entries["name"].value_counts()
    assert (counts["Reserve"], counts["Position"]) == (5, 40 * 5)


def test_a_map_keyed_by_the_time_gains_an_item_each_time(tmp_path):
    log = """let mut log: Map<u64, u32> = P.get(&Key::List).unwrap_or_default();
    log.set(env.ledger().timestamp(), 1); P.set(&Key::List, &log);"""
    (tmp_path / "c.rs").write_text(contract(log))
    once, four_times = (
        sl.simulate(tmp_path / "c.rs", users=1, days=days).entries["bytes"].sum()
        for days in (1, 91)
    )
    assert four_times - once == 3 * (12 + 8)  # a u64 and a u32 each


def test_calls_come_after_what_they_need_and_removals_wait_to_be_scheduled(tmp_path):
    need = "let n: u64 = P.get(&Key::Item(id)).unwrap();"
    source = contract(
        f"{need} {PAY}", f"{need} P.remove(&Key::Item(id));", "P.set(&Key::Item(id), &id);"
    )
    calls = calls_of(tmp_path, source)
    assert [(name, call.get("times")) for name, call in calls.items()] == [
        ("__constructor", None),
        ("c", None),
        ("a", None),
        ("b", 0),
    ]
