"""Converted models against OpenPCDet's networks, which are written out here densely, in NumPy and float64."""

import contextlib
import copy
import io
import itertools
import json
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import yaml
from numpy.lib.stride_tricks import sliding_window_view
from test_convert import LAYOUTS, checkpoint, zip_format

from voxelnet import Detector, convert

CLASSES = ["Cone", "Cart", "Crane"]
TASKS = [["Crane", "Cone"], ["Cart"]]
RANGE = [-3.2, -1.6, -2, 3.2, 4.8, 2]
BRANCHES = {"center": ("offset", 2), "center_z": ("z", 1), "dim": ("size", 3), "rot": ("heading", 2)}
BRANCHES |= {"vel": ("velocity", 2)}
NMS = {"NMS_TYPE": "nms_gpu", "NMS_THRESH": 1, "NMS_PRE_MAXSIZE": 99, "NMS_POST_MAXSIZE": 5}


def anchor_head(stride):
    common = {"anchor_rotations": [0, 1.57], "anchor_bottom_heights": [-1], "feature_map_stride": stride}
    common |= {"matched_threshold": 0.6, "unmatched_threshold": 0.4}
    anchors = [{"class_name": name, "anchor_sizes": [[len(name), 2, 1]], **common} for name in CLASSES]
    head = {"NAME": "AnchorHeadSingle", "USE_DIRECTION_CLASSIFIER": True, "ANCHOR_GENERATOR_CONFIG": anchors}
    head |= {"DIR_OFFSET": 0.78539, "DIR_LIMIT_OFFSET": 0.0, "NUM_DIR_BINS": 2}
    head["TARGET_ASSIGNER_CONFIG"] = {"BOX_CODER": "ResidualCoder"}
    return {"NAME": "PointPillar", "DENSE_HEAD": head, "POST_PROCESSING": {"SCORE_THRESH": 0.2, "NMS_CONFIG": NMS}}


def center_head(stride):
    branches = {name: {"out_channels": channels, "num_conv": 2} for name, (_, channels) in BRANCHES.items()}
    head = {"NAME": "CenterHead", "CLASS_NAMES_EACH_HEAD": TASKS, "SHARED_CONV_CHANNEL": 6, "NUM_HM_CONV": 2}
    head["SEPARATE_HEAD_CFG"] = {"HEAD_ORDER": list(BRANCHES), "HEAD_DICT": branches}
    head["TARGET_ASSIGNER_CONFIG"] = {"FEATURE_MAP_STRIDE": stride}
    head["LOSS_CONFIG"] = {"LOSS_WEIGHTS": {"loc_weight": 0.25, "code_weights": [1] * 10}}
    head["POST_PROCESSING"] = {"SCORE_THRESH": 0.01, "MAX_OBJ_PER_SAMPLE": 8, "NMS_CONFIG": NMS}
    head["POST_PROCESSING"]["POST_CENTER_LIMIT_RANGE"] = [-9, -9, -9, 9, 2, 9]
    return {"NAME": "CenterPoint", "DENSE_HEAD": head}


