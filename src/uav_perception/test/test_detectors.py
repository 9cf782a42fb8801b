import cv2
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper

from uav_core.errors import InputError
from uav_perception.detectors.choice import DetectorSettings, make_detector


def detector(**settings):
    return make_detector(DetectorSettings(**settings))


def ground(shape=(256, 320), level=110, spread=8, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape), (0, 0), 3)
    return (level + spread * noise / noise.std()).astype(np.uint8)


@pytest.mark.parametrize("scale", [0.5, 1, 3])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16, np.float32])
def test_a_warm_figure_is_found_at_its_centre_and_a_kerb_as_warm_is_not(scale, depth):
    frame = ground()
    frame[100:116, 200:206] = frame[:, 60:66] = 230
    frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame = frame if depth is np.uint8 else frame.astype(depth) * 9 + 7000
    spots = detector(size_px=16 * scale)(frame, 0)
    assert_allclose(spots.centre_px / scale, [[203, 108]], atol=0.6)
    assert_allclose(spots.size_px / scale, [[6, 16]], atol=1.1)


def test_each_of_a_close_row_of_people_is_found():
    frame = ground()
    for left in range(100, 160, 10):
        frame[100:116, left : left + 5] = 230
    assert sorted(detector()(frame, 0).centre_px[:, 0]) == pytest.approx(np.arange(102.5, 160, 10), abs=1)


def test_a_red_jacket_is_found_in_a_field_but_not_among_poppies():
    frame = np.dstack([ground(level=level) for level in (60, 130, 80)])
    frame[100:112, 200:208] = (40, 40, 200)
    assert_allclose(detector()(frame, 0).centre_px, [[204, 106]], atol=1)
    for row, column in np.ndindex(8, 10):
        frame[row * 32 + 4 : row * 32 + 16, column * 32 + 8 : column * 32 + 16] = (40, 40, 200)
    assert len(detector()(frame, 0)) == 0


@pytest.mark.parametrize("step_s", [0.1, 0.4])
def test_a_turning_camera_finds_what_moves_with_no_ghost_and_nothing_that_is_still(step_s):
    detect, field, results = detector(kind="motion"), ground((400, 500), spread=25), []
    field[150:166, 150:166] = 250
    for time_s in np.arange(0, 1.7, step_s):
        scene, left = field.copy(), 200 + round(30 * time_s)
        scene[200:210, left : left + 10] = 250
        view = cv2.getRotationMatrix2D((250, 200), 4 * time_s, 1) - [[0, 0, 60 + 25 * time_s], [0, 0, 70]]
        frame = cv2.convertScaleAbs(cv2.warpAffine(scene, view, (320, 256)), alpha=1 - 0.1 * time_s)
        results.append(detect(frame, time_s))
    assert results[0] is None and results[1] is None
    assert_allclose(results[-1].centre_px, [view @ (left + 4.5, 204.5, 1) + 0.5], atol=1.5)
    assert detect(ground(seed=5, spread=25), 2.0) is None


@pytest.mark.parametrize("kind", ["thermal", "colour", "motion"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 300, 3), (64, 64), (64, 64, 3)])
def test_blank_and_tiny_frames_hold_nothing(kind, shape):
    detect = detector(kind=kind)
    assert not any(detect(np.full(shape, 90, np.uint8), time_s) for time_s in range(4))


