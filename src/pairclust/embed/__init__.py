"""Photos to faces. OpenCV and Pillow are imported only when a photo is read."""

from pairclust.embed.cache import are_forgotten, forget_faces
from pairclust.embed.run import Embedded, embed_photos
from pairclust.embed.walk import holds_photos

__all__ = ["Embedded", "are_forgotten", "embed_photos", "forget_faces", "holds_photos"]
