"""Changes between layouts, held against what the ledger does with the old entries."""

import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import splitlab as sl
from splitlab.layout import types
from splitlab.layout.compare_types import type_differences
from splitlab.layout.syntax import Types
from tests.designs import design, text

SAFE, TRAP, SILENT, ORPHAN = "safe", "trapping", "silent", "orphaning"
ROOT = Path(__file__).parents[2]
INPUTS = ROOT / "tests" / "inputs"


def holding(definition, key="K::Item(u64)", type="T"):
    return f"""
    types.T = {definition}
    keys.Item = {{ key = "{key}", type = "{type}", tier = "persistent" }}
    """


def worst(old, new, sdk=None):
    upgrade = sl.diff(design(old), design(new), sdk=sdk)
    effect = upgrade.changes["effect"].iloc[0]
    assert upgrade.breaking == (effect != SAFE) == bool(len(upgrade.migrations))
    return effect


def test_a_struct_that_keys_a_map_cannot_gain_even_an_optional_field():
    old, new = '{a="u32"}', '{a="u32", c="Option<u32>"}'
    assert worst(holding(old, type="Map<u32, T>"), holding(new, type="Map<u32, T>"), 28) == SAFE
    assert worst(holding(old, type="Map<T, u32>"), holding(new, type="Map<T, u32>"), 28) == SILENT


@pytest.mark.parametrize(
    ("type", "tier", "effect"),
    [("u32", "persistent", SILENT), ("i128", "persistent", TRAP), ("i128", "temporary", SAFE)],
)
def test_an_added_key_that_encodes_like_an_old_one_reads_its_entries(type, tier, effect):
    old = holding('"u32"')
    added = f'keys.Twin = {{ key = "Other::Item(u64)", type = "{type}", tier = "{tier}" }}'
    assert worst(old, old + added) == effect


# The old and the new type; the effect on a value under SDK 27 and 28; and on a key.
CHANGES = [
    ('{a="u32", b="u64"}', '{b="u64", a="u32"}', SAFE, SAFE, SAFE),
    ('{a="u32", b="u64"}', '{a="u32", b="u64", c="Option<u32>"}', TRAP, SAFE, ORPHAN),
    ('{a="u32"}', '{c="Option<u32>", a="u32"}', TRAP, SAFE, ORPHAN),
    ('{a="u32"}', '{a="u32", c="u32"}', TRAP, TRAP, ORPHAN),
    ('{a="u32"}', '{a="u32", c="Val"}', TRAP, SAFE, ORPHAN),
    ('{a="u32", b="u64"}', '{a="u32"}', TRAP, SAFE, ORPHAN),
    ('{a="u32"}', '{z="u32"}', TRAP, TRAP, ORPHAN),
    ('{a="Option<u32>"}', '{z="Option<u32>"}', TRAP, SILENT, ORPHAN),
    ('{a="u32"}', '{a="u64"}', TRAP, TRAP, ORPHAN),
    ('{a="u32"}', '{a="Option<u32>"}', SAFE, SAFE, SAFE),
    ('{a="Option<u32>"}', '{a="u32"}', TRAP, TRAP, ORPHAN),
    ('["A", "B"]', '["B", "New", "A"]', SAFE, SAFE, SAFE),
    ('["A", "B"]', '["A", "C"]', TRAP, TRAP, ORPHAN),
    ('["A(u32)"]', '["A(u32, u32)"]', TRAP, TRAP, ORPHAN),
    ("{A=0, B=1}", "{A=0, Bee=1}", SAFE, SAFE, SAFE),
    ("{A=0, B=1}", "{A=1, B=0}", SILENT, SILENT, SILENT),
    ("{A=0, B=1}", "{A=0}", TRAP, TRAP, ORPHAN),
    ("{A=0, B=1}", '["A", "B"]', TRAP, TRAP, ORPHAN),
    ('"(u32, u32)"', '"(u32, u32, Option<u32>)"', TRAP, TRAP, ORPHAN),
    ('"BytesN<32>"', '"Bytes"', SAFE, SAFE, SAFE),
    ('"Bytes"', '"BytesN<32>"', TRAP, TRAP, ORPHAN),
    ('{kids="Vec<T>"}', '{kids="Vec<T>", n="Option<u32>"}', TRAP, SAFE, ORPHAN),
]


