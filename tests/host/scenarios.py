"""Turns a run of a built-in model into a script, with splitlab's own figures for each step.

These figures come from the typed path, which adds sizes up from the layout and encodes nothing.
"""

from collections import defaultdict

from stellar_sdk import scval

from splitlab.analysis.subjects import plan_for
from splitlab.layout.design import load_design
from splitlab.layout.scvals import strkey
from splitlab.ledger.records import LISTED, READ, REMOVE, WRITE, LimitedExtension
from splitlab.simulation.models import BUILT_IN
from splitlab.simulation.scenario import play
from tests.host import replay
from tests.host.scripts import start_step

RESULTS = {"balance": scval.to_int128, "decimals": scval.to_uint32}
TOKEN_FUNCTIONS = ("balance", "decimals", "transfer", "approve", "transfer_from")


def built_in_plans(**settings):
    """Every scenario of every variant of every built-in contract."""
    for contract in BUILT_IN:
        for variant in load_design(contract).variants:
            plan = plan_for(contract, variant=variant, **settings)
            for scenario in plan.scenarios:
                yield plan.but({"scenario": scenario})


class ModelScript:
    def __init__(self, plan, deployed):
        """`deployed` is the host's report of a start, which gives the size of its contract."""
        self.plan = plan.but({name: deployed[name] for name in ("wasm_bytes", "code_rent_bytes")})
        model = self.plan.deploy()
        self.env, self.accounts = model.env, set()
        self.token_ops = defaultdict(list)
        for name in TOKEN_FUNCTIONS:
            setattr(self.env.token, name, self.watched(name, getattr(self.env.token, name)))
        play(self.env, self.plan.scenario.story(model, self.plan.parameters))

    def watched(self, name, function):
        """The trace has the token's entries, but the host must be given its calls."""

        def watch(*arguments):
            call, result = self.env.store.call, None
            try:
                result = function(*arguments)
                return result
            finally:
                if call:
                    given = [a if isinstance(a, int) else self.holder(a) for a in arguments]
                    returned = replay.VOID if result is None else RESULTS[name](result).to_xdr()
                    self.token_ops[call.index].append(({name: given}, returned))

        return watch

    def holder(self, address):
        name = replay.holder_name(address, self.env.address)
        if not address.is_contract:
            self.accounts.add(name)
        return name

    def steps(self):
        """Pairs of a step and the report that splitlab expects of it."""
        env, options = self.env, self.plan.options
        asset = None if options.asset == "XLM" else options.asset
        start = start_step(
            env.network,
            env.start_ledger,
            asset,
            sorted(self.accounts),
            token_kept_alive=options.token_kept_alive,
        )
        upload, create, *calls = env.store.calls
        yield start, {"upload": replay.costs(upload), "create": replay.costs(create)}
        yield from (self.step(call) for call in calls if not call.simulated)
        yield {"step": "finish", "ledger": env.ledger}, {"entries": replay.everything(env)}

    def step(self, call):
        env = self.env
        touched = [(env.store.entries[each.entry], each) for each in replay.accesses(env, call)]
        if any(access.ops & LISTED for _, access in touched):
            names = [replay.entry_name(env, entry) for entry, _ in touched]
            step = {"step": "restore_footprint", "ledger": call.ledger, "entries": names}
            if requests := touched[0][1].requests:
                step |= {"step": "extend_footprint", "extend_to": requests[0].extend_to}
            return step, replay.report(env, call, [])
        pairs = [pair for entry, access in touched for pair in _storage_ops(entry, access)]
        pairs += self.token_ops[call.index]
        step = {"step": "call", "ledger": call.ledger, "source": strkey(call.caller)}
        step |= {"ops": [op for op, _ in pairs], "direct": touched[0][0] is not env.store.instance}
        if call.error and not call.error.startswith(("Token/", "Storage/")):
            step["ops"].append({"panic": []})  # the contract's own error, or a validator's limit
            return step, {"error": replay.PANIC}
        return step, replay.report(env, call, [result for _, result in pairs])


def _storage_ops(entry, access):
    """What the call asked of one entry, each with its result. Repeats are left out."""
    kind = entry.family.kind
    place = [entry.family.tier, replay.encoded(entry.key)] if kind != "instance" else []
    if kind in ("data", "instance key"):
        if access.ops & READ:
            old = access.old_stored
            yield {"get": place}, replay.encoded(old.val) if old else replay.VOID
        if access.ops & REMOVE:
            yield {"remove": place}, replay.VOID
        if access.ops & WRITE and access.stored:
            yield {"set": [*place, replay.encoded(access.stored.val)]}, replay.VOID
    if kind in ("data", "instance"):
        for request in access.requests:
            name = "extend_ttl" if place else "extend_instance"
            name += "_with_limits" * isinstance(request, LimitedExtension)
            yield {name: [*place, *request]}, replay.VOID
