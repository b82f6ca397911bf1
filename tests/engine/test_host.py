"""Compiled contracts on the real host. The engine itself compares every call with the host."""

import sys

import pytest
from stellar_sdk import Account, Keypair, TransactionBuilder, scval
from stellar_sdk import xdr as sdk

import splitlab as sl
from splitlab.engine import binding, validator, xdr
from splitlab.layout.scvals import strkey, to_scval
from splitlab.layout.values import Tag
from splitlab.protocol import fees
from tests.engine import CONTRACTS, LOYALTY, VAULT, needs_host

pytestmark = needs_host

ALICE, BOB, SHOP = map(sl.account, ("alice", "bob", "shop"))
EVERYTHING = {
    "colour": "Blue",
    "shapes": ["Point", ("Line", 3, -4)],
    "pair": (2**63, True),
    "labels": {"b": "é", "a": ""},
    "maybe": None,
    "hash": b"1234",
    "wide": -(2**200),
    "who": ALICE,
}


@pytest.fixture
def host():
    return sl.Host()


@pytest.fixture
def vault(host):
    return host.deploy(VAULT, SHOP, host.token("USDC"))


def test_the_instance_fills_at_the_1485th_member(host):
    club = host.deploy(LOYALTY, SHOP)
    joins = [club.join(sl.account(f"member {n}")) for n in range(1_485)]
    assert (joins[0].usage.entry_bytes, joins[1].rent) == (260, 414_605)
    assert all(call.ok for call in joins[:-1])
    assert joins[-1].error == "contract_data_entry_size_bytes"
    assert "65,556 B" in joins[-1].detail
    assert club.points(sl.account("member 1484")).error  # it changed nothing


def test_a_bonus_is_refused_on_day_29_and_paid_again_on_day_31(host):
    club = host.deploy(LOYALTY, SHOP)
    club.join(ALICE)
    club.claim_bonus(ALICE)
    host.advance(days=29)
    refused = club.claim_bonus(ALICE)
    assert refused.error == "WasmVm/InvalidAction"
    assert refused.detail == "loyalty panicked after reading Claimed(alice)"
    assert "read Claimed(alice) in temporary storage" in repr(refused)
    assert "UnreachableCodeReached" in repr(refused)
    host.advance(days=2)
    assert club.claim_bonus(ALICE).on_host.without_expiry == "fails with WasmVm/InvalidAction"
    assert club.points(ALICE).result == 1_000


@pytest.mark.parametrize(("bookings", "error"), [(200, None), (201, "tx_max_write_ledger_entries")])
def test_a_loop_over_entries_fails_after_200(host, bookings, error):
    seats = host.deploy(CONTRACTS / "seats.wasm")
    for _ in range(bookings):
        seats.book(ALICE)
    call = seats.release_all()
    assert (call.usage.write_entries, call.error) == (bookings, error)


def test_extending_a_missing_entry_traps(host):
    for call in (
        host.deploy(CONTRACTS / "scores.wasm").record(ALICE, 1),
        host.deploy(CONTRACTS / "tally.wasm").count(ALICE),
    ):
        assert (call.error, call.fee, call.caller) == ("Storage/MissingValue", 0, ALICE)


def test_values_of_every_kind_come_back_as_they_went(vault):
    assert vault.echo(EVERYTHING).result == EVERYTHING
    other = EVERYTHING | {"maybe": 2**128 - 1, "who": vault, "shapes": [], "colour": "Red"}
    assert vault.echo(value=other).result == other


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"colour": "Bleu"}, r"value\.colour: unknown Colour 'Bleu'; did you mean 'Blue'"),
        ({"shapes": [("Line", 1)]}, r"value\.shapes\[0\]: write this variant as \('Line', u32"),
        ({"shapes": [("Line", -1, 0)]}, r"value\.shapes\[0\]\.Line\[0\]: expected u32, not -1"),
        ({"shapes": "Point"}, r"value\.shapes: expected Vec<Shape>"),
        ({"pair": (1, 1)}, r"value\.pair\[1\]: expected bool, not 1"),
        ({"pair": (1.5, True)}, r"value\.pair\[0\]: expected u64, not 1\.5"),
        ({"labels": {"a b": ""}}, r"value\.labels, a key: the symbol 'a b' must be"),
        ({"hash": b"123"}, r"value\.hash: expected BytesN<4>"),
        ({"who": "alice"}, r"value\.who: expected an Address"),
        ({"extra": 1}, "unknown field of Everything 'extra'"),
    ],
    ids=str,
)
def test_a_wrong_value_is_named(host, vault, change, message):
    with pytest.raises(sl.InputError, match=message):
        vault.echo(EVERYTHING | change)


