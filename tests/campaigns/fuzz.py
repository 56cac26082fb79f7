"""`make fuzz`: simulates many calls on each provider, and shows one call for each kind of failure."""

import argparse
import logging
import os
import random
import re
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from turnkeeper.testing import Scenario, simulate
from turnkeeper.testing.scenario import PHONE_ACTS, PROVIDERS

sys.path.insert(0, str(Path(__file__).parents[1]))

from attached import simulate_attached

BATCH = 500
CHOSEN = os.environ.get("PROVIDERS", " ".join(PROVIDERS)).split()


def play(scenario):
    """One call in five goes through `stay_attached`."""
    (simulate_attached if scenario.seed % 5 == 4 else simulate)(scenario)


def failure_of(scenario):
    """The kind of failure, without the details that differ from call to call."""
    try:
        play(scenario)
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        return f"{scenario.provider}: {type(error).__name__}: {re.sub(r'[0-9]+', 'N', first_line)}"
    return None


def scenario_of(provider, seed):
    """One act in twelve is a phone line's."""
    drawn, chance = Scenario.from_seed(seed, everything=True), random.Random(f"phone {seed}")
    acts = tuple((gap, act if chance.randrange(12) else chance.choice(PHONE_ACTS)) for gap, act in drawn.acts)
    return replace(drawn, provider=provider, acts=acts)


def run_batch(provider, seeds):
    return [(kind, seed) for seed in seeds if (kind := failure_of(scenario_of(provider, seed)))]


def campaign(provider, seeds):
    """Returns how many calls failed."""
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    counts, examples, began, done = Counter(), {}, time.monotonic(), 0
    with ProcessPoolExecutor() as pool:
        for batch, failures in zip(batches, pool.map(partial(run_batch, provider), batches), strict=True):
            done += len(batch)
            for kind, seed in failures:
                print(f"seed {seed}: {kind}", flush=True)
                counts[kind] += 1
                examples.setdefault(kind, seed)
            if done % 5_000 == 0 or done == len(seeds):
                print(
                    f"{provider}: {done:,} of {len(seeds):,} calls, {counts.total()} failed, "
                    f"{time.monotonic() - began:.0f} s",
                    flush=True,
                )
    for kind, seed in examples.items():
        print(f"\n{counts[kind]} calls: {kind}")
        try:
            play(scenario_of(provider, seed))
        except Exception as error:
            print(error if "Scenario(" in str(error) else f"seed {seed}\n{traceback.format_exc()}")
    return counts.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000, help="on each provider")
    parser.add_argument("--seed", type=int, default=0, help="the first call's seed")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # the simulated models fail on purpose
    seeds = range(arguments.seed, arguments.seed + arguments.calls)
    return sum(campaign(provider, seeds) for provider in CHOSEN) > 0


if __name__ == "__main__":
    sys.exit(main())
