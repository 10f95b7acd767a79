"""params.yaml, validated. Each stage's section is one of the library's settings."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self, get_args, get_origin, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from pairclust.errors import InputError
from pairclust.formats.files import about, read_text
from pairclust.settings import MAX_SEED, Compute, Embedding, Linking, Mining, Quantising, Reading, Search, Training

PARAMS = Path("params.yaml")
DEMO = Path("data/demo")


def _inside_folder(file: Path) -> Path:
    if file.is_absolute() or ".." in file.parts:
        raise ValueError(f"name {file} from inside the folder, which is what DVC watches for changes.")
    return file


def _in_full(folder: Path) -> Path:
    if str(folder).startswith("~"):
        raise ValueError(f"write {folder} in full, since DVC does not know ~.")
    return folder


Folder = Annotated[Path, AfterValidator(_in_full)]
Inside = Annotated[Path, AfterValidator(_inside_folder)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Ingest(Section):
    folder: Folder
    train: Inside | None
    test: Inside
    train_labels: Inside | None = None
    test_labels: Inside | None = None
    dim: int | None = Field(None, ge=1)
    validation_share: float = Field(ge=0, lt=1)
    seed: int = Field(ge=0, le=MAX_SEED)
    reading: Reading = Reading()
    embedding: Embedding = Embedding()

    def source(self, faces: Path, labels: Path | None) -> tuple[Path, Path | None, Reading, Embedding]:
        """What `load_faces` needs for the train or the test set."""
        reading = replace(self.reading, dim=self.dim or self.reading.dim)
        return self.folder / faces, labels and self.folder / labels, reading, self.embedding


class Points(Section):
    """One job for IQ-means."""

    folder: Folder
    points: Inside = Path()
    labels: Inside | None = None
    k: int = Field(ge=1)
    reading: Reading = Reading()
    quantising: Quantising = Quantising()


class Tracking(Section):
    uri: str | None = None
    experiment: str = Field(min_length=1)
    model_name: str = Field(pattern=r"^[^/:@]+$")
    demo_model_name: str = Field(pattern=r"^[^/:@]+$")

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.model_name == self.demo_model_name:
            raise ValueError("give demo_model_name a name of its own, so that no demo model stands among real ones.")
        return self


class Inbox(Section):
    folder: Folder = Path("data/inbox")
    library: Folder = Path("data/library")
    embedder: str | None = None
    reading: Reading = Reading()
    embedding: Embedding = Embedding()


class Serving(Section):
    pipeline_cron: str | None = "0 3 * * *"
    inbox_cron: str | None = "0 2 * * *"
    timezone: str | None = None
    retries: int = Field(default=2, ge=0, le=100)
    retry_seconds: float = Field(default=60, ge=0)
    prefect_port: Port = 4200
    mlflow_port: Port = 5000


class Params(Section):
    ingest: Ingest
    knn: Search
    mine: Mining
    train: Training
    infer: Linking
    tracking: Tracking
    iqmeans: dict[Annotated[str, Field(pattern=r"^\w[\w-]*$")], Points] = {}
    inbox: Inbox = Inbox()
    serve: Serving = Serving()
    compute: Compute = Compute()

    def job(self, name: str) -> Points:
        if name not in self.iqmeans:
            raise InputError(f"{PARAMS} has no job iqmeans.{name}. It has {', '.join(self.iqmeans) or 'none'}.")
        return self.iqmeans[name]


def load_params(path: Path = PARAMS, changes: Sequence[str] = ()) -> Params:
    values = read_values(path, changes)
    with about(f"{path} with {' '.join(changes)}" if changes else path):
        try:
            return Params.model_validate(values)
        except ValidationError as error:
            raise InputError(" ".join(map(_explain, error.errors()))) from None


def read_values(path: Path = PARAMS, changes: Sequence[str] = ()) -> Any:
    """The file's values, unchecked, with `changes` such as `train.epochs=8` made to them."""
    with about(path):
        values = _parse(read_text(path))
    for change in changes:
        key, equals, text = change.partition("=")
        *sections, name = key.strip().split(".")
        section = values
        for part in sections:
            section = section.setdefault(part, {}) if isinstance(section, dict) else None
        with about(change):
            if not (equals and sections and isinstance(section, dict)):
                raise InputError("write a change as SECTION.KEY=VALUE, such as infer.min_size=2.")
            section[name] = _parse(text)
    return values


def check_params(*changes: str) -> Params:
    """Find the mistakes that DVC would pass over, or would report only in its own terms."""
    params = load_params(changes=changes)
    folders = {"ingest": params.ingest.folder} | {f"iqmeans.{name}": job.folder for name, job in params.iqmeans.items()}
    for key, folder in folders.items():
        if not folder.is_dir():
            raise InputError(
                f"{PARAMS}: {key}.folder must be the folder that holds the data, and {folder} is not one."
                " In a fresh clone, run `dvc pull` first."
            )
    return params


def _parse(text: str) -> Any:
    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise InputError(f"this is not valid YAML: {error}") from None


def _explain(error: Any) -> str:
    key = ".".join(map(str, error["loc"])) or "the file"
    if error["type"] not in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{key}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."
    *sections, name = error["loc"]
    kind: Any = Params
    for section in sections:
        kind = get_args(kind)[1] if get_origin(kind) is dict else get_type_hints(kind)[section]
    known = kind.__annotations__
    likely = get_close_matches(str(name), known, 1) or known
    return f"{key} is not a setting; use {' or '.join(likely)}."
