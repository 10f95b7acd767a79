"""The `pairclust` command. Commands import the library only when they run, so that `--help` is instant."""

from typing import Annotated

import typer

from pairclust.cli import library
from pairclust.cli.cluster import cluster
from pairclust.cli.embed import embed
from pairclust.cli.evaluate import evaluate
from pairclust.cli.export import export
from pairclust.cli.iqmeans import iqmeans
from pairclust.cli.knn import knn
from pairclust.cli.options import with_settings
from pairclust.cli.pretrain import pretrain
from pairclust.cli.report import report
from pairclust.cli.shell import new_app, run, unwinding_on_termination
from pairclust.cli.train import train

app = new_app()
for command in (cluster, embed, report, export, train, evaluate, knn, iqmeans, pretrain):
    app.command()(with_settings(command))
app.add_typer(library.app, name="library")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pairclust {version('pairclust')}")
        raise typer.Exit


@app.callback()
def _group(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Group faces by person, from photos or embeddings, with no threshold to tune."""


def main(arguments: list[str] | None = None) -> None:
    with unwinding_on_termination():
        run(app, "pairclust", arguments)
