"""Converts an OpenPCDet checkpoint of SECOND, PointPillars or CenterPoint into a voxelnet model file.

    python3 -m voxelnet.convert CHECKPOINT.pth MODEL.yaml -o MODEL.safetensors

It needs NumPy and PyYAML, but not PyTorch. It loads tensors only: nothing that the checkpoint names is imported or
called. Without the YAML, the checkpoint is taken to be SECOND for KITTI.
"""

import argparse
import json
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

if not __package__:  # it is run as a file
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from voxelnet._checkpoint import Array, Refusal, load_state
from voxelnet._openpcdet_config import MODEL_HEIGHT, Recipe, preset, read_recipe
from voxelnet._openpcdet_weights import Translator
from voxelnet._output import Parser, harmless, written_whole

__all__: list[str] = []  # it is a program: only its arguments are promised

MADE_BY = {"voxelnet.made_by": "convert"}
YAML_SUFFIXES = (".yaml", ".yml")


def check_keys(keys: Any, known: dict[str, Any], within: str = "") -> None:
    if not isinstance(keys, dict):
        raise Refusal(f"{within.removesuffix('.')} must be a JSON object, in braces".lstrip())
    for key, value in keys.items():
        if key not in known:
            raise Refusal(f"there is no key {within}{key}; the keys there are: {', '.join(known)}")
        if isinstance(known[key], dict):
            check_keys(value, known[key], f"{within}{key}.")


def lower_case(keys: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in keys.items()}


def overrides(path: Path | None) -> dict[str, Any]:
    """The keys of --config. Their values, with all that is in a list, are checked when the model is loaded."""
    try:
        keys = json.loads(path.read_bytes(), object_hook=lower_case) if path else {}
    except json.JSONDecodeError as error:
        raise Refusal(f"is not JSON: {error}") from None

    check_keys(keys, preset("paper") | {"preset": ""})
    return {key: value for key, value in keys.items() if key != "preset"}


def save(path: Path, tensors: dict[str, Array], config: dict[str, Any]) -> None:
    header: dict[str, Any] = {"__metadata__": MADE_BY | {"voxelnet.format": "1", "voxelnet.config": json.dumps(config)}}
    end = 0
    for name, value in tensors.items():
        header[name] = {"dtype": "F32", "shape": value.shape, "data_offsets": [end, end + value.nbytes]}
        end += value.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)

    with written_whole(path) as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(value.astype("<f4").tobytes() for value in tensors.values())


def is_replaceable(path: Path) -> bool:
    """Only an earlier conversion is, whose header starts with our mark."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        start = file.read(100)
    return not start or json.dumps(MADE_BY).strip("{}").encode() in start


@contextmanager
def blaming(subject: Path) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        sys.exit(harmless(f"{subject}: {refusal}"))
    except OSError as error:
        name = str(error.filename or subject).removesuffix(".partial")
        sys.exit(harmless(f"{name}: {error.strerror or error}"))
    except Exception as error:  # a damaged pickle or zip can raise nearly anything
        sys.exit(
            harmless(f"{subject}: is damaged, cut short, or another kind of file ({type(error).__name__}: {error})")
        )


def parse_arguments() -> argparse.Namespace:
    parser = Parser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint", type=Path, help="OpenPCDet's .pth file")
    parser.add_argument("yaml", type=Path, nargs="?", help="the model's YAML, which it was trained with")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--config", type=Path, help="JSON to lay over the model's configuration")
    parser.add_argument(
        "--sensor-height", type=float, metavar="M", help="of the training scans' origin over the ground"
    )
    parser.add_argument("--intensity-scale", type=float, metavar="S", help="the training scans' intensity that means 1")
    args = parser.parse_intermixed_args()

    if args.checkpoint.suffix.lower() in YAML_SUFFIXES:
        parser.error("give the checkpoint first, and then its YAML")
    if not args.yaml and args.config and args.config.suffix.lower() in YAML_SUFFIXES:
        args.yaml, args.config = args.config, None
    if args.output.resolve() in (path.resolve() for path in (args.checkpoint, args.yaml, args.config) if path):
        parser.error("MODEL must not be the checkpoint or the configuration")
    if args.sensor_height is not None and not abs(args.sensor_height) <= 100:
        parser.error("--sensor-height must be from -100 to 100")
    if args.intensity_scale is not None and not 1e-6 <= args.intensity_scale <= 1e6:
        parser.error("--intensity-scale must be from 1e-6 to 1e6")
    return args


def recipe_of(args: argparse.Namespace) -> Recipe:
    recipe = read_recipe(args.yaml) if args.yaml else Recipe(preset("second"))
    if not args.yaml:
        recipe.notes.append(
            "there is no YAML, so the range, voxels and anchors are KITTI's unless --config gives them. "
            "If it was trained with others, its boxes will be wrong"
        )
    recipe.intensity_scale = args.intensity_scale or recipe.intensity_scale
    if not args.yaml or recipe.dataset in ("KittiDataset", "NuScenesDataset"):
        return recipe

    remedy = "If not, convert it with {}; its boxes stay the same, but it cannot otherwise adapt to another sensor"
    if args.sensor_height is None:
        guess = f"the ground of its training scans is taken to be near z = {-MODEL_HEIGHT}"
        recipe.notes.append(f"{guess}. {remedy.format('--sensor-height')}")
    if args.intensity_scale is None and "intensity" in recipe.features:
        guess = f"the intensities of its training scans are taken to run from 0 to {recipe.intensity_scale}"
        recipe.notes.append(f"{guess}. {remedy.format('--intensity-scale')}")
    return recipe


def main() -> int:
    args = parse_arguments()
    with blaming(args.output):
        if not is_replaceable(args.output):
            raise Refusal("is there already, and is no earlier conversion; remove it, or name another file")
    with blaming(args.yaml or args.checkpoint):
        recipe = recipe_of(args)
        recipe.mount(args.sensor_height)

    with blaming(args.config or args.checkpoint):
        changes = overrides(args.config)
        if recipe.rise and changes.keys() & {"range", "classes"}:
            recipe.notes.append(
                f"with --sensor-height, each z of the range and the classes in {args.config} must be in the model's "
                f"frame, which is the training scans' z {recipe.rise:+g}. If it is not, the boxes will be wrong"
            )
        if not args.yaml:  # they say what it would have
            recipe.change(changes)
    with blaming(args.checkpoint):
        tensors = Translator(load_state(args.checkpoint), recipe).translate()
    recipe.change(changes)
    with blaming(args.output):
        save(args.output, tensors, recipe.config)

    for note in recipe.notes:
        print(harmless(f"{args.checkpoint}: {note}"), file=sys.stderr)
    print(harmless(f"{args.output}: {recipe.config['name']}, {len(tensors)} tensors"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
