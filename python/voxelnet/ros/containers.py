"""ROS 1 bags, ROS 2 bags and MCAP files, as topics and the bytes of their messages."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcap.reader import SeekingReader
from rosbags import rosbag1, rosbag2

BAG_MAGIC, MCAP_MAGIC, SQLITE_MAGIC = b"#ROSBAG V", b"\x89MCAP0\r\n", b"SQLite format 3\0"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True)
class Topic:
    name: str
    type: str  # as ROS 2 spells it
    version: int | None  # of the ROS that encoded it; None for the likes of protobuf


def has_footer(mcap: Path) -> bool:
    with mcap.open("rb") as file:
        file.seek(max(mcap.stat().st_size - len(MCAP_MAGIC), 0))
        return file.read() == MCAP_MAGIC


class Container:
    """`counts` has the number of messages on each topic that has any."""

    def __init__(self, path: Path, remedy: str) -> None:
        self.path, self.remedy = path, remedy
        self.counts: Counter[Topic] = Counter()

    def damage(self, cause: object) -> ValueError:
        return ValueError(f"{self.path} was cut off or is damaged ({cause}). Copy it again, or {self.remedy}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """On bad bytes the readers raise errors of their own, of each decompressor and of SQLite, and assertions."""
        try:
            yield
        except PermissionError:
            raise
        except Exception as error:
            raise self.damage(str(error).rstrip(".") or type(error).__name__) from error

    def messages(self, topics: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        """Each with the time at which it was recorded, in that order. Finish one pass before starting another."""
        for topic, time, data in self._guarded(topics):
            if topic.version == 2 and data[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:  # which no CDR message starts with
                raise ValueError(
                    f"{self.path} is part of a ROS 2 bag that is compressed by message. Name the bag's folder"
                )
            yield topic, time, data

    def _guarded(self, topics: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        if topics:
            with self.reading():
                yield from self._messages(topics)

    def _messages(self, topics: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        raise NotImplementedError


class Bag(Container):
    def __init__(self, path: Path, version: int, stack: ExitStack) -> None:
        folder = path if path.is_dir() else path.parent
        tool = f"rosbag reindex {path}" if version == 1 else f"ros2 bag reindex {folder}"
        super().__init__(path, f"if its recorder was killed, run `{tool}`")
        self._version = version
        if path.is_dir() and not (path / "metadata.yaml").exists():
            raise ValueError(f"{path} has no metadata.yaml. Name one file in it, or {self.remedy}")
        for log in path.glob("*.db3-wal") if path.is_dir() else [Path(f"{path}-wal")]:
            if log.exists() and log.stat().st_size:  # which the reader would pass over in silence
                self.remedy = f"merge them with `sqlite3 {str(log).removesuffix('-wal')} 'PRAGMA wal_checkpoint'`"
                raise self.damage(f"its last messages are still in {log.name}")

        with self.reading():
            self._reader: Any = rosbag1.Reader(path) if version == 1 else rosbag2.Reader(path)
            stack.enter_context(self._reader)
        for connection in self._reader.connections:
            self.counts += {self._topic(connection): connection.msgcount}

    def _topic(self, connection: Any) -> Topic:
        return Topic(connection.topic, connection.msgtype, self._version)

    def _messages(self, topics: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        connections = [each for each in self._reader.connections if self._topic(each) in topics]
        for connection, time, data in self._reader.messages(connections):
            yield self._topic(connection), time, data


class Mcap(Container):
    """Through the package mcap, since rosbags refuses a file in which anything is not of ROS 2."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__(path, f"save what it holds with `mcap recover {path} -o recovered.mcap`")
        if not has_footer(path):
            raise self.damage("it has no footer")

        file = stack.enter_context(path.open("rb"))
        with self.reading():
            self._reader: Any = SeekingReader(file, validate_crcs=True)
            summary = self._reader.get_summary()
            self._is_indexed = bool(summary and summary.chunk_indexes)
            if summary and summary.channels and summary.statistics and summary.statistics.channel_message_counts:
                for number, count in summary.statistics.channel_message_counts.items():
                    channel = summary.channels[number]
                    self.counts += {self._topic(summary.schemas.get(channel.schema_id), channel): count}
            else:
                self.counts.update(self._topic(schema, channel) for schema, channel, _ in self._records(None))

    @staticmethod
    def _topic(schema: Any, channel: Any) -> Topic:
        name = schema.name if schema else channel.message_encoding
        version = {"ros1": 1, "cdr": 2}.get(channel.message_encoding)
        return Topic(channel.topic, name if "/msg/" in name else name.replace("/", "/msg/"), version)

    def _records(self, names: Collection[str] | None) -> Any:
        """To sort a file with no index, the package would hold all of it; so that is taken as it was written."""
        return self._reader.iter_messages(names, log_time_order=self._is_indexed)

    def _messages(self, topics: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        for schema, channel, message in self._records({topic.name for topic in topics}):
            if (topic := self._topic(schema, channel)) in topics:
                yield topic, message.log_time, message.data


def open_container(path: Path, stack: ExitStack) -> Container:
    if path.is_dir():
        if not any(any(path.glob(pattern)) for pattern in ("metadata.yaml", "*.db3*", "*.mcap*")):
            raise ValueError(f"{path} is no ROS 2 bag, as it has no metadata.yaml. Of ROS 1 bags, name one file")
        for part in sorted(path.glob("*.mcap")):
            if not has_footer(part):
                return Mcap(part, stack)  # which refuses it, and names the file and its repair
        return Bag(path, 2, stack)

    with path.open("rb") as file:
        start = file.read(len(SQLITE_MAGIC))
    if start.startswith(MCAP_MAGIC):
        return Mcap(path, stack)
    if start.startswith((BAG_MAGIC, SQLITE_MAGIC)):
        return Bag(path, 1 if start.startswith(BAG_MAGIC) else 2, stack)
    if start.startswith(ZSTD_MAGIC) or path.name == "metadata.yaml":
        raise ValueError(f"{path} is one part of a ROS 2 bag. Name the folder that holds it")
    if not start:
        raise ValueError(f"{path} is empty: it was cut off before anything was written. Copy or record it again")
    raise ValueError(
        f"{path} is not a ROS 1 bag, a ROS 2 bag or an MCAP file. For a scan's file, use `voxelnet detect`"
    )
