"""Tables 1 and 4, and Figure 6."""

import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure

from benchmarks.infomap_rival import NEIGHBOURS
from experiments.record import record
from experiments.rivals import RIVALS, Task
from experiments.study import F_SCORES, Data, Row, scores
from pairclust.errors import InputError
from pairclust.formats import about
from pairclust.knn import build_graph
from pairclust.link import cluster
from pairclust.progress import track
from pairclust.settings import Compute, Mining, Search, Training

Scores = dict[str, float]
Curve = dict[float, Scores]  # for each value of a rival's setting
_SCORES = ("clusters", *F_SCORES)


def baselines(
    data: Data,
    mining: Mining,
    training: Training,
    search: Search,
    compute: Compute,
    rivals: Annotated[
        list[str] | None, typer.Option("--rival", help=f"Repeat it. By default: {', '.join(RIVALS)}.")
    ] = None,
) -> None:
    """Tables 1 and 4, and Figure 6: pairclust beside rivals that are tuned on the test labels."""
    names = _checked(rivals or list(RIVALS))
    model = data.learn(mining, training, search, compute).model
    rows: list[Row] = []
    figures = {}
    for number, (path, embeddings, labels) in enumerate(data.each_test(), 1):
        with about(path):
            if len(embeddings) < 2:
                raise InputError("the rivals need at least two faces.")
            ours = scores(labels, cluster(embeddings, model, search=search, compute=compute).labels, _SCORES)
            graph = build_graph(embeddings, NEIGHBOURS, search, compute)
        curves = dict(_sweep(names, Task(embeddings, graph, int(labels.max()) + 1, search.seed), labels))
        for name, curve in curves.items():
            best = max(curve, key=lambda value: sum(curve[value][score] for score in F_SCORES))
            rows.append(
                {"test": path.name, "method": name, "setting": f"{RIVALS[name].setting} {best:g}", **curve[best]}
            )
        rows.append({"test": path.name, "method": f"pairclust {mining.method}", "setting": "none", **ours})
        figures[f"thresholds-{number}"] = _plot(curves, ours, mining.method)
    record("baselines", data, (mining, training, search), rows, figures)


def _checked(names: list[str]) -> list[str]:
    for name in names:
        if name not in RIVALS:
            raise InputError(f"--rival must be one of {', '.join(RIVALS)}, not {name!r}.")
    if "infomap" in names and not find_spec("infomap"):
        raise InputError("Infomap is not installed. Run `pip install '.[bench]'`, or choose the others with --rival.")
    return names


def _sweep(names: list[str], task: Task, labels: np.ndarray) -> Iterator[tuple[str, Curve]]:
    for name in track(names, "rivals", len(names)):
        rival = RIVALS[name]
        if len(labels) > rival.most_faces:
            print(f"Leaving out {name}, which compares all pairs: over {rival.most_faces:,} faces.", file=sys.stderr)
        else:
            yield name, {value: scores(labels, found, _SCORES) for value, found in rival.sweep(task)}


def _plot(curves: Mapping[str, Curve], ours: Scores, method: str) -> Figure:
    """Each rival's scores against its threshold, under the flat line of a method that has none."""
    figure = Figure(figsize=(9, 3.6), dpi=110, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, score, title in zip(panels, F_SCORES, ("Pairwise F", "BCubed F"), strict=True):
        axes.axhline(ours[score], color="black", linestyle="--", label=f"pairclust {method}")
        for name, curve in curves.items():
            if RIVALS[name].setting == "cosine":
                axes.plot(list(curve), [point[score] for point in curve.values()], marker=".", label=name)
        axes.set(title=title, xlabel="cosine threshold", ylim=(0, 1))
        axes.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
