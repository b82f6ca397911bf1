"""`sl.Env`: publicly reported cases, and what validators do outside the host."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stellar_sdk import StrKey, scval

import splitlab as sl
from splitlab.ledger.records import GONE, RESTORE

START, DAY = 1_000, 17_280
KEY, ONE = scval.to_symbol("Note"), scval.to_uint32(1)
ALICE, BOB = sl.account("alice"), sl.account("bob")


def filling(entry_bytes):
    """A value that makes KEY's entry this big."""
    return scval.to_bytes(bytes(entry_bytes - 76))


def write(env, tier="persistent", value=ONE, key=KEY):
    with env.call("write") as call:
        getattr(env, tier).set(key, value)
    return call


def extend(env, tier, extend_to, threshold=None):
    with env.call("extend") as call:
        threshold = extend_to if threshold is None else threshold
        getattr(env, tier).extend_ttl(KEY, threshold=threshold, extend_to=extend_to)
    return call


def keep_contract(env):
    env.extend_footprint_ttl([env.store.instance, env.store.code], extend_to=3_110_399)


@pytest.fixture
def env():
    return sl.Env("mainnet", ledger=START)


# Reported cases


def test_rent_matches_two_mainnet_receipts():
    env = sl.Env(ledger=63_560_749, fee_per_write_entry=2_500, fee_per_write_1kb=875)
    assert write(env, "persistent", filling(148)).rent == 249_209
    env.advance(ledgers=1)
    assert write(env, "temporary", filling(76)).rent == 3_070


def test_an_instance_holds_1634_pairs(env):
    key = scval.to_vec([scval.to_symbol("AllPairs")])
    pair = scval.to_address(StrKey.encode_contract(bytes(32)))
    assert write(env, "instance", scval.to_vec([pair] * 1_634), key).usage.entry_bytes == 65_508
    with pytest.raises(sl.Trap, match="65,548 B, over the limit of 65,536"):
        write(env, "instance", scval.to_vec([pair] * 1_635), key)
    assert len(env.instance.get(key).vec.sc_vec) == 1_634


def test_an_archived_flag_is_restored_by_has_and_a_temporary_one_is_absent(env):
    created = write(env)
    write(env, "temporary")
    keep_contract(env)
    env.advance(days=121)
    with env.call("check") as call:
        assert env.persistent.has(KEY)
        assert not env.temporary.has(KEY)
    assert call.rent == created.rent
    assert (call.usage.disk_read_entries, call.usage.write_entries) == (1, 1)
    trace = env.trace()
    assert [trace.ops[row] & (RESTORE | GONE) for row in trace.rows(call)] == [0, 0, RESTORE, GONE]


@pytest.mark.parametrize("extend_to", [3_110_400, 365 * DAY])
def test_past_the_maximum_a_temporary_entry_traps_and_a_persistent_one_is_clamped(env, extend_to):
    write(env)
    write(env, "temporary")
    extend(env, "temporary", 3_110_399)
    with pytest.raises(sl.Trap, match="Storage/InvalidAction"):
        extend(env, "temporary", extend_to)
    extend(env, "persistent", extend_to)
    assert env.persistent.get_ttl(KEY) == env.temporary.get_ttl(KEY) == 3_110_399


def test_a_year_of_temporary_storage_passes_under_sdk_test_settings():
    env = sl.Env("sdk-test")
    write(env, "temporary")
    extend(env, "temporary", 365 * DAY)
    assert env.temporary.get_ttl(KEY) == 365 * DAY


def test_a_ttl_is_not_a_deadline(env):
    write(env, "temporary")
    extend(env, "temporary", 100)
    assert env.temporary.get_ttl(KEY) == 17_279
    env.extend_footprint_ttl([env.temporary.entry(KEY)], extend_to=10**6, caller="anyone")
    assert env.temporary.get_ttl(KEY) == 10**6


def test_a_temporary_claim_is_there_on_its_last_ledger_and_then_gone(env):
    write(env, "temporary")
    for ledgers, expected in ((17_279, ONE), (1, None)):
        env.advance(ledgers=ledgers)
        with env.call("claim"):
            assert env.temporary.get(KEY) == expected


def test_a_year_of_code_rent_follows_the_rent_size_not_the_file():
    def xlm_a_year(rent_bytes):
        env = sl.Env(wasm_bytes=49_929, code_rent_bytes=rent_bytes)
        env.advance(ledgers=2_073_599)
        rent = 0
        for _ in range(5):
            with env.call("keep") as call:
                env.instance.extend_ttl(threshold=0, extend_to=73 * DAY)
            rent += call.code_rent
            env.advance(days=73)
        return round(rent / sl.XLM, 1)

    assert (xlm_a_year(1_188_527), xlm_a_year(49_929)) == (200.8, 8.4)


