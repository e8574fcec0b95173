"""PointPillars' 2D network alone, on the runtimes that take dense networks. They are spared the voxeliser, the pillar
encoder, decoding and NMS. Their time does not depend on the scan.

    python dense_pillars.py export FOLDER           writes the network there, in float32 and quantised to int8
    python dense_pillars.py RUNTIME FOLDER PASSES   seconds per pass, on onnxruntime, openvino or openvino-int8
"""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

os.environ |= {"CI": "true", "NNCF_CI": "1"}  # or else Intel's packages send usage statistics

THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def pillar_map() -> np.ndarray:
    random = np.random.default_rng(0)
    pillars = np.zeros((1, 64, 496 * 432), np.float32)
    pillars[..., random.choice(496 * 432, 6000)] = random.random((64, 6000))
    return pillars.reshape(1, 64, 496, 432)


def export(folder: Path) -> None:
    import nncf
    import openvino
    import torch
    from spconv_second import Backbone2d

    net = torch.nn.Sequential(Backbone2d(64, [(64, 4, 2), (128, 6, 2), (256, 6, 2)], 128), torch.nn.Conv2d(384, 72, 1))
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(net.eval(), (torch.from_numpy(pillar_map()),), folder / "pillars.onnx", dynamo=False)
    model = nncf.quantize(openvino.Core().read_model(folder / "pillars.onnx"), nncf.Dataset([pillar_map()]))
    openvino.save_model(model, folder / "pillars-int8.xml", compress_to_fp16=False)


def open_runtime(runtime: str, folder: Path) -> Callable[[], object]:
    if runtime == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(folder / "pillars.onnx", options, providers=["CPUExecutionProvider"])
        inputs = {session.get_inputs()[0].name: pillar_map()}
        return lambda: session.run(None, inputs)

    import openvino

    path = folder / ("pillars-int8.xml" if runtime == "openvino-int8" else "pillars.onnx")
    settings = {"INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    settings["ENABLE_HYPER_THREADING"] = True  # or else it may take fewer threads than it is given
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    request.set_input_tensor(openvino.Tensor(pillar_map()))
    return lambda: request.infer(share_outputs=True)


def infer(run: Callable[[], object], passes: int) -> None:
    """The first is a warm-up."""
    for _ in range(1 + passes):
        start = time.perf_counter()
        run()
        print(json.dumps({"seconds": time.perf_counter() - start}), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(Path(sys.argv[2]))
    else:
        infer(open_runtime(sys.argv[1], Path(sys.argv[2])), int(sys.argv[3]))
