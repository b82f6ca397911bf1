"""Seeded random scripts that lean on the edges.

A script is written while the host runs it, so that each step can aim at the TTLs which the host
has just reported. Nothing here asks splitlab what will happen.
"""

import random
from functools import cache

from stellar_sdk import Keypair, MuxedAccount, StrKey, scval, xdr

from splitlab.layout.scvals import strkey
from splitlab.layout.values import account
from splitlab.ledger.token import STARTING_BALANCE
from splitlab.protocol.network import SETTINGS, load_network

U32_MAX = 2**32 - 1
TIERS = ("persistent", "temporary", "instance")
SIGNERS = {Keypair.from_raw_ed25519_seed(bytes([n]) * 32).public_key: n for n in (1, 2, 3)}
ACCOUNTS = list(SIGNERS)
OTHER_CONTRACTS = [StrKey.encode_contract(bytes([n]) * 32) for n in (1, 2)]
ISSUER = strkey(account("issuer"))
HOLDERS = [*ACCOUNTS, ISSUER, "contract", *OTHER_CONTRACTS]


def start_step(network, ledger, asset, accounts, *, token_kept_alive):
    return {
        "step": "start",
        "ledger": ledger,
        "settings": {name: getattr(network, name) for name in SETTINGS},
        "asset": asset,
        "issuer": ISSUER,
        "token_kept_alive": token_kept_alive,
        "accounts": dict.fromkeys([*accounts, ISSUER], STARTING_BALANCE),
        "signers": list(SIGNERS.values()),
    }


def random_scval(rng, depth=2):
    def number(bits, signed):
        low = -(2 ** (bits - 1)) if signed else 0
        return rng.choice([0, 1, low, low + 2**bits - 1, low + rng.getrandbits(bits)])

    def items():
        return [random_scval(rng, depth - 1) for _ in range(rng.randrange(4))]

    def struct():
        fields = [xdr.SCMapEntry(scval.to_symbol(f"f{i}"), v) for i, v in enumerate(items())]
        return xdr.SCVal(xdr.SCValType.SCV_MAP, map=xdr.SCMap(fields))

    kinds = [
        scval.to_void,
        lambda: scval.to_bool(rng.random() < 0.5),
        lambda: scval.to_uint32(number(32, False)),
        lambda: scval.to_int32(number(32, True)),
        lambda: scval.to_uint64(number(64, False)),
        lambda: scval.to_int64(number(64, True)),
        lambda: scval.to_timepoint(number(64, False)),
        lambda: scval.to_duration(number(64, False)),
        lambda: scval.to_uint128(number(128, False)),
        lambda: scval.to_int128(number(128, True)),
        lambda: scval.to_uint256(number(256, False)),
        lambda: scval.to_int256(number(256, True)),
        lambda: scval.to_bytes(rng.randbytes(rng.randrange(10))),
        lambda: scval.to_string("é" * rng.randrange(6)),
        lambda: scval.to_symbol("k" * rng.randrange(33)),
        lambda: scval.to_address(rng.choice(ACCOUNTS + OTHER_CONTRACTS)),
    ]
    return rng.choice(kinds + [lambda: scval.to_vec(items()), struct] * (4 if depth else 0))()


