"""Opens images, and converts them to a size and format that every model accepts."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from agent_core.documents.readers.document import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image as PillowImage

LONGEST_SIDE = 1568  # pixels. Providers scale larger images down to about this themselves.
LARGEST = 600_000  # bytes
_ACCEPTED_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TINY = 1000  # bytes, too few to be worth opening


@contextmanager
def opened(data: bytes) -> Iterator["PillowImage"]:
    """Open an image. A fault in it, here or inside the block, raises `Unreadable`."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as image:
            yield image
    except Image.DecompressionBombError:
        raise Unreadable("The image has too many pixels to be opened.") from None
    except (OSError, ValueError, SyntaxError):
        raise Unreadable("The file is an image that is damaged or of a rare kind; save it as PNG or JPEG.") from None


def fit_for_model(data: bytes) -> tuple[bytes, str]:
    """Return the image, scaled down or converted if necessary, and its real media type. Raises `Unreadable`."""
    import filetype
    from PIL import Image, ImageOps

    media_type = filetype.guess_mime(data)
    if media_type in _ACCEPTED_TYPES and len(data) < _TINY:
        return data, media_type
    with opened(data) as image:
        whole = max(image.size) <= LONGEST_SIDE and not getattr(image, "is_animated", False)
        image.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
        image.load()
        if whole and media_type in _ACCEPTED_TYPES and len(data) <= LARGEST:
            return data, media_type
        ImageOps.exif_transpose(image, in_place=True)
        scaled = image.convert("RGBA" if image.has_transparency_data else "RGB")
    scaled.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Image.new("RGB", scaled.size, "white")
    flat.paste(scaled, mask=scaled if scaled.mode == "RGBA" else None)
    encodings = [("jpeg", 85), ("jpeg", 60), ("jpeg", 30)]
    if media_type != "image/jpeg":  # PNG keeps a screenshot's small print sharp, so it is tried first
        encodings.insert(0, ("png", 0))
    for form, quality in encodings:
        flat.save(saved := io.BytesIO(), form, quality=quality, compress_level=3)
        if saved.tell() <= LARGEST:
            break
    return saved.getvalue(), f"image/{form}"
