"""The options that commands share. Those of the settings take their types and defaults from the settings' fields."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

_INPUTS = (
    "A folder of photos, or embeddings: .npy, .npz, .parquet, .csv, .json, .safetensors, .bin or a folder of such."
)
Input = Annotated[Path, typer.Argument(metavar="INPUT", help=_INPUTS, show_default=False)]
LabelFile = Annotated[
    Path | None, typer.Option(help="Who each face is: .txt, .meta, .npy, .npz, .csv, .tsv, .jsonl or .parquet.")
]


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
        annotation = Annotated[annotation, typer.Option(flag, help=field.metadata.get("help"))]
    default = inspect.Parameter.empty if field.default is MISSING else field.default
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
