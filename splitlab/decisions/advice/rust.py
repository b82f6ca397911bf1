"""Advice as a Rust module: the constants and functions to add, and where to use them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from textwrap import TextWrapper

from splitlab.decisions.advice.edits import INSTANCE, Edit, policy_of
from splitlab.decisions.advice.wording import when
from splitlab.layout.layout import DROPPED
from splitlab.simulation.plan import Plan
from splitlab.simulation.workload.parameters import WorkloadParameters
from splitlab.units import days

WIDTH = 100
INDENT = "//     "

CONSTANTS = """\
pub const {NAME}_THRESHOLD: u32 = {threshold:_}; // {threshold_days}
pub const {NAME}_EXTEND_TO: u32 = {extend_to:_}; // {extend_to_days}"""

EXTEND_INSTANCE = """\
pub fn extend_{name}(env: &Env) {{
    env.storage().instance().extend_ttl({NAME}_THRESHOLD, {NAME}_EXTEND_TO);
}}"""

EXTEND_KEY = """\
pub fn extend_{name}<K: IntoVal<Env, Val>>(env: &Env, key: &K) {{
    let storage = env.storage().{tier}();
    // extend_ttl traps if the key is absent.
    if storage.has(key) {{
        storage.extend_ttl(key, {NAME}_THRESHOLD, {NAME}_EXTEND_TO);
    }}
}}"""

MOVE = """\
pub fn {function}<K: IntoVal<Env, Val>>(env: &Env, key: &K) {{
    if let Some(value) = env.storage().{old}().get::<K, Val>(key) {{
        env.storage().{new}().set(key, &value);
        env.storage().{old}().remove(key);{extend}
    }}
}}"""


class RustModule:
    """Keys with the same policy share its constants, so no name comes from the layout's text."""

    def __init__(self, edits: list[Edit], original: Plan, advised: Plan) -> None:
        self._old, self._new, self._network = original.layout, advised.layout, advised.network
        self._parameters = original.parameters
        self._policy_names: dict[tuple[str, int, int], str] = {}
        self._policies_in: Counter[str] = Counter()
        self._items: dict[str, None] = {}  # in order, and each once
        self.instructions = {edit.name: self._instructions(edit) for edit in edits}

    @property
    def text(self) -> str:
        code = "\n\n".join(self._items)
        used = "{Env, IntoVal, Val}" if "IntoVal" in code else "Env"
        imports = f"use soroban_sdk::{used};" if code else ""
        return "\n\n".join(filter(None, (*self.instructions.values(), imports, code)))

    def _instructions(self, edit: Edit) -> str:
        steps, places = " ".join(self._steps(edit)), ", ".join(self._places(edit.name))
        return _comment(f"{edit.name}: {steps}", f"In the source: {places}." if places else "")

    def _places(self, name: str) -> Iterable[str]:
        """For imported source, where a key is used. Every entry point uses the instance."""
        if name != INSTANCE:
            return self._old.keys[name].places
        if not isinstance(self._parameters, WorkloadParameters):
            return ()
        calls = self._parameters.workload.table.calls.items()
        return dict.fromkeys(f"{c.name or name} {c.place}" for name, c in calls if c.place)

    def _steps(self, edit: Edit) -> Iterator[str]:
        if edit.moves_to == DROPPED:
            yield "Delete every read, write and extension of this cache."
            return
        old = self._old.keys[edit.name].tier if edit.name != INSTANCE else "instance"
        new, extend = edit.moves_to or old, self._extender(edit.name, edit.moves_to or old)
        if edit.moves_to:
            yield f"Use storage().{new}() in place of storage().{old}()."
        if policy_of(self._old, edit.name) and not (edit.moves_to and old == "instance"):
            yield "Delete its present extend_ttl calls."
        if policy := policy_of(self._new, edit.name):
            arguments = "&env" if new == "instance" else "&env, &key"
            yield f"Call {extend}({arguments}) {when(policy)}."
        if edit.moves_to:
            function = f"move_{old}_to_{extend.removeprefix('extend_') or new}"
            call = f"\n        {extend}(env, key);" if extend else ""
            self._items[MOVE.format(function=function, old=old, new=new, extend=call)] = None
            yield f"If the contract is deployed, call {function}(&env, &key) before every access."

    def _extender(self, name: str, tier: str) -> str:
        """Add the function that applies a key's new policy, and give its name."""
        if not (policy := policy_of(self._new, name)):
            return ""
        numbers = tier, policy.threshold, policy.extend_to
        if numbers not in self._policy_names:
            self._policies_in[tier] += 1
            count = self._policies_in[tier]
            self._policy_names[numbers] = tier if count == 1 else f"{tier}_{count}"
        own = self._policy_names[numbers]
        template = CONSTANTS + "\n\n" + (EXTEND_INSTANCE if tier == "instance" else EXTEND_KEY)
        item = template.format(
            name=own,
            NAME=own.upper(),
            tier=tier,
            threshold=policy.threshold,
            extend_to=policy.extend_to,
            threshold_days=days(self._network.days(policy.threshold)),
            extend_to_days=days(self._network.days(policy.extend_to)),
        )
        self._items[item] = None
        return f"extend_{own}"


def _comment(*paragraphs: str) -> str:
    """No line break or control character in a name can end the comment or upset the compiler."""
    printable = ("".join(c if c.isprintable() else " " for c in each) for each in paragraphs)
    wrapper = TextWrapper(WIDTH - len(INDENT), break_long_words=False, break_on_hyphens=False)
    return "// " + f"\n{INDENT}".join(line for text in printable for line in wrapper.wrap(text))
