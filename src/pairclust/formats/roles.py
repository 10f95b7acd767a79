"""What the columns of a table, or the arrays of an archive, are called by people and by other tools."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from pairclust.errors import InputError
from pairclust.formats.places import PLACE_COLUMNS
from pairclust.settings import Reading

# Of several names of one role, the first counts. PhotoPrism's `face_id` is a group of faces, so `marker_uid` leads.
ID_COLUMNS = "marker_uid", "id", "face_id", "asset_face_id", "face_uid", "uuid", "uid"
_PEOPLE = "label", "person", "person_id", "identity", "name", "person_name", "subj_uid", "marker_name"
TRUE_COLUMNS = *_PEOPLE, "cluster", "person_group_id", "known_face_name"
PREDICTED_COLUMNS = "cluster", "cluster_id", *_PEOPLE
PHOTO_COLUMNS = (
    *("photo", "photo_id", "asset_id", "file_uid", "file_id", "image_id"),
    *("path", "photo_path", "image_path", "file_path", "file", "file_name", "image", "img_path"),
)
FRAME_COLUMNS = "frame", "frame_id", "frame_index", "frame_idx", "frame_number", "frame_num", "frame_no"
VIDEO_COLUMNS = "video", "video_id", "video_name", "video_path", "video_file", "clip", "clip_id"
TRACK_COLUMNS = "track", "track_id", "track_number", "tracker_id", "tracklet", "tracklet_id"
EMBEDDER_COLUMNS = "embed_model", "embedder", "embedding_model"
VECTOR_COLUMNS = (
    *("embedding", "embeddings_json", "face_embedding", "emb", "vector", "vec", "feature", "feat", "descriptor"),
    *("encoding", "face_encoding", "known_face_encoding", "normed_embedding"),
)
_DEEPFACE_BOX = dict(zip(PLACE_COLUMNS[1:5], (f"facial_area.{part}" for part in "xywh"), strict=True))
_INDEX = re.compile(r"unnamed\d+|indexlevel\d+|index|level\d")
_NOT_EMBEDDINGS = re.compile(r"box|landmark|kp|keypoint|point|pose|rect|location|area|score|eye|^lmk?$")
_FEWEST = 16  # dimensions, to be preferred to another candidate


@lru_cache(2**14)
def plain(name: str) -> str:
    """A name as it is compared, so that `Face ID`, `faceId` and `face_ids` are one."""
    return re.sub(r"[\W_]+", "", name).lower().removesuffix("s")


def is_index(name: str) -> bool:
    """Whether this is what pandas calls an index that has no name of its own."""
    return bool(_INDEX.fullmatch(plain(name)))


VECTOR_NAMES = frozenset(map(plain, VECTOR_COLUMNS))
KNOWN = VECTOR_NAMES | frozenset(map(plain, (*ID_COLUMNS, *TRUE_COLUMNS, *PREDICTED_COLUMNS, *PHOTO_COLUMNS)))


def find_roles(names: Sequence[str], reading: Reading, label_columns: Sequence[str]) -> dict[str, str]:
    """The name of each role's column, among the `names` of those that hold one value a face."""
    asked = {"ids": reading.id_column, "labels": reading.label_column}
    asked |= {"photos": reading.photo_column, "tracks": reading.track_column}
    roles = {role: named(names, name) for role, name in asked.items() if name and not declined(name, names)}
    free = [name for name in names if name not in roles.values()]
    usual: dict[str, Sequence[str]] = {"ids": ID_COLUMNS, "labels": label_columns, "tracks": TRACK_COLUMNS}
    usual |= {"photos": PHOTO_COLUMNS, "videos": VIDEO_COLUMNS, "embedders": EMBEDDER_COLUMNS}
    usual |= {} if reading.photo_column else {"frames": FRAME_COLUMNS}
    roles |= {role: name for role, known in usual.items() if not asked.get(role) and (name := _first(free, known))}
    if "videos" not in roles and _first(free, FRAME_COLUMNS) and (file := _first(free, PHOTO_COLUMNS)):
        roles["videos"] = file
    usual = {role: (role,) for role in ("path", "score", "name", "confidence")}
    usual |= {role: (role, other) for role, other in _DEEPFACE_BOX.items()}
    return roles | {role: name for role, known in usual.items() if (name := _first(names, known, strict=False))}


def declined(option: str | None, names: Collection[str] = ()) -> bool:
    return option is not None and option.lower() == "none" and option not in names


def named(names: Sequence[str], name: str) -> str:
    """The column that the user means."""
    if found := name if name in names else _first(names, [name]):
        return found
    raise InputError(f"there is no column called {name[:40]!r}. The columns are {listed(names)}.")


def choose_vectors(sizes: dict[str, int]) -> str | None:
    """Of the candidates, with their dimensions: the only one, the only one with a usual name, or the only large one."""
    likely = [name for name in sizes if not _NOT_EMBEDDINGS.search(plain(name))]
    known = [name for name in likely if plain(name) in VECTOR_NAMES and plain(name) != "normedembedding"]
    first = [name for name in known if name.lower() == "embeddings"]
    for chosen in likely, known, first, [name for name in likely if sizes[name] >= _FEWEST]:
        if len(chosen) == 1:
            return chosen[0]
    if likely:
        raise InputError(f"the embeddings could be {listed(likely, ' or ')}. Choose with --embedding-columns.")
    return None


def listed(names: Sequence[str], separator: str = ", ") -> str:
    shown = [name[:25] if name.isprintable() else ascii(name)[:25] for name in names]
    return separator.join(shown if len(shown) <= 10 else [*shown[:7], "...", *shown[-2:]])


def _first(names: Sequence[str], known: Sequence[str], strict: bool = True) -> str | None:
    plains = list(map(plain, names))
    for wanted in filter(plains.__contains__, map(plain, known)):
        found = [name for name, own in zip(names, plains, strict=True) if own == wanted]
        found = [name for name in found if not name.lower().endswith("s")] or found
        if len(found) > 1 and strict:
            raise InputError(f"two columns are called {found[0].strip().lower()}. Rename one.")
        return found[0]
    return None
