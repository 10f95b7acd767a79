"""The names that people and other tools give to a table's columns. Where a table has several, the first counts."""

import re

# PhotoPrism's own `face_id` is a group of faces, so its `marker_uid` has to come before that.
ID_COLUMNS = ("marker_uid", "id", "ids", "face_id", "asset_face_id", "face_uid", "uuid", "uid")
_PEOPLE = ("label", "labels", "person", "person_id", "identity", "name", "person_name", "subj_uid", "marker_name")
TRUE_COLUMNS = (*_PEOPLE, "cluster")
PREDICTED_COLUMNS = ("cluster", "cluster_id", *_PEOPLE)
PHOTO_COLUMNS = (
    *("photo", "photos", "photo_id", "asset_id", "file_uid", "file_id", "image_id"),
    *("path", "photo_path", "image_path", "file_path", "file", "file_name", "image"),
)
FRAME_COLUMNS = ("frame", "frames", "frame_id", "frame_index", "frame_idx", "frame_number", "frame_num", "frame_no")
VIDEO_COLUMNS = ("video", "videos", "video_id", "video_name", "video_path", "video_file", "clip", "clip_id")
TRACK_COLUMNS = ("track", "tracks", "track_id", "track_ids", "track_number", "tracker_id", "tracklet", "tracklet_id")
VECTOR_COLUMNS = (
    *("embedding", "embeddings", "embeddings_json", "face_embedding", "emb", "vector", "vectors", "vec"),
    *("feature", "features", "feat", "descriptor", "encoding", "face_encoding"),
)

_INDEX = re.compile(r"unnamed\d+|indexlevel\d+|index|level\d")


def plain(name: str) -> str:
    """A name as it is compared, so that `Face ID`, `faceId` and `face_id` are one."""
    return re.sub(r"[\W_]+", "", name).lower()


def is_index(name: str) -> bool:
    """Whether this is what pandas calls an index that has no name of its own."""
    return bool(_INDEX.fullmatch(plain(name)))


KNOWN = frozenset(map(plain, (*ID_COLUMNS, *PREDICTED_COLUMNS, *PHOTO_COLUMNS, *VECTOR_COLUMNS)))
