"""Runs a script's steps on the Soroban host, playing the parts of a wallet and a validator.

It shares the binding with the engine, but keeps a ledger of its own: no rule of splitlab's ledger
has any part in its reports. Keys and values in a script are `SCVal`s in base64.
"""

from base64 import b64decode, b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path
from time import perf_counter

from stellar_sdk import Keypair
from stellar_sdk.xdr import SorobanTransactionData

from splitlab.engine import binding, xdr
from splitlab.layout.scvals import address, strkey
from splitlab.layout.values import Tag
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.network import load_network

WASM = (Path(__file__).parent / "contract.wasm").read_bytes()
NETWORK_ID = bytes(32)
VOID = xdr.encode((Tag.VOID, None))
TIERS = ("temporary", "persistent", "instance")  # as the host numbers them
# As contract.wat numbers them. Any other operation is a function of the token.
OPERATIONS = (
    *("get", "has", "set", "remove", "extend_ttl", "extend_instance", "extend_ttl_with_limits"),
    *("extend_instance_with_limits", "token", "require_auth", "publish", "panic"),
)
EXTEND_FOOTPRINT, RESTORE_FOOTPRINT, AUTHORISATION = map(xdr.u32, (25, 26, 9))
# What is left of the fee without these is storage.
FREE = ("fee_per_instruction_increment", "fee_per_historical_1kb", "fee_per_transaction_size_1kb")


class Trapped(Exception):
    pass


class Recorder:
    """Called with a step, it gives the host's report."""

    def __call__(self, step):
        match step["step"]:
            case "fees":
                return fees(step)
            case "start":
                self.world = World(step)
                return self.world.started
        try:
            return getattr(self.world, step["step"])(step)
        except Trapped as trap:
            return {"error": str(trap)}


def fees(step):
    host, settings = binding.module(), step["settings"]
    return {
        "rate": host.rent_rate(settings),
        "rent": host.rent_fee(settings, step["ledger"], list(map(tuple, step["changes"]))),
        "resource_fee": list(host.resource_fee(settings, step["resources"])),
    }


