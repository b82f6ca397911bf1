"""Moving one step in a run of 100 calls and in one of 100,000, with everything redrawn."""

import random
import time
from statistics import median

import splitlab as sl
from tests.stepper import act

RUNS = {
    "small": {"streams": 12},
    "large": {"streams": 12_500, "senders": 10, "recipients": 10},
}
MOVES = 400
MILLISECONDS = 1_000


def cpu(action):
    start = time.process_time()
    action()
    return (time.process_time() - start) * MILLISECONDS


def main():
    steppers = {}
    for name, settings in RUNS.items():
        run, start = sl.simulate("stream", **settings), time.process_time()
        steppers[name] = sl.step(run)
        opening = (time.process_time() - start) * MILLISECONDS
        filtering = cpu(lambda stepper=steppers[name]: stepper.follow("Stream(3)").filter())
        calls = len(run.trace.calls)
        print(f"{name}: {calls:,} calls; opens in {opening:.0f} ms, follows in {filtering:.0f} ms")
    print(f"{'':18}{'small':>10}{'large':>10}  ratio (goal: about 1)")
    for title, entry in {"one step": "", "with its XDR": "Instance"}.items():
        chance, times = random.Random(1), {name: [] for name in steppers}
        for stepper in steppers.values():
            act(stepper.go(2), "xdr", str(stepper.steps.entry(entry).id) if entry else "")
        for _ in range(MOVES):
            for name, stepper in steppers.items():
                stepper.go(chance.randrange(len(stepper.steps) - 1))
                times[name].append(cpu(stepper.forward))
        small, large = map(median, times.values())
        print(f"{title:18}{small:7.2f} ms{large:7.2f} ms  {large / small:.2f}")
