"""A scan from above, with matplotlib, which is the extra `plot`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxelnet._arguments import numbers_of
from voxelnet._dataset import Frame, boxes_of
from voxelnet._detector import Detections
from voxelnet._points import COORDINATES, field_named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LABELLED, FOUND = "#0072b2", "#d55e00"  # told apart with any colour vision
MARGIN = 3  # metres

# Round a box of side 1, from the middle of its front, and then in to its centre to show the heading.
OUTLINE = np.array([(1, 0), (1, 1), (-1, 1), (-1, -1), (1, -1), (1, 0), (0, 0)]) / 2


def new_axes() -> "Axes":
    try:
        from matplotlib import pyplot
    except ImportError as absence:
        raise ImportError('drawing needs matplotlib, which the extra has: pip install "voxelnet[plot]"') from absence
    return pyplot.figure(figsize=(10, 8), layout="constrained").add_subplot()


def ground_plan(points: ArrayLike) -> NDArray[Any]:
    """[N, 2]: the x and y that are finite."""
    array = np.asanyarray(points)
    if fields := array.dtype.names:
        columns = [field for aliases in COORDINATES if (field := field_named(aliases, fields))]
        array = np.ma.column_stack([array[field].reshape(-1) for field in columns or fields[:1]])
    if array.ndim != 2 or array.shape[1] < 3:
        raise ValueError(f"points must be rows that start with x, y and z, or have those fields, not {array.shape}")
    plan = np.ma.filled(array[:, :2].astype(float), np.nan)
    return np.asarray(plan[np.isfinite(plan).all(axis=1)])


def outline_of(box: NDArray[np.float32]) -> NDArray[Any]:
    cos, sin = np.cos(box[6]), np.sin(box[6])
    return np.asarray(OUTLINE * box[3:5] @ [[cos, sin], [-sin, cos]] + box[:2])


def draw_boxes(
    ax: "Axes", boxes: NDArray[np.float32], captions: Iterable[str], *, legend: str, colour: str, above: bool
) -> None:
    for index, (box, caption) in enumerate(zip(boxes, captions)):
        x, y = outline_of(box).T
        ax.plot(x, y, color=colour, linewidth=1, label=None if index else legend)
        ax.annotate(
            caption,
            (box[0], y.max() if above else y.min()),
            (0, 1 if above else -2),
            textcoords="offset points",
            horizontalalignment="center",
            verticalalignment="bottom" if above else "top",
            color=colour,
            fontsize=7,
            parse_math=False,
            usetex=False,
            in_layout=False,
        )


def draw(
    scan: Frame | ArrayLike,
    found: Detections | None = None,
    *,
    area: Sequence[float] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws points, or a Frame with its labels, and what was `found`, on `ax` or a new figure. x is to the right.

    `area` is the least x and y to show, then the greatest. By default it holds every box and nearly every point.
    """
    frame = scan if isinstance(scan, Frame) else Frame(scan, [], [])
    plan, labelled = ground_plan(frame.points), boxes_of(frame)
    ax = new_axes() if ax is None else ax
    ax.plot(*plan.T, ".", markersize=2, markeredgewidth=0, color="0.35", rasterized=True)
    draw_boxes(ax, labelled, frame.labels, legend="labelled", colour=LABELLED, above=True)
    if found is not None:
        captions = (f"{label} {score:.2f}" for label, score in zip(found.labels, found.scores))
        draw_boxes(ax, found.boxes, captions, legend="found", colour=FOUND, above=False)

    if area is None:
        bulk = np.percentile(plan, [0.5, 99.5], axis=0) if len(plan) else np.zeros((1, 2))
        shown = np.vstack([bulk, *map(outline_of, [*labelled, *(() if found is None else found.boxes)])])
        area = [*np.nanmin(shown, axis=0) - MARGIN, *np.nanmax(shown, axis=0) + MARGIN]
    left, bottom, right, top = numbers_of("area", area, 4)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="x, forward (m)", ylabel="y, left (m)")
    if len(labelled) or found:
        ax.legend(loc="upper left")
    return ax
