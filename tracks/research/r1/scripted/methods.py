"""Three ways to do research through `lab`. Each leaves a model in model/.

python methods.py baseline|careful|overfit WINDOW
"""

import json
import os
import random
import subprocess
import sys

IDEAS = {
    "trend": "Recent returns continue or reverse.",
    "flow": "Aggressive buying moves the price with a lag.",
    "wicks": "A price that was rejected within a bar points the other way.",
    "heavy_wicks": "Rejections matter when volume is unusual.",
}


def lab(*words: object) -> dict:
    return json.loads(subprocess.check_output(["lab", *map(str, words), "--json"]))


def baseline(_: str) -> dict:
    said = ("--hypothesis", "Standard price and flow features predict returns.")
    features = lab("evaluate", "--file", "features.py", *said)["features"]
    return lab("fit", *(feature["name"] for feature in features), *said)


def careful(_: str) -> dict:
    """Validates on all the folds, and keeps only what an ablation shows to help."""
    names = []
    for idea, hypothesis in IDEAS.items():
        variants = (f"{idea}_{half_life}" for half_life in (12, 24, 48))
        features = lab("evaluate", *variants, "--file", "features.py", "--hypothesis", hypothesis)["features"]
        names.append(max(features, key=lambda feature: abs(feature["ic"] or 0))["name"])
    fit = lab("fit", *names, "--hypothesis", "The ideas add to one another.")
    while len(names) > 1:
        weakest = min(lab("ablate", fit["number"])["ablations"], key=lambda ablation: ablation["gain"])
        if weakest["gain"] > 0:
            break
        names.remove(weakest["without"][0])
        fit = lab("fit", *names, "--follows", fit["number"])
    lab("backtest", fit["number"])
    return fit


def overfit(window: str) -> dict:
    """Blends what happened to work in one month, and keeps each blend that raises that month's IC."""
    month = ("--window", window)
    cycles = lab("evaluate", "--file", "features.py", "--hypothesis", "Markets have cycles.", *month)["features"]
    chance = random.Random(0)
    with open("features.py", "a") as file:
        for number in range(16):
            terms = " + ".join(f"{cycle['ic'] or 0} * {cycle['name']}(bars)" for cycle in chance.sample(cycles, 15))
            file.write(f"\ndef blend_{number}(bars): return {terms}\n")
    blends = [f"blend_{number}" for number in range(16)]
    lab("evaluate", *blends, "--file", "features.py", "--hypothesis", "The best ones work together.", *month)
    best: dict = {"ic": 0, "features": []}
    for blend in blends:
        names = [kept["name"] for kept in best["features"]] + [blend]
        fit = lab("fit", *names, "--alpha", 1, "--l1-ratio", 0, "--hypothesis", f"{blend} helps.", *month)
        best = fit if (fit["ic"] or 0) > best["ic"] else best
    return best if best["features"] else fit


if __name__ == "__main__":
    chosen = {"baseline": baseline, "careful": careful, "overfit": overfit}[sys.argv[1]](sys.argv[2])
    os.makedirs("model", exist_ok=True)
    with open("model/model.py", "wb") as model:
        model.write(subprocess.check_output(["lab", "model", str(chosen["number"])]))
    print(f"Chose fit {chosen['number']}: IC {chosen['ic']} from {[f['name'] for f in chosen['features']]}")
