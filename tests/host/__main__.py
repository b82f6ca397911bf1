"""Re-records from the real host, then compares splitlab with it on fresh scripts. Needs Rust."""

import json
import random
from collections import Counter
from pprint import pformat

import click

from splitlab.files import shipped
from tests.host import evidence, recording, replay, rust, scenarios, scripts
from tests.host.recorder import Recorder

CALLS_A_SCRIPT = 200
RECORDED_SCRIPTS = 25
RECORDED_FEE_CASES = 500
FRESH_FEE_CASES = 20_000
SDKS = (27, 30)
# Beside the defaults: expiry and restoration in the midst of a lifecycle, and the token's own rent.
HARSH = {"network": "testnet", "extend_on": "never", "asset": "XLM", "token_kept_alive": False}


def run_on(host, steps):
    return [(step, _without_times(host(step))) for step in steps]


def _without_times(report):
    return {part: value for part, value in report.items() if part != "seconds"}


def compare_scenarios(host, deployed, **settings):
    """Each plan's name, its script with the host's reports, and its first disagreement."""
    for plan in scenarios.built_in_plans(**settings):
        steps, expected = zip(*scenarios.ModelScript(plan, deployed).steps(), strict=True)
        script = run_on(host, steps)
        typed = replay.first_difference(steps, expected, [report for _, report in script])
        yield plan, script, typed or replay.first_disagreement(script)


def fee_cases(host, seed, count):
    rng = random.Random(seed)
    return run_on(host, (scripts.random_fee_inputs(rng) for _ in range(count)))


@click.command(help=__doc__)
@click.option("--calls", default=120_000, help="How many fresh random calls to compare.")
@click.option("--seed", default=lambda: random.randrange(10**6, 10**12), help="To repeat a run.")
def main(calls, seed):
    seed, failures, recorded = int(seed), [], {"scenarios": {}}

    def check(name, disagreement):
        if disagreement:
            failures.append(name)
            click.echo(f"DISAGREEMENT in {name}\n{pformat(disagreement)[:4000]}")

    host = Recorder()
    example = run_on(host, scripts.worked_example())
    deployed = example[0][1]
    click.echo(f"Host protocol {deployed['protocol']}, fresh seed {seed}")

    wasm = list((shipped("notebooks") / "example" / "loyalty.wasm").read_bytes())
    recorded["uploads"] = [deployed, host({"step": "upload", "ledger": 1_000, "wasm": wasm})]

    odd = run_on(host, scripts.odd_values())
    for name, script in {"worked example": example, "odd values": odd}.items():
        check(name, replay.first_disagreement(script))
        recorded["scenarios"][name] = script

    lifecycles = steps = 0
    for settings in ({}, HARSH):
        for plan, script, disagreement in compare_scenarios(host, deployed, **settings):
            check(plan.command(), disagreement)
            lifecycles, steps = lifecycles + 1, steps + len(script) - 2
            if not settings and plan.scenario is plan.contract.scenarios[0]:
                recorded["scenarios"][f"{plan.layout.name} {plan.layout.variant}"] = script
    click.echo(f"Built-in scenarios: {lifecycles} runs, {steps:,} transactions")

    kept = [scripts.RandomScript(host, n).record(CALLS_A_SCRIPT) for n in range(RECORDED_SCRIPTS)]
    recorded["random"] = {f"seed {n}": script for n, script in enumerate(kept)}
    recorded["fees"] = fee_cases(host, 0, RECORDED_FEE_CASES)
    recorded["contracttypes"] = {sdk: rust.contracttypes(sdk) for sdk in SDKS}
    recording.save(recorded)

    reached, fresh_scripts = Counter(), -(-calls // CALLS_A_SCRIPT)
    for each in range(seed, seed + fresh_scripts):
        script = scripts.RandomScript(host, each).record(CALLS_A_SCRIPT)
        check(f"seed {each}", replay.first_disagreement(script))
        reached += evidence.edges(script)
    click.echo(f"Random scripts: {fresh_scripts * CALLS_A_SCRIPT:,} calls, which reached")
    for edge, count in sorted(reached.items()):
        click.echo(f"  {count:7,}  {edge}")

    for step, hosts in fee_cases(host, seed, FRESH_FEE_CASES):
        check(f"fees of {step}", replay.difference(step, replay.fee_report(step), hosts))
    click.echo(f"Fee functions: {FRESH_FEE_CASES:,} cases")

    caught = {fault: evidence.is_caught(fault, kept) for fault in evidence.FAULTS}
    click.echo(f"Planted faults caught: {sum(caught.values())} of {len(caught)}")
    figures = {
        "protocol": deployed["protocol"],
        "fresh_calls": fresh_scripts * CALLS_A_SCRIPT,
        "disagreements": len(failures),
        "recorded_calls": RECORDED_SCRIPTS * CALLS_A_SCRIPT,
        "recorded_edges": dict(sorted(sum(map(evidence.edges, kept), Counter()).items())),
        "faults_caught": caught,
        "example": [_example_row(report) for _, report in example[2:]],
    }
    recording.NOTEBOOK_FIGURES.write_text(json.dumps(figures, indent=1) + "\n")
    click.echo(f"Disagreements: {len(failures)}")
    raise SystemExit(bool(failures) or not all(caught.values()))


def _example_row(report):
    _, size, live_until = report["entries"][-1]
    return {"bytes": size, "live_until": live_until, "rent": report["costs"]["rent"]}


main()