@pytest.mark.parametrize(("old", "new", "strict", "lenient", "in_key"), CHANGES)
def test_a_change_of_type(old, new, strict, lenient, in_key):
    for nested in ("T", "Map<u32, Vec<Option<(u32, T)>>>"):
        layouts = holding(old, type=nested), holding(new, type=nested)
        assert [worst(*layouts, sdk) for sdk in (20, 27, 28, None)] == [
            strict,
            strict,
            lenient,
            strict,
        ]
    layouts = (holding(each, "K::Item(T)", "u32") for each in (old, new))
    assert worst(*layouts, 28) == in_key


def keyed(**shapes):
    return "\n".join(
        f"keys.{name} = {{ key = '{shape}', type = 'u32', tier = 'persistent' }}"
        for name, shape in shapes.items()
    )


@pytest.mark.parametrize(
    ("old", "new", "effect", "action"),
    [
        (keyed(A="K::A", B="K::B"), keyed(B="K::B", New="K::New", A="K::A"), SAFE, None),
        (keyed(A="K::A(u64)"), keyed(Other='("A", u64)'), SAFE, None),
        (keyed(A="K::A(u64)"), keyed(B="K::B(u64)"), ORPHAN, "move"),
        (keyed(A="K::A(u64)"), keyed(A="K::A(u32)"), ORPHAN, "move"),
        (keyed(A="K::A(u64)"), keyed(A="K::A(u64, u32)"), ORPHAN, "move"),
        (keyed(A="K::A", B="K::B"), keyed(A="K::A"), ORPHAN, "remove"),
        (keyed(A="K::A"), keyed(A="K::A").replace("persistent", "instance"), ORPHAN, "move"),
        (keyed(A="0u32", B="1u32"), keyed(A="1u32", B="0u32"), SILENT, "move"),
        (keyed(A="K::A(x: u32, y: u32)"), keyed(A="K::A(y: u32, x: u32)"), SILENT, "move"),
        (keyed(A="K::A"), keyed(A="K::A").replace("u32", "u64"), TRAP, "rewrite"),
    ],
)
def test_a_change_of_key(old, new, effect, action):
    assert worst(old, new) == effect
    assert set(sl.diff(design(old), design(new)).migrations["action"]) == {action} - {None}


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_a_layout_does_not_differ_from_itself(contract):
    same = sl.diff(contract, contract)
    assert same.changes.empty
    assert same.house_rules["kept"].all()


@st.composite
def definitions(draw):
    """`T`, and the type `U` that it may hold."""

    def definition(leaves):
        leaf = st.sampled_from(leaves)
        type_ = leaf | st.builds(
            str.format, st.sampled_from(["Option<{}>", "Vec<{}>", "({},)"]), leaf
        )
        names = st.sampled_from("ab")
        return st.one_of(
            type_,
            st.dictionaries(names, type_, min_size=1),
            st.dictionaries(names, type_, min_size=1).map(
                lambda variants: [f"{name}({held})" for name, held in variants.items()]
            ),
            st.lists(st.integers(0, 2), min_size=1, max_size=2, unique=True).map(
                lambda numbers: dict(zip("ab", numbers, strict=False))
            ),
        )

    old = {"T": draw(definition(["u32", "U"])), "U": draw(definition(["u32", "u64"]))}
    changed = draw(st.sampled_from("TU"))
    return old, old | {changed: draw(definition(["u32", "U" if changed == "T" else "u64"]))}


def examples(type_):
    """Enough values to reach every branch of a type."""
    match type_:
        case types.Option():
            return [None, *examples(type_.some)]
        case types.VecOf():
            return [[], *([item] for item in examples(type_.item))]
        case types.Tuple():
            return [(item,) for item in examples(type_.items[0])]
        case types.Struct():
            fields = type_.fields.items()
            return [type_.new({name: value}) for name, t in fields for value in examples(t)]
        case types.Enum():
            return [(name, v) for name, (t,) in type_.variants.items() for v in examples(t)]
        case types.IntEnum():
            return list(type_.numbers)
    return [0, 7]


@settings(max_examples=400)
@given(definitions(), st.sampled_from([27, 28]))
def test_a_change_is_trapping_exactly_when_some_old_value_traps(both, sdk):
    old, new = (Types(each).named("T") for each in both)
    traps = not all(new.accepts(old.encode(value), sdk) for value in examples(old))
    assert traps == any(each.effect(sdk) == TRAP for each in type_differences(old, new, "value"))


