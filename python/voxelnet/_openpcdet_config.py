"""From OpenPCDet's YAML to a configuration. Whatever would change a box is either computed or refused by name."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxelnet._checkpoint import Refusal
from voxelnet._yaml import Section, load, merged

MODEL_HEIGHT = 1.73
MAX_POINTS, MAX_VOXEL_POINTS, MAX_CHANNELS, MAX_CLASSES, MAX_TASKS = 1 << 24, 65536, 1024, 32, 12
MAX_CANDIDATES, MAX_BOXES = 16384, 4096
LEAST_IOU = 0.01  # of an anchor's thresholds, which only training uses
XYZ = ["x", "y", "z"]
INTENSITIES = ("intensity", "reflectance", "reflectivity", "remission", "i", "signal")  # as the readers prefer them

# A task's branches: their names, ours, and their channels.
BRANCHES = {"center": ("offset", 2), "center_z": ("z", 1), "dim": ("size", 3), "rot": ("heading", 2)}
BRANCHES |= {"vel": ("velocity", 2)}


def preset(name: str) -> dict[str, Any]:
    """Only the keys in its own file."""
    keys: dict[str, Any] = json.loads((Path(__file__).resolve().parent / f"presets/{name}.json").read_bytes())
    return keys


@dataclass
class Recipe:
    """A configuration, and what else it takes to read the weights."""

    config: dict[str, Any]
    dataset: str = ""  # empty if there is no YAML
    features: list[str] = field(default_factory=lambda: [*XYZ, "intensity"])  # of a point, in their order
    absolute_xyz: bool = True
    intensity_scale: float = 1
    rise: float = 0  # from their frame to the model's
    anchor_order: list[int] = field(default_factory=list)  # the classes of their anchors, unless those are in order
    tasks: list[list[str]] = field(default_factory=list)
    head_epsilon: float = 1e-5
    convolves_without_stride: bool = False  # where the others deconvolve
    notes: list[str] = field(default_factory=list)

    def change(self, keys: dict[str, Any]) -> None:
        self.config = merged(self.config, keys)

    def mount(self, height: float | None) -> None:
        """States the sensor of the training scans. The model gives the same boxes for them, whatever it is."""
        if self.intensity_scale != 1:
            self.change({"sensor": {"intensity_scale": self.intensity_scale}})
        if height is None:
            return

        self.rise = height - MODEL_HEIGHT
        x0, y0, z0, x1, y1, z1 = self.config.get("range") or preset("paper")["range"]
        lifted = [x0, y0, z0 + self.rise, x1, y1, z1 + self.rise]
        self.change({"sensor": {"height": height}, "encoder": {"lift": -self.rise}, "range": lifted})
        for kind in self.config["classes"]:
            kind["z"] += self.rise


def read_features(data: Section, recipe: Recipe) -> None:
    """The intensity is the field that a reader would take for it. Any other that is used is an extra feature."""
    encoding = data.section("POINT_FEATURE_ENCODING")
    encoding.choice("encoding_type", "absolute_coordinates_encoding")
    encoding.choice("filter_sweeps", False, default=False)
    used = [name for name in encoding.names("used_feature_list") if name not in XYZ]
    stored = encoding.names("src_feature_list", XYZ + used)
    encoding.finish("max_sweeps")

    sweeps = round(data.number("MAX_SWEEPS", 0, 32, default=0))
    intensities = [name for known in INTENSITIES for name in stored + used if name.lower() == known]
    ours = dict.fromkeys(intensities[:1], "intensity") | ({"timestamp": "time"} if sweeps else {})
    names = [ours.get(name, name) for name in used]
    if len(set(names)) != len(names):
        raise Refusal(f"{encoding.named('used_feature_list')} has a feature twice")
    extras = [name for name in names if name != "intensity"]
    recipe.features = XYZ + names
    recipe.change({"extra_features": ",".join(extras), "sweeps": sweeps})
    recipe.change({"encoder": {"intensity": "intensity" in names}})

    columns = [*XYZ, "intensity", *extras]
    if names and [ours.get(name, name) for name in stored[: len(columns)]] != columns:
        recipe.notes.append(
            f"its training scans had the columns {', '.join(stored)}. A scan whose columns have no names, such as a "
            f".bin file or a plain array, must be rearranged as {', '.join(columns)}"
        )

    recipe.intensity_scale = 255 if recipe.dataset in ("NuScenesDataset", "LyftDataset") else 1
    if recipe.dataset == "WaymoDataset":
        recipe.notes.append("OpenPCDet gives it the tanh of Waymo's intensities, and so must you")


def read_voxels(data: Section, recipe: Recipe, dynamic: bool) -> None:
    """A dynamic encoder takes every point of a pillar, however high or low."""
    passive = ("mask_points_and_boxes_outside_range", "shuffle_points")
    wanted = "transform_points_to_voxels"
    known = (*passive, wanted, *([wanted + "_placeholder"] if dynamic else []))
    steps = [step for step in data.sections("DATA_PROCESSOR") if step.choice("NAME", *known) not in passive]
    if len(steps) != 1:
        raise Refusal(f"{data.named('DATA_PROCESSOR')} must have {wanted} once")
    data.choice("SHIFT_COOR", [0, 0, 0], default=[0, 0, 0])  # by which some forks move every point

    step, bounds = steps[0], data.numbers("POINT_CLOUD_RANGE", -1e4, 1e4, 6)
    size = step.numbers("VOXEL_SIZE", 0.001, 100, 3)
    for axis in range(3):
        cells = (bounds[3 + axis] - bounds[axis]) / size[axis]
        if round(cells) < 1:
            raise Refusal(f"{data.named('POINT_CLOUD_RANGE')} is empty along {XYZ[axis]}")
        if abs(cells - round(cells)) > 1e-4:
            bounds[3 + axis] = bounds[axis] + round(cells) * size[axis]
            recipe.notes.append(f"its range is no whole number of voxels, so {XYZ[axis]} ends at {bounds[3 + axis]:g}")
    if recipe.config["encoder"]["kind"] == "pillar" and bounds[5] - bounds[2] > 1.5 * size[2]:
        raise Refusal(f"{step.named('VOXEL_SIZE')} must make a pillar as high as the range")

    if dynamic:
        middle, size[2] = bounds[2] + size[2] / 2, 100
        bounds[2], bounds[5] = middle - size[2] / 2, middle + size[2] / 2
        limits = {"max_points": MAX_VOXEL_POINTS, "max_count": 150000, "max_training_count": 0}
    else:
        most = step.section("MAX_NUMBER_OF_VOXELS")
        limits = {"max_points": step.count("MAX_POINTS_PER_VOXEL", MAX_VOXEL_POINTS)}
        limits |= {"max_count": most.count("test", MAX_POINTS), "max_training_count": most.count("train", MAX_POINTS)}
    step.choice("DOUBLE_FLIP", False, default=False)
    step.finish("MAX_POINTS_PER_VOXEL", "MAX_NUMBER_OF_VOXELS")
    recipe.change({"range": bounds, "voxels": {"size": size, **limits}})


def read_encoder(model: Section, recipe: Recipe) -> bool:
    """With the 3D backbone. Says whether it is dynamic."""
    encoder = model.section("VFE")
    name = encoder.choice("NAME", "MeanVFE", "PillarVFE", "DynPillarVFE")
    if name == "MeanVFE":
        backbone = model.section("BACKBONE_3D")
        residual = backbone.choice("NAME", "VoxelBackBone8x", "VoxelResBackBone8x") == "VoxelResBackBone8x"
        backbone.choice("last_pad", 0, default=0)
        backbone.finish("USE_BIAS")
        recipe.change({"middle": preset("centerpoint" if residual else "second")["middle"]})
    else:
        encoder.choice("USE_NORM", True)
        encoder.choice("WITH_DISTANCE", False)
        recipe.absolute_xyz = encoder.choice("USE_ABSLOTE_XYZ", True, False)
        *inner, last = map(round, encoder.numbers("NUM_FILTERS", 2, MAX_CHANNELS))
        keys = {"kind": "pillar", "widths": [*(width // 2 for width in inner), last], "padded": name == "PillarVFE"}
        recipe.change({"name": "pointpillars", "encoder": keys, "middle": [], "voxels": {"extra_z_layers": 0}})
    encoder.finish()

    to_bev = model.section("MAP_TO_BEV")
    to_bev.choice("NAME", "HeightCompression" if name == "MeanVFE" else "PointPillarScatter")
    to_bev.finish("NUM_BEV_FEATURES")
    return bool(name == "DynPillarVFE")


def read_stages(backbone: Section, recipe: Recipe) -> int:
    """Returns the stride of the head's map."""
    backbone.choice("NAME", "BaseBEVBackbone")
    layers = backbone.numbers("LAYER_NUMS", 0, 31)
    strides = backbone.numbers("LAYER_STRIDES", 1, 3, len(layers))
    widths = backbone.numbers("NUM_FILTERS", 1, MAX_CHANNELS, len(layers))
    scales = backbone.numbers("UPSAMPLE_STRIDES", 1 / 16, 16, len(layers))
    up_widths = backbone.numbers("NUM_UPSAMPLE_FILTERS", 1, MAX_CHANNELS, len(layers))
    recipe.convolves_without_stride = backbone.choice("USE_CONV_FOR_NO_STRIDE", False, True, default=False)
    backbone.finish()

    recipe.config["stages"] = []
    for count, stride, width, scale, up_width in zip(layers, strides, widths, scales, up_widths, strict=True):
        factor = round(max(scale, 1 / scale))
        up = {"channels": round(up_width), "kernel": factor, "stride": factor, "shrinks": scale < 1}
        recipe.config["stages"].append(
            {"channels": round(width), "layers": round(count) + 1, "stride": round(stride), "up": up}
        )

    before = 8 if recipe.config["middle"] else 1
    bounds, size = recipe.config["range"], recipe.config["voxels"]["size"]
    if any(round((bounds[3 + xy] - bounds[xy]) / size[xy]) % (before * math.prod(strides)) for xy in range(2)):
        recipe.notes.append("its grid is padded to fit the strides, so boxes may differ from OpenPCDet's at the edge")
    return round(before * strides[0] / scales[0])


