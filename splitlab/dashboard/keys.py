"""The table of keys: what each costs and risks, with its tier and TTL policy to change in place."""

from collections.abc import Iterable, Sequence

from splitlab.analysis.charts.expiry import FamilyRisk
from splitlab.analysis.headline import is_size_assumed, versus
from splitlab.analysis.run import Run
from splitlab.dashboard.answers import Answers
from splitlab.dashboard.controls import TTL_HINTS, extend_on_choices, extends_on, policy_of, ttls_of
from splitlab.dashboard.state import value_of
from splitlab.layout.layout import DROPPED
from splitlab.protocol.ttl import TIERS
from splitlab.simulation.plan import Plan
from splitlab.units import days, xlm, xlm_amount
from splitlab.views.amounts import kilobytes, rough_percent
from splitlab.views.html import tag
from splitlab.views.live import element

HEADS = ("Key", "Tier", "Extend on", *TTL_HINTS, "Size", "Rent, XLM", "Risk")


def by_cost(run: Run, earlier: Iterable[str] = ()) -> list[str]:
    """Every family, dearest first. Rows of an `earlier` order stay put under the pointer."""
    placed = run.placement.sort_values(["rent", "bytes"], ascending=False, kind="stable")["name"]
    names = dict.fromkeys([*placed, *run.plan.design.layout(run.layout.variant).keys])
    return list(dict.fromkeys([*(name for name in earlier if name in names), *names]))


def keys_page(now: Answers, pinned: Answers | None, order: Sequence[str]) -> str:
    plan = now.run.plan
    designed = plan.design.layout(plan.layout.variant).keys
    amounts, before = _amounts(now.run), _amounts(pinned.run) if pinned else None
    rows = []
    for name in order:
        size, rent = amounts.get(name, (0, 0))
        was = before.get(name, (0, 0))[1] if before else rent
        purpose = designed[name].purpose if name in designed else ""
        key = plan.layout.keys.get(name)
        holder = "Instance" if key and key.tier == "instance" and name in amounts else name
        cells = [
            element(
                "th", tag("span", name) + tag("small", purpose), {"title": f"{name}. {purpose}"}
            ),
            *(_settings(plan, name) if name in designed else _fixed(plan, name)),
            tag("td", kilobytes(size) if name in amounts else "unused", "number"),
            f'<td class="number">{versus(rent, was, xlm) * (rent != was)} {xlm_amount(rent)}</td>',
            _risk(now.chances.get(holder, FamilyRisk())) if now.risk else "<td></td>",
        ]
        rows.append(f'<tr class="{"unused" * (name not in amounts)}">{"".join(cells)}</tr>')
    heads = "".join(tag("th", head, "number" * (place > 2)) for place, head in enumerate(HEADS))
    return f'<table class="keys"><thead><tr>{heads}</tr></thead>{"".join(rows)}</table>'


def _amounts(run: Run) -> dict[str, tuple[int, int]]:
    names, sizes, rents = (run.placement[column].tolist() for column in ("name", "bytes", "rent"))
    return dict(zip(names, zip(sizes, rents, strict=True), strict=True))


def _settings(plan: Plan, key: str) -> list[str]:
    is_cache = plan.design.layout(plan.layout.variant).keys[key].role == "cache"
    tier = value_of(plan, f"tier.{key}")
    menu = _menu(plan, f"tier.{key}", tier, [*TIERS, *[DROPPED] * is_cache])
    if tier in ("instance", DROPPED):
        return [menu, _words("lives and pays with the instance" * (tier == "instance"), 3)]
    return [menu, *_policy(plan, key)]


def _fixed(plan: Plan, family: str) -> list[str]:
    """The families that are not keys of the layout."""
    if family == "Instance":
        return [_words("instance", 1), *_policy(plan, "instance")]
    if family == "Code":
        size = "; its size is assumed" * is_size_assumed(plan)
        return [_words(f"extended with the instance{size}", 4)]
    return [_words("not this contract's: no setting changes its TTL", 4)]


def _policy(plan: Plan, target: str) -> list[str]:
    policy = policy_of(plan, target)
    menu = _menu(plan, f"extend_on.{target}", extends_on(policy), extend_on_choices(plan, target))
    if not (ttls := ttls_of(plan, target)):
        return [menu, _words("", 2)]
    cells = [menu]
    for setting, ledgers in ttls.items():
        name = f"{setting}.{target}"
        box = {"value": f"{ledgers:,}", "title": days(plan.network.days(ledgers))}
        cells.append(f"<td>{element('input', '', box | _editing(plan, name))}</td>")
    return cells


def _menu(plan: Plan, name: str, value: str, choices: Iterable[str]) -> str:
    options = "".join(
        f"<option{' selected' * (choice == value)}>{choice}</option>" for choice in choices
    )
    return f"<td>{element('select', options, _editing(plan, name))}</td>"


def _editing(plan: Plan, name: str) -> dict[str, str]:
    changed = "changed" * (name in plan.settings)
    return {"name": name, "aria-label": name, "data-action": "edit", "class": changed}


def _words(text: str, columns: int) -> str:
    return f'<td colspan="{columns}" class="words">{text}</td>'


def _risk(chance: FamilyRisk) -> str:
    outcome = "lost" if chance.lost else "restored"
    if not (share := getattr(chance, outcome)):
        return '<td class="number words">–</td>'
    attributes = {"class": f"number {outcome}", "title": f"The chance that it is {outcome}"}
    return element(
        "td", tag("span", rough_percent(share) + " lost" * bool(chance.lost)), attributes
    )