def test_a_wrong_call_is_named(vault):
    for call, message in [
        (lambda: vault.deposit(ALICE), r"amount: i128\): no value was given for amount"),
        (lambda: vault.deposit(ALICE, 1, 2), "takes 2 arguments, not 3"),
        (lambda: vault.deposit(ALICE, amont=1), "did you mean 'amount'"),
        (lambda: vault.depsit(ALICE, 1), "did you mean 'deposit'"),
        (lambda: vault.deposit(ALICE, 1, by=vault), "only an account can pay"),
        (lambda: vault.note(1, 5), "pass an SCVal"),
    ]:
        with pytest.raises(sl.InputError, match=message):
            call()


def test_tokens_move_and_errors_have_their_names(host, vault):
    usdc = host.token("USDC")
    before = usdc.balance(ALICE).result
    assert vault.deposit(ALICE, 1.5e7).result == 15_000_000
    assert vault.withdraw(ALICE, 2 * 10**7).error == "TooLittle"
    assert vault.deposit(ALICE, -1).error == "Token/NegativeAmountError"
    assert not any(call.ok for call in (usdc.clawback(ALICE, 1), usdc.set_authorized(ALICE, False)))
    assert usdc.balance(vault).result == before - usdc.balance(ALICE).result == 15_000_000


