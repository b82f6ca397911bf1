"""A loopback server that answers `getNetwork` and `getLedgerEntries` as stellar-rpc does."""

import base64
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from stellar_sdk import Network, xdr

CONFIG_SETTING = 8


def cost_params(terms):
    return struct.pack(">I", len(terms)) + b"".join(struct.pack(">4xqq", *each) for each in terms)


def config_entries(n):
    """By `ConfigSettingID`, packed field by field in the order of the XDR definitions."""
    window = [n.state_size_bytes - 2, n.state_size_bytes + 1, n.state_size_bytes + 3]
    return {
        0: struct.pack(">I", n.contract_max_size_bytes),
        1: struct.pack(
            ">qqqI", 1, n.tx_max_instructions, n.fee_per_instruction_increment, n.tx_memory_limit
        ),
        2: struct.pack(
            ">8I6qI",
            *(1, 2, 3, 4, n.tx_max_disk_read_entries, n.tx_max_disk_read_bytes),
            *(n.tx_max_write_ledger_entries, n.tx_max_write_bytes),
            *(n.fee_per_disk_read_entry, n.fee_per_write_entry, n.fee_per_disk_read_1kb),
            *(n.state_target_size_bytes, n.rent_fee_1kb_state_size_low),
            *(n.rent_fee_1kb_state_size_high, n.state_size_rent_fee_growth_factor),
        ),
        3: struct.pack(">q", n.fee_per_historical_1kb),
        4: struct.pack(">Iq", n.tx_max_contract_events_size_bytes, n.fee_per_contract_event_1kb),
        5: struct.pack(">IIq", 1, n.tx_max_size_bytes, n.fee_per_transaction_size_1kb),
        6: cost_params(n.costs.cpu),
        7: cost_params(n.costs.memory),
        8: struct.pack(">I", n.contract_data_key_size_bytes),
        9: struct.pack(">I", n.contract_data_entry_size_bytes),
        10: struct.pack(
            ">3I2q5I",
            *(n.max_entry_ttl, n.min_temporary_ttl, n.min_persistent_ttl),
            *(n.persistent_rent_rate_denominator, n.temporary_rent_rate_denominator),
            *(1, 2, 3, 4, 5),
        ),
        12: struct.pack(">I3Q", 3, *window),
        15: struct.pack(">Iq", n.tx_max_footprint_entries, n.fee_per_write_1kb),
        16: struct.pack(">5I", n.ledger_target_close_time_milliseconds, 1, 2, 3, 4),
    }


def encoded(raw):
    return base64.b64encode(raw).decode()


class RpcServer(HTTPServer):
    def __init__(self, network, ledger):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/access-key"
        self.ledger, self.protocol = ledger, network.protocol_version
        self.entries, self.requests = {}, []
        self.fault = None  # given the handler, it answers in the server's place
        self.passing_faults = []  # likewise, but each answers one request
        self.closing = threading.Event()
        self.set_settings(network)

    def set_settings(self, network):
        for id, body in config_entries(network).items():
            key = struct.pack(">II", CONFIG_SETTING, id)
            self.entries[encoded(key)] = encoded(key + body), None

    def store(self, entry, live_until):
        if data := entry.data.contract_data:
            if data.durability == xdr.ContractDataDurability.TEMPORARY and live_until < self.ledger:
                return
            own = xdr.LedgerKeyContractData(data.contract, data.key, data.durability)
            key = xdr.LedgerKey(entry.data.type, contract_data=own)
        else:
            own = xdr.LedgerKeyContractCode(entry.data.contract_code.hash)
            key = xdr.LedgerKey(entry.data.type, contract_code=own)
        self.entries[key.to_xdr()] = entry.data.to_xdr(), live_until * (live_until >= self.ledger)

    def answer(self, method, params):
        if method == "getNetwork":
            passphrase = Network.PUBLIC_NETWORK_PASSPHRASE
            return {"result": {"passphrase": passphrase, "protocolVersion": self.protocol}}
        if method != "getLedgerEntries":
            return {"error": {"code": -32601, "message": "method not found"}}
        keys = params["keys"]
        if not 0 < len(keys) <= 200 or len(set(keys)) < len(keys):
            return {"error": {"code": -32602, "message": "too many, repeated or no keys"}}
        entries = []
        for key in sorted(self.entries.keys() & keys):  # no order is promised
            data, live_until = self.entries[key]
            ttl = {} if live_until is None else {"liveUntilLedgerSeq": live_until}
            entries.append({"key": key, "xdr": data, "lastModifiedLedgerSeq": 1, **ttl})
        return {"result": {"entries": entries or None, "latestLedger": self.ledger}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self.call)
        if self.server.passing_faults:
            self.server.passing_faults.pop(0)(self)
        elif self.server.fault:
            self.server.fault(self)
        else:
            self.reply(self.server.answer(self.call["method"], self.call.get("params")))

    def reply(self, fields, status=200):
        self.send(status, json.dumps({"jsonrpc": "2.0", "id": self.call["id"], **fields}))

    def send(self, status, text="", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
