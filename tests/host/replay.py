"""Runs a script through `sl.Env`, and finds where its reports differ from the host's."""

from functools import cache
from types import SimpleNamespace

from stellar_sdk import scval, xdr

from splitlab.errors import Trap
from splitlab.layout.scvals import address, from_scval, strkey, to_scval
from splitlab.layout.values import val_size
from splitlab.ledger.env import Env
from splitlab.ledger.records import RESTORE
from splitlab.protocol import fees, sizes
from splitlab.protocol.network import RentCurve

VOID = scval.to_void().to_xdr()
PANIC = "WasmVm/InvalidAction"
TOKEN_ERRORS = {  # numbered as in the host's contract_error.rs
    "Token/NegativeAmountError": "Contract/8",
    "Token/AllowanceError": "Contract/9",
    "Token/BalanceError": "Contract/10",
}
USAGE = (
    *("footprint_entries", "disk_read_entries", "disk_read_bytes"),
    *("write_entries", "write_bytes", "event_bytes"),
)

decoded = cache(xdr.SCVal.from_xdr)
named_address = cache(address)


@cache
def encoded(val):
    return to_scval(val).to_xdr()


@cache
def holder_name(holder, contract):
    return "contract" if holder == contract else strkey(holder)


def entry_name(env, entry):
    """As the recorder names it."""
    match entry.family.name, entry.family.kind:
        case _, "data":
            return f"{entry.family.tier} {encoded(entry.key)}"
        case "Token.Instance", _:
            return "token"
        case "Token.Balance", _:
            return f"balance {holder_name(entry.arguments[0], env.address)}"
        case "Token.Allowance", _:
            parties = (holder_name(each, env.address) for each in entry.arguments[0].values())
            return f"allowance {' '.join(parties)}"
    return entry.family.kind


def described(env, states):
    """From pairs of an entry and its state: an access, or the entry itself."""
    return sorted(
        [entry_name(env, entry), state.size, state.live_until]
        for entry, state in states
        if state.size and entry.family.kind not in ("instance key", "classic")
    )


def everything(env):
    return described(env, ((e, e) for e in env.store.entries if env.store.exists(e)))


def accesses(env, call):
    log, following = env.store.log, env.store.calls[call.index + 1 : call.index + 2]
    end = following[0].first_access if following else len(log)
    return [log[row] for row in range(call.first_access, end)]


def costs(call, restored=0):
    paid = {"rent": call.rent, "storage_fee": call.storage_fee, "event_fee": call.event_fee}
    return paid | {name: getattr(call.usage, name) for name in USAGE} | {"restored": restored}


def report(env, call, results):
    """A call, in the form of the recorder's report."""
    if call.error:
        return {"error": TOKEN_ERRORS.get(call.error, call.error)}
    touched = accesses(env, call)
    return {
        "results": results,
        "costs": costs(call, restored=sum(bool(access.ops & RESTORE) for access in touched)),
        "entries": described(env, ((env.store.entries[each.entry], each) for each in touched)),
    }


