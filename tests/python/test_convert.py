"""The converter, on checkpoints that are written here in PyTorch's two formats, with stand-ins for its modules."""

import io
import json
import os
import pickle
import struct
import subprocess
import sys
import tempfile
import types
import unittest
import zipfile
from collections import OrderedDict
from pathlib import Path
from unittest import mock

import numpy as np

from voxelnet import convert

STORAGES = {"<f4": "Float", "<f8": "Double", "<f2": "Half", "<u2": "BFloat16", "<i8": "Long"}

# From [out, in, z, y, x] to the layouts of spconv 1, of 2.1's native mode, and of later ones.
LAYOUTS = [(2, 3, 4, 1, 0), (2, 3, 4, 0, 1), (0, 2, 3, 4, 1)]

TORCH = {name: types.ModuleType(name) for name in ("torch", "torch._utils")}


def stand_in(module, name):
    """Something that pickle finds, and so writes, under PyTorch's name."""
    return vars(TORCH[module]).setdefault(name, type(name, (), {"__module__": module}))


class Call:
    def __init__(self, function, *arguments):
        self.function, self.arguments = function, arguments

    def __reduce__(self):
        return self.function, self.arguments


class Storage:
    def __init__(self, flat):
        self.flat = flat


def tensor(array):
    """A view, with the array's own strides, of a storage that has other numbers before it."""
    flat = np.concatenate([np.full(3, 7, array.dtype), array.ravel("K")])
    strides = tuple(stride // array.itemsize for stride in array.strides)
    rebuild = stand_in("torch._utils", "_rebuild_tensor_v2")
    return Call(rebuild, Storage(flat), 3, array.shape, strides, False, OrderedDict())


def pickled(contents):
    storages = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if not isinstance(value, Storage):
                return None
            storages.append(value.flat)
            kind = stand_in("torch", STORAGES[value.flat.dtype.str] + "Storage")
            return "storage", kind, str(len(storages) - 1), "cuda:0", value.flat.size

    file = io.BytesIO()
    with mock.patch.dict(sys.modules, TORCH):
        Pickler(file, protocol=2).dump(contents)
    return file.getvalue(), {str(key): flat for key, flat in enumerate(storages)}


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def zip_format(contents):
    data, storages = pickled(contents)
    members = {f"epoch_80/data/{key}": flat.tobytes() for key, flat in storages.items()}
    return zipped({"epoch_80/data.pkl": data, **members, "epoch_80/version": "3\n"})


def legacy_format(contents):
    data, storages = pickled(contents)
    head = (0x1950A86A20F9469CFC6C, 1001, {"protocol_version": 1001, "little_endian": True})
    parts = [*(pickle.dumps(part, 2) for part in head), data, pickle.dumps(sorted(storages), 2)]
    return b"".join(parts + [struct.pack("<Q", flat.size) + flat.tobytes() for _, flat in sorted(storages.items())])


FORMATS = (zip_format, legacy_format)


def second_units(thinning):
    """Our name, their convolution, their norm, its channels, and the weight's shape in PyTorch's dense layout."""
    sparse = ["conv_input", "conv1.0"] + [f"conv{stage}.{i}" for stage in "234" for i in "012"] + ["conv_out"]
    widths = [4, 16, 16] + [width // thinning for width in [32] * 3 + [64] * 6 + [128]]
    for i, name in enumerate(sparse):
        shape = (widths[i + 1], widths[i], 3, *((1, 1) if name == "conv_out" else (3, 3)))
        yield f"middle.{i}", f"backbone_3d.{name}.0", f"backbone_3d.{name}.1", widths[i + 1], shape

    inputs = up = 256 // thinning
    for stage, width in enumerate((128 // thinning, 256 // thinning)):
        block, deblock = f"backbone_2d.blocks.{stage}", f"backbone_2d.deblocks.{stage}"
        for i, index in enumerate((1, 4, 7, 10, 13, 16)):
            yield f"down.{stage}.{i}", f"{block}.{index}", f"{block}.{index + 1}", width, (width, inputs, 3, 3)
            inputs = width
        yield f"up.{stage}", f"{deblock}.0", f"{deblock}.1", up, (width, up, stage + 1, stage + 1)


def second(layout=LAYOUTS[2], thinning=16, classes=3):
    """Their arrays, and the tensors that a model file must then hold. Every value is exact in 16 bits."""
    random = np.random.default_rng(1)
    theirs, ours = {"global_step": np.array([9], "<i8")}, {}

    def add(our_name, their_name, shape, low=-64):
        ours[our_name] = value = random.integers(low, 65, shape).astype("<f4") / 1024
        theirs[their_name] = np.ascontiguousarray(value.transpose(layout)) if value.ndim == 5 else value

    for name, convolution, norm, channels, shape in second_units(thinning):
        add(f"{name}.op.weight", f"{convolution}.weight", shape)
        for member in ("weight", "bias", "running_mean", "running_var"):
            add(f"{name}.bn.{member}", f"{norm}.{member}", channels, low=32)
        theirs[f"{norm}.num_batches_tracked"] = np.array(9, "<i8")
    for name, head, each in (("score", "conv_cls", classes), ("box", "conv_box", 7), ("direction", "conv_dir_cls", 2)):
        add(f"{name}.weight", f"dense_head.{head}.weight", (2 * classes * each, 512 // thinning, 1, 1))
        add(f"{name}.bias", f"dense_head.{head}.bias", 2 * classes * each)
    return theirs, ours


def state_of(arrays, prefix=""):
    state = OrderedDict((prefix + name, tensor(array)) for name, array in arrays.items())
    state._metadata = {"": {"version": 1}}
    return state


def checkpoint(arrays, **more):
    return {"epoch": 80, "model_state": state_of(arrays), "version": "pcdet+0.6.0", **more}


class ConvertTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.source, self.model = self.folder / "second.pth", self.folder / "second.safetensors"
        self.theirs, self.ours = second()

    def convert(self, data, *options):
        self.source.write_bytes(data)
        with mock.patch.object(sys, "argv", ["convert.py", *map(str, (self.source, "-o", self.model, *options))]):
            self.assertEqual(convert.main(), 0)

    def assert_converts(self, data, *options):
        """Returns the model's configuration."""
        self.convert(data, *options)
        file = self.model.read_bytes()
        start = 8 + struct.unpack_from("<Q", file)[0]
        header = json.loads(file[8:start])
        self.assertEqual(header.keys() - {"__metadata__"}, self.ours.keys())
        for name, expected in self.ours.items():
            begin, end = header[name]["data_offsets"]
            self.assertEqual((header[name]["dtype"], tuple(header[name]["shape"])), ("F32", expected.shape), name)
            self.assertTrue(file[start + begin : start + end] == expected.tobytes(), name)
        return json.loads(header["__metadata__"]["voxelnet.config"])

    def assert_refused(self, data, words, *options):
        earlier = "an earlier model " + json.dumps(convert.MADE_BY)
        self.model.write_text(earlier)
        with self.assertRaises(SystemExit) as stop:
            self.convert(data, *options)
        self.assertRegex(stop.exception.code, words)
        self.assertIn(str(self.folder), stop.exception.code)
        self.assertEqual(self.model.read_text(), earlier)
        self.assertEqual(list(self.folder.glob("*.partial")), [])

    def test_every_layout_in_both_formats_gives_the_same_model(self):
        for layout in LAYOUTS:
            for write in FORMATS:
                self.assert_converts(write(checkpoint(second(layout)[0])))

    def test_strided_tensors_are_read_by_their_strides(self):
        arrays = {name: array.copy("F") for name, array in self.theirs.items()}
        for write in FORMATS:
            self.assert_converts(write(checkpoint(arrays)))

    def test_half_bfloat16_and_double_tensors_become_float32(self):
        casts = (lambda a: a.astype("<f2"), lambda a: (a.view("<u4") >> 16).astype("<u2"), lambda a: a.astype("<f8"))
        for cast in casts:
            arrays = {name: cast(array) if array.dtype == "<f4" else array for name, array in self.theirs.items()}
            for write in FORMATS:
                self.assert_converts(write(checkpoint(arrays)))

    def test_a_bare_state_of_parameters_from_several_gpus_is_taken(self):
        wrap = stand_in("torch._utils", "_rebuild_parameter")
        state = state_of(self.theirs, "module.")
        self.assert_converts(zip_format({name: Call(wrap, value, True, {}) for name, value in state.items()}))

    def test_the_optimisers_state_is_passed_over(self):
        optimiser = {
            "state": {0: {"step": np.int64(9), "exp_avg": tensor(np.full(5, np.nan, "<f4"))}},
            "param_groups": [{"lr": np.float64(3e-3), "betas": (np.float32(0.9), 0.99), "params": range(3)}],
            "history": {np.int64(1): np.arange(4.0)},
            "names": {"Car", b"\xff"},
        }
        for write in FORMATS:
            self.assert_converts(write(checkpoint(self.theirs, optimizer_state=optimiser)))

    def test_a_callable_outside_the_tensor_format_is_refused_and_never_called(self):
        mark = self.folder / "mark"
        call = Call(open, str(mark), "w")
        for write in FORMATS:
            self.assert_refused(write(checkpoint(self.theirs, hook=call)), r"asks to run _?io\.open")
        self.assert_refused(pickle.dumps(call), r"asks to run _?io\.open")
        self.assertFalse(mark.exists())

        pickle.loads(pickle.dumps(call)).close()
        self.assertTrue(mark.exists(), "a plain unpickler must make the mark, or its absence shows nothing")

    def test_what_it_passes_over_is_never_called_either(self):
        mark = self.folder / "mark.npy"
        self.assert_converts(zip_format(checkpoint(self.theirs, hook=Call(np.save, str(mark), [1]))))
        self.assertFalse(mark.exists())

    def test_a_file_that_is_cut_short_is_refused(self):
        for write in FORMATS:
            data = write(checkpoint(self.theirs))
            for size in (0, 1, 20, 1000, len(data) // 2, len(data) - 1):
                self.assert_refused(data[:size], "cut short")

    def test_a_tensor_that_reaches_outside_its_storage_is_refused(self):
        rebuild = stand_in("torch._utils", "_rebuild_tensor_v2")
        for offset, stride in ((1, 1), (0, 2), (0, -1), (-1, 1)):
            state = state_of(self.theirs)
            state["dense_head.conv_cls.bias"] = Call(rebuild, Storage(np.ones(18, "<f4")), offset, (18,), (stride,))
            self.assert_refused(zip_format(state), "damaged")

    def test_a_foreign_file_is_refused(self):
        self.assert_refused(zipped({"notes.txt": "weights"}), "is a zip, but no PyTorch checkpoint")
        self.assert_refused(pickle.dumps({"epoch": 80}), "is no PyTorch checkpoint")
        self.assert_refused(b"<!DOCTYPE html>\n<title>Sign in</title>", "another kind of file")
        for contents in ([1, 2], {"state_dict": state_of(self.theirs)}):
            self.assert_refused(zip_format(contents), "no tensors, either at its top or under model_state")

    def test_another_network_is_refused_by_the_tensor_that_shows_it(self):
        first, bias = "backbone_3d.conv_input.0.weight", "dense_head.conv_box.bias"
        changes = {
            "1 tensors that SECOND has not, such as roi_head.fc.weight": {"roi_head.fc.weight": np.ones(3, "<f4")},
            r"is \[16, 3, 3, 3, 5\], not SECOND's": {first: np.ones((16, 3, 3, 3, 5), "<f4")},
            f"{bias} holds values that are not finite": {bias: np.full(42, np.inf, "<f4")},
            f"{bias} is not floating-point": {bias: np.ones(42, "<i8")},
        }
        for words, change in changes.items():
            self.assert_refused(zip_format(checkpoint(self.theirs | change)), words)
        del self.theirs[bias]
        self.assert_refused(zip_format(checkpoint(self.theirs)), f"has no tensor {bias}")

    def test_other_classes_need_a_configuration_which_lies_over_the_preset(self):
        self.theirs, self.ours = second(classes=1)
        data, path = zip_format(checkpoint(self.theirs)), self.folder / "cones.json"
        self.assert_refused(data, "2 class outputs do not fit 3 classes; give its classes with --config")

        path.write_text("classes: [Cone]")
        self.assert_refused(data, "cones.json: ", "--config", path)

        path.write_text("[]")
        self.assert_refused(data, "must be a JSON object", "--config", path)

        path.write_text('{"rnage": 1}')
        self.assert_refused(data, "there is no key rnage", "--config", path)

        cone = {"name": "Cone", "size": [0.3, 0.3, 0.5], "z": -1.5}
        path.write_text(json.dumps({"classes": [cone], "voxels": {"max_points": 9}}))
        config = self.assert_converts(data, "--config", path)
        self.assertEqual(config["classes"], [cone])
        self.assertEqual((config["voxels"]["max_points"], config["voxels"]["extra_z_layers"]), (9, 1))

    def test_a_key_that_would_leave_a_model_that_cannot_load_is_refused(self):
        data, path = zip_format(checkpoint(self.theirs)), self.folder / "mine.json"
        for words, text in {
            "there is no key suppression.min_scor; .*min_score": '{"suppression": {"min_scor": 0.3}}',
            "suppression must be a JSON object": '{"suppression": 0.3}',
        }.items():
            path.write_text(text)
            self.assert_refused(data, f"mine.json: {words}", "--config", path)

    def test_the_keys_of_a_configuration_may_be_in_any_case(self):
        path = self.folder / "mine.json"
        path.write_text('{"Suppression": {"IOU": 0.3}, "voxels": {"MAX_POINTS": 9}, "name": "Mine"}')
        config = self.assert_converts(zip_format(checkpoint(self.theirs)), "--config", path)
        self.assertEqual((config["suppression"]["iou"], config["voxels"]["max_points"]), (0.3, 9))
        self.assertEqual(config["name"], "Mine")

    def test_it_says_when_a_configurations_heights_are_not_in_the_training_scans_frame(self):
        data, path = zip_format(checkpoint(self.theirs)), self.folder / "mine.json"
        path.write_text('{"range": [0, -40, -3, 70.4, 40, 1]}')
        for options, warns in (((), False), (("--sensor-height", 0), True)):
            with mock.patch.object(sys, "stderr", io.StringIO()) as notes:
                self.convert(data, "--config", path, *options)
            self.assertEqual("the training scans' z -1.73" in notes.getvalue(), warns)

    def test_an_output_that_cannot_be_written_is_named_as_it_was_given(self):
        self.model = self.folder / "absent" / "second.safetensors"
        with self.assertRaisesRegex(SystemExit, r"absent/second\.safetensors: No such file"):
            self.convert(zip_format(checkpoint(self.theirs)))

    def test_it_replaces_its_own_output_but_no_other_file(self):
        data = zip_format(checkpoint(self.theirs))
        self.assert_converts(data)
        self.assert_converts(data)

        self.model.write_text("a fine-tuned model")
        with self.assertRaisesRegex(SystemExit, "is there already"):
            self.convert(data)
        self.assertEqual(self.model.read_text(), "a fine-tuned model")

    def test_the_widths_are_the_checkpoints_own(self):
        stage = self.assert_converts(zip_format(checkpoint(self.theirs)))["stages"][1]
        self.assertEqual(stage["channels"], len(self.ours["down.1.0.bn.bias"]))
        self.assertNotEqual(stage["channels"], 256)

    def test_it_never_writes_over_what_it_reads(self):
        data, path = zip_format(checkpoint(self.theirs)), self.folder / "mine.json"
        path.write_text("{}")
        for output in (self.source, path):
            self.model = output
            with self.assertRaises(SystemExit):
                self.convert(data, "--config", path)
            self.assertTrue(self.source.read_bytes() == data and path.read_bytes() == b"{}")

    def run_program(self, *arguments):
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder)}
        result = subprocess.run(arguments, capture_output=True, text=True, env=environment)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_info_and_detect_take_a_model_of_full_size(self):
        self.source.write_bytes(zip_format(checkpoint(second(thinning=1)[0])))
        self.run_program(sys.executable, convert.__file__, self.source, "-o", self.model)
        voxelnet = os.environ["VOXELNET"]
        self.assertRegex(self.run_program(voxelnet, "info", self.model), r"(?s)\bsecond\b.*Car.*Pedestrian.*Cyclist")

        scan = self.folder / "scan.bin"
        np.random.default_rng(2).uniform((1, -1, -1.8, 0), (3, 1, 0, 1), (200, 4)).astype("<f4").tofile(scan)
        options = "--range", "0,-1.6,-3,3.2,1.6,1", "--threads", "1", "--json"
        found = json.loads(self.run_program(voxelnet, "detect", scan, "--model", self.model, *options))
        self.assertTrue(found["boxes"])
        self.assertLessEqual({box["label"] for box in found["boxes"]}, {"Car", "Pedestrian", "Cyclist"})


if __name__ == "__main__":
    unittest.main()
