"""One training run unit: its progress, its curves, and the tables behind them."""

from typing import Any

from vrp_kit.ui.workbench.charts import curve
from vrp_kit.ui.workbench.markup import card, cards, clock, counted, figure, text
from vrp_kit.workbench import METRICS, VALIDATION_METRICS
from vrp_kit.workbench.records import Figures

PLAIN = "The plain loop samples, then updates."
PIPELINE = "The pipeline samples while it updates."
UPDATES = {"update": "Update", "episodes": "Episodes", "steps": "Steps"}
UPDATES |= {name: title for name, (title, _) in METRICS.items()}
ROUNDS = [
    "Round", "Began", "Episodes sampled", "Episodes trained", "Policy version", "Kept", "Dropped",
    "Steps dropped", "Sampling done after (s)", "Training done after (s)",
    "Who waited", "Waited (s)",
]  # fmt: skip


def bar(title: str, done: int, total: int, about: str) -> str:
    picture = f'<progress value="{text(str(done))}" max="{text(str(total or 1))}"></progress>'
    return card(title, f"{done:,} of {total:,}" if total else "", picture, about)


def progress(parts: dict[str, Figures], updates: list[Figures], status: str) -> str:
    """The whole, and then its sampling, updating and validation."""
    if not (state := parts.get("state")):
        return ""
    counts = max([state, *updates[-1:]], key=lambda each: each["episodes"])
    phase = state["phase"] if status == "running" else status
    about = f"{phase.capitalize()}; device {state['device']}. "
    about += f"{counted(counts['steps'], 'step')} trained, {state['dropped_steps']:,} dropped. "
    about += PLAIN if state.get("loop") == "plain" else PIPELINE  # older ones name no loop
    bars = [bar("Episodes", counts["episodes"], state["target"], about)]
    for title, read in ("Sampling", sampling), ("Updating", updating), ("Validation", validation):
        part = parts.get(title.lower())
        bars.append(bar(title, *(read(part) if part else (0, 0, "Not begun."))))
    return cards(bars)


def sampling(x: Figures) -> tuple[int, int, str]:
    about = f"Tasks of round {x['round']:,}: {counted(x['steps'], 'step')} so far."
    return x["done"], x["total"], about


def updating(x: Figures) -> tuple[int, int, str]:
    spent = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in x["seconds"].items())
    about = f"Update {x['update']:,}, epoch {x['epoch']} of {x['epochs']}, minibatch "
    about += f"{x['minibatch']} of {x['minibatches']}. Optimiser steps: {x['optimiser_steps']:,}. "
    done = (x["epoch"] - 1) * x["minibatches"] + x["minibatch"]
    return done, x["epochs"] * x["minibatches"], f"{about}Seconds: {spent}."


def validation(x: Figures) -> tuple[int, int, str]:
    about = f"Episodes with the model of update {x['update']:,}. Models queued: {x['queued']:,}."
    return x["done"], x["total"], about


def curves(updates: list[Figures], validations: list[Figures]) -> str:
    """What matters most comes first: the return, and how it holds up in validation."""
    parts = []
    for name in dict.fromkeys(["mean_return", *VALIDATION_METRICS, *METRICS]):
        title, about = (METRICS | VALIDATION_METRICS)[name]
        rows, tone = (updates, "info") if name in METRICS else (validations, "good")
        latest = rows[-1].get(name) if rows else None
        parts.append(card(title, latest, curve(rows, name, tone), about))
    return cards(parts)


def round_cells(x: Figures) -> list[Any]:
    sampled, trained = ("–".join(map(figure, x[side] or [])) for side in ("sampled", "trained"))
    counts = [x[name] for name in ("policy_version", "kept", "dropped", "dropped_steps")]
    ends = [x[side] and round(x[side], 2) for side in ("sampling_seconds", "training_seconds")]
    wait = [x["waited"], round(x["wait_seconds"], 2) if x["waited"] else None]
    return [x["round"], clock(x["started"]), sampled, trained, *counts, *ends, *wait]