def configuration(encoder, head, scales=(1, 2)):
    """With its _BASE_CONFIG_ still inside it."""
    pillars = encoder != "MeanVFE"
    voxels = {"NAME": "transform_points_to_voxels", "VOXEL_SIZE": [0.4, 0.4, 4] if pillars else [0.2, 0.2, 0.1]}
    voxels |= {"MAX_POINTS_PER_VOXEL": 3, "MAX_NUMBER_OF_VOXELS": {"train": 900, "test": 2000}}
    features = {
        "encoding_type": "absolute_coordinates_encoding",
        "used_feature_list": [*"xyz", "intensity", "timestamp"],
    }
    data = {"DATASET": "NuScenesDataset", "MAX_SWEEPS": 4, "POINT_CLOUD_RANGE": RANGE, "DATA_PROCESSOR": [voxels]}

    model = head(round((1 if pillars else 8) / scales[0])) | {"VFE": {"NAME": encoder}}
    model["MAP_TO_BEV"] = {"NAME": "PointPillarScatter" if pillars else "HeightCompression"}
    if pillars:
        model["VFE"] |= {"USE_NORM": True, "WITH_DISTANCE": False, "USE_ABSLOTE_XYZ": True, "NUM_FILTERS": [8, 6]}
    else:
        model["BACKBONE_3D"] = {"NAME": "VoxelResBackBone8x"}
    model["BACKBONE_2D"] = {"NAME": "BaseBEVBackbone", "LAYER_NUMS": [1, 0], "LAYER_STRIDES": [1, 2]}
    model["BACKBONE_2D"] |= {"NUM_FILTERS": [5, 7], "UPSAMPLE_STRIDES": list(scales), "NUM_UPSAMPLE_FILTERS": [4, 3]}
    whole = {"CLASS_NAMES": CLASSES, "DATA_CONFIG": data | {"POINT_FEATURE_ENCODING": features}, "MODEL": model}
    return copy.deepcopy(whole)


def correlate(x, weight, stride=1, padding=1):
    axes = x.ndim - 1
    padded = np.pad(x, [(0, 0), *((size, size) for size in np.broadcast_to(padding, axes))])
    windows = sliding_window_view(padded, weight.shape[2:], tuple(range(1, x.ndim)))
    windows = windows[(slice(None), *(slice(None, None, step) for step in np.broadcast_to(stride, axes)))]
    return np.tensordot(weight, windows, (range(1, weight.ndim), (0, *range(x.ndim, windows.ndim))))


