import json
import threading
from urllib.parse import quote

import pytest
from stellar_sdk import Address, StrKey, scval, xdr

import splitlab as sl
from splitlab.files import shipped_tomls
from splitlab.importers import rpc
from splitlab.importers.named_keys import named_keys
from splitlab.layout.scvals import from_scval
from splitlab.protocol.network import SETTINGS
from tests.importers.rpc_server import RpcServer
from tests.importers.snapshots import (
    CONTRACT,
    EXAMPLE,
    account,
    data_entry,
    instance_entry,
    key,
    layout,
    sdk_entries,
    shared_executable,
)

SNAPSHOT = json.loads((EXAMPLE / "snapshot.json").read_text())
LOYALTY = SNAPSHOT["ledger_entries"][0]["entry"]["data"]["contract_data"]["contract"]
MEMBERS = [StrKey.encode_ed25519_public_key(bytes([n]) * 32) for n in range(1, 13)]
LAYOUT = layout("""
    types.Side = ["Buy", "Sell"]
    [keys]
    Shop = { type = "Address", tier = "instance" }
    Total = { type = "u32", tier = "persistent" }
    Card = { key = "DataKey::Card(Address)", type = "Val", tier = "persistent" }
    Item = { key = "DataKey::Item(u32)", type = "u32", tier = "temporary" }
    Odd = { key = "DataKey::Odd(Side, BytesN<2>, Symbol, String, bool)", type = "u32", tier = "temporary" }
""")  # noqa: E501


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that `fetch` would have slept for."""
    monkeypatch.setattr(rpc, "sleep", (slept := []).append)
    return slept


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with RpcServer(sl.load_network(), SNAPSHOT["sequence_number"]) as server:
        for entry, live_until in sdk_entries(SNAPSHOT):
            server.store(entry, live_until)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.closing.set()
        server.shutdown()
        thread.join()


def test_every_setting_comes_from_the_server(server, tmp_path):
    mainnet = sl.load_network()
    derived = ("protocol_version", "fee_per_rent_1kb")
    changed = {n: getattr(mainnet, n) + i + 1 for i, n in enumerate(SETTINGS) if n not in derived}
    server.set_settings(voted := mainnet.but(**changed | {"state_size_bytes": 2_500_000_000}))
    sl.fetch_network(server.url, path := tmp_path / "live.toml")
    saved = sl.load_network(path)
    assert [getattr(saved, n) for n in SETTINGS] == [getattr(voted, n) for n in SETTINGS]
    assert saved.fee_per_rent_1kb > 5_000
    assert "access-key" not in path.read_text()


def test_the_cost_model_comes_from_the_server(server, tmp_path):
    mainnet = sl.load_network()
    dearer = tuple((constant + 1, 2 * linear) for constant, linear in mainnet.costs.cpu)
    costs = mainnet.costs.model_copy(update={"cpu": dearer})
    server.set_settings(mainnet.model_copy(update={"costs": costs}))
    sl.fetch_network(server.url, path := tmp_path / "live.toml")
    saved = sl.load_network(path, fee_per_write_entry=1).costs
    assert (saved.cpu, saved.memory) == (dearer, mainnet.costs.memory)


def test_the_command_names_what_changed_and_keeps_an_existing_file(server, cli, tmp_path):
    server.set_settings(sl.load_network(fee_per_write_entry=999))
    command = ("fetch", "network", server.url, "-o", path := tmp_path / "live.toml")
    assert "fee_per_write_entry: 999, not 1,250" in cli(*command).output
    path.write_text(edited := path.read_text() + "# edited")
    assert (cli(*command).exit_code, path.read_text()) == (2, edited)
    assert cli(*command, "--overwrite").exit_code == 0
    assert "live mainnet" in cli("run", "group", "--network", path).output


def test_overwrite_replaces_only_an_earlier_fetch_of_the_same_kind(server, cli, tmp_path):
    commands = {"network": [server.url], "contract": [server.url, LOYALTY]}
    written = {}
    for kind, arguments in commands.items():
        cli("fetch", kind, *arguments, "-o", tmp_path / kind)
        written[(tmp_path / kind).read_text()] = kind
    # Earlier releases wrote no base_reserve.
    written[list(written)[-1].replace('  "base_reserve": 5000000,\n', "")] = "contract"
    others = [
        "# Notes",
        (EXAMPLE / "snapshot.json").read_text(),
        shipped_tomls("networks")["mainnet"].read_text(),
    ]
    for text in [*written, *others]:
        for kind, arguments in commands.items():
            (path := tmp_path / "out").write_text(text)
            result = cli("fetch", kind, *arguments, "-o", path, "--overwrite")
            assert result.exit_code == (0 if written.get(text) == kind else 2)
            assert result.exit_code == 0 or path.read_text() == text


def test_a_contract_is_fetched_as_it_is_stored(server, tmp_path):
    keys = [f"DataKey::{name}({member})" for name in ("Card", "Claimed") for member in MEMBERS]
    found = sl.fetch_contract(server.url, LOYALTY, keys * 2, path=tmp_path / "saved.json")
    stored = sl.inspect(EXAMPLE / "snapshot.json").entries.query("status != 'gone'")
    columns = ["key", "tier", "bytes", "live_until", "year_rent"]

    def rows(entries):
        return sorted(entries[columns].itertuples(False))

    assert rows(found.entries) == rows(stored) == rows(sl.inspect(tmp_path / "saved.json").entries)
    assert len(found.absent) == 6 + 2  # never claimed, and expired
    assert {request["method"] for request in server.requests} == {"getNetwork", "getLedgerEntries"}


def test_many_keys_go_200_at_a_time_and_are_found_in_either_tier(server, cli):
    for number in range(0, 250, 2):
        value = scval.to_uint32(number)
        server.store(data_entry(key("Item", value), value, contract=LOYALTY), 5_000_000)
    found = sl.fetch_contract(server.url, LOYALTY, ["Item(0..250)", "Shop"], LAYOUT)
    assert [len(request["params"]["keys"]) for request in server.requests[-4:]] == [
        200,
        200,
        104,
        1,
    ]
    assert found.absent == ["Total", *(f"Item({number})" for number in range(1, 250, 2))]
    assert found.disagreements.set_index("problem").loc["wrong tier", "count"] == 125
    result = cli("fetch", "contract", server.url, LOYALTY, "DataKey::Item(1..=2u32)", "--json")
    assert json.loads(result.output)["absent"] == ["Item(1)"]


def test_live_until_0_is_archived(server):
    server.store(data_entry(key("Total"), scval.to_uint32(1), contract=LOYALTY), 5)
    found = sl.fetch_contract(server.url, LOYALTY, [key("Total")])
    total = found.entries.set_index("name").loc["Total"]
    assert (total["live_until"], total["status"]) == (0, "archived")
    assert "Archived: 1 Total. Restore first; extending does nothing." in repr(found)


def test_keys_are_spelled_as_the_sdk_stores_them():
    odd = [key("Sell"), scval.to_bytes(b"\1\2"), scval.to_symbol("usd"), scval.to_string("é")]
    assert named_keys(['Odd(Sell, 0x0102, usd, "é", true)'], LAYOUT.layout())[1:] == [
        from_scval(key("Odd", *odd, scval.to_bool(True)))
    ]
    address = scval.to_address(account(1))
    assert named_keys([f'("bal", {account(1)}, 7u64)', '"ADMIN"', account(1)], None) == [
        from_scval(key("bal", address, scval.to_uint64(7))),
        from_scval(scval.to_symbol("ADMIN")),
        from_scval(address),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cards(1)", "did you mean 'Card'"),
        ("Card", "has 1 to fill in, not 0"),
        ("Card(GABC)", "not a Stellar address"),
        ("Item(x)", "write a u32 as a number"),
        ("Item(-1)", r"key 'Item\(-1\)'"),
        ("Item(0..4000000000)", "limit of 20,000 keys"),
        ("Odd(Buy, 01, a, b, true)", "1 bytes cannot be read as BytesN<2>"),
        ("DataKey::Item(7)", "7u32"),
    ],
)
def test_a_mistaken_key_is_refused_before_any_request(server, text, message):
    with pytest.raises(sl.InputError, match=message):
        sl.fetch_contract(server.url, LOYALTY, [text], LAYOUT)
    assert not server.requests


def test_an_unknown_contract_or_an_account(server):
    with pytest.raises(sl.InputError, match=r"has no contract C.*another network"):
        sl.fetch_contract(server.url, StrKey.encode_contract(bytes(32)))
    with pytest.raises(sl.InputError, match="is not a contract"):
        sl.fetch_contract(server.url, account(1))


def test_a_shared_executable_is_fetched_with_its_reference_and_code(server, tmp_path):
    wasm = sl.read_wasm(EXAMPLE / "loyalty.wasm")
    instance, reference = shared_executable(LOYALTY, bytes.fromhex(wasm.hash))
    server.store(instance, 5_000_000)
    assert "Some code is missing" in sl.fetch_contract(server.url, CONTRACT).headline
    server.store(reference, 5)
    found = sl.fetch_contract(server.url, CONTRACT, path=tmp_path / "saved.json")
    assert found.entries["name"].tolist() == ["Instance", "ExecutableTag", "Code"]
    assert found.summary["year_rent"]["code"] == wasm.year_rent
    assert "Archived: 1 ExecutableTag" in found.headline
    assert sl.inspect(tmp_path / "saved.json", contract=CONTRACT).summary == found.summary


def test_an_executable_tag_is_a_key_and_is_fetched_once(server):
    instance, reference = shared_executable(CONTRACT, bytes(32))
    for entry in instance, reference:
        server.store(entry, 5_000_000)
    found = sl.fetch_contract(server.url, CONTRACT, reference.data.contract_data.key)
    assert found.entries["key"].tolist() == ["Instance", 'ExecutableTag("v1")']
    assert found.entries["bytes"][1] == len(reference.to_xdr_bytes())


def test_a_stored_muxed_contract_address_is_fetched(server, tmp_path):
    muxed = StrKey.encode_muxed_contract(bytes(range(40)))
    value = Address(muxed).to_xdr_sc_val()
    nested = scval.to_vec(
        [xdr.SCVal(xdr.SCValType.SCV_MAP, map=xdr.SCMap([xdr.SCMapEntry(value, value)]))]
    )
    entries = [instance_entry([(key("To"), value)]), data_entry(key("All"), nested)]
    for entry in entries:
        server.store(entry, 5_000_000)
    sl.fetch_contract(server.url, CONTRACT, [key("All")], path=(path := tmp_path / "saved.json"))
    assert path.read_text().count(f'"address": "{muxed}"') == 3
    assert sl.inspect(path).entries["bytes"].tolist() == [len(e.to_xdr_bytes()) for e in entries]


def test_a_saved_snapshot_has_every_field_that_the_sdks_loader_requires(server, tmp_path):
    sl.fetch_contract(server.url, LOYALTY, path=tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    # The fields of `LedgerSnapshot` in the crate soroban-ledger-snapshot; none has a default.
    numbers = ["protocol_version", "sequence_number", "timestamp", "base_reserve"]
    numbers += ["min_persistent_entry_ttl", "min_temp_entry_ttl", "max_entry_ttl"]
    assert saved.keys() == {*numbers, "network_id", "ledger_entries"}
    assert {type(saved[name]) for name in numbers} == {int}
    assert (saved["base_reserve"], saved["network_id"][:8]) == (5_000_000, "7ac33997")


def error(code, message, **fields):
    return {"error": {"code": code, "message": message}, **fields}


BUSY = {
    "HTTP status 429": lambda handler: handler.send(429),
    "HTTP status 503": lambda handler: handler.send(503),
    "HTTP status 504": lambda handler: handler.send(504),
    "RPC error -32001": lambda handler: handler.reply(error(-32001, "took too long")),
    "RPC error -32098": lambda handler: handler.reply(error(-32098, "the queue is full")),
}


@pytest.mark.parametrize("cause", BUSY)
def test_a_busy_server_is_asked_up_to_four_times(server, pauses, tmp_path, cause):
    server.passing_faults = [BUSY[cause]] * 4
    with pytest.raises(sl.InputError, match=cause):
        sl.fetch_network(server.url)
    assert (len(server.requests), pauses) == (4, [0.5, 1, 2])
    server.passing_faults = [BUSY[cause]] * 3
    sl.fetch_network(server.url, path := tmp_path / "live.toml")
    assert sl.load_network(path).max_entry_ttl == 3_110_400


def test_the_servers_own_pause_is_kept(server, pauses):
    server.passing_faults = [lambda handler: handler.send(429, **{"Retry-After": 7})]
    sl.fetch_network(server.url)
    assert pauses == [7]


@pytest.mark.parametrize(
    "form", ["{host}/v1/{key}", "{host}/?apikey={key}", "{host}?{key}", "me:{key}@{host}"]
)
@pytest.mark.parametrize("secret", ["Zq81xKey", "Zq81x%2BKey"])
def test_an_api_key_that_the_server_repeats_is_hidden(server, form, secret):
    url = "http://" + form.format(host=f"127.0.0.1:{server.server_port}", key=secret)
    bare = secret.replace("%2B", "+")
    for message in (f"no route for {url}", quote(url, ""), f"bad key {bare}", "." * 192 + secret):
        server.fault = lambda handler, message=message: handler.reply(error(-32600, message))
        with pytest.raises(sl.InputError, match=r"RPC error -32600: .*\*\*\*") as raised:
            sl.fetch_network(url)
        assert "Zq8" not in str(raised.value)


def test_a_url_in_the_addresss_place_is_not_repeated(server, cli):
    result = cli("fetch", "contract", LOYALTY, server.url)
    assert (result.exit_code, "access-key" in result.output) == (2, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": None}, "whole URL"),
        ({"contract": None}, "not a Stellar address"),
        ({"keys": None}, "expected an SCVal"),
        ({"keys": [7]}, "key 7: expected an SCVal"),
        ({"layout": 7}, "not 7"),
        ({"path": "no/such/folder.json"}, "there is no folder"),
        ({"path": 7}, "path, not 7"),
        ({"timeout": "soon"}, "timeout: give a number"),
        ({"timeout": float("nan")}, "timeout: give a number"),
    ],
)
def test_a_bad_argument_is_refused_before_any_request(server, arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.fetch_contract(**{"url": server.url, "contract": LOYALTY} | arguments)
    assert not server.requests


def stall_midway(handler):
    handler.send(200, "{", **{"Content-Length": 50})
    handler.server.closing.wait(5)


FAULTS = {
    "no answer within 0.2 s": lambda handler: handler.server.closing.wait(5),
    "answer within 0.2 s": stall_midway,
    "HTTP status 401": lambda handler: handler.send(401),
    "status 429; try again in 900 s": lambda handler: handler.send(429, **{"Retry-After": 900}),
    "RPC error -32700: 'parse'": lambda handler: handler.reply(error(-32700, "parse", id=None)),
    "RPC error -32600: 'no key'": lambda handler: handler.reply(error(-32600, "no key"), 403),
    "redirects elsewhere": lambda handler: handler.send(307, Location="/other"),
    "RPC error -32603: 'busy'": lambda handler: handler.reply(error(-32603, "busy")),
    "the connection failed": lambda handler: None,
    "not that of a Stellar RPC server": lambda handler: handler.send(200, "<html>"),
    "answer is not that": lambda handler: handler.reply({}),
    "is not that": lambda handler: handler.reply({"result": {"passphrase": 1}}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_server_gets_one_message_and_writes_nothing(server, cli, tmp_path, cause):
    server.fault = FAULTS[cause]
    timeout = 0.2 if "0.2" in cause else 30
    result = cli("fetch", "network", server.url, "-o", tmp_path / "n.toml", "--timeout", timeout)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.output
    assert "access-key" not in result.output
    assert len(server.requests) <= 1


def test_damaged_or_missing_settings(server):
    first = next(iter(server.entries))
    server.entries[first] = "AAAACA==", None
    with pytest.raises(sl.InputError, match="not that of a Stellar RPC server"):
        sl.fetch_network(server.url)
    del server.entries[first]
    with pytest.raises(sl.InputError, match="no setting CONTRACT_MAX_SIZE_BYTES"):
        sl.fetch_network(server.url)


@pytest.mark.parametrize("url", ["", "mainnet", "http://"])
def test_there_is_no_default_server(url):
    with pytest.raises(sl.InputError, match="whole URL"):
        sl.fetch_network(url)
