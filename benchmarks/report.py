"""The table and the plot."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Cost


class Row(NamedTuple):
    name: str
    cost: Cost
    scores: tuple[float, float]


def table(rows: list[Row], scores: tuple[str, str], digits: int) -> str:
    """Markdown. Each time is also given as a multiple of the first row's."""
    lines = [f"| | seconds | times ours | GB | {scores[0]} | {scores[1]} |", "| --- |" + " ---: |" * 5]
    for name, cost, (first, second) in rows:
        figures = f"{cost.seconds:.1f} | {cost.seconds / rows[0].cost.seconds:.1f} | {cost.gigabytes:.2f}"
        lines.append(f"| {name} | {figures} | {first:.{digits}f} | {second:.{digits}f} |")
    return "\n".join(lines)


def plot(rows: list[Row], title: str, path: Path) -> None:
    """Time against both F-scores."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for number, (name, cost, scores) in enumerate(rows):
        for score, marker, kind in zip(scores, "os", ("Pairwise F", "BCubed F"), strict=True):
            axes.scatter(cost.seconds, score, color=f"C{number}", marker=marker, label=f"{name.strip('`')}, {kind}")
    axes.set(xlabel="seconds, whole process", ylabel="F-score, %", title=title, xlim=(0, None))
    axes.margins(y=0.25)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=130)
