"""Any contract's dashboard: controls generated from its plan, and the picture of its run."""

from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets

from splitlab.analysis.headline import picture
from splitlab.analysis.report import report_page
from splitlab.analysis.run import Run
from splitlab.dashboard.late_risk import LateRisk
from splitlab.files import shipped_tomls, write_text
from splitlab.layout.layout import DROPPED
from splitlab.protocol.ttl import TIERS
from splitlab.simulation.plan import EXTEND_ON, TTL_SETTINGS, Plan
from splitlab.views import controls
from splitlab.views.html import banner, tag
from splitlab.views.live import Panel, Picture, explain

SLOW_FROM_CALLS = 20_000
AS_DESIGNED = "as designed"
KEY, TIER = "(key)", "(tier)"  # two controls that make one `tier.KEY` setting
TTL_HINTS = {
    "threshold": "An extension acts only when this many ledgers or fewer are left",
    "extend_to": "How many ledgers an extension leaves",
}


class Dashboard(Panel):
    """`plan` and `run` are those on show. Only controls that were moved become settings."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.run = plan, Run.of(plan)
        self._settings = dict(plan.settings)
        self._networks = {name: name for name in shipped_tomls("networks")}
        self._networks[plan.network.name] = plan.settings.get("network", plan.network.name)
        made = self._controls(plan)
        self._seen = {name: control.value for name, control in made.items()}
        self.risk, self._is_shown = LateRisk(), False
        self.save, self.saved = ipywidgets.Button(description="Save report"), ipywidgets.HTML()
        self.save.on_click(self._save_report)
        super().__init__(self._update, made)
        self.children += (self.risk, ipywidgets.HBox([self.save, self.saved]))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        self._is_shown = True
        self._follow_chart()
        return super()._repr_mimebundle_(**options)

    def redraw(self, change: object = None) -> None:
        if not self.is_holding:
            self.risk.abandon()
            super().redraw()
            self._follow_chart()

    def _follow_chart(self) -> None:
        """With a banner in the chart's place, there is no run to sample or report."""
        self.save.disabled, self.saved.value = not self.chart.figure, ""
        if self.chart.figure and self._is_shown:
            self.risk.follow(self.plan)
        else:
            self.risk.clear()

    def _save_report(self, button: object) -> None:
        paths = (Path(f"splitlab-report-{number}.html") for number in count(1))
        path = next(path for path in paths if not path.exists())
        try:
            write_text(path, report_page(self.run))
            self.saved.value = tag("span", f"Saved as {path}, in the notebook's folder.")
        except Exception as error:  # behind a button, it would reach only the log console
            self.saved.value = banner(explain(error), "error")

    def _update(self, **values: Any) -> Picture:
        moved = {name: value for name, value in values.items() if value != self._seen[name]}
        self._seen = values
        if "variant" in moved:
            self._keep_what_fits(moved["variant"])
        for name, value in moved.items():
            if name == TIER:
                self._move_key(values[KEY], value)
            elif name == "network":
                self._settings[name] = self._networks[value]
            elif name != KEY:
                self._settings[name] = None if value == AS_DESIGNED else value
            if name.startswith(tuple(TTL_HINTS)):
                self._keep_in_order(name, value)
        if KEY in moved:
            self._show({TIER: self._tier(values[KEY])})
        plan = Plan(self.plan.design, self.plan.contract_for, self._settings)
        if plan.settings != self.plan.settings:
            if (calls := plan.parameters.calls()) > SLOW_FROM_CALLS:
                self.text.value = banner(f"Running about {calls:,} calls…")
                self.chart.show(None)
                self.risk.clear()
            self.run, self.plan = Run.of(plan), plan
        if moved.keys() & {"variant", "network", "extend_on"}:
            self._replace_controls()
        leaders = controls.followed(plan.parameters)
        self._show({name: values[leader] for name, leader in leaders.items()})
        return picture(self.run)

    def _keep_what_fits(self, variant: str) -> None:
        """Tiers and TTLs belong to the variant that was left; so may the scenario."""
        other = Plan(self.plan.design, self.plan.contract_for, {"variant": variant})
        names = set(other.setting_names())
        self._settings = {
            name: value
            for name, value in self._settings.items()
            if name in names and name.partition(".")[0] not in ("tier", *TTL_SETTINGS)
        }
        if self._settings.get("scenario") not in other.scenarios:
            self._settings.pop("scenario", None)

    def _keep_in_order(self, name: str, value: int) -> None:
        """A threshold above `extend_to` would trap, so either slider pushes the other along."""
        setting, _, policy = name.partition(".")
        is_threshold = setting == "threshold"
        other = f"{'extend_to' if is_threshold else 'threshold'}.{policy}"
        stops = [stop for _, stop in self.controls[other].options]
        valid = [stop for stop in stops if (stop >= value if is_threshold else stop <= value)]
        if valid and self.controls[other].value not in valid:
            self._settings[other] = valid[0 if is_threshold else -1]
            self._show({other: self._settings[other]})

    def _move_key(self, key: str, tier: str) -> None:
        designed = self.plan.design.layout(self.plan.layout.variant).keys[key].tier
        self._settings[f"tier.{key}"] = None if tier == designed else tier

    def _tier(self, key: str) -> str:
        designed = self.plan.design.layout(self.plan.layout.variant).keys[key].tier
        return self._settings.get(f"tier.{key}") or designed

    def _show(self, values: dict[str, Any]) -> None:
        """Set controls without that counting as a move."""
        for name, value in values.items():
            control = self.controls[name]
            if value > getattr(control, "max", value):
                control.max = value
            control.value = self._seen[name] = value

    def _replace_controls(self) -> None:
        made = self._controls(self.plan)
        for name in made.keys() & {"variant", "network", "extend_on"}:
            made[name].close()
            made[name] = self.controls[name]  # the one in use keeps the keyboard's focus
        stale = set(self.controls.values()) - set(made.values())
        self.use(made)
        self._seen = {name: control.value for name, control in made.items()}
        self._show({"extend_on": self._settings.get("extend_on") or AS_DESIGNED})
        for control in stale:
            control.close()

    def _controls(self, plan: Plan) -> dict[str, ipywidgets.Widget]:
        layout, designed = plan.layout, plan.design.layout(plan.layout.variant)
        made = {
            "variant": controls.choice("Variant", layout.variant, plan.design.variants),
            "scenario": controls.choice("Scenario", plan.scenario.name, plan.scenarios),
            "network": controls.choice("Network", plan.network.name, self._networks),
            **controls.controls_for(plan.parameters),
            "idle_days": controls.controls_for(plan.options)["idle_days"],
            "extend_on": controls.choice(
                "Extend on",
                plan.settings.get("extend_on", AS_DESIGNED),
                [AS_DESIGNED, *EXTEND_ON],
                "When the contract calls extend_ttl, for the instance and persistent keys",
            ),
            **_ttl_sliders(plan),
        }
        for name in ("variant", "scenario"):
            made[name].layout.display = "none" if len(made[name].options) == 1 else None
        if designed.keys:
            key = next(iter(designed.keys))
            made[KEY] = controls.choice("Move key", key, designed.keys).add_class(
                "splitlab-new-row"
            )
            hint = "A cache can also be dropped"
            made[TIER] = controls.choice("to tier", self._tier(key), [*TIERS, DROPPED], hint)
        return made


def _ttl_sliders(plan: Plan) -> dict[str, ipywidgets.Widget]:
    """A pair for each policy that extends anything."""
    policies = {name: policy for name, policy in plan.layout.policies.items() if policy.extends}
    sliders = {}
    for name, policy in policies.items():
        for setting, hint in TTL_HINTS.items():
            title = f"{name} {setting}" if len(policies) > 1 else setting
            value = getattr(policy, setting)
            sliders[f"{setting}.{name}"] = controls.ledgers(title, value, plan.network, hint)
        sliders[f"threshold.{name}"].add_class("splitlab-new-row")
    return sliders