TILE, CELL = 256, 4
CELLS = (TILE // CELL) ** 2


def tiny_model(path, layout):
    """Each cell of 4 pixels proposes a box of 12: red is a person, and blue a boat."""
    nodes, constants = [], []

    def op(kind, *inputs, name=None, **attributes):
        names = []
        for each in inputs:
            if not isinstance(each, str):
                value = np.asarray(each)
                value = value.astype(np.float32) if value.dtype.kind == "f" else value
                constants.append(numpy_helper.from_array(value, each := f"c{len(constants)}"))
            names.append(each)
        nodes.append(helper.make_node(kind, names, [name := name or f"n{len(nodes)}"], **attributes))
        return name

    levels = "images"
    if layout == "detr":
        spread, mean = np.reshape([[0.229, 0.224, 0.225], [0.485, 0.456, 0.406]], (2, 3, 1, 1))
        levels = op("Add", op("Mul", levels, spread), mean)
    cells = op("AveragePool", levels, kernel_shape=[CELL] * 2, strides=[CELL] * 2)
    colours = op("Transpose", op("Reshape", cells, [1, 3, CELLS]), perm=[0, 2, 1])
    logits = op("Sub", op("MatMul", colours, [[20.0, -20.0], [0.0, 0.0], [-20.0, 20.0]]), 17.0)
    scores = op("Sigmoid", logits)
    centres = (np.mgrid[: TILE // CELL, : TILE // CELL][::-1].reshape(2, -1).T[None] + 0.5) * CELL
    boxes, ones = np.dstack([centres, np.full_like(centres, 12)]), np.ones((1, CELLS, 1))
    if layout == "yolo8":
        outputs = [op("Transpose", op("Concat", boxes, scores, axis=2), perm=[0, 2, 1])]
    elif layout == "yolo5":
        outputs = [op("Concat", boxes, ones, scores, axis=2)]
    elif layout == "fractions":
        outputs = [op("Concat", boxes / TILE, scores, axis=2)]
    elif layout == "yolo10":
        best, kind = op("ReduceMax", scores, axes=[2]), op("Cast", op("ArgMax", scores, axis=2), to=1)
        nodes.append(
            helper.make_node("TopK", [op("Reshape", best, [CELLS]), op("Identity", [300])], ["v", "top"])
        )
        rows = op("Concat", np.dstack([centres - 6, centres + 6]), best, kind, axis=2)
        outputs = [op("Gather", rows, "top", axis=1)]
    else:
        logits = op("Concat", logits, 0 * ones, axis=2) if layout == "detr" else logits
        outputs = [op("Identity", logits, name="logits"), op("Identity", boxes / TILE, name="pred_boxes")]
    inputs = [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, TILE, TILE])]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph(nodes, layout, inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {"names": "{0: 'person', 1: 'boat'}"})
    onnx.save(model, path)
    return str(path)


@pytest.fixture
def harbour():
    """Two specks that vanish when the frame is shrunk. The boat is where four tiles overlap."""
    frame = np.full((448, 640, 3), 100, np.uint8)
    frame[40:44, 600:604], frame[220:224, 224:228] = (0, 0, 255), (255, 0, 0)
    return frame


@pytest.mark.parametrize("layout", ["yolo8", "yolo5", "yolo10", "fractions", "detr", "rt_detr"])
def test_tiles_find_each_small_object_once_in_every_layout(layout, harbour, tmp_path):
    model = tiny_model(tmp_path / "model.onnx", layout)
    spots = detector(kind=model)(harbour, 0)
    spots = spots.take(np.argsort(spots.label))
    assert spots.label.tolist() == ["boat", "person"]
    assert_allclose(
        np.hstack([spots.centre_px, spots.size_px]), [[226, 222, 12, 12], [602, 42, 12, 12]], atol=1e-3
    )
    assert_allclose(spots.score, 1 / (1 + np.exp(-3)), atol=1e-3)
    assert len(detector(kind=model, tiled=False)(harbour, 0)) == 0


@pytest.mark.parametrize("text", ["walker\r\n\r\nkayak\r\n", '{"id2label": {"1": "kayak", "0": "walker"}}'])
def test_classes_can_be_named_in_a_file_and_chosen(text, harbour, tmp_path):
    (names := tmp_path / "names").write_text(text)
    model = tiny_model(tmp_path / "model.onnx", "detr")
    assert detector(kind=model, classes=str(names), only="kayak")(harbour, 0).label.tolist() == ["kayak"]
    with pytest.raises(InputError, match=r"no class 'car'.*walker, kayak"):
        detector(kind=model, classes=str(names), only="car")


def test_a_wrong_model_or_list_of_classes_is_refused(tmp_path):
    (names := tmp_path / "names.onnx").write_text("a\nb\nc\nd\n")
    with pytest.raises(InputError, match="not an ONNX model"):
        detector(kind=str(names))
    with pytest.raises(InputError, match="no YOLO or DETR layout for 4 classes"):
        detector(kind=tiny_model(tmp_path / "model.onnx", "yolo8"), classes=str(names))
