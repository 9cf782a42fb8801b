"""The pictures of finds that the ground has heard."""

import base64
from collections.abc import Iterable

from uav_core.messages import Thumbnail


def best_thumbnails(heard: Iterable[Thumbnail]) -> dict[int, Thumbnail]:
    """By find, the most detailed of each aircraft's last."""
    last = {(each.find, each.sender): each for each in heard}
    return {each.find: each for each in sorted(last.values(), key=lambda each: len(each.webp))}


def data_url(thumbnail: Thumbnail) -> str:
    return "data:image/webp;base64," + base64.b64encode(thumbnail.webp.tobytes()).decode()