def migration(old, new, entries):
    return sl.diff(design(old), design(new), entries=entries).migrations.iloc[0]


def test_a_rewrite_pays_for_its_writes_and_its_added_bytes():
    # 56 + key 36 + a map of 12, with 20 B for `a` and 16 B for `c`: 124 B become 140 B.
    growth = -(-16 * 1_000 * 2_073_600 // (1_024 * 1_215))
    layouts = holding('{a="u32"}'), holding('{a="u32", c="Option<u32>"}')

    def transaction(entries):
        return entries * (growth + 1_250) + -(-entries * 140 * 437 // 1_024)

    cost = migration(*layouts, 450)
    assert (cost.transactions, cost.fee) == (3, 2 * transaction(200) + transaction(50))
    assert migration(*layouts, 10**9).fee == 10**9 // 200 * transaction(200)
    assert migration(*layouts, 0).fee == 0


def test_a_move_pays_for_a_new_entry_and_two_writes():
    cost = migration(keyed(A="K::A"), keyed(A="K::B"), 1_000)
    rent = -(-88 * 1_000 * 2_073_600 // (1_024 * 1_215)) + 1_250 + 21
    assert (cost.entries, cost.fee) == (1, rent + 2 * 1_250 + -(-88 * 437 // 1_024))


def test_a_move_to_the_instance_says_when_the_entries_cannot_fit():
    old = keyed(A="K::A(u64)")
    cost = migration(old, old.replace("persistent", "instance"), 10_000)
    assert cost.entries == (65_536 - 108) // 44
    assert "Only 1,487" in cost.how


RULES = "house_rules = { append_only = true, frozen_keys = 2, bump_version = true }"


@pytest.mark.parametrize(
    ("order", "version", "kept"),
    [
        ("ABCD", 2, [True, True, True]),
        ("ABCD", 1, [True, True, False]),
        ("ABDC", 2, [False, True, True]),
        ("BAC", 2, [False, False, True]),
        ("ABC", 1, [True, True, True]),
    ],
)
def test_house_rules_stand_apart_from_what_breaks(order, version, kept, cli, tmp_path):
    for name, names, number in (("old", "ABC", 1), ("new", order, version)):
        layout = text(keyed(**{n: f"K::{n}" for n in names}), f"version = {number}\n{RULES}")
        (tmp_path / f"{name}.toml").write_text(layout)
    files = tmp_path / "old.toml", tmp_path / "new.toml"
    assert list(sl.diff(*files).house_rules["kept"]) == kept
    assert cli("diff", *files).exit_code == 0
    assert cli("diff", *files, "--house-rules").exit_code == (not all(kept))


def test_an_added_option_through_the_command(cli, tmp_path):
    old, new = tmp_path / "old.toml", tmp_path / "new layout.toml"
    old.write_text(text(holding('{a="u32", b="u32"}')))
    new.write_text(text(holding('{a="u32", b="u32", c="Option<u32>"}')))
    codes = [cli("diff", old, new, *sdk).exit_code for sdk in ([], ["--sdk", 27], ["--sdk", 28])]
    assert codes == [1, 1, 0]
    [change] = json.loads(cli("diff", old, new, "--json").output)["changes"]
    assert (change["key"], change["place"], change["effect"]) == ("Item", "T.c", TRAP)
    for wrong, cause in (
        ([old, tmp_path / "gone.toml"], "gone.toml"),
        ([old, new, "--sdk", 19], "20"),
        ([old, new, "--entries", -1], "entries"),
        ([old, new, "--new-variant", "v7"], "v7"),
    ):
        result = cli("diff", *wrong)
        assert (result.exit_code, cause in result.output) == (2, True)


def test_v5_streams_under_v6_code():
    upgrade = sl.diff("stream", "stream", old_variant="v5")
    assert list(upgrade.changes.query("effect != 'safe'")["place"]) == ["Stream.memo"]
    assert upgrade.house_rules["kept"].all()
    reads = sl.rehearse("stream", "stream", old_variant="v5", streams=3)
    streams = reads.query("key == 'Stream'")
    assert streams[["sdk", "outcome", "entries"]].values.tolist() == [
        [27, "traps", 3],
        [28, "reads", 3],
    ]
    assert streams["detail"].iloc[1] == "memo = None"
    assert set(reads.query("key != 'Stream'")["outcome"]) == {"reads"}


@pytest.mark.parametrize(("sdk", "error"), [(27, "ConversionError"), (28, None)])
def test_a_withdrawal_after_the_upgrade(sdk, error):
    streams, (ann, bob) = sl.deploy("stream", variant="v5"), map(sl.account, ("ann", "bob"))
    streams.init(ann)
    streams.approve(ann, sl.DAY)
    streams.create_stream(ann, bob, sl.DAY, 1, streams.now, streams.now, streams.now + sl.DAY)
    streams.env.advance(days=1)
    sl.upgrade(streams, "stream", variant="v6", sdk=sdk)
    assert streams.withdraw(bob, 0).error == error


def test_a_rehearsal_finds_renamed_keys_absent():
    reads = sl.rehearse(design(keyed(A="K::A")), design(keyed(A="K::B")), sdk=28)
    assert reads[["key", "outcome"]].values.tolist() == [["A", "absent"]]


def test_keys_that_are_partly_assumed_are_named():
    unsure = design('keys.A = { type = "Val", tier = "persistent", assumed = "its type" }')
    assert "may not show: A." in repr(sl.diff(unsure, unsure))


def test_rust_sources_can_be_compared(cli, tmp_path):
    source = """
    #[contracttype] pub struct Item { pub a: u32, %s }
    #[contracttype] pub enum DataKey { Item(u64) }
    #[contractimpl] impl Shop {
        pub fn put(env: Env, id: u64, item: Item) {
            env.storage().persistent().set(&DataKey::Item(id), &item);
        }
    }"""
    old, new = tmp_path / "old.rs", tmp_path / "new.rs"
    old.write_text(source % "")
    new.write_text(source % "pub c: Option<u32>")
    assert [cli("diff", old, new, "--sdk", sdk).exit_code for sdk in (27, 28)] == [1, 0]


def test_storage_that_could_not_be_read_gets_no_verdict(cli):
    files = INPUTS / "macro_old.rs", INPUTS / "macro_new.rs"
    result = cli("diff", *files)
    assert (result.exit_code, "macro_old.rs:" in result.output) == (2, True)
    for ask in (sl.diff, sl.rehearse):
        for sides in ((files[0], "stream"), ("stream", files[1])):
            with pytest.raises(sl.InputError, match="could not be read"):
                ask(*sides)


def test_an_upgrade_runs_no_constructor(cli, tmp_path):
    old, new = INPUTS / "rate_old.rs", INPUTS / "rate_new.rs"
    upgrade = sl.diff(old, new)
    assert upgrade.changes[["key", "effect"]].values.tolist() == [["Rate", TRAP]]
    assert "pay requires it, but only __constructor writes it" in repr(upgrade)
    assert list(upgrade.migrations["action"]) == ["write"]
    assert set(sl.rehearse(old, new).query("key == 'Rate'")["outcome"]) == {"traps"}
    assert cli("diff", old, new).exit_code == 1

    with_default = tmp_path / "default.rs"
    with_default.write_text(new.read_text().replace(".unwrap()", ".unwrap_or(3)"))
    assert sl.diff(old, with_default).safe
    assert "start absent, unlike in a new deployment: Rate." in sl.diff(old, with_default).headline
    assert sl.diff(with_default, new).safe


def with_calls(*calls, **shapes):
    return design("\n".join([keyed(**shapes), "[workload.calls]", *calls]))


NEEDS, SETUP = 'pay.needs = "Rate"', 'setup.writes = "Rate"'


@pytest.mark.parametrize(
    ("calls", "said"),
    [
        ([SETUP, NEEDS], "only setup writes it"),
        (['__constructor.writes = "Rate"', NEEDS], "only __constructor"),
        (['begin = { writes = "Rate", initialiser = true }', NEEDS], "only begin"),
        ([SETUP, NEEDS, 'pay.writes = "Rate"'], "only setup"),
        ([SETUP, NEEDS, 'set_rate.writes = "Rate"'], "absent until set_rate writes it"),
        (['setup = { writes = "Rate", initialiser = false }', NEEDS], None),
        ([SETUP, 'pay.reads = "Rate"'], None),
        (['set_rate.writes = "Rate"', NEEDS], None),
    ],
)
def test_a_key_that_an_initialiser_writes(calls, said):
    old = with_calls('setup.writes = "A"', A="K::A")
    new = with_calls(*calls, A="K::A", Rate="K::Rate")
    upgrade = sl.diff(old, new)
    assert upgrade.breaking == bool(said) == ("traps" in set(sl.rehearse(old, new)["outcome"]))
    assert (said or "Not breaking") in repr(upgrade)
    assert sl.diff(new, new).safe


def test_a_key_that_was_optional_and_is_now_required_may_be_absent():
    old = with_calls('set_rate.writes = "Rate"', 'pay.reads = "Rate"', Rate="K::Rate")
    assert sl.diff(old, with_calls(SETUP, NEEDS, Rate="K::Rate")).breaking


BOOK = """
#[contracttype] enum Key { Admin, Fee, Order(u64), Extra, Note(u64) }
#[contractimpl] impl Book {
    pub fn initialize(env: Env, admin: Address) {
        if env.storage().instance().has(&Key::Admin) { panic!() }
        env.storage().instance().set(&Key::Admin, &admin); /*initialize*/
    }
    pub fn set_fee(env: Env, fee: u32) { env.storage().instance().set(&Key::Fee, &fee); }
    pub fn place(env: Env, id: u64, price: i128) {
        let fee: u32 = env.storage().instance().get(&Key::Fee).unwrap_or(0);
        env.storage().persistent().set(&Key::Order(id), &price); /*place*/
    }
    pub fn fill(env: Env, id: u64) {
        let price: i128 = env.storage().persistent().get(&Key::Order(id)).unwrap(); /*fill*/
    } /*more*/
}
"""
SET_EXTRA = "env.storage().instance().set(&Key::Extra, &true);"
GET_EXTRA = "let extra: bool = env.storage().instance().get(&Key::Extra).unwrap();"
SET_NOTE = "env.storage().persistent().set(&Key::Note(id), &1u32);"
GET_NOTE = "let note: u32 = env.storage().persistent().get(&Key::Note(id)).unwrap();"
DROP_EXTRA = "env.storage().instance().remove(&Key::Extra);"


def new_call(body):
    return f"pub fn prepare(env: Env, id: u64) {{ {body} }}"


@pytest.mark.parametrize(
    ("edits", "exit_code", "said"),
    [
        ({"/*fill*/": GET_EXTRA, "/*more*/": new_call(SET_EXTRA)}, 1, "absent until prepare"),
        ({"/*fill*/": GET_EXTRA}, 1, "fill requires it, but no call creates it"),
        ({"/*fill*/": GET_NOTE, "/*place*/": SET_NOTE}, 1, "place did not write it before"),
        ({"unwrap_or(0)": "unwrap()"}, 1, "place requires it, and it is absent until set_fee"),
        ({"has(&Key::Admin)": "has(&Key::Extra)", "/*initialize*/": SET_EXTRA}, 1, "write Admin"),
        ({"let price: i128": "let price: u32"}, 2, "is read as u32 here"),
        ({"/*fill*/": GET_NOTE, "/*more*/": new_call(SET_NOTE)}, 0, "Not breaking"),
        ({"/*fill*/": GET_EXTRA + DROP_EXTRA, "/*more*/": new_call(SET_EXTRA)}, 0, "Not breaking"),
        ({"/*place*/": SET_NOTE, "/*more*/": new_call(GET_NOTE)}, 0, "Not breaking"),
    ],
)
def test_what_new_source_counts_on(tmp_path, edits, exit_code, said):
    old, new, source = tmp_path / "old.rs", tmp_path / "new.rs", BOOK
    for before, after in edits.items():
        source = source.replace(before, after)
    old.write_text(BOOK)
    new.write_text(source)
    upgrade = sl.diff(old, new)
    assert upgrade.exit_code == exit_code
    assert said in repr(upgrade)
    assert sl.diff(new, new).safe


def test_writing_a_missing_key_pays_for_one_new_entry():
    old, new = with_calls(A="K::A"), with_calls(SETUP, NEEDS, A="K::A", Rate="K::Rate")
    rent = -(-88 * 1_000 * 2_073_600 // (1_024 * 1_215)) + 1_250 + 21
    assert list(sl.diff(old, new).migrations["fee"]) == [rent + 1_250 + -(-88 * 437 // 1_024)]


@pytest.mark.parametrize("new_type", ["u32", "u64"])
def test_a_guessed_type_decides_nothing(new_type):
    old = 'keys.A = { type = "u32", tier = "persistent", guessed = ["type"] }'
    new = old.replace("u32", new_type)
    upgrade = sl.diff(design(old), design(new))
    assert (upgrade.breaking, upgrade.safe, upgrade.exit_code) == (False, False, 2)
    assert "No verdict" in upgrade.headline
    assert sl.diff(design(old), design(new.replace("persistent", "instance"))).exit_code == 1


def test_two_keys_whose_variants_are_swapped(tmp_path):
    shop, swapped = ROOT / "notebooks/layouts/shop.toml", tmp_path / "swapped.toml"
    written = shop.read_text().replace("::Price", "::?").replace("::Stock", "::Price")
    swapped.write_text(written.replace("::?", "::Stock"))
    changes = sl.diff(shop, swapped).changes
    assert changes[["key", "effect"]].values.tolist() == [["Price", TRAP], ["Stock", TRAP]]
    reads = sl.rehearse(shop, swapped, sdk=28).set_index("key")
    assert list(reads["outcome"][["Price", "Stock"]]) == ["traps", "traps"]
    assert reads["detail"]["Price"].startswith("as Stock")


def random_keys(random, like=None):
    """Keys with distinct variants. Each of `like`'s is mostly kept, so that diffs are mixed."""
    choices = {
        "arguments": ["", "(u32)", "(u64)", "(u32, Address)"],
        "type": ["u32", "u64", "Option<u32>", "Short", "Long"],
        "tier": ["persistent", "persistent", "instance"],
    }
    variants = list("ABCDE") if not like or random.random() < 0.5 else random.sample("ABCDE", 5)
    return {
        name: {"variant": variant}
        | {
            part: like[name][part]
            if name in (like or ()) and random.random() < 0.8
            else random.choice(of)
            for part, of in choices.items()
        }
        for name, variant in zip("ABCDE", variants, strict=True)
        if random.random() < 0.8
    }


def as_design(keys):
    lines = [
        f'{name} = {{ key = "K::{variant}{arguments}", type = "{type_}", tier = "{tier}" }}'
        for name, (variant, arguments, type_, tier) in ((n, k.values()) for n, k in keys.items())
    ]
    structs = 'types.Short = { a = "u32" }\ntypes.Long = { a = "u32", b = "Option<u64>" }'
    return design("\n".join([structs, "[keys]", *lines]))


def test_diff_and_rehearse_agree_on_every_key():
    outcomes, seen = {TRAP: "traps", SILENT: "misread", ORPHAN: "absent", SAFE: "reads"}, set()
    for seed in range(150):
        random = Random(seed)
        keys = random_keys(random)
        old, new = as_design(keys), as_design(random_keys(random, keys))
        sdk = random.choice((27, 28))
        effects = sl.diff(old, new, sdk=sdk).changes.groupby("key")["effect"].first()
        reads = sl.rehearse(old, new, sdk=sdk, users=1, days=1)
        assert set(reads["key"]) == set(keys)
        for name, outcome in reads[["key", "outcome"]].to_numpy():
            # The rehearsal's options are all present, and only an absent one would trap.
            may_trap = keys[name]["type"] == "Option<u32>" and effects.get(name) == TRAP
            assert outcome == outcomes[effects.get(name, SAFE)] or may_trap, (seed, name)
            seen.add(outcome)
    assert seen == set(outcomes.values())


@pytest.mark.parametrize(
    "ask",
    [
        lambda: sl.diff("stream", None),
        lambda: sl.diff("stream", "stream", sdk="latest"),
        lambda: sl.diff("stream", "stream", sdk=27.5),
        lambda: sl.diff("stream", "stream", entries=[1]),
        lambda: sl.diff("stream", "stream", old_variant=["v5"]),
        lambda: sl.diff("stream", "stream", network="moon"),
        lambda: sl.rehearse("stream", "stream", sdk=0),
        lambda: sl.rehearse("stream", "stream", new_varient="v6"),
        lambda: sl.upgrade("stream", "stream"),
    ],
)
def test_a_bad_argument_is_one_message(ask):
    with pytest.raises(sl.InputError):
        ask()


def test_the_answer_fits_a_terminal_and_takes_numbers_as_typed(cli):
    printed = cli("diff", "stream", "stream", "--old-variant", "v5", "--entries", "10,000").stdout
    assert "Migrating Stream costs 28.21 XLM" in printed
    assert max(map(len, printed.splitlines())) <= 100
    assert len(printed.splitlines()) <= 42