class Ledger:
    def __init__(self, settings, signers):
        unlimited = {"tx_max_instructions": U32_MAX, "tx_memory_limit": U32_MAX}
        self.settings, costs = settings | unlimited | dict.fromkeys(FREE, 0), load_network().costs
        self.host = binding.module().Host(self.settings, costs.cpu, costs.memory, NETWORK_ID, 0)
        self.entries = {}  # by key: the entry, and its `live_until` if it has one
        pairs = (Keypair.from_raw_ed25519_seed(bytes([byte]) * 32) for byte in signers)
        self.signers = {address(pair.public_key): pair for pair in pairs}
        self.transactions, self.seconds = 0, Counter()

    def submission(self, function, source, ledger):
        seed = sha256(self.transactions.to_bytes(8)).digest()
        source = xdr.account_id(source)
        return binding.Submission(function, source, ledger, 0, seed, U32_MAX, U32_MAX)

    def timed(self, name, *arguments):
        start = perf_counter()
        report = getattr(self.host, name)(*arguments)
        self.seconds[name] += perf_counter() - start
        if report.error:
            raise Trapped(report.error)
        return report

    def submit(self, ledger, source, function, signed_until=0):
        """Simulate, sign, apply and store. It gives the result, the costs and the footprint."""
        self.transactions += 1
        submission = self.submission(function, source, ledger)
        simulated = self.timed("simulate", submission, self.entries.get, False)
        auth = [self.signed(entry, signed_until) for entry in simulated.auth]
        read_only, read_write, restored = (
            simulated.read_only,
            simulated.read_write,
            simulated.restored,
        )
        footprint, restoring = read_only + read_write, {read_write[index] for index in restored}
        loaded = [self.load(key, key in restoring, ledger) for key in footprint]
        resources = xdr.resources(read_only, read_write)
        applied = self.timed("apply", submission, resources, restored, loaded, auth, [])
        assert applied.result == simulated.result
        for key, entry, _, live_until in applied.changes:
            if entry:
                self.entries[key] = entry, live_until
            elif key in read_write or live_until == 0:
                self.entries.pop(key, None)
            elif key in self.entries:
                self.entries[key] = self.entries[key][0], live_until
        # `run` returns its Vec only to be observed, so it is charged as if it returned nothing.
        returned = VOID if applied.result.startswith(xdr.u32(Tag.VEC)) else applied.result
        event_bytes = len(returned) + sum(map(len, applied.events))
        used = simulated.disk_read_bytes, len(read_write), simulated.write_bytes
        costs = self.costs(footprint, len(restored), *used, event_bytes)
        return applied.result, costs | {"rent": applied.rent}, footprint

    def maintain(self, ledger, keys, extend_to):
        """`ExtendFootprintTTLOp`, or without `extend_to`, `RestoreFootprintOp`.

        Validators run these outside the host, so they go by the RPC server's simulation.
        """
        if extend_to is None:
            operation, live_until = RESTORE_FOOTPRINT + bytes(4), self.restored_until(ledger)
        else:
            operation, live_until = EXTEND_FOOTPRINT + extend_to.to_bytes(8), ledger + extend_to
        submission = self.submission(operation, bytes(40), ledger)
        data = self.host.simulate_operation(submission, keys, self.entries.get)
        data = SorobanTransactionData.from_xdr_bytes(data)
        resources, listed = data.resources, data.resources.footprint
        footprint = [key.to_xdr_bytes() for key in listed.read_only + listed.read_write]
        for key in footprint:
            self.entries[key] = self.entries[key][0], live_until
        writes = len(listed.read_write)
        used = resources.disk_read_bytes.uint32, writes, resources.write_bytes.uint32, 0
        # Validators charge a disk read for each key to restore; this simulation leaves those out.
        rent = data.resource_fee.int64 - self.costs(footprint, 0, *used)["storage_fee"]
        # It also drops the keys that need no extension.
        return self.costs(footprint, writes, *used) | {"rent": rent, "footprint_entries": len(keys)}

    def signed(self, entry, signed_until):
        if entry.startswith(xdr.SOURCE_CREDENTIALS):
            return entry
        signer, nonce, invocation = self.signers[entry[4:44]], entry[44:52], entry[60:]
        payload = AUTHORISATION + NETWORK_ID + nonce + xdr.u32(signed_until) + invocation
        fields = {
            "public_key": signer.raw_public_key(),
            "signature": signer.sign(sha256(payload).digest()),
        }
        signature = Tag.MAP, [((Tag.SYMBOL, name), (Tag.BYTES, fields[name])) for name in fields]
        return entry[:52] + xdr.u32(signed_until) + xdr.encode((Tag.VEC, [signature])) + invocation

    def restored_until(self, ledger):
        return ledger + self.settings["min_persistent_ttl"] - 1

    def load(self, key, restore, ledger):
        """An entry as a validator hands it to the host: left out if expired, unless restored."""
        entry, live_until = self.entries.get(key, (None, None))
        if restore:
            live_until = self.restored_until(ledger)
        if live_until is None:
            return entry, None, 0
        return (
            (entry, live_until, self.host.rent_size(entry))
            if live_until >= ledger
            else (None, None, 0)
        )

    def costs(self, footprint, restored, read_bytes, writes, write_bytes, event_bytes):
        reads = restored + sum(not key.startswith((xdr.DATA, xdr.CODE)) for key in footprint)
        used = [reads, read_bytes, writes, write_bytes, event_bytes, 0, 0]
        storage_fee, event_fee = binding.module().resource_fee(self.settings, used)
        return {
            "storage_fee": storage_fee,
            "event_fee": event_fee,
            "footprint_entries": len(footprint),
            "disk_read_entries": reads,
            "disk_read_bytes": read_bytes,
            "write_entries": writes,
            "write_bytes": write_bytes,
            "event_bytes": event_bytes,
            "restored": restored,
        }


