"""From the tensors of OpenPCDet's modules to a model file's.

What our layers lack is folded into what they have, with no change to any output: a bias before a norm, the head's own
epsilon, the order of features and of classes, and the scale of intensities."""

import numpy as np

from voxelnet._checkpoint import Array, Refusal, Tensor
from voxelnet._openpcdet_config import BRANCHES, XYZ, Recipe, preset

EPSILON = preset("paper")["norm"]["epsilon"]
NORM_MEMBERS = ("weight", "bias", "running_mean", "running_var")
OFFSETS = [f"{axis} from the {origin}" for origin in ("mean", "middle") for axis in XYZ]
WINDOW = {"kernel_zyx": (3, 3, 3), "stride_zyx": (1, 1, 1), "padding_zyx": (1, 1, 1)}

Shape = tuple[int, ...]


class Translator:
    """Takes each tensor from `state`, and holds it to the shape that the recipe gives it. The widths that no YAML
    states are the checkpoint's own, and go into the recipe."""

    def __init__(self, state: dict[str, Tensor], recipe: Recipe) -> None:
        self.state, self.recipe, self.config = state, recipe, recipe.config
        self.tensors: dict[str, Array] = {}
        self.network = "the YAML's network" if recipe.dataset else "SECOND"
        self.advice = "" if recipe.dataset else "; for another network, give its YAML too"
        self.sparse_axes: Shape = ()

    def shape_of(self, name: str) -> Shape:
        if name not in self.state:
            raise Refusal(f"it has no tensor {name}, so it is not {self.network}{self.advice}")
        return tuple(self.state[name].shape)

    def take(self, name: str, shape: Shape) -> Array:
        """`shape` is that of PyTorch's dense layers."""
        stored = tuple(shape[axis] for axis in np.argsort(self.sparse_axes)) if len(shape) == 5 else shape
        if (found := self.shape_of(name)) != stored:
            raise Refusal(f"{name} is {list(found)}, and in {self.network} it is {list(stored)}{self.advice}")
        values = self.state.pop(name).values(name)
        return values.transpose(self.sparse_axes) if len(shape) == 5 else values

    def add_unit(self, ours: str, linear: str, norm: str, shape: Shape, transposed: bool = False) -> None:
        self.tensors[f"{ours}.op.weight"] = self.take(f"{linear}.weight", shape)
        channels = shape[1:2] if transposed else shape[:1]
        weight, bias, mean, variance = (self.take(f"{norm}.{member}", channels) for member in NORM_MEMBERS)
        if (variance < 0).any():
            raise Refusal(f"{norm}.running_var is damaged: it holds a negative variance")
        if f"{linear}.bias" in self.state:
            mean = mean - self.take(f"{linear}.bias", channels)
        if norm.startswith("dense_head"):
            weight = weight * np.sqrt((variance + EPSILON) / (variance + self.recipe.head_epsilon))
        for member, values in zip(NORM_MEMBERS, (weight, bias, mean, variance), strict=True):
            self.tensors[f"{ours}.bn.{member}"] = values.astype(np.float32)

    def add_sequence(self, ours: str, sequence: str, index: int, shape: Shape, transposed: bool = False) -> None:
        self.add_unit(ours, f"{sequence}.{index}", f"{sequence}.{index + 1}", shape, transposed)

    def add_output(self, ours: str, theirs: str, shape: Shape, order: list[int]) -> None:
        """`order` says where they have each of our equal groups of channels."""
        for member, own in (("weight", shape), ("bias", shape[:1])):
            groups = self.take(f"{theirs}.{member}", own).reshape(len(order), -1)
            self.tensors[f"{ours}.{member}"] = groups[order].reshape(own)

    def order_inputs(self, layer: str, theirs: list[str], first: list[str]) -> None:
        """Ours start with `first`, whether or not they have them all, and then come the extra features."""
        weight = self.tensors[f"{layer}.op.weight"]
        columns = dict(zip(theirs, np.moveaxis(weight, 1, 0), strict=True))
        if "intensity" in columns:
            columns["intensity"] = columns["intensity"] * np.float32(self.recipe.intensity_scale)
        ours = first + [name for name in theirs if name not in first]
        self.tensors[f"{layer}.op.weight"] = np.stack([columns.get(name, 0 * weight[:, 0]) for name in ours], 1)

    def add_pillars(self) -> int:
        features = self.recipe.features[0 if self.recipe.absolute_xyz else 3 :] + OFFSETS
        inputs = len(features)
        for i, width in enumerate(self.config["encoder"]["widths"]):
            self.add_unit(f"vfe.{i}", f"vfe.pfn_layers.{i}.linear", f"vfe.pfn_layers.{i}.norm", (width, inputs))
            inputs = 2 * width
        self.order_inputs("vfe.0", features, [*XYZ, "intensity", *OFFSETS])
        return inputs // 2

    def find_sparse_axes(self, inputs: int) -> None:
        """How to turn spconv's weights into [out, in, z, y, x]. The square layers cannot tell, but the first can."""
        name = "backbone_3d.conv_input.0"
        shape, width = self.shape_of(f"{name}.weight"), self.shape_of("backbone_3d.conv_input.1.bias")[0]
        layouts = [(4, 3, 0, 1, 2), (3, 4, 0, 1, 2), (0, 4, 1, 2, 3)]
        wanted = (width, inputs, 3, 3, 3)
        fitting = [axes for axes in layouts if len(shape) == 5 and tuple(shape[axis] for axis in axes) == wanted]
        if len(fitting) != 1:
            raise Refusal(
                f"{name}.weight is {list(shape)}, not {self.network}'s 3x3x3 layer from {inputs} channels to "
                f"{width}{self.advice}"
            )
        self.sparse_axes = fitting[0]

    def add_backbone_3d(self) -> int:
        """Returns the channels of the BEV map that it leaves."""
        layers, inputs = self.config["middle"], len(self.recipe.features)
        self.find_sparse_axes(inputs)
        first = ["conv1.0", "conv1.1"] if layers[1].get("residual") else ["conv1.0"]
        names = ["conv_input", *first, *(f"conv{stage}.{i}" for stage in (2, 3, 4) for i in range(3)), "conv_out"]
        for i, (layer, name) in enumerate(zip(layers, (f"backbone_3d.{name}" for name in names), strict=True)):
            kernel = layer.get("kernel_zyx", WINDOW["kernel_zyx"])
            if layer.get("residual"):
                for j in range(2):
                    shape = (inputs, inputs, *kernel)
                    self.add_unit(f"middle.{i}.{j}", f"{name}.conv{j + 1}", f"{name}.bn{j + 1}", shape)
                layer["channels"] = inputs
            else:
                layer["channels"] = self.shape_of(f"{name}.1.bias")[0]
                self.add_sequence(f"middle.{i}", name, 0, (layer["channels"], inputs, *kernel))
            inputs = layer["channels"]
        self.order_inputs("middle.0", self.recipe.features, [*XYZ, "intensity"])

        bounds = self.config.get("range") or preset("paper")["range"]
        depth = round((bounds[5] - bounds[2]) / self.config["voxels"]["size"][2]) + 1
        for layer in layers:
            kernel, stride, padding = (layer.get(key, usual)[0] for key, usual in WINDOW.items())
            depth = (depth + 2 * padding - kernel) // stride + 1
        return int(inputs * depth)

    def add_backbone_2d(self, inputs: int) -> int:
        for i, stage in enumerate(self.config["stages"]):
            block, deblock, up = f"backbone_2d.blocks.{i}", f"backbone_2d.deblocks.{i}", stage["up"]
            if not self.recipe.dataset:
                stage["channels"], up["channels"] = (
                    self.shape_of(f"{n}.bias")[0] for n in (f"{block}.2", f"{deblock}.1")
                )
            for j in range(stage["layers"]):
                self.add_sequence(f"down.{i}.{j}", block, 1 + 3 * j, (stage["channels"], inputs, 3, 3))
                inputs = stage["channels"]

            convolves = up.get("shrinks") or (up["stride"] == 1 and self.recipe.convolves_without_stride)
            sides = (up["channels"], inputs) if convolves else (inputs, up["channels"])
            self.add_sequence(f"up.{i}", deblock, 0, (*sides, up["kernel"], up["kernel"]), not convolves)
            if convolves and not up.get("shrinks"):
                self.tensors[f"up.{i}.op.weight"] = self.tensors[f"up.{i}.op.weight"].swapaxes(0, 1)
        return sum(stage["up"]["channels"] for stage in self.config["stages"])

    def add_anchor_head(self, inputs: int) -> None:
        classes = len(self.config["classes"])
        anchors = classes * len(self.config["anchor_yaws"])
        if not self.recipe.dataset and (scores := self.shape_of("dense_head.conv_cls.bias")[0]) != anchors * classes:
            raise Refusal(
                f"its {scores} class outputs do not fit {classes} classes; give its classes with --config, or its YAML"
            )
        order = np.argsort(self.recipe.anchor_order or range(classes)).tolist()
        for ours, theirs, each in (("score", "cls", classes), ("box", "box", 7), ("direction", "dir_cls", 2)):
            self.add_output(ours, f"dense_head.conv_{theirs}", (anchors * each, inputs, 1, 1), order)

    def add_branch(self, ours: str, theirs: str, layers: int, order: list[int]) -> None:
        width = self.config["tasks"]["channels"]
        for i in range(layers - 1):
            self.add_sequence(f"{ours}.{i}", f"{theirs}.{i}", 0, (width, width, 3, 3))
        self.add_output(ours, f"{theirs}.{layers - 1}", (len(order), width, 3, 3), order)

    def add_center_head(self, inputs: int) -> None:
        tasks = self.config["tasks"]
        shape = (tasks["channels"], inputs, 3, 3)
        self.add_sequence("shared", "dense_head.shared_conv", 0, shape)
        for i, names in enumerate(self.recipe.tasks):
            head = f"dense_head.heads_list.{i}"
            if not names:
                self.state = {name: value for name, value in self.state.items() if not name.startswith(f"{head}.")}
                continue

            order = [names.index(kind["name"]) for kind in self.config["classes"] if kind.get("task") == i]
            self.add_branch(f"task.{i}.heatmap", f"{head}.hm", tasks["heatmap_layers"], order)
            for theirs, (ours, channels) in list(BRANCHES.items())[: 4 + tasks["velocity"]]:
                self.add_branch(f"task.{i}.{ours}", f"{head}.{theirs}", tasks["box_layers"], list(range(channels)))
            self.tensors[f"task.{i}.z.bias"] += np.float32(self.recipe.rise)

    def translate(self) -> dict[str, Array]:
        channels = self.add_backbone_2d(self.add_backbone_3d() if self.config["middle"] else self.add_pillars())
        (self.add_center_head if self.recipe.tasks else self.add_anchor_head)(channels)

        # Two-stage detectors contain all of SECOND, and leaving the rest out would give another network.
        if extra := [name for name in self.state if name != "global_step" and not name.endswith("num_batches_tracked")]:
            raise Refusal(f"it has {len(extra)} tensors that {self.network} has not, such as {extra[0]}")
        return self.tensors