def read_nms(keys: Section, recipe: Recipe, most_candidates: int = MAX_CANDIDATES) -> None:
    nms = keys.section("NMS_CONFIG")
    nms.choice("NMS_TYPE", "nms_gpu")
    nms.choice("MULTI_CLASSES_NMS", False, default=False)
    tasks = max(sum(map(bool, recipe.tasks)), 1)
    recipe.config["suppression"] = {
        "min_score": keys.number("SCORE_THRESH", 0, 1, default=0),
        "candidates": min(nms.count("NMS_PRE_MAXSIZE", MAX_CANDIDATES), most_candidates),
        "iou": nms.number("NMS_THRESH", 0, 1),
        "max_boxes": tasks * nms.count("NMS_POST_MAXSIZE", MAX_BOXES // tasks),
    }
    nms.finish()


def read_anchors(head: Section, recipe: Recipe, map_stride: int) -> None:
    classes = {kind["name"]: kind for kind in recipe.config["classes"]}
    shared: list[dict[str, Any]] = []
    for anchor in head.sections("ANCHOR_GENERATOR_CONFIG"):
        if (name := str(anchor.take("class_name"))) not in classes:
            raise Refusal(f"{anchor.named('class_name')} is {name!r}, which is not in CLASS_NAMES")
        recipe.anchor_order.append(list(classes).index(name))
        size = anchor.numbers("anchor_sizes", 0.001, 1000, 3)
        positive = max(anchor.number("matched_threshold", 0, 1), LEAST_IOU)
        classes[name] |= {
            "size": size,
            "z": anchor.numbers("anchor_bottom_heights", -1e3, 1e3, 1)[0] + size[2] / 2,
            "positive_iou": positive,
            "negative_iou": min(max(anchor.number("unmatched_threshold", 0, 1), LEAST_IOU), positive),
        }
        spacing = "centres" if anchor.choice("align_center", False, True, default=False) else "end_to_end"
        shared.append({"anchor_yaws": anchor.numbers("anchor_rotations", -6.2832, 6.2832), "anchor_spacing": spacing})
        anchor.choice("feature_map_stride", map_stride)
        anchor.finish()
        if shared[-1] != shared[0]:
            raise Refusal(f"{anchor.name} has other anchor_rotations or align_center than the first; all share them")

    if sorted(recipe.anchor_order) != list(range(len(classes))):
        raise Refusal(f"{head.named('ANCHOR_GENERATOR_CONFIG')} must have one entry for each of CLASS_NAMES")
    recipe.change(shared[0])


def read_anchor_head(head: Section, after: Section, recipe: Recipe, map_stride: int) -> None:
    head.choice("USE_DIRECTION_CLASSIFIER", True, False)  # OpenPCDet has one if the key is there at all
    head.choice("USE_MULTIHEAD", False, default=False)
    head.choice("NUM_DIR_BINS", 2)
    head.number("DIR_OFFSET", 0.785, 0.786)
    head.choice("DIR_LIMIT_OFFSET", 0)
    read_anchors(head, recipe, map_stride)

    assigner = head.section("TARGET_ASSIGNER_CONFIG")
    assigner.choice("BOX_CODER", "ResidualCoder")
    coder = assigner.section("BOX_CODER_CONFIG", {})
    coder.choice("code_size", 7, default=7)
    coder.choice("encode_angle_by_sincos", False, default=False)
    coder.finish()

    weights = head.section("LOSS_CONFIG", {}).section("LOSS_WEIGHTS", {})
    box, direction = weights.number("loc_weight", 0, 1000, 2), weights.number("dir_weight", 0, 1000, 0.2)
    recipe.config["loss"] = {"box_weight": box, "direction_weight": direction}
    after.choice("OUTPUT_RAW_SCORE", False, default=False)
    read_nms(after, recipe)
    after.finish("RECALL_THRESH_LIST", "EVAL_METRIC")


def read_tasks(head: Section, recipe: Recipe) -> None:
    classes = {kind["name"]: kind for kind in recipe.config["classes"]}
    key = "CLASS_NAMES_EACH_HEAD"
    recipe.tasks = [[name for name in map(str, head.as_list(key, task)) if name in classes] for task in head.items(key)]
    if sorted(name for task in recipe.tasks for name in task) != sorted(classes) or len(recipe.tasks) > MAX_TASKS:
        raise Refusal(f"{head.named(key)} must have each class once, in {MAX_TASKS} heads at most")
    for index, task in enumerate(recipe.tasks):
        for name in task:
            classes[name]["task"] = index


def read_branches(separate: Section) -> dict[str, Any]:
    order = separate.choice("HEAD_ORDER", list(BRANCHES)[:-1], list(BRANCHES))
    branches = separate.section("HEAD_DICT")
    depths: list[int] = []
    for name in order:
        branch = branches.section(name)
        branch.choice("out_channels", BRANCHES[name][1])
        depths.append(branch.choice("num_conv", *(depths[:1] or range(1, 9))))
        branch.finish()
    branches.finish()
    separate.finish()
    return {"box_layers": depths[0], "velocity": "vel" in order}


def read_center_head(head: Section, recipe: Recipe, map_stride: int) -> None:
    read_tasks(head, recipe)
    recipe.head_epsilon = head.number("BN_EPS", 1e-12, 1, default=1e-5)
    tasks = read_branches(head.section("SEPARATE_HEAD_CFG"))
    tasks |= {
        "channels": head.count("SHARED_CONV_CHANNEL", MAX_CHANNELS),
        "heatmap_layers": head.count("NUM_HM_CONV", 8),
    }

    assigner = head.section("TARGET_ASSIGNER_CONFIG")
    assigner.choice("FEATURE_MAP_STRIDE", map_stride)
    tasks["overlap"] = assigner.number("GAUSSIAN_OVERLAP", 0, 1, default=0.1)
    tasks["min_radius"] = round(assigner.number("MIN_RADIUS", 0, 64, default=2))

    weights = head.section("LOSS_CONFIG").section("LOSS_WEIGHTS")
    box, codes = weights.number("loc_weight", 0, 30), weights.numbers("code_weights", 0, 30, 8 + 2 * tasks["velocity"])
    tasks["velocity_weight"] = box * codes[-1]
    loss = {"box_weight": box * codes[0], "direction_weight": box * codes[6]}

    after = head.section("POST_PROCESSING")
    bounds, limits = recipe.config["range"], after.numbers("POST_CENTER_LIMIT_RANGE", -1e3, 1e3, 6)
    tasks["margins"] = [bounds[i] - limits[i] if i < 3 else limits[i] - bounds[i] for i in range(6)]
    read_nms(after, recipe, after.count("MAX_OBJ_PER_SAMPLE", MAX_CANDIDATES))
    after.choice("USE_IOU_TO_RECTIFY_SCORE", False, default=False)
    after.finish("IOU_RECTIFIER")
    recipe.change({"name": "centerpoint", "head": "centerpoint", "tasks": tasks, "loss": loss})


def read_training(root: Section, data: Section, recipe: Recipe) -> None:
    """What fine-tuning can use of the recipe. The rest changes no box, and is passed over."""
    keys = root.section("OPTIMIZATION", {})
    batch, epochs = keys.count("BATCH_SIZE_PER_GPU", 1024, 4), keys.count("NUM_EPOCHS", 10**6, 80)
    recipe.change({"training": {"batch": batch, "epochs": epochs}})
    if keys.take("OPTIMIZER", "") == "adam_onecycle":
        recipe.change({"optimiser": {"rate": keys.number("LR", 0, 100, 0.003)}})

    augmentor = data.section("DATA_AUGMENTOR", {})
    disabled = augmentor.take("DISABLE_AUG_LIST", [])
    steps = {step.take("NAME", ""): step for step in augmentor.sections("AUG_CONFIG_LIST", [])}
    if (sampling := steps.get("gt_sampling")) and "gt_sampling" not in disabled:
        groups = dict(group.rpartition(":")[::2] for group in sampling.names("SAMPLE_GROUPS", []))
        for kind in recipe.config["classes"]:
            wanted = sampling.as_number("SAMPLE_GROUPS", groups.get(kind["name"], 0), 0, math.inf)
            kind["paste_up_to"] = round(min(wanted, 100))


def read_recipe(path: Path) -> Recipe:
    root = Section(load(path), "", path)
    model, data = root.section("MODEL"), root.section("DATA_CONFIG")
    model.choice("NAME", "SECONDNet", "PointPillar", "CenterPoint")
    names = root.names("CLASS_NAMES")
    if not all(names) or not 0 < len({name.lower() for name in names}) == len(names) <= MAX_CLASSES:
        raise Refusal(f"CLASS_NAMES must be a list of 1 to {MAX_CLASSES} names that differ")

    recipe = Recipe(preset("second"), str(data.take("DATASET", "CustomDataset")))
    recipe.config["classes"] = [{"name": name, "size": [1, 1, 1], "z": 0} for name in names]
    dynamic = read_encoder(model, recipe)
    read_features(data, recipe)
    read_voxels(data, recipe, dynamic)
    map_stride = read_stages(model.section("BACKBONE_2D"), recipe)

    head, after = model.section("DENSE_HEAD"), model.section("POST_PROCESSING", {})
    head.choice("CLASS_AGNOSTIC", False, default=False)
    if head.choice("NAME", "AnchorHeadSingle", "CenterHead") == "CenterHead":
        read_center_head(head, recipe, map_stride)
    else:
        read_anchor_head(head, after, recipe, map_stride)
    head.finish("USE_BIAS_BEFORE_NORM", "BN_MOM", "IOU_REG_LOSS")
    model.finish()

    read_training(root, data, recipe)
    return recipe
