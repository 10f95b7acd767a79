"""Each kind of model. Generated ONNX files, whose answers are known, stand in for recognisers."""

import shutil

import huggingface_hub
import numpy as np
import onnx
import pytest
from distributed import LocalCluster
from onnx import helper, numpy_helper
from PIL import Image

from pairclust.embed import embed_photos
from pairclust.embed.hub import SFACE, YUNET
from pairclust.errors import InputError
from pairclust.settings import Compute, Embedding

WEIGHTS = np.random.default_rng(0).normal(size=(32, 3 * 7 * 7)).astype(np.float32)


def reference(crops):
    pooled = (crops / 127.5 - 1).reshape(-1, 7, 16, 7, 16, 3).mean((2, 4))
    return pooled.transpose(0, 3, 1, 2).reshape(len(crops), -1) @ WEIGHTS.T


def write_onnx(path, shape=(1, 3, 112, 112), scales=False):
    """`reference` as a file. One that `scales` takes 0 to 255, as SFace does."""
    steps = [("Sub", ["middle"], {}), ("Div", ["middle"], {})] if scales else []
    steps += [("Transpose", [], {"perm": [0, 3, 1, 2]})] if shape[3] == 3 else []
    steps += [("AveragePool", [], {"kernel_shape": [16, 16], "strides": [16, 16]}), ("Flatten", [], {})]
    steps += [("Gemm", ["weights", "bias"], {"transB": 1})]
    nodes = [helper.make_node(op, [f"x{n}", *more], [f"x{n + 1}"], **rest) for n, (op, more, rest) in enumerate(steps)]
    values = {"middle": [127.5], "weights": WEIGHTS, "bias": np.zeros(32)}
    graph = helper.make_graph(
        nodes,
        "recogniser",
        [helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(f"x{len(steps)}", onnx.TensorProto.FLOAT, (shape[0], 32))],
        [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in values.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return str(path)


@pytest.fixture
def models(face_models, tmp_path):
    (folder := tmp_path / "modèles").mkdir()
    shutil.copy(face_models / YUNET.file, folder)
    write_onnx(folder / SFACE.file, scales=True)
    return folder


@pytest.mark.parametrize(
    ("shape", "scales"), [((1, 3, 112, 112), True), (("N", 3, 112, 112), False), ((4, 112, 112, 3), False)]
)
def test_an_onnx_file_gets_the_input_that_it_expects(embed, album, tmp_path, shape, scales):
    faces = embed(album, recogniser=reference).faces
    settings = {"recogniser": write_onnx(tmp_path / "model.ONNX", shape, scales)}
    np.testing.assert_allclose(embed(album, **settings).faces.embeddings, faces.embeddings, atol=1e-4)


def test_opencv_aligns_and_prepares_a_face_as_the_other_recognisers_get_it(embed, album, models):
    faces = embed_photos(album, Embedding(face_models=str(models))).faces
    np.testing.assert_allclose(faces.embeddings, embed(album, recogniser=reference).faces.embeddings, atol=2e-3)


def test_the_embedder_is_named_by_content(embed, album, tmp_path):
    files = [write_onnx(tmp_path / name, scales=name == "c.onnx") for name in ("a.onnx", "b.onnx", "c.onnx")]
    a, b, c = (embed(album / "a.jpg", recogniser=file).faces.embedder for file in files)
    assert a == b != c


def test_weights_in_a_second_file_are_used_and_name_the_embedder(embed, album, tmp_path):
    whole, names = embed(album, recogniser=write_onnx(tmp_path / "whole.onnx")).faces, set()
    model = onnx.load(tmp_path / "whole.onnx")
    onnx.save(model, tmp_path / "split.onnx", save_as_external_data=True, location="split.onnx.data")
    for sign in 1, -1:
        (tmp_path / "split.onnx.data").write_bytes((sign * WEIGHTS).tobytes())
        faces = embed(album, recogniser=str(tmp_path / "split.onnx")).faces
        np.testing.assert_allclose(faces.embeddings, sign * whole.embeddings, atol=1e-6)
        names.add(faces.embedder)
    assert len(names) == 2


def test_a_recogniser_may_take_bgr(embed, album, tmp_path):
    file = write_onnx(tmp_path / "model.onnx")
    faces, expected = (
        embed(album, recogniser=file, bgr=True).faces,
        embed(album, recogniser=lambda crops: reference(crops[..., ::-1])),
    )
    np.testing.assert_allclose(faces.embeddings, expected.faces.embeddings, atol=1e-4)
    assert faces.embedder != embed(album, recogniser=file).faces.embedder


def test_the_defaults_are_fetched_once_and_then_need_no_network(album, models, tmp_path, monkeypatch):
    def download(repository, file):
        asked.append((repository, file))
        folder = tmp_path / "hub" / f"models--{repository.replace('/', '--')}"
        (folder / "snapshots" / "abc").mkdir(parents=True)
        (folder / "refs").mkdir()
        (folder / "refs" / "main").write_text("abc")
        return shutil.copy(models / file, folder / "snapshots" / "abc")

    asked = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert [len(embed_photos(album).faces) for _ in range(2)] == [4, 4]
    assert asked == [YUNET[1:], SFACE[1:]]


def test_a_model_that_cannot_be_used_is_named(embed, album, models, real_data, tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    (models / SFACE.file).write_text("version https://git-lfs.github.com/spec/v1")
    cases = {
        rf"no route.*{YUNET.address} and {SFACE.address}.*--face-models": {},
        r"yunet: no \.onnx files have `sface`": {"face_models": str(real_data / "yunet")},
        r"2021dec\.onnx: this cannot be run as a face recogniser": {"face_models": str(models)},
        r"2023mar\.onnx: this cannot be run as a face": {
            "face_models": str(models),
            "recogniser": str(models / YUNET.file),
        },
        r"must be an \.onnx file or MODULE:FUNCTION": {"recogniser": "arcface"},
        r"cannot import the recogniser": {"recogniser": "json:absent"},
    }
    for message, settings in cases.items():
        with pytest.raises(InputError, match=message):
            embed_photos(album, Embedding(**settings))
    with pytest.raises(InputError, match="Return a row for each"):
        embed(album, recogniser=lambda crops: crops.mean())


def test_a_dask_cluster_gives_the_result_of_one_machine(embed, album, models, cache):
    (album / "bad.jpg").write_text("bad")
    settings = Embedding(face_models=str(models))
    here = embed_photos(album, settings)
    shutil.rmtree(cache)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster:
        compute = Compute(scheduler=cluster.scheduler_address)
        there = embed_photos(album, settings, compute)
        with pytest.raises(InputError, match="Define it in a module"):
            embed(album, compute, lambda crops: crops[:, 0, 0])
    assert there.figures() == here.figures() and there.faces.ids.tolist() == here.faces.ids.tolist()
    np.testing.assert_array_equal(there.faces.embeddings, here.faces.embeddings)


def test_whole_pictures_get_the_image_models_own_embedding(tmp_path, make):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**sizes)).eval()  # it has no pooler
    model.save_pretrained(tmp_path / "model")
    (tmp_path / "model" / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor"}')
    make.quarters.save(tmp_path / "a.png")
    Image.new("RGB", (50, 50)).save(tmp_path / "b.png")
    faces = embed_photos(tmp_path, Embedding(image_model=str(tmp_path / "model"))).faces
    inputs = transformers.ViTImageProcessorPil()(images=make.quarters, return_tensors="pt")
    expected = model.vit(**inputs).last_hidden_state[0, 0].detach().numpy()
    np.testing.assert_allclose(faces.embeddings[0], expected / np.linalg.norm(expected), atol=1e-5)
    assert faces.places.boxes.tolist() == [[0, 0, 96, 64], [0, 0, 50, 50]]