class Replay:
    def __init__(self, start, deployed):
        """Only the size of the code and the protocol's number are taken from the host."""
        self.env = Env(
            ledger=start["ledger"],
            wasm_bytes=deployed["wasm_bytes"],
            code_rent_bytes=deployed["code_rent_bytes"],
            asset=start["asset"] or "XLM",
            token_kept_alive=start["token_kept_alive"],
            limits=False,  # validators enforce them, outside the host
            **start["settings"] | {"protocol_version": deployed["protocol"]},
        )

    def run(self, step):
        env = self.env
        env.advance(ledgers=step.get("ledger", env.ledger) - env.ledger)
        match step["step"]:
            case "start":
                upload, create = map(costs, env.store.calls)
                return {"upload": upload, "create": create, "entries": everything(env)}
            case "call":
                return self.call(step)
            case "extend_footprint":
                call = env.extend_footprint_ttl(self.listed(step), extend_to=step["extend_to"])
                return report(env, call, [])
            case "restore_footprint":
                return report(env, env.restore_footprint(self.listed(step)), [])
        return {"entries": everything(env)}

    def listed(self, step):
        entries = (entry for entry in self.env.store.entries if entry.size)
        return [entry for entry in entries if entry_name(self.env, entry) in step["entries"]]

    def call(self, step):
        results = []
        begin = self.env.token_call if step.get("direct") else self.env.call
        try:
            with begin("run", named_address(step["source"])) as call:
                for op in step["ops"]:
                    [(name, arguments)] = op.items()
                    result = self.perform(step, name, arguments)
                    results.append(VOID if result is None else result.to_xdr())
        except Trap:
            pass
        return report(self.env, call, results)

    def perform(self, step, name, arguments):
        env = self.env
        match name, arguments:
            case "get", [tier, key]:
                return getattr(env, tier).get(decoded(key))
            case "has", [tier, key]:
                return scval.to_bool(getattr(env, tier).has(decoded(key)))
            case "set", [tier, key, value]:
                getattr(env, tier).set(decoded(key), decoded(value))
            case "remove", [tier, key]:
                getattr(env, tier).remove(decoded(key))
            case "extend_ttl", [tier, key, threshold, extend_to]:
                getattr(env, tier).extend_ttl(
                    decoded(key), threshold=threshold, extend_to=extend_to
                )
            case "extend_instance", [threshold, extend_to]:
                env.instance.extend_ttl(threshold=threshold, extend_to=extend_to)
            case "extend_ttl_with_limits", [tier, key, *limits]:
                getattr(env, tier).extend_ttl_with_limits(decoded(key), **_limits(*limits))
            case "extend_instance_with_limits", limits:
                env.instance.extend_ttl_with_limits(**_limits(*limits))
            case "require_auth", [signer]:
                if signer != step["source"]:
                    env.sign(named_address(signer), live_until=step["signed_until"])
            case "publish", parts:
                topics, data = (val_size(from_scval(decoded(part))) for part in parts)
                env.store.event_bytes += sizes.EVENT + topics - sizes.COLLECTION + data
            case "panic", _:
                raise Trap(PANIC)
            case "decimals", _:
                return scval.to_uint32(env.token.decimals())
            case "balance", [holder]:
                return scval.to_int128(env.token.balance(self.argument(holder)))
            case _:
                getattr(env.token, name)(*map(self.argument, arguments))
        return None

    def argument(self, given):
        if isinstance(given, int):
            return given
        return self.env.address if given == "contract" else named_address(given)


def _limits(extend_to, min_extension, max_extension):
    return {"extend_to": extend_to, "min_extension": min_extension, "max_extension": max_extension}


def difference(step, ours, hosts):
    """The parts of our report that the host's contradicts. There is no tolerance."""
    if step["step"] == "finish":  # the recorder keeps expired temporary entries that nothing read
        hosts = {"entries": [row for row in hosts["entries"] if not _is_gone(row, step["ledger"])]}
    differing = [part for part in ours if ours[part] != hosts.get(part)]
    return {part: {"splitlab": ours[part], "host": hosts.get(part, hosts)} for part in differing}


def _is_gone(row, ledger):
    return row[0].startswith(("temporary", "allowance", "nonce")) and row[2] < ledger


def first_disagreement(script):
    """Of one script, as pairs of a step and the host's report. After one, the states differ."""
    steps, reports = zip(*script, strict=True)
    return first_difference(steps, map(Replay(*script[0]).run, steps), reports)


def first_difference(steps, our_reports, host_reports):
    for index, (step, ours, hosts) in enumerate(zip(steps, our_reports, host_reports, strict=True)):
        if differences := difference(step, ours, hosts):
            return {"index": index, "step": step, **differences}
    return None


def fee_report(step):
    """What the recorder's `fees` step reports. Extreme prices are no valid `Network`."""
    settings = step["settings"]
    network = SimpleNamespace(protocol_version=30, **settings)
    changes = [fees.RentChange(*change) for change in step["changes"]]
    curve = {name: settings[name] for name in RentCurve.model_fields}
    resource_fee = fees.compute_transaction_resource_fee(
        network, fees.Resources(*step["resources"])
    )
    return {
        "rate": fees.compute_rent_write_fee_per_1kb(**curve),
        "rent": fees.compute_rent_fee(network, step["ledger"], changes),
        "resource_fee": list(resource_fee),
    }
