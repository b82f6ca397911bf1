"""A recommended policy as Rust, to paste into a contract."""

import re

from splitlab.layout.schema import Policy
from splitlab.protocol.network import Network

WHEN = {
    ("create",): "when it is created",
    ("write",): "on every write",
    ("read",): "on every read",
    ("read", "write"): "on every read and write",
    ("call",): "on every call",
}


def when(policy: Policy) -> str:
    triggers = [WHEN.get(policy.on, "on " + " and ".join(policy.on))] if policy.on else []
    return " and ".join([*triggers, *(f"in {call}" for call in policy.calls)])


def constants(name: str, tier: str, policy: Policy, network: Network) -> str:
    words = re.findall(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+", name)
    prefix = "_".join(words if words and words[0][0].isalpha() else ["KEY", *words]).upper()
    figures = {f"{prefix}_THRESHOLD": policy.threshold, f"{prefix}_EXTEND_TO": policy.extend_to}
    arguments = ", ".join(figures if tier == "instance" else ["&key", *figures])
    return "\n".join(
        [
            " ".join(f"// {name}, {when(policy)}:".split()),
            f"//     env.storage().{tier}().extend_ttl({arguments});",
            *(
                f"pub const {constant}: u32 = {ledgers:_}; // {network.days(ledgers):.4g} d"
                for constant, ledgers in figures.items()
            ),
        ]
    )
