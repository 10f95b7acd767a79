"""params.yaml, validated. Each stage's section is one of the library's settings."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from pairclust.errors import InputError
from pairclust.formats.files import about, read_text
from pairclust.settings import MAX_SEED, Compute, Linking, Mining, Search, Training

PARAMS = Path("params.yaml")
DEMO = Path("data/demo")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Ingest(Section):
    folder: Path
    train: Path
    test: Path
    train_labels: Path | None = None
    test_labels: Path | None = None
    dim: int | None = Field(None, ge=1)
    validation_share: float = Field(ge=0, lt=1)
    seed: int = Field(ge=0, le=MAX_SEED)

    @model_validator(mode="after")
    def _inside_folder(self) -> Self:
        for file in (self.train, self.test, self.train_labels, self.test_labels):
            if file and (file.is_absolute() or ".." in file.parts):
                raise ValueError(f"name {file} from inside the folder, which is what DVC watches for changes.")
        return self

    def files(self, part: str) -> tuple[Path, Path | None, int | None]:
        """What the readers need for the train or the test set."""
        faces, labels = (self.train, self.train_labels) if part == "train" else (self.test, self.test_labels)
        return self.folder / faces, labels and self.folder / labels, self.dim


class Tracking(Section):
    uri: str | None = None
    experiment: str = Field(min_length=1)
    model_name: str = Field(min_length=1)
    demo_model_name: str = Field(min_length=1)


class Params(Section):
    ingest: Ingest
    knn: Search
    mine: Mining
    train: Training
    infer: Linking
    tracking: Tracking
    compute: Compute = Compute()

    @property
    def model_name(self) -> str:
        """A model of generated faces must never stand among the models of real ones."""
        demo = self.ingest.folder.resolve() == DEMO.resolve()
        return self.tracking.demo_model_name if demo else self.tracking.model_name


def load_params(path: Path = PARAMS) -> Params:
    with about(path):
        try:
            return Params.model_validate(YAML(typ="safe").load(read_text(path)))
        except YAMLError as error:
            raise InputError(f"this is not valid YAML: {error}") from None
        except ValidationError as error:
            raise InputError(" ".join(map(_explain, error.errors()))) from None


def check_params() -> None:
    """Find the mistakes that DVC would pass over, or would report only in its own terms."""
    folder = load_params().ingest.folder
    if not folder.is_dir():
        raise InputError(f"{PARAMS}: ingest.folder must be the folder that holds the data, and {folder} is not one.")


def _explain(error: Any) -> str:
    key = ".".join(map(str, error["loc"])) or "the file"
    if error["type"] not in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{key}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."
    *section, name = error["loc"]
    known = (Params.model_fields[section[0]].annotation if section else Params).__annotations__
    likely = get_close_matches(str(name), known, 1) or known
    return f"{key} is not a setting; use {' or '.join(likely)}."
