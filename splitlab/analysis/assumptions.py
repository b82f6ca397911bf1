"""What a run takes for granted and what it leaves out, in sentences."""

from splitlab.analysis.guesses import Guesses
from splitlab.layout.layout import Layout
from splitlab.ledger.env import ASSUMED_CODE_RENT_FACTOR
from splitlab.ledger.token import NATIVE
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan
from splitlab.simulation.tuning import ASSUMED_POLICY
from splitlab.units import listed

LEFT_OUT = (
    "Left out: CPU instructions, memory, transaction size, the inclusion fee, the contract's own"
    " events, and return values larger than void."
)
LEFT_OUT_ON_HOST = "Left out: the inclusion fee, and the limits on a whole ledger."


def assumptions(plan: Plan, trace: Trace) -> list[str]:
    layout = plan.layout
    used = {trace.families[id].name for id in set(trace.family.tolist())}
    assumed_keys: dict[str, list[str]] = {}
    for key in layout.keys.values():
        if key.assumed and key.name in used:
            assumed_keys.setdefault(key.assumed, []).append(key.name)
    assumed = [
        *([] if plan.is_compiled else _code(plan)),
        f"A ledger closes every {plan.network.ledger_seconds:g} s.",
        *(_of_host(plan) if plan.is_compiled else _of_model(plan)),
        "A call that would fail is caught in simulation, so it is never submitted and is free.",
        *layout.file.assumptions,
        *plan.parameters.assumptions(),
        *(f"{', '.join(names)}: {assumption}" for assumption, names in assumed_keys.items()),
        *_unstated_policies(plan),
        *_never_released(plan, trace, used),
    ]
    return [
        f"Network: {plan.network}.",
        *(f"What-if: {what_if}" for what_if in what_ifs(plan)),
        *(f"Assumed: {assumption}" for assumption in assumed),
        LEFT_OUT_ON_HOST if plan.is_compiled else LEFT_OUT,
    ]


def main_assumptions(plan: Plan) -> list[str]:
    """The ones that change the numbers most, as phrases for one line."""
    close_seconds = plan.network.ledger_seconds
    if plan.is_compiled:
        replayed = ["recorded calls, played again"] if _is_replayed(plan) else []
        return [*replayed, f"{close_seconds:g} s ledgers", "no wallet margin or inclusion fee"]
    phrases = ["a guessed workload"] if plan.parameters.is_guessed() else []
    if not plan.code_rent_bytes:
        phrases.append(f"code rent on {ASSUMED_CODE_RENT_FACTOR} x {plan.wasm_bytes:,} B of Wasm")
    return [*phrases, f"{close_seconds:g} s ledgers", "storage fees only"]


def caveats(guesses: Guesses) -> list[str]:
    """What a reader must know before any number: that storage is missing, or the calls made up."""
    sketch = ["A sketch: the calls, their timing and the counts are guesses."]
    return unread_places(guesses.layout) + (sketch if guesses.schedule else [])


def unread_places(layout: Layout) -> list[str]:
    places = list(dict.fromkeys(gap.place for gap in layout.file.unread))
    return [f"Incomplete: the storage at {listed(places, 3)} could not be read."] if places else []


def what_ifs(plan: Plan) -> list[str]:
    """Where the settings go beyond what the real contract allows."""
    if plan.is_compiled and _is_replayed(plan):
        return [
            "Other tiers or TTLs than the contract's own. Instructions stay as they were recorded."
        ]
    return plan.parameters.what_ifs()


def _is_replayed(plan: Plan) -> bool:
    return plan.layout != plan.design.layout()


def _of_model(plan: Plan) -> list[str]:
    options = plan.options
    token = "XLM" if options.asset == NATIVE else f"an issued asset, {options.asset}"
    upkeep = "others keep its instance alive" if options.token_kept_alive else "nobody else uses it"
    return [
        "Callers authorise as the source account, so no nonce is stored."
        if options.auth == "source"
        else "Callers authorise by short-lived signatures, each leaving a nonce.",
        f"The token is {token}; {upkeep}. Accounts have no extensions and ample funds.",
    ]


def _of_host(plan: Plan) -> list[str]:
    costs = plan.network.costs.source
    return [
        f"Instructions and memory are metered by the cost model of {costs.as_of or costs.ref}.",
        "A transaction declares exactly what it uses, with no wallet's margin. It has time bounds,"
        " one signature and no memo.",
        "Every authorisation is granted: the payer's as the source account, and any other by one"
        " short-lived signature that leaves a nonce. No custom account's own check is run.",
        "Others keep each token's instance alive. Accounts have no extensions and ample funds.",
    ]


def _code(plan: Plan) -> list[str]:
    assumed = []
    if not (plan.options.wasm_bytes or plan.layout.file.code):
        assumed.append(f"The Wasm is {plan.wasm_bytes:,} B.")
    if not plan.code_rent_bytes:
        assumed.append(f"The code pays rent on {ASSUMED_CODE_RENT_FACTOR} times the Wasm's size.")
    return assumed


def _unstated_policies(plan: Plan) -> list[str]:
    written = plan.design.layout(plan.layout.variant).policies
    return [
        f"{name} is extended with threshold {policy.threshold:,} and extend_to"
        f" {policy.extend_to:,}, where the layout gives no numbers."
        for name, policy in plan.layout.policies.items()
        if name not in written
        and policy.extends
        and ASSUMED_POLICY.extend_to == policy.extend_to
        and not any(setting.startswith("extend_to") for setting in plan.settings)
    ]


def _never_released(plan: Plan, trace: Trace, used: set[str]) -> list[str]:
    """A misspelt call in `needed = "until ..."` would otherwise pass for a loss."""
    called = {call.name for call in trace.calls}
    return [
        f"{key.name} is needed to the end, as this run makes no call named {key.needed.until}."
        for key in plan.layout.keys.values()
        if key.tier == "temporary" and key.name in used
        if key.needed.until and key.needed.until not in called
    ]