def test_the_first_to_authorise_pays_and_others_sign(vault):
    handed = vault.hand_over(BOB, ALICE, 0)
    assert (handed.caller, handed.on_host.authorised) == (BOB, (BOB, ALICE))
    assert vault.now().caller == sl.account("deployer")
    vault.deposit(ALICE, 1)
    own, sponsored = vault.deposit(ALICE, 1), vault.deposit(ALICE, 1, by=BOB)
    assert (own.caller, own.rent, sponsored.caller) == (ALICE, 0, BOB)
    # A nonce of 76 bytes for the least TTL, and the write of its TTL entry.
    assert sponsored.rent == -(-76 * 1_000 * 17_280 // (1_024 * 2_430)) + 1_250 + 21


def test_a_caught_failure_keeps_its_footprint_and_loses_its_writes(host, vault):
    other = host.deploy(VAULT, SHOP, host.token("XLM"))
    call = vault.try_other(other, 5)
    assert (call.result, call.usage.write_entries) == (False, 2)
    assert "Deposit" not in set(sl.record(host).entries["name"])


def test_a_contract_deploys_another(host, vault):
    child = host.at(vault.spawn(host.upload(VAULT), bytes(32)).result)
    assert (child.deposit(ALICE, 7).result, repr(child)) == (7, "vault#2")
    assert list(sl.record(host).entries["name"]).count("Instance") == 2


def test_a_contract_uploads_code_and_deploys_a_token(host, vault):
    seats = host.deploy(vault.upload((CONTRACTS / "seats.wasm").read_bytes()).result)
    token = host.at(vault.wrap(xdr.asset("EURC", sl.account("issuer"))).result)
    host.advance(days=200)
    assert (seats.book(ALICE).ok, token.symbol().result) == (True, "EURC")
    assert token.transfer(ALICE, vault, 5).ok
    assert "Token.Instance" in set(sl.record(host).expiries["name"])  # nobody else keeps it


def test_wasm_that_the_host_refuses_from_a_contract_is_no_panic(vault):
    cause = "magic header not detected: bad magic number"
    assert vault.upload(b"junk").detail == f"the host refused the Wasm that vault gave it: {cause}"


def test_an_upgrade_runs_the_new_code_on_the_old_entries(host, vault):
    vault.deposit(ALICE, 5)
    assert vault.upgrade(host.upload(CONTRACTS / "vault_v2.wasm")).caller == SHOP
    assert vault.admin().code_rent > 0
    assert vault.held(BOB).ok
    assert vault.held(ALICE).detail == "vault panicked after reading Deposit(alice)"
    code = sl.record(host).entries.set_index("name")["live_until"]
    assert (code["Code"], code["vault_v2.Code"]) == (1_000 + 2_073_599, 1_000 + 3_000_000)


def test_time_passes_and_a_simulated_call_changes_nothing(host, vault):
    host.advance(days=1)
    assert vault.now().result == (1_000 + 17_280, host.timestamp)
    with host.simulating():
        assert (vault.deposit(ALICE, 5).result, vault.deposit(ALICE, 5).fee) == (5, 0)
    assert vault.deposit(ALICE, 1).result == 1


@pytest.mark.parametrize(
    ("overrides", "call", "limit"),
    [
        ({"tx_max_instructions": 20_000_000}, lambda v: v.spin(), "tx_max_instructions"),
        ({}, lambda v: v.hoard(30), "tx_memory_limit"),
        ({}, lambda v: v.announce(bytes(17_000)), "tx_max_contract_events_size_bytes"),
        ({"tx_max_size_bytes": 8_000}, lambda v: v.announce(bytes(8_000)), "tx_max_size_bytes"),
        ({}, lambda v: v.note(1, bytes(66_000)), "contract_data_entry_size_bytes"),
    ],
)
def test_every_limit_binds(overrides, call, limit):
    host = sl.Host(**overrides)
    vault = host.deploy(VAULT, SHOP, host.token())
    failed = call(vault)
    assert (failed.error, failed.fee) == (limit, 0)
    assert vault.deposit(ALICE, 1).ok


def submitted(monkeypatch):
    attempts, store = [], validator.Validator._store

    def watch(self, call, attempt):
        attempts.append(attempt)
        store(self, call, attempt)

    monkeypatch.setattr(validator.Validator, "_store", watch)
    return attempts


def test_instructions_are_those_of_a_host_that_nobody_watches(host, vault, monkeypatch):
    """The first deposit is simulated, and the later ones take the quicker ways."""
    attempts = submitted(monkeypatch)
    for depositor in (ALICE, ALICE, BOB, BOB, ALICE):
        with monkeypatch.context() as patch, host.simulating():
            patch.setattr(validator, "OBSERVED", ())
            function = xdr.INVOKE + vault.address + xdr.opaque(b"deposit")
            function += xdr.array([xdr.encode((Tag.ADDRESS, depositor)), xdr.encode((Tag.I128, 5))])
            submission = host._validator.submission(function, depositor)
            simulated = host.state.binding.simulate(submission, host.state.lookup, False)
            footprint = validator.Footprint(simulated.read_only, simulated.read_write)
            unwatched = host._validator.apply(submission, footprint, simulated.auth)
        call = vault.deposit(depositor, 5)
        assert (unwatched.operations, attempts[-1].declared.footprint) == ([], footprint)
        assert call.instructions == unwatched.instructions
        assert call.instructions == pytest.approx(simulated.instructions, rel=0.05)
    assert [attempt.operations.asked for attempt in attempts][-1] == [ALICE, ALICE]
    assert attempts[-1].found is attempts[-1].applied  # in one pass


@pytest.mark.parametrize("days", [0, 400], ids=["live", "restored"])
@pytest.mark.parametrize("by", [None, BOB], ids=["source", "signed"])
def test_the_fee_is_that_of_the_transaction_which_stellar_sdk_builds(
    host, vault, monkeypatch, by, days
):
    vault.deposit(ALICE, 5)
    host.advance(days=days)
    attempts = submitted(monkeypatch)
    call = vault.deposit(ALICE, 5, by=by)
    [(_, (_, (read_only, read_write), _), found, _, _)] = attempts
    auth = [sdk.SorobanAuthorizationEntry.from_xdr_bytes(entry) for entry in found.auth]
    for entry in auth if by else ():
        parts = {"public_key": scval.to_bytes(bytes(32)), "signature": scval.to_bytes(bytes(64))}
        entry.credentials.address.signature = scval.to_vec([scval.to_struct(parts)])
    restored = sdk.SorobanResourcesExtV0([sdk.Uint32(each) for each in found.restored])
    data = sdk.SorobanTransactionData(
        sdk.SorobanTransactionDataExt(1, restored) if days else sdk.SorobanTransactionDataExt(0),
        sdk.SorobanResources.from_xdr_bytes(xdr.resources(read_only, read_write)),
        sdk.Int64(0),
    )
    arguments = [to_scval((Tag.ADDRESS, ALICE)), scval.to_int128(5)]
    envelope = (
        TransactionBuilder(Account(strkey(call.caller), 1))
        .append_invoke_contract_function_op(strkey(vault.address), "deposit", arguments, auth)
        .set_soroban_data(data)
        .set_timeout(30)
        .build()
    )
    envelope.sign(Keypair.random())
    used = call.usage
    assert used.transaction_bytes == len(envelope.to_xdr_object().to_xdr_bytes())
    resources = fees.Resources(*used[3:8], used.instructions, used.transaction_bytes)
    settings = host.network.model_dump(exclude={"name", "as_of", "sources", "costs"})
    assert call.fee == call.rent + sum(binding.module().resource_fee(settings, resources))


def test_a_mistake_in_the_ledger_is_noticed(vault, monkeypatch):
    monkeypatch.setattr("splitlab.protocol.sizes.DATA_ENTRY", 52)
    with pytest.raises(RuntimeError, match=r"disagrees .* Deposit\(alice\) is \d+ B|Balance"):
        vault.deposit(ALICE, 5)


def with_protocol(wasm, protocol):
    at = wasm.index(b"contractenvmetav0") + len(b"contractenvmetav0") + 4
    return wasm[:at] + protocol.to_bytes(4) + wasm[at + 4 :]


WASM = LOYALTY.read_bytes()
# A module with one function, which returns the float 0.
FLOATS = WASM[:8] + bytes.fromhex("0105016000017d030201000a0901070043000000000b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"fn main() {}", "not a Wasm file. Build it"),
        (WASM + bytes(131_072), "over the network's limit of 130,972 B. Make a release build"),
        (WASM[:2_000], "damaged .* Build it"),
        (with_protocol(WASM, 99), "built for protocol 99, .* soroban-sdk 30 or earlier"),
        (FLOATS, "the host refuses it: .* wasm32v1-none"),
        (WASM.replace(b"contractspecv0", b"somethingelse0"), "no contract spec"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_run_gets_a_cause_and_a_remedy(host, tmp_path, content, message):
    (path := tmp_path / "bad.wasm").write_bytes(content)
    with pytest.raises(sl.InputError, match=message):
        host.deploy(path, SHOP)
    assert host.deploy(LOYALTY, SHOP).join(ALICE).index == 2


def test_without_the_binding_there_is_one_message(monkeypatch):
    monkeypatch.setitem(sys.modules, "splitlab_host", None)
    with pytest.raises(sl.InputError, match=r"pip install \./host"):
        sl.Host()


def test_a_networks_own_cost_model_meters_the_call():
    mainnet = sl.load_network()
    doubled = tuple((2 * constant, 2 * linear) for constant, linear in mainnet.costs.cpu)
    dearer = mainnet.model_copy(update={"costs": mainnet.costs.model_copy(update={"cpu": doubled})})
    usual, more = (sl.Host(each).deploy(LOYALTY, SHOP).join(ALICE) for each in (mainnet, dearer))
    assert more.instructions == pytest.approx(2 * usual.instructions, rel=0.01)


def test_a_value_that_the_host_could_not_decode_is_refused(host, vault):
    nested = []
    for _ in range(5_000):
        nested = [nested]
    with pytest.raises(sl.InputError, match="note: value is nested more than 32 deep"):
        vault.note(1, nested)
    with pytest.raises(sl.InputError, match="expected String"):
        vault.echo(EVERYTHING | {"labels": {"a": "\ud800"}})
    with pytest.raises(sl.InputError, match="expect takes names"):
        host.expect(["TooLittle"])


def test_a_finding_prices_the_code_that_ran_before_an_upgrade(host, vault):
    host.advance(days=130)
    restoring = vault.now()
    vault.upgrade(host.upload(CONTRACTS / "vault_v2.wasm"))
    [evidence] = sl.record(host).findings.query("key == 'Instance'")["evidence"]
    assert restoring.code_rent > 0
    assert f"{sl.xlm(restoring.code_rent)} of code rent" in evidence
