"""The commands of voxelnet-ros. Each returns whether every cloud could be read."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from voxelnet import Detector, Tracker
from voxelnet.ros import messages, report
from voxelnet.ros.console import Console
from voxelnet.ros.containers import Topic
from voxelnet.ros.dialect import CLOUD, DETECTIONS, MARKERS, TF
from voxelnet.ros.follower import DETECTOR_OPTIONS, Follower, Step
from voxelnet.ros.output import Output, check_output
from voxelnet.ros.recording import Cloud, Recording, is_static
from voxelnet.ros.scans import write_scans
from voxelnet.view import View


def clouds_of(recording: Recording, options: Namespace, console: Console, **reading: Any) -> Iterator[Cloud]:
    """With progress, until a signal comes; and then a summary."""
    worlds: Counter[str | None] = Counter()
    for cloud in recording.clouds(
        world=options.world, use_tf=not options.no_tf, intensity=options.intensity_field, **reading
    ):
        yield cloud
        worlds[cloud.pose.world if cloud.pose else None] += 1
        console.progress(cloud.index + 1, recording.count)
        if console.signal:
            break

    poses = [f'{count} with a pose in "{world}"' for world, count in worlds.items() if world]
    parts = [f"{worlds.total()} of {recording.count} clouds on {recording.topic.name}", *(poses or ["with no poses"])]
    parts += [f"{recording.unreadable} unreadable"] if recording.unreadable else []
    console.say(f"{'stopped after' if console.signal else 'read'} {', '.join(parts)}")


def check_first_cloud(recording: Recording, options: Namespace, extra_features: Sequence[str] = ()) -> None:
    """Before any output is made, or an empty one would stand in the way of the next try."""
    next(recording.clouds(use_tf=False, intensity=options.intensity_field, extra_features=extra_features), None)


def write_step(output: Output, cloud: Cloud, step: Step, classes: tuple[str, ...]) -> None:
    header, time = messages.header_of(cloud.message), cloud.scan.arrival
    detections = messages.detections_of(header, step.tracks, classes if output.dialect.version == 1 else None)
    output.write("/voxelnet/detections", DETECTIONS, time, detections)
    output.write("/voxelnet/markers", MARKERS, time, messages.markers_of(header, step.tracks))


def detect(options: Namespace, console: Console) -> bool:
    if options.output:
        check_output(options.output)  # before the view's file is made
    with ExitStack() as stack:
        recording = stack.enter_context(Recording(options.bag, options.topic))
        detector = Detector(**{name: getattr(options, name) for name in DETECTOR_OPTIONS})
        follower = Follower(detector, Tracker())
        check_first_cloud(recording, options, detector.extra_features)

        stack.enter_context(console.deferring_signals())
        views = [stack.enter_context(View())] if options.view else []
        views += [stack.enter_context(View(options.save_view))] if options.save_view else []
        output = stack.enter_context(Output(options.output)) if options.output else None

        def copy_tf(topic: Topic, time: int, message: Any) -> None:
            if output:
                output.write(topic.name, TF, time, message, latched=is_static(topic))

        for cloud in clouds_of(recording, options, console, extra_features=detector.extra_features, on_tf=copy_tf):
            step = follower.step(cloud.scan, cloud.pose)
            if output and not options.no_clouds:
                output.write(recording.topic.name, CLOUD, cloud.scan.arrival, cloud.message)
            if output:
                write_step(output, cloud, step, detector.classes)
            for view in views:
                view.add(cloud.scan.points, step.tracks, step.time, cloud.pose)
            console.result((report.json_of if options.json else report.table_of)(f"{cloud.index:06}", step))
    return not recording.unreadable


def extract(options: Namespace, console: Console) -> bool:
    with Recording(options.bag, options.topic) as recording, console.deferring_signals():
        check_first_cloud(recording, options)
        clouds = clouds_of(recording, options, console)
        chosen = (cloud for cloud in clouds if cloud.index % options.every == 0 and (cloud.pose or not options.world))
        count = write_scans(chosen, options.output, options.format)
    console.say(f"wrote {count} scan{'s' * (count != 1)} to {options.output}")
    return bool(count) and not recording.unreadable
