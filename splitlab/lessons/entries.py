"""Lessons about size: what is in one entry, and how the tiers hold many."""

from splitlab.layout.values import account
from splitlab.lessons.one_key import ALICE, one_key, write
from splitlab.lessons.question import Question, menu, slider
from splitlab.protocol import sizes
from splitlab.protocol.ttl import TIERS
from splitlab.units import KB, xlm
from splitlab.views import theme
from splitlab.views.live import Panel, Picture

KEYS = ("DataKey::Balance(Address)", "DataKey::B(Address)", "Address", "DataKey::Total", '"total"')
VALUES = ("bool", "u64", "i128", "Address", "(Address, i128, u64, bool)", "Position")


def entry_bytes(key: str = KEYS[0], value: str = "i128") -> Panel:
    def draw(key: str, value: str) -> Picture:
        env, balance = one_key("persistent", key=key, type=value)
        arguments = [ALICE] * len(balance.key.shape.arguments)
        call = write(env, balance, *arguments, to=balance.key.type.default)
        entry = balance.entry(*arguments)
        parts = {"envelope": sizes.DATA_ENTRY, "key": entry.key_size}
        parts["value"] = entry.size - sum(parts.values())
        bars = (
            {"type": "bar", "orientation": "h", "name": part, "x": [size], "y": [""]}
            | {"text": [f"{part}<br>{size} B"], "insidetextanchor": "middle", "textangle": 0}
            | {"hovertemplate": "%{x} B"}
            for part, size in parts.items()
        )
        size_axis = theme.axis("Bytes", range=[0, 320])
        return Picture(
            theme.figure(bars, barmode="stack", height=150, showlegend=False, xaxis=size_axis),
            f"{' + '.join(f'{size} B of {part}' for part, size in parts.items())}"
            f" = {entry.size} B. Creating it costs {xlm(call.rent)} of rent on {env.network}.",
        )

    return Question(draw, {"key": menu("Key", key, KEYS), "value": menu("Value", value, VALUES)})


def three_tiers(users: int = 100) -> Panel:
    def draw(users: int) -> Picture:
        written, lines = [], []
        for tier in TIERS:
            env, balance = one_key(tier, limits=False)  # to show how far past the limit it would be
            with env.call("fill"):
                for number in range(users):
                    balance.set(account(f"user {number}"), to=0)
            call = write(env, balance, account("user 0"), to=1)
            size, limit = call.usage.write_bytes, env.network.contract_data_entry_size_bytes
            written.append(size / KB)
            cost = (
                f"{call.storage_fee:,} stroops" if size <= limit else "too big, so the call fails"
            )
            lines.append(f"{tier}: changing one balance writes {size:,} B, {cost}")
        bars = {"type": "bar", "orientation": "h", "x": written, "y": list(TIERS)}
        style = {"marker": {"color": [theme.TIER_COLOURS[tier] for tier in TIERS]}}
        return Picture(
            theme.figure(
                [bars | style | {"hovertemplate": "%{x:,.3f} KB written<extra></extra>"}],
                height=210,
                xaxis=theme.axis("KB written to change one balance", range=[0, 105]),
                yaxis={"autorange": "reversed"},
                shapes=[theme.rule("x", limit / KB, f"entry size limit, {limit:,} B")],
            ),
            "\n".join(lines),
        )

    return Question(draw, {"users": slider("Users", users, 1, 1_000)})
