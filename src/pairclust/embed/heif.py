"""The parts of a HEIC or AVIF file (ISO/IEC 23008-12) that make its picture, as opposed to its tags."""

import io
from collections.abc import Iterator

_CODED = (b"hvc1", b"av01", b"avc1", b"vvc1", b"jpeg", b"j2k1", b"unci")

# The EXIF orientation of 0 to 3 quarter turns anticlockwise, and then a mirror: none, top to bottom, or left to right.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}


def coded_items(data: bytes) -> Iterator[bytes]:
    meta = _meta(data)
    wanted = _coded_ids(meta[b"iinf"])
    for item, inline, extents in sorted(_locations(meta[b"iloc"])):
        if item in wanted:
            source = meta[b"idat"] if inline else data
            yield from (source[start : start + length if length else None] for start, length in extents)


def orientation(data: bytes) -> int:
    """These formats are turned by properties of the picture, and their EXIF tag is only a copy."""
    meta = _meta(data)
    groups = dict(_boxes(meta[b"iprp"]))
    properties = list(_boxes(groups[b"ipco"]))
    numbers = _property_numbers(groups[b"ipma"], int.from_bytes(meta[b"pitm"][4:]))
    own = dict(properties[number - 1] for number in numbers if number)
    mirror = own[b"imir"][0] & 1 if b"imir" in own else None
    return _ORIENTATIONS[mirror][own.get(b"irot", b"\0")[0] & 3]


class _Fields(io.BytesIO):
    def number(self, width: int) -> int:
        if len(raw := self.read(width)) < width:
            raise EOFError("a HEIF box is cut short")
        return int.from_bytes(raw)


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at + 8 <= len(data):
        size, head = int.from_bytes(data[at : at + 4]) or len(data) - at, 8
        if size == 1:
            size, head = int.from_bytes(data[at + 8 : at + 16]), 16
        yield data[at + 4 : at + 8], data[at + head : at + size]
        at += max(size, head)


def _meta(data: bytes) -> dict[bytes, bytes]:
    return dict(_boxes(next(body for kind, body in _boxes(data) if kind == b"meta")[4:]))


def _coded_ids(iinf: bytes) -> set[int]:
    ids = set()
    for _, entry in _boxes(iinf[8 if iinf[0] else 6 :]):
        end = 8 if entry[0] > 2 else 6
        if entry[end + 2 : end + 6] in _CODED:
            ids.add(int.from_bytes(entry[4:end]))
    return ids


def _locations(iloc: bytes) -> Iterator[tuple[int, bool, list[tuple[int, int]]]]:
    """For each item: its id, whether it is stored inside the `meta` box, and the start and length of its pieces."""
    version, fields = iloc[0], _Fields(iloc[6:])
    (offset_size, length_size), (base_size, index_size) = divmod(iloc[4], 16), divmod(iloc[5], 16)
    id_size = 4 if version > 1 else 2
    for _ in range(fields.number(id_size)):
        item, inline = fields.number(id_size), fields.number(2 if version else 0) & 15 == 1
        fields.number(2)
        base, extents = fields.number(base_size), []
        for _ in range(fields.number(2)):
            fields.number(index_size if version else 0)
            extents.append((base + fields.number(offset_size), fields.number(length_size)))
        yield item, inline, extents


def _property_numbers(ipma: bytes, wanted: int) -> list[int]:
    fields, width = _Fields(ipma[4:]), 2 if ipma[3] & 1 else 1
    for _ in range(fields.number(4)):
        item = fields.number(4 if ipma[0] else 2)
        numbers = [fields.number(width) % 2 ** (8 * width - 1) for _ in range(fields.number(1))]
        if item == wanted:
            return numbers
    return []
