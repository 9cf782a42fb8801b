from dataclasses import is_dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from covey.results.cdr import definition, serialised
from covey.results.log_reading import store_of
from uav_core import messages
from uav_core.columns import Layout, field_types, flatten


@pytest.mark.parametrize("name", [each for each in messages.__all__ if is_dataclass(getattr(messages, each))])
def test_a_message_has_the_bytes_that_rosbags_would_write(name):
    message_type, rng = getattr(messages, name), np.random.default_rng(0)
    ros_name, text = definition(message_type)

    def value(kind):
        if isinstance(kind, Layout):  # of any length, in any order in memory, and not of the field's own type
            return np.asfortranarray(
                rng.uniform(0, 200, [rng.integers(4) if n < 0 else n for n in kind.shape])
            )
        return "aé😀"[: rng.integers(4)] if kind is str else kind(rng.integers(1, 3))

    for _ in range(20):
        message = message_type(**{field: value(kind) for field, kind in field_types(message_type).items()})
        expected = store_of(ros_name, text).serialize_cdr(SimpleNamespace(**flatten(message)), ros_name)
        assert serialised(message) == bytes(expected)