def test_a_threshold_equal_to_extend_to_pays_for_a_ttl_write_at_every_call():
    def rent_of_a_day(calls):
        env = sl.Env()
        write(env, value=filling(148))
        keep_contract(env)
        extend(env, "persistent", 2_100_000)
        start, rent = env.ledger, 0
        for call in range(1, calls + 1):
            env.advance(ledgers=start + DAY * call // calls - env.ledger)
            rent += extend(env, "persistent", 2_100_000).rent
        return rent

    assert rent_of_a_day(1) == 3_327
    assert round(rent_of_a_day(1_000) / 3_327) == 383


@pytest.mark.parametrize(("asset", "most"), [("USDC", 67), ("XLM", 87)])
def test_events_limit_the_recipients_of_one_call(asset, most):
    def pay(recipients):
        with env.call("pay"):
            for number in range(recipients):
                env.token.transfer(env.address, sl.account(f"payee {number}"), 1)

    env = sl.Env(asset=asset)
    with env.call("fund"):
        env.token.transfer(ALICE, env.address, 1_000)
    pay(most)
    with pytest.raises(sl.Trap, match="tx_max_contract_events_size_bytes"):
        pay(most + 1)
    assert env.token.balance(env.address) == 1_000 - most


# Limits: equal passes, and one step more fails


def big_key(env, size):
    env.persistent.has(scval.to_bytes(bytes(size - 52)))


def big_entry(env, size):
    env.persistent.set(KEY, filling(size))


def many_reads(env, entries):
    for number in range(entries - 2):  # the instance and the code count too
        env.temporary.has(scval.to_uint32(number))


def many_writes(env, entries):
    for number in range(entries):
        env.temporary.remove(scval.to_uint32(number))


def many_bytes(env, size):
    env.persistent.set(KEY, filling(65_536))
    env.temporary.set(KEY, filling(65_536))
    env.persistent.set(scval.to_symbol("More"), filling(size - 2 * 65_536))


def many_trustlines(env, entries):
    for number in range(entries):
        env.token.balance(sl.account(str(number)))


@pytest.mark.parametrize(
    ("setting", "action", "most", "step"),
    [
        ("contract_data_key_size_bytes", big_key, 248, 4),
        ("contract_data_entry_size_bytes", big_entry, 65_536, 4),
        ("tx_max_footprint_entries", many_reads, 400, 1),
        ("tx_max_write_ledger_entries", many_writes, 200, 1),
        ("tx_max_write_bytes", many_bytes, 132_096, 4),
        ("tx_max_disk_read_entries", many_trustlines, 200, 1),
    ],
)
def test_a_limit(env, setting, action, most, step):
    with env.call("at the limit"):
        action(env, most)
    with pytest.raises(sl.Trap) as failure, env.call("over the limit"):
        action(env, most + step)
    assert failure.value.code == setting
    unlimited = sl.Env(limits=False)
    with unlimited.call("over the limit"):
        action(unlimited, most + step)


def test_restoring_counts_toward_the_bytes_read_from_disk():
    env = sl.Env(tx_max_disk_read_bytes=1_000)
    keep_contract(env)
    write(env, value=filling(1_004))
    env.advance(days=121)
    with pytest.raises(sl.Trap, match="tx_max_disk_read_bytes"), env.call("read"):
        env.persistent.get(KEY)
    assert env.persistent.get_ttl(KEY) < 0


def test_the_code_limit_is_on_the_whole_entry():
    assert sl.Env(wasm_bytes=130_972).store.code.size == 131_072
    with pytest.raises(sl.InputError, match="130,972"):
        sl.Env(wasm_bytes=130_973)


# Rollback

TIERS = st.sampled_from(["persistent", "temporary", "instance"])
OPERATIONS = st.lists(st.tuples(st.sampled_from("swrxt"), TIERS, st.integers(0, 2)), max_size=8)


def perform(env, operations):
    for kind, tier, number in operations:
        storage, key = getattr(env, tier), scval.to_uint32(number)
        if kind in "sw":
            storage.set(key, filling(80 + 40 * number * (kind == "w")))
        elif kind == "r":
            storage.remove(key)
        elif kind == "t":
            env.token.transfer(ALICE, env.address, number)
        elif storage.has(key):
            storage.extend_ttl(*[key] * (tier != "instance"), threshold=10**6, extend_to=3 * 10**6)


def state(env):
    entries = filter(env.store.exists, env.store.entries)
    ours = (entry for entry in entries if entry.family.kind != "classic")
    held = env.token.balance(ALICE)
    return held, {entry.id: (entry.stored, entry.size, entry.live_until) for entry in ours}


@given(OPERATIONS, st.sampled_from([0, 2, 100, 200]), OPERATIONS)
@pytest.mark.parametrize("ending", [sl.Trap("Refused"), KeyError("a bug"), None])
def test_a_failed_or_simulated_call_changes_nothing_and_is_free(ending, before, days, undone):
    env = sl.Env()
    with env.call("before"):
        perform(env, before)
    env.advance(days=days)
    expected = state(env)
    if ending:
        with pytest.raises(type(ending)), env.call("fails") as call:  # noqa: PT012
            perform(env, undone)
            raise ending
    else:
        with env.simulating(), env.call("view") as call:
            perform(env, undone)
    assert (state(env), call.fee) == (expected, 0)


def test_looking_from_outside_a_call_restores_nothing(env):
    write(env)
    env.advance(days=121)
    assert (env.persistent.has(KEY), env.persistent.get(KEY)) == (True, ONE)
    assert env.persistent.get_ttl(KEY) == 2_073_599 - 121 * DAY


# Operations from outside the contract


def test_an_outside_extension_skips_archived_entries_and_pays_only_rent(env):
    write(env)
    env.advance(days=121)
    write(env, "temporary", filling(1_024))
    entries = [env.persistent.entry(KEY), env.temporary.entry(KEY), env.persistent.entry(ONE)]
    call = env.extend_footprint_ttl(entries, extend_to=17_279 + 2_430)
    assert (call.rent, call.storage_fee, call.event_fee) == (1_000 + 1_250 + 21, 0, 0)
    assert env.persistent.get_ttl(KEY) < 0


def test_an_outside_extension_past_the_maximum_is_malformed_not_clamped(env):
    with pytest.raises(sl.Trap, match="Malformed"):
        env.extend_footprint_ttl([env.store.instance], extend_to=3_110_400)


def test_restoring_a_live_or_missing_entry_pays_only_the_entry_fees(env):
    write(env)
    call = env.restore_footprint([env.persistent.entry(KEY), env.persistent.entry(ONE)])
    assert (call.rent, call.storage_fee) == (0, 2 * (781 + 1_250))


def test_a_temporary_entry_cannot_be_restored(env):
    write(env, "temporary")
    with pytest.raises(sl.Trap, match="Malformed"):
        env.restore_footprint([env.temporary.entry(KEY)])


# Signatures


@pytest.mark.parametrize(("signer", "size", "reads"), [(BOB, 76, 1), (sl.contract("c"), 72, 0)])
def test_each_signature_leaves_a_nonce(env, signer, size, reads):
    with env.call("twice") as call:
        env.sign(signer)
        env.sign(signer, live_until=START + 20_000)
    nonces = [(e.size, e.live_until) for e in env.store.entries if e.family.kind == "nonce"]
    assert nonces == [(size, START + 17_279), (size, START + 20_000)]
    assert call.usage.disk_read_entries == reads


def test_a_signature_cannot_outlast_the_maximum_ttl(env):
    with pytest.raises(sl.Trap, match="Auth/InvalidAction"), env.call("signed"):
        env.sign(BOB, live_until=START + 3_110_400)


@pytest.mark.parametrize(("signed", "writes"), [(False, 0), (True, 1)])
def test_authorisation_is_free_unless_it_is_signed(signed, writes):
    env = sl.Env(signed=signed)
    with env.call("auth") as call:
        env.require_auth(ALICE)
    assert call.usage.write_entries == writes


# Misuse


def limited(env):
    env.instance.extend_ttl_with_limits(extend_to=1, min_extension=0, max_extension=1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda env: env.persistent.set(KEY, 5), "expected an SCVal"),
        (lambda env: env.persistent.get("Note"), "expected an SCVal"),
        (lambda env: env.instance.extend_ttl(threshold=-1, extend_to=5), "from 0 to"),
        (lambda env: env.advance(ledgers=1), "only between calls"),
        (write, "cannot start while"),
        (limited, "needs protocol 26"),
    ],
)
def test_misuse_inside_a_call_is_explained_and_the_ledger_goes_on(misuse, message):
    env = sl.Env(protocol_version=25)
    with pytest.raises(sl.InputError, match=message), env.call("outer"):
        misuse(env)
    assert write(env).ok


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda env: env.persistent.set(KEY, ONE), "inside `with env.call"),
        (lambda env: env.instance.remove(KEY), "inside `with env.call"),
        (lambda env: env.token.transfer(ALICE, BOB, 1), "inside `with env.call"),
        (lambda env: env.advance(days=-1), "only moves forward"),
        (lambda env: env.advance(ledgers=2**32), "must be from 0 to"),
        (lambda env: sl.Env(asset="TOO_LONG_A_CODE"), "1 to 12 letters or digits"),
    ],
)
def test_misuse_outside_a_call_is_explained(env, misuse, message):
    with pytest.raises(sl.InputError, match=message):
        misuse(env)
