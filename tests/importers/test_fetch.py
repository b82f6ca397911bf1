import json
import threading

import pytest
from stellar_sdk import StrKey, scval

import splitlab as sl
from splitlab.importers.named_keys import named_keys
from splitlab.layout.scvals import from_scval
from splitlab.protocol.network import SETTINGS
from tests.importers.rpc_server import RpcServer
from tests.importers.snapshots import EXAMPLE, account, data_entry, key, sdk_entries
from tests.importers.test_inspect import layout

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


def test_the_command_names_what_changed_and_keeps_an_existing_file(server, cli, tmp_path):
    server.set_settings(sl.load_network(fee_per_write_entry=999))
    command = ("fetch", "network", server.url, "-o", path := tmp_path / "live.toml")
    assert "fee_per_write_entry: 999, not 1,250" in cli(*command).output
    path.write_text("edited")
    assert (cli(*command).exit_code, path.read_text()) == (2, "edited")
    assert cli(*command, "--overwrite").exit_code == 0
    assert "live mainnet" in cli("run", "group", "--network", path).output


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
    assert [len(request["params"]["keys"]) for request in server.requests[-3:]] == [200, 200, 105]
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


FAULTS = {
    "no answer within 0.2 s": lambda handler: handler.server.closing.wait(5),
    "HTTP status 429": lambda handler: handler.send(429),
    "redirects elsewhere": lambda handler: handler.send(307, Location="/other"),
    "RPC error -32603: 'busy'": lambda h: h.reply({"error": {"code": -32603, "message": "busy"}}),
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
