"""voxelnet-ros: its options, and how it reports trouble."""

import argparse
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from voxelnet import version
from voxelnet._arguments import Device, IntensityScale, Precision
from voxelnet._output import Parser
from voxelnet.ros.console import Console

DESCRIPTION = "Finds and tracks objects in a ROS 1 bag, a ROS 2 bag or an MCAP file. It needs no ROS."


def numbers(count: int) -> Callable[[str], list[float]]:
    def list_of_numbers(text: str) -> list[float]:
        if len(values := [float(part) for part in text.split(",")]) != count:
            raise argparse.ArgumentTypeError(f"needs {count} numbers with commas between them, not {text}")
        return values

    return list_of_numbers


def scale(text: str) -> IntensityScale:
    return "none" if text == "none" else float(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def add_command(commands: Any, name: str, summary: str) -> Callable[..., object]:
    """With the options that every command has. Returns the function that adds another."""
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    add = command.add_argument
    add("bag", metavar="BAG", type=Path, help="a .bag, .mcap or .db3 file, or a ROS 2 bag's folder")
    add("--topic", help="the clouds' topic, if there are several")
    add("--intensity-field", metavar="NAME", help="the field to take for the intensity")
    poses = command.add_mutually_exclusive_group().add_argument
    poses("--world", metavar="FRAME", help="tf's fixed frame (default: odom, or else the root of the tree)")
    poses("--no-tf", action="store_true", help="take no poses from tf")
    return add


def parser() -> argparse.ArgumentParser:
    top = Parser(prog="voxelnet-ros", description=DESCRIPTION)
    top.add_argument("--version", action="version", version=f"voxelnet-ros {version()}")
    commands = top.add_subparsers(dest="command", required=True)

    add = add_command(commands, "detect", "find and track the objects in each cloud")
    add("--json", action="store_true", help="print one JSON object for each cloud, as `voxelnet detect --track` does")
    add(
        "-o", "--output", metavar="OUT", type=Path, help="write a new recording: .mcap, ROS 1's .bag, or a ROS 2 folder"
    )
    add("--no-clouds", action="store_true", help="leave the clouds themselves out of that recording")
    add("--view", action="store_true", help="show it in Rerun's 3D viewer as it runs")
    add("--save-view", metavar="FILE.rrd", type=Path, help="save that view to a new file")
    add("--model", metavar="FILE", help="a model in safetensors (default: the shipped one)")
    add("--classes", metavar="A,B", type=lambda text: text.split(","), help="give only those classes")
    add("--min-score", metavar="SCORE", type=float, help="leave out boxes that score less, from 0 to 1")
    add("--area", metavar="X0,Y0,X1,Y1", type=numbers(4), help="where to look, in metres")
    add("--sensor", choices=["auto", "fixed"], help="estimate the mounting from each cloud, or keep the model's")
    add("--sensor-height", metavar="METRES", type=float, help="the sensor's height above the ground")
    add("--sensor-rotation", metavar="ROLL,PITCH,YAW", type=numbers(3), help="how it is mounted, in degrees")
    add("--intensity-scale", metavar="MAX", type=scale, help="the intensity of the brightest return; or none")
    add("--memory", metavar="SIZE", help="the most for the detector's workspace, such as 512M")
    add("--threads", metavar="N", type=positive, help="threads to work with (default: the processors available)")
    add("--device", choices=get_args(Device), default="cpu", help="what to compute on (default: cpu)")
    add("--precision", choices=get_args(Precision), default="f32", help="of the values between layers (default: f32)")

    add = add_command(commands, "extract", "write the scans, times and poses to a folder, for labelling")
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="a new or empty folder")
    add("--format", choices=["bin", "pcd", "npy"], default="bin", help="the scans' format (default: bin)")
    add("--every", metavar="N", type=positive, default=1, help="take one cloud in N")
    return top


def joined(arguments: Sequence[str]) -> list[str]:
    """argparse takes a list that starts with a minus, such as -40,-40,40,40, for an option, unless = joins it."""
    result: list[str] = []
    for argument in arguments:
        if result and result[-1].startswith("--") and re.fullmatch(r"-[\d.]+,[-\d.,]+", argument):
            result[-1] += f"={argument}"
        else:
            result.append(argument)
    return result


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(joined(sys.argv[1:] if arguments is None else arguments))
    console = Console()
    sys.stderr = sys.stderr or io.StringIO()  # a stream that was closed at the start is None
    if options.command == "detect" and not sys.stdout:
        console.say("standard output is closed. To do without it, send it to /dev/null")
        return 1
    try:
        from voxelnet.ros import commands
    except ModuleNotFoundError as absence:
        console.say(f'{absence.name} is missing, which the extra has: pip install "voxelnet[ros]"')
        return 1

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = console.warn
            is_whole = (commands.detect if options.command == "detect" else commands.extract)(options, console)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush it again, and complain
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, OSError, MemoryError, ImportError) as error:
        console.say(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error)
        return 3 if isinstance(error, MemoryError) else 1
    return 128 + console.signal if console.signal else 0 if is_whole else 1


if __name__ == "__main__":
    sys.exit(main())