class Network:
    """Draws each tensor as it comes to it. Tensors have their channels first."""

    def __init__(self, config, points):
        self.state, self.random = {}, np.random.default_rng(3)
        self.model, self.voxels = config["MODEL"], config["DATA_CONFIG"]["DATA_PROCESSOR"][0]
        x = self.backbone_2d(self.backbone_3d(points) if "BACKBONE_3D" in self.model else self.pillars(points))
        self.maps = self.center_head(x) if self.model["NAME"] == "CenterPoint" else self.anchor_head(x)

    def draw(self, name, shape, low=-0.5, high=0.5):
        self.state[name] = self.random.uniform(low, high, shape).astype("<f4")
        return self.state[name].astype(float)

    def convolve(self, name, x, channels, kernel=3, stride=1, padding=1, bias=False):
        shape = (channels, len(x), *np.broadcast_to(kernel, x.ndim - 1))
        y = correlate(x, self.draw(f"{name}.weight", shape), stride, padding)
        return (y.T + self.draw(f"{name}.bias", channels)).T if bias else y

    def norm(self, name, x, epsilon=1e-3):
        """Its statistics are near x's own, and its variance near the epsilon's size in the head."""
        spread = x.std() + 1e-3
        mean = self.draw(f"{name}.running_mean", len(x), -spread, spread)
        variance = self.draw(f"{name}.running_var", len(x), spread**2, 2 * spread**2)
        scale = self.draw(f"{name}.weight", len(x), 0.5, 1.5) / np.sqrt(variance + epsilon)
        return ((x.T - mean) * scale + self.draw(f"{name}.bias", len(x))).T

    def unit(self, name, index, x, channels, epsilon=1e-3, **window):
        return self.norm(f"{name}.{index + 1}", self.convolve(f"{name}.{index}", x, channels, **window), epsilon).clip(
            0
        )

    def group(self, points, dynamic=False):
        """The points of each voxel, by its x, y and z, and the grid's size."""
        size, voxels = np.float32(self.voxels["VOXEL_SIZE"]), {}
        grid = np.round(np.subtract(RANGE[3:], RANGE[:3]) / size).astype(int)
        for point in points:
            cell = np.floor((point[:3] - np.float32(RANGE[:3])) / size).astype(int) * [1, 1, not dynamic]
            if ((cell >= 0) & (cell < grid)).all():
                voxels.setdefault(tuple(cell), []).append(point.astype(float))
        return {cell: np.array(own[: None if dynamic else 3]) for cell, own in voxels.items()}, grid

    def pillars(self, points):
        dynamic = self.model["VFE"]["NAME"] == "DynPillarVFE"
        voxels, grid = self.group(points, dynamic)
        rows, owners = [], []
        for index, (cell, own) in enumerate(voxels.items()):
            middle = np.add(cell, 0.5) * self.voxels["VOXEL_SIZE"] + RANGE[:3]
            features = np.c_[own, own[:, :3] - own[:, :3].mean(0), own[:, :3] - middle]
            rows += [*features, *np.zeros((0 if dynamic else 3 - len(own), 11))]
            owners += [index] * (len(rows) - len(owners))

        x = np.transpose(rows)
        for i, width in enumerate((4, 6)):
            weight = self.draw(f"vfe.pfn_layers.{i}.linear.weight", (width, len(x)))
            x = self.norm(f"vfe.pfn_layers.{i}.norm", weight @ x).clip(0)
            maxima = np.maximum.reduceat(x, np.searchsorted(owners, range(len(voxels))), 1)
            x = np.r_[x, maxima[:, owners]]
        canvas = np.zeros((6, grid[1], grid[0]))
        canvas[:, [cell[1] for cell in voxels], [cell[0] for cell in voxels]] = maxima
        return canvas

    def backbone_3d(self, points):
        voxels, grid = self.group(points)
        x, active = np.zeros((5, grid[2] + 1, grid[1], grid[0])), np.zeros((1, grid[2] + 1, grid[1], grid[0]))
        for (column, row, layer), own in voxels.items():
            x[:, layer, row, column], active[0, layer, row, column] = own.mean(0), 1

        def residual(name, x):
            y = self.norm(f"{name}.bn1", self.convolve(f"{name}.conv1", x, len(x), bias=True)).clip(0) * active
            return (x + self.norm(f"{name}.bn2", self.convolve(f"{name}.conv2", y, len(x), bias=True))).clip(0) * active

        x = self.unit("backbone_3d.conv_input", 0, x, 2) * active
        x = residual("backbone_3d.conv1.1", residual("backbone_3d.conv1.0", x))
        for stage, padding in ((2, 1), (3, 1), (4, (0, 1, 1))):
            active = np.sign(correlate(active, np.ones((1, 1, 3, 3, 3)), 2, padding))
            x = self.unit(f"backbone_3d.conv{stage}.0", 0, x, stage + 1, stride=2, padding=padding) * active
            x = residual(f"backbone_3d.conv{stage}.2", residual(f"backbone_3d.conv{stage}.1", x))
        active = np.sign(correlate(active, np.ones((1, 1, 3, 1, 1)), (2, 1, 1), 0))
        x = self.unit("backbone_3d.conv_out", 0, x, 4, kernel=(3, 1, 1), stride=(2, 1, 1), padding=0) * active
        return x.reshape(-1, *x.shape[2:])

    def backbone_2d(self, x):
        keys, maps = self.model["BACKBONE_2D"], []
        for i, scale in enumerate(keys["UPSAMPLE_STRIDES"]):
            for j in range(keys["LAYER_NUMS"][i] + 1):
                stride = 1 if j else keys["LAYER_STRIDES"][i]
                x = self.unit(f"backbone_2d.blocks.{i}", 1 + 3 * j, x, keys["NUM_FILTERS"][i], stride=stride)
            name, width = f"backbone_2d.deblocks.{i}", keys["NUM_UPSAMPLE_FILTERS"][i]
            if scale < 1:
                maps.append(self.unit(name, 0, x, width, kernel=2, stride=2, padding=0))
            else:
                y = np.einsum("iyx,iojk->oyjxk", x, self.draw(f"{name}.0.weight", (len(x), width, scale, scale)))
                maps.append(self.norm(f"{name}.1", y.reshape(width, x.shape[1] * scale, -1)).clip(0))
        return np.concatenate(maps)

    def anchor_head(self, x):
        parts = {"score": ("cls", 18), "box": ("box", 42), "direction": ("dir_cls", 12)}
        return {
            ours: self.convolve(f"dense_head.conv_{theirs}", x, channels, 1, padding=0, bias=True)
            for ours, (theirs, channels) in parts.items()
        }

    def center_head(self, x):
        """Its inputs are made small, so that its own epsilon shows."""
        x, maps = self.unit("dense_head.shared_conv", 0, x, 6, 1e-5, bias=True) / 100, {}
        for member in ("weight", "bias"):
            self.state[f"dense_head.shared_conv.1.{member}"] /= 100
        for i, task in enumerate(TASKS):
            for theirs, (ours, channels) in (BRANCHES | {"hm": ("heatmap", len(task))}).items():
                name = f"dense_head.heads_list.{i}.{theirs}"
                hidden = self.unit(f"{name}.0", 0, x, 6, 1e-5)
                maps[f"task.{i}.{ours}"] = self.convolve(f"{name}.1", hidden, channels, bias=True)
            maps[f"task.{i}.heatmap"] = maps[f"task.{i}.heatmap"][np.argsort([CLASSES.index(name) for name in task])]
        return maps

    def center_boxes(self):
        """Rows of a class, a score, a box and a velocity, best first."""
        found = []
        for i, task in enumerate(TASKS):
            heatmap, own = self.maps[f"task.{i}.heatmap"], []
            for kind, y, x in zip(*np.unravel_index(np.argsort(-heatmap, None)[:8], heatmap.shape)):
                offset, z, size, heading, velocity = (self.maps[f"task.{i}.{n}"][:, y, x] for n, _ in BRANCHES.values())
                centre = (offset + [x, y]) * 6.4 / heatmap.shape[1] + RANGE[:2]
                box = [*centre, *z, *np.exp(size), np.arctan2(heading[1], heading[0])]
                score = 1 / (1 + np.exp(-heatmap[kind, y, x]))
                if centre[1] <= 2 and score > 0.01:
                    own.append([sorted(map(CLASSES.index, task))[kind], score, *box, *velocity])
            found += own[:5]
        return np.array(sorted(found, key=lambda row: -row[1]))


