"""The options that commands share. Those of the settings take their types and defaults from the settings' fields."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

Input = Annotated[Path, typer.Argument(metavar="INPUT", help="Embeddings: .npy, .npz or .bin.", show_default=False)]
Dim = Annotated[int | None, typer.Option(min=1, help="The dimension of a .bin input, where it cannot be worked out.")]
LabelFile = Annotated[
    Path | None, typer.Option(help="Who each face is: .txt, .meta, .npy, .npz, .csv, .tsv or .parquet.")
]

_HELP = {
    "power": "The power p of the rank-weighted density, for a model of the paper's method.",
    "min_size": "Give -1 to the faces of clusters smaller than this.",
    "min_confidence": "Give -1 to faces with less confidence than this (0 to 1).",
    "method": "What the classifier looks at: how two faces relate, or the paper's pair features.",
    "k": "The paper's number of neighbours. By default it follows the sizes of the training people.",
    "max_pairs": "The most training pairs of each kind, same person and different people.",
    "features": "The pair features of the paper's method.",
    "epochs": "Passes over the training pairs. By default, the method's own.",
    "batch_size": "Pairs in one step. By default, the method's own.",
    "learning_rate": "The optimiser's starting rate. By default, the method's own.",
    "momentum": "The optimiser's momentum.",
    "weight_decay": "The optimiser's weight decay. By default, the method's own.",
    "backend": "How neighbours are found. auto searches small inputs exactly.",
    "recall": "The recall@10 that an approximate search must reach on a sample.",
    "seed": "The same input and seed give the same output.",
    "device": "auto takes CUDA where PyTorch sees it.",
    "threads": "By default, every core.",
    "scheduler": "The address of a Dask scheduler to spread the work over.",
    "shared_dir": "A folder that every Dask worker sees under the same path.",
    "tls_ca_file": "The certificate authority of a tls:// scheduler.",
    "tls_cert": "This client's certificate for a tls:// scheduler.",
    "tls_key": "The key of that certificate.",
}


def output(help: str) -> Any:
    return typer.Option("-o", "--output", help=help, show_default=False)


def with_settings(command: Callable[..., None], omit: Collection[str] = ()) -> Callable[..., None]:
    """Offer each field of the command's dataclass parameters as an option. Fields of one name share an option."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}
    own = {name: p.replace(kind=p.KEYWORD_ONLY) for name, p in parameters.items() if name not in groups}
    chosen = {name: [field for field in fields(group) if field.name not in omit] for name, group in groups.items()}
    options = {field.name: _option(field) for group in chosen.values() for field in group}

    @wraps(command)
    def run(**values: Any) -> None:
        settings = {name: group(**{f.name: values[f.name] for f in chosen[name]}) for name, group in groups.items()}
        command(**{name: values[name] for name in own}, **settings)

    offered = [*own.values(), *options.values()]
    run.__signature__ = inspect.Signature(offered)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in offered}
    return run


def _option(field: Field[Any]) -> inspect.Parameter:
    annotation: Any = field.type
    if get_origin(annotation) is not Annotated:
        flag = f"-{field.name}" if len(field.name) == 1 else f"--{field.name.replace('_', '-')}"
        annotation = Annotated[annotation, typer.Option(flag, help=_HELP.get(field.name))]
    default = inspect.Parameter.empty if field.default is MISSING else field.default
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