@cache
def pool():
    """Values of every kind, from 4 bytes to 8 KB. Encoding is slow, so scripts share them."""
    rng = random.Random(0)
    small = [random_scval(rng).to_xdr() for _ in range(400)]
    large = [scval.to_bytes(bytes(length)).to_xdr() for length in (255, 1_001, 1_024, 8_190)]
    keys = [each for each in small if len(each) * 3 // 4 <= 204]
    return keys, small + large * 10


def random_network(rng):
    """A real network, or one of short TTLs and odd prices, where edges coincide far more often."""
    if rng.random() < 0.6:
        return load_network(rng.choice(["mainnet", "mainnet", "testnet", "sdk-test"]))
    longest = rng.randrange(20, 200)
    prices = [name for name in SETTINGS if name.startswith("fee_per") or "denominator" in name]
    return load_network(
        min_temporary_ttl=rng.randint(2, longest // 2),
        min_persistent_ttl=rng.randint(2, longest),
        max_entry_ttl=longest,
        **{name: rng.randint(1, 10 ** rng.randint(1, 6)) for name in prices},
    )


class RandomScript:
    def __init__(self, host, seed):
        self.host, self.rng = host, random.Random(seed)
        self.network = random_network(self.rng)
        self.ledger = self.rng.choice([0, 1, 1_000, 65_000_000])
        self.keys = self.rng.sample(pool()[0], self.rng.randint(1, 4))
        self.token_share = self.rng.choice([0, 0.2, 0.7])
        self.live_until = {}  # by entry name, as the host last reported it
        self.approvals = []
        self.steps = []

    def record(self, calls):
        """Pairs of a step and the host's report."""
        asset = self.rng.choice(["USDC", "USDC", "X", "LONGERCODE", None])
        busy = self.rng.random() < 0.3
        self.run(start_step(self.network, self.ledger, asset, ACCOUNTS, token_kept_alive=busy))
        for _ in range(calls):
            self.wait()
            if self.rng.random() < 0.04:
                self.maintain()
            self.call()
        self.run({"step": "finish", "ledger": self.ledger})
        return self.steps

    def run(self, step):
        report = self.host(step)
        report.pop("seconds", None)
        self.steps.append((step, report))
        if "entries" in report:
            for op in step.get("ops", ()):
                if "remove" in op:
                    self.live_until.pop(" ".join(op["remove"]), None)
            self.live_until |= {
                name: until for name, _, until in report["entries"] if until < U32_MAX
            }

    def near(self, *edges):
        return min(max(self.rng.choice(edges) + self.rng.choice([-1, 0, 0, 1]), 0), U32_MAX)

    def wait(self):
        roll, ahead = self.rng.random(), [u for u in self.live_until.values() if u >= self.ledger]
        if roll < 0.15 and ahead:
            # To an entry's last ledger, or to where the token's own extensions fall due.
            before = self.rng.choice([0, 0, 0, 0, 103_680, 501_120])
            self.ledger = max(self.ledger, self.near(*ahead, min(ahead)) - before)
        elif roll < 0.17:
            self.ledger += self.rng.randrange(2 * self.network.max_entry_ttl)
        elif roll < 0.6:
            self.ledger += self.rng.randrange(1 + self.network.min_temporary_ttl // 4)

    def maintain(self):
        """Operations that need no contract. The RPC server refuses entries in the wrong state."""
        names = [name for name in self.live_until if name != "nonce"]
        names = self.rng.sample(names, min(len(names), 3))
        step = {"ledger": self.ledger}
        if self.rng.random() < 0.5:
            live = [name for name in names if self.live_until[name] >= self.ledger]
            extend_to = min(self.extend_to(self.ttl(names[0])), self.network.max_entry_ttl - 1)
            step |= {"step": "extend_footprint", "entries": live, "extend_to": extend_to}
        else:
            lasting = [name for name in names if not name.startswith(("temporary", "allowance"))]
            archived = [name for name in lasting if self.live_until[name] < self.ledger]
            step |= {"step": "restore_footprint", "entries": archived}
        if step["entries"]:
            self.run(step)

    def call(self):
        self.source, self.signed = self.rng.choice([*ACCOUNTS * 3, ISSUER]), []
        ops = []
        for _ in range(self.rng.choice([0, 1, 1, 2, 2, 3, 4, 6])):
            ops += self.token_ops() if self.rng.random() < self.token_share else self.storage_ops()
        if self.rng.random() < 0.05:
            self.authorised(self.rng.choice(ACCOUNTS))
        if self.rng.random() < 0.05:
            topics = scval.to_vec([scval.to_symbol("event")] * self.rng.randrange(3)).to_xdr()
            ops.append({"publish": [topics, self.rng.choice(self.keys)]})
        if self.rng.random() < 0.04:
            ops.append({"panic": []})
        ops = [{"require_auth": [signer]} for signer in self.signed] + ops
        call = {"step": "call", "ledger": self.ledger, "source": self.source, "ops": ops}
        if self.signed:
            call["signed_until"] = self.ledger + min(
                self.extend_to(0), self.network.max_entry_ttl - 1
            )
        self.run(call)

    def ttl(self, name):
        """What the host last reported, or for an expired or unknown entry, that of a new one."""
        left = self.live_until.get(name, -1) - self.ledger
        tier = "temporary" if name.startswith("temporary") else "persistent"
        return left if left >= 0 else getattr(self.network, f"min_{tier}_ttl") - 1

    def extend_to(self, ttl):
        most = self.network.max_entry_ttl - 1
        if self.rng.random() < 0.05:
            return self.near(U32_MAX, U32_MAX - self.ledger)
        anywhere = [self.rng.randint(0, most), self.rng.randint(min(ttl, most), most)]
        return self.near(0, ttl, most, self.network.min_temporary_ttl - 1, *anywhere * 2)

    def storage_ops(self):
        tier, key = self.rng.choice(TIERS), self.rng.choice(self.keys)
        place = [tier, key]
        write = {"set": [*place, self.rng.choice(pool()[1])]}
        kind = self.rng.choice(["get", "has", "set", "set", "remove", "again", *["extend"] * 4])
        if kind == "set":
            return [write]
        if kind == "again":
            return [{"remove": place}, write, *[self.extension(tier, key)] * self.rng.randrange(2)]
        if kind != "extend":
            return [{kind: place}]
        until = self.live_until.get(f"{tier} {key}", -1)
        is_there = tier == "instance" or until >= (self.ledger if tier == "temporary" else 0)
        return [write] * (not is_there and self.rng.random() < 0.9) + [self.extension(tier, key)]

    def extension(self, tier, key):
        is_instance = tier == "instance"
        ttl = self.ttl(self.rng.choice(["instance", "code"]) if is_instance else f"{tier} {key}")
        name, place = ("extend_instance", []) if is_instance else ("extend_ttl", [tier, key])
        extend_to, in_order = self.extend_to(ttl), self.rng.random() < 0.95
        if self.rng.random() < 0.65:
            threshold = self.near(0, ttl, ttl, ttl, extend_to)
            return {name: [*place, min(threshold, extend_to) if in_order else threshold, extend_to]}
        room = self.network.max_entry_ttl - 1 - ttl
        limits = [
            self.near(0, extend_to - ttl, room, self.rng.randint(0, room), U32_MAX) for _ in "ab"
        ]
        return {
            f"{name}_with_limits": [*place, extend_to, *(sorted(limits) if in_order else limits)]
        }

    def authorised(self, holder):
        if holder != "contract" and holder not in self.signed:
            self.signed.append(holder)
        return holder

    def token_ops(self):
        rng = self.rng
        payer, to = (
            rng.choice([self.source, self.source, "contract", *ACCOUNTS]),
            rng.choice(HOLDERS),
        )
        amount = rng.choice(
            [0, 1, 1, 2, 3, 5, 5, 20, 20] * 4 + [-1, 2 * STARTING_BALANCE] * (payer != ISSUER)
        )
        kind = rng.choice(["balance", "transfer", "transfer", "approve", "transfer_from"])
        if kind == "balance":
            return [{"balance": [to]} if rng.random() < 0.8 else {"decimals": []}]
        if kind == "transfer":
            return [{"transfer": [self.authorised(payer), to, amount]}]
        if self.approvals and rng.random() < (0.5 if kind == "approve" else 0.95):
            payer, spender = rng.choice(self.approvals[-2:])
            amount = min(amount, 20)  # the issuer could mint more than a trustline holds
        else:
            spender = rng.choice(["contract", "contract", *ACCOUNTS])
        ops, may_approve = [], payer != ISSUER or self.source == ISSUER  # the issuer cannot sign
        if may_approve and (kind == "approve" or rng.random() < 0.4):
            self.approvals.append((payer, spender))
            ahead = self.extend_to(self.ttl(f"allowance {payer} {spender}"))
            until = min(max(self.ledger + ahead - (rng.random() < 0.1), 0), U32_MAX)
            ops.append(
                {
                    "approve": [
                        self.authorised(payer),
                        spender,
                        min(amount * 3, 4 * STARTING_BALANCE),
                        until,
                    ]
                }
            )
        if kind == "transfer_from":
            ops.append({"transfer_from": [self.authorised(spender), payer, to, amount]})
        return ops


def random_fee_inputs(rng):
    """For the host's three fee functions: mostly everyday, sometimes large enough to saturate."""
    extreme = rng.random() < 0.4

    def number(bits, everyday):
        bits = rng.choice([bits, rng.randint(1, bits)]) if extreme else everyday
        return rng.choice([0, 1, 2**bits - 1, *(rng.getrandbits(bits) for _ in range(5))])

    def change():
        old_size, old_until = rng.choice([(0, 0), (number(32, 12), until())])
        new_size = rng.choice([old_size, number(32, 12)])
        return [rng.random() < 0.7, rng.random() < 0.2, old_size, new_size, old_until, until()]

    def until():
        return min(max(ledger + rng.choice([-1, 0, 1, number(32, 22)]), 0), U32_MAX)

    ledger = number(32, 26)
    prices = [name for name in SETTINGS if name.startswith("fee_per") or "denominator" in name]
    settings = {name: number(63, 14) for name in prices} | {
        "state_size_bytes": number(63, 32),
        "state_target_size_bytes": number(63, 32),
        "rent_fee_1kb_state_size_low": number(63, 15) * rng.choice([-1, -1, 1]),
        "rent_fee_1kb_state_size_high": number(63, 14),
        "state_size_rent_fee_growth_factor": number(32, 13),
    }
    return {
        "step": "fees",
        "settings": settings,
        "ledger": ledger,
        "changes": [change() for _ in range(rng.randrange(4))],
        "resources": [number(32, 16) for _ in range(7)],
    }


def odd_values():
    """Each as a key and as a value in every tier. The host refuses most of them."""
    one, kind = scval.to_uint32(1), xdr.SCValType
    muxed = scval.to_address(MuxedAccount(ACCOUNTS[0], 5).account_muxed)
    odd = [
        muxed,
        scval.to_vec([muxed]),
        scval.to_symbol("two words"),
        scval.to_vec([scval.to_symbol("a-longer-symbol")]),
        xdr.SCVal(kind.SCV_MAP, map=xdr.SCMap([xdr.SCMapEntry(one, one)] * 2)),
        xdr.SCVal(kind.SCV_LEDGER_KEY_CONTRACT_INSTANCE),
        xdr.SCVal(kind.SCV_LEDGER_KEY_NONCE, nonce_key=xdr.SCNonceKey(xdr.Int64(1))),
    ]
    pairs = [(a.to_xdr(), b.to_xdr()) for each in odd for a, b in ((each, one), (one, each))]
    call = {"step": "call", "ledger": 1_000, "source": ACCOUNTS[0]}
    writes = [call | {"ops": [{"set": [tier, *pair]}]} for tier in TIERS for pair in pairs]
    return [worked_example()[0], *writes]


def worked_example():
    """The five calls that the validation notebook makes, on mainnet's settings."""
    key = scval.to_symbol("Note").to_xdr()
    write = [{"set": ["persistent", key, scval.to_bytes(bytes(n)).to_xdr()]} for n in (72, 172)]
    extend = {"extend_ttl": ["persistent", key, 1_000, 518_400]}
    calls = [
        (1_000, write[0]),
        (1_000, write[1]),
        (2_073_598, extend),
        (2_073_599, extend),
        (2_592_000, {"has": ["persistent", key]}),
    ]
    keep_contract = {"entries": ["instance", "code"], "extend_to": 3_000_000}
    return [
        start_step(load_network(), 1_000, "USDC", ACCOUNTS, token_kept_alive=True),
        {"step": "extend_footprint", "ledger": 1_000, **keep_contract},
        *({"step": "call", "ledger": at, "source": ACCOUNTS[0], "ops": [op]} for at, op in calls),
    ]