def tensors_in(path):
    file = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", file)[0]
    header = json.loads(file[8:start])
    header.pop("__metadata__")
    data = np.frombuffer(file, "<f4", offset=start)
    return {name: data[slice(*np.array(at["data_offsets"]) // 4)].reshape(at["shape"]) for name, at in header.items()}


class NetworksTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.yaml, self.model = self.folder / "tools/cfgs/models/mine.yaml", self.folder / "model.safetensors"
        self.yaml.parent.mkdir(parents=True)
        self.scan = self.folder / "scan.npy"

        random = np.random.default_rng(0)
        self.points = random.uniform((-3.5, -2, -2.5, 0, 0), (2, 3, 2.5, 255, 0.5), (300, 5)).astype("<f4")
        self.points[:40, :3] = random.uniform((1, 1, 0), (1.3, 1.3, 0.1), (40, 3))
        np.save(self.scan, self.points)

    def write(self, config):
        """Its range overrides that of its base."""
        data = config["DATA_CONFIG"]
        (self.yaml.parents[1] / "base.yaml").write_text(yaml.safe_dump(data | {"POINT_CLOUD_RANGE": [0] * 6}))
        own = {"_BASE_CONFIG_": "cfgs/base.yaml", "POINT_CLOUD_RANGE": data["POINT_CLOUD_RANGE"]}
        self.yaml.write_text(yaml.safe_dump(config | {"DATA_CONFIG": own}))

    def convert(self, state, *options, layout=LAYOUTS[2]):
        arrays = {name: value.transpose(layout).copy() if value.ndim == 5 else value for name, value in state.items()}
        (self.folder / "mine.pth").write_bytes(zip_format(checkpoint(arrays)))
        words = ["convert.py", self.folder / "mine.pth", self.yaml, "-o", self.model, *options]
        with mock.patch.object(sys, "argv", list(map(str, words))), contextlib.redirect_stderr(io.StringIO()) as notes:
            self.assertEqual(convert.main(), 0)
        return notes.getvalue()

    def converted(self, config, *options, layout=LAYOUTS[2]):
        self.write(config)
        network = Network(config, self.points)
        self.convert(network.state, *options, layout=layout)
        return network

    def voxelnet(self, *words):
        words = [os.environ["VOXELNET"], *map(str, words), "--model", str(self.model), "--threads", "1"]
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder)}
        result = subprocess.run(words, capture_output=True, text=True, env=environment)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def assert_traces(self, network):
        self.voxelnet("trace", self.scan, "-o", self.folder / "trace")
        maps = tensors_in(self.folder / "trace")
        self.assertEqual(maps.keys(), network.maps.keys())
        for name, expected in network.maps.items():
            np.testing.assert_allclose(maps[name][0], expected, atol=2e-4, err_msg=name)

    def boxes(self, *words):
        found = json.loads(self.voxelnet("detect", *words, "--json").stdout)["boxes"]
        rows = [[CLASSES.index(b["label"]), b["score"], *b["center"], *b["size"], b["yaw"]] for b in found]
        return np.array([row + box.get("velocity", []) for row, box in zip(rows, found)])

    def test_pillars_give_the_maps_of_either_head(self):
        self.assert_traces(self.converted(configuration("PillarVFE", anchor_head)))
        self.assert_traces(self.converted(configuration("PillarVFE", center_head)))
        self.assert_traces(self.converted(configuration("DynPillarVFE", center_head, (0.5, 1))))

    def test_the_residual_backbone_gives_its_maps_in_each_of_spconvs_layouts(self):
        network = self.converted(configuration("MeanVFE", center_head))
        for layout in LAYOUTS:
            self.convert(network.state, layout=layout)
            self.assert_traces(network)

    def test_each_task_gives_its_best_boxes_with_their_velocities(self):
        expected = self.converted(configuration("PillarVFE", center_head)).center_boxes()
        self.assertEqual(set(expected[:, 0]) - {0, 2}, {1})
        np.testing.assert_allclose(self.boxes(self.scan), expected, rtol=1e-3, atol=1e-3)
        carts = expected[expected[:, 0] == 1]
        np.testing.assert_allclose(self.boxes(self.scan, "--classes", "cart"), carts, rtol=1e-3, atol=1e-3)

    def test_velocities_are_along_the_sensors_axes(self):
        expected = self.converted(configuration("PillarVFE", center_head)).center_boxes()
        np.save(self.scan, self.points * np.float32([-1, -1, 1, 1, 1]))
        turned = self.boxes(self.scan, "--sensor-rotation", "0,0,180")
        np.testing.assert_allclose(turned[:, -2:], -expected[:, -2:], atol=1e-3)

    def test_the_stated_sensor_changes_no_box(self):
        for config in (configuration("PillarVFE", anchor_head), configuration("MeanVFE", center_head)):
            network = self.converted(config)
            before = self.boxes(self.scan)
            self.convert(network.state, "--sensor-height", 0.48, "--intensity-scale", 100)
            np.testing.assert_allclose(self.boxes(self.scan), before, rtol=1e-3, atol=1e-3)

    def test_each_feature_comes_from_the_field_of_its_name(self):
        config = configuration("PillarVFE", center_head)
        network = Network(config, self.points)
        stored = [*"xyz", "intensity", "signal", "reflectivity", "ring", "timestamp"]
        for used in itertools.permutations(stored[3:], 2):
            with self.subTest(used):
                features = config["DATA_CONFIG"]["POINT_FEATURE_ENCODING"]
                features |= {"src_feature_list": stored, "used_feature_list": [*"xyz", *used]}
                self.write(config)
                notes = self.convert(network.state)
                in_order = set(used) == {"intensity", "signal"} or used == ("signal", "reflectivity")
                self.assertEqual("must be rearranged as x, y, z, intensity, " in notes, not in_order)

                scan = np.ones(len(self.points), [(name.replace("timestamp", "time"), "<f4") for name in stored])
                for name, column in zip([*"xyz", *used], self.points.T):
                    scan[name.replace("timestamp", "time")] = column
                np.save(self.scan, scan)
                self.assert_traces(network)

    def test_what_it_guesses_of_a_custom_sensor_is_said(self):
        config = configuration("PillarVFE", anchor_head)
        config["DATA_CONFIG"]["DATASET"] = "CustomDataset"
        state = self.converted(config).state
        self.assertRegex(self.convert(state), r"z = -1\.73.*--sensor-height.*\n.*from 0 to 1\..*--intensity-scale")
        self.assertEqual(self.convert(state, "--sensor-height", 1, "--intensity-scale", 255), "")

    def test_numbered_classes_and_odd_training_thresholds_give_a_model_that_loads(self):
        config = configuration("PillarVFE", anchor_head) | {"CLASS_NAMES": [0, 1, 2]}
        for number, anchor in enumerate(config["MODEL"]["DENSE_HEAD"]["ANCHOR_GENERATOR_CONFIG"]):
            anchor |= {"class_name": number, "unmatched_threshold": number / 2}
        self.assert_traces(self.converted(config))

    def test_either_head_converts_whatever_the_detector_is_called(self):
        config = configuration("PillarVFE", center_head)
        network = Network(config, self.points)
        config["MODEL"]["NAME"] = "PointPillar"
        self.write(config)
        self.convert(network.state)
        self.assert_traces(network)

    def test_a_yaml_in_the_checkpoints_place_is_named_as_the_cause(self):
        words = ["convert.py", str(self.yaml), "mine.pth", "-o", str(self.model)]
        with mock.patch.object(sys, "argv", words), contextlib.redirect_stderr(io.StringIO()) as said:
            self.assertRaises(SystemExit, convert.main)
        self.assertIn("give the checkpoint first", said.getvalue())

    def test_a_scan_without_a_time_is_one_sweep(self):
        self.converted(configuration("PillarVFE", center_head))
        np.save(self.scan, self.points * np.float32([1, 1, 1, 1, 0]))
        np.save(self.folder / "bare.npy", self.points[:, :4])
        np.testing.assert_array_equal(self.boxes(self.folder / "bare.npy"), self.boxes(self.scan))
        self.assertIn("is a single sweep, and the model is for 4", self.voxelnet("detect", self.scan).stderr)

    @unittest.skipIf(b"__asan" in Path(os.environ["VOXELNET"]).read_bytes(), "Python cannot load a sanitizer's library")
    def test_python_gives_the_velocities_too(self):
        expected = self.converted(configuration("PillarVFE", center_head)).center_boxes()
        detector = Detector(self.model, classes=["Cart"], sensor="fixed")
        self.assertEqual((detector.sweeps, detector.extra_features), (4, ("time",)))
        with mock.patch("warnings.warn"):
            velocities = detector.detect(self.points).velocities
            bare, timed = (detector.detect(points) for points in (self.points[:, :4], self.points * [1, 1, 1, 1, 0]))
        np.testing.assert_allclose(velocities, expected[expected[:, 0] == 1, -2:], atol=1e-3)
        np.testing.assert_array_equal(bare.boxes, timed.boxes)

    def test_a_converted_model_tracks_explains_plans_learns_and_is_scored(self):
        for name in ("points", "labels"):
            (self.folder / "set" / name).mkdir(parents=True)
        np.save(self.folder / "set/points/0.npy", self.points)
        (self.folder / "set/labels/0.txt").write_text("1 1 0 1 1 1 0 Cart\n-2 0 0 1 2 1 0 Crate\n")
        for index, config in enumerate(
            (configuration("PillarVFE", anchor_head), configuration("MeanVFE", center_head))
        ):
            self.converted(config)
            self.assertIn("id", self.voxelnet("detect", self.scan, self.scan, "--track").stdout)
            self.assertIn("heads", self.voxelnet("explain", self.scan).stdout)
            self.voxelnet("eval", self.folder / "set")
            recipe = self.folder / "set", "--classes", "Cart,Crate", "--batch", 1, "--no-augment"
            self.voxelnet("plan", *recipe)
            result = self.voxelnet("train", *recipe, "--steps", 2, "-o", self.folder / f"run{index}")
            self.assertIn("has no class Crate", result.stderr)
            self.assertNotIn("not there in the shape", result.stderr)

    def test_what_is_not_computed_is_refused_by_name(self):
        changes = [
            (anchor_head, "MODEL.NAME", "PVRCNN"),
            (anchor_head, "MODEL.ROI_HEAD", {"NAME": "SECONDHead"}),
            (anchor_head, "MODEL.VFE.WITH_DISTANCE", True),
            (anchor_head, "MODEL.BACKBONE_2D.NAME", "BaseBEVResBackbone"),
            (anchor_head, "MODEL.DENSE_HEAD.NAME", "AnchorHeadMulti"),
            (anchor_head, "MODEL.DENSE_HEAD.DIR_OFFSET", 0),
            (anchor_head, "MODEL.DENSE_HEAD.SOMETHING_NEW", 1),
            (anchor_head, "MODEL.POST_PROCESSING.NMS_CONFIG.MULTI_CLASSES_NMS", True),
            (anchor_head, "DATA_CONFIG.POINT_CLOUD_RANGE", [0, 0, 0, 1, 1]),
            (center_head, "MODEL.DENSE_HEAD.SEPARATE_HEAD_CFG.HEAD_DICT.iou", {"out_channels": 1}),
            (center_head, "MODEL.DENSE_HEAD.TARGET_ASSIGNER_CONFIG.FEATURE_MAP_STRIDE", 4),
            (center_head, "MODEL.DENSE_HEAD.POST_PROCESSING.NMS_CONFIG.NMS_TYPE", "circle_nms"),
            (center_head, "MODEL.DENSE_HEAD.CLASS_NAMES_EACH_HEAD", [["Cone"]]),
            (center_head, "MODEL.DENSE_HEAD.CLASS_NAMES_EACH_HEAD", [CLASSES, None]),
            (center_head, "DATA_CONFIG.SHIFT_COOR", [0, 0, 1.6]),
            (center_head, "DATA_CONFIG.POINT_FEATURE_ENCODING.used_feature_list", 5),
            (center_head, "DATA_CONFIG.POINT_FEATURE_ENCODING.used_feature_list", [*"xyz", "time", "timestamp"]),
            (center_head, "CLASS_NAMES", ["Cone", "Cart", ""]),
        ]
        for head, key, value in changes:
            config = inner = configuration("PillarVFE", head)
            *sections, last = key.split(".")
            for section in sections:
                inner = inner[section]
            inner[last] = value
            self.write(config)
            with self.assertRaisesRegex(SystemExit, rf"mine\.yaml: .*{key}"):
                self.convert({})
        self.assertFalse(self.model.exists())

    def test_a_checkpoint_of_another_yaml_is_refused_by_its_tensor(self):
        config = configuration("PillarVFE", anchor_head)
        state = Network(config, self.points).state
        config["MODEL"]["BACKBONE_2D"]["NUM_FILTERS"][1] = 9
        self.write(config)
        with self.assertRaisesRegex(SystemExit, r"blocks\.1\.1\.weight is \[7, 5, 3, 3\], and in the YAML's"):
            self.convert(state)

    def test_a_base_is_also_found_beside_the_yaml_and_its_absence_is_named(self):
        network = self.converted(configuration("PillarVFE", anchor_head))
        base = (self.yaml.parents[1] / "base.yaml").rename(self.yaml.with_name("base.yaml"))
        self.assertEqual(self.convert(network.state), "")
        base.write_text("_BASE_CONFIG_: base.yaml")
        with self.assertRaisesRegex(SystemExit, "is its own base"):
            self.convert(network.state)
        base.unlink()
        with self.assertRaisesRegex(SystemExit, r"_BASE_CONFIG_, cfgs/base\.yaml, is not found"):
            self.convert(network.state)


if __name__ == "__main__":
    unittest.main()