class World:
    """A ledger with the contract and a Stellar Asset Contract deployed on it."""

    def __init__(self, start):
        self.ledger = ledger = Ledger(start["settings"], start["signers"])
        self.decoder, self.issuer = xdr.Decoder(), address(start["issuer"])
        asset = xdr.asset(start["asset"], self.issuer) if start["asset"] else xdr.u32(0)
        for holder, balance in start["accounts"].items():
            holder = xdr.account_id(address(holder))
            trustlines = [xdr.TRUSTLINE + holder + asset] if start["asset"] else []
            for key in (xdr.ACCOUNT + holder, *trustlines):
                ledger.entries[key] = xdr.funded(key, balance), None

        def create(preimage, executable):
            function = xdr.CREATE_BARE + preimage + executable
            result, costs, _ = ledger.submit(start["ledger"], self.issuer, function)
            return self.decoder.decode(result)[1], costs

        ledger.host.cache(WASM)
        self.started = self.upload({"ledger": start["ledger"], "wasm": WASM})
        by_issuer = xdr.u32(0) + self.issuer + bytes(32)
        self.contract, created = create(by_issuer, xdr.WASM + sha256(WASM).digest())
        self.token, _ = create(xdr.u32(1) + asset, xdr.STELLAR_ASSET)
        if start["token_kept_alive"]:
            key = xdr.instance_key(self.token)
            ledger.entries[key] = ledger.entries[key][0], U32_MAX
        protocol, entries = binding.module().PROTOCOL, self.describe(ledger.entries)
        self.started |= {"protocol": protocol, "create": created, "entries": entries}

    def upload(self, step):
        wasm = bytes(step["wasm"])
        function = xdr.UPLOAD + xdr.opaque(wasm)
        _, costs, [key] = self.ledger.submit(step["ledger"], self.issuer, function)
        return {
            "wasm": list(wasm),
            "wasm_bytes": len(wasm),
            "code_rent_bytes": self.ledger.host.rent_size(self.ledger.entries[key][0]),
            "upload": costs,
        }

    def call(self, step):
        """A `direct` step is a transaction on the token, not made through the contract."""
        if step.get("direct"):
            [(name, given)] = step["ops"][0].items()
            contract, arguments = self.token, self.token_arguments(given)
        else:
            contract, name, arguments = self.contract, "run", [vec(map(self.encoded, step["ops"]))]
        function = xdr.INVOKE + contract + xdr.opaque(name.encode()) + xdr.array(arguments)
        result, costs, footprint = self.ledger.submit(
            step["ledger"], address(step["source"]), function, step.get("signed_until", 0)
        )
        tag, content = returned = self.decoder.decode(result)
        results = [
            b64encode(xdr.encode(each)).decode()
            for each in (content if tag == Tag.VEC else [returned])
        ]
        return {"results": results, "costs": costs, "entries": self.describe(footprint)}

    def extend_footprint(self, step):
        keys = [key for key in self.ledger.entries if self.name(key) in step["entries"]]
        costs = self.ledger.maintain(step["ledger"], keys, step.get("extend_to"))
        return {"results": [], "costs": costs, "entries": self.describe(keys)}

    restore_footprint = extend_footprint

    def finish(self, step):
        return {"entries": self.describe(self.ledger.entries), "seconds": self.ledger.seconds}

    def encoded(self, op):
        [(name, given)] = op.items()
        if name not in OPERATIONS:
            function = xdr.encode((Tag.SYMBOL, name))
            token = xdr.encode((Tag.ADDRESS, self.token))
            name, arguments = "token", [token, function, vec(self.token_arguments(given))]
        elif name == "require_auth":
            arguments = [self.holder(*given)]
        else:
            numbered = (TIERS.index(each) if each in TIERS else each for each in given)
            arguments = [
                b64decode(each) if isinstance(each, str) else u32(each) for each in numbered
            ]
        return vec([u32(OPERATIONS.index(name)), *arguments])

    def token_arguments(self, given):
        """Holders, then an amount, and for an approval its last ledger."""
        holders = [self.holder(each) for each in given if isinstance(each, str)]
        numbers = zip((Tag.I128, Tag.U32), given[len(holders) :], strict=False)
        return [*holders, *map(xdr.encode, numbers)]

    def holder(self, name):
        return xdr.encode((Tag.ADDRESS, self.contract if name == "contract" else address(name)))

    def describe(self, keys):
        """The name, size and `live_until` of those that exist and have a TTL."""
        held = ((key, *self.ledger.entries.get(key, (None, None))) for key in keys)
        return sorted(
            [self.name(key), len(entry), until] for key, entry, until in held if until is not None
        )

    def name(self, key):
        if not key.startswith(xdr.DATA):
            return "code" if key.startswith(xdr.CODE) else "classic"
        owner = self.decoder.address_at(key, 4)
        encoded = key[4 + len(owner) : -4]
        tag, content = self.decoder.decode(encoded)
        if tag == Tag.NONCE_KEY:
            return "nonce"
        if tag == Tag.INSTANCE_KEY:
            return "token" if owner == self.token else "instance"
        if owner != self.token:
            return f"{TIERS[key[-1]]} {b64encode(encoded).decode()}"
        (_, kind), (_, whose) = content
        holders = [whose] if kind == "Balance" else [value[1] for _, value in whose]
        names = ("contract" if each == self.contract else strkey(each) for each in holders)
        return f"{kind.lower()} {' '.join(names)}"


def u32(number):
    return xdr.encode((Tag.U32, number))


def vec(items):
    return xdr.u32(Tag.VEC) + xdr.u32(True) + xdr.array(list(items))
