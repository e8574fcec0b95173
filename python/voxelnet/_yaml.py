"""OpenPCDet's YAML files, as sections that know which of their keys nobody has read."""

import math
from pathlib import Path
from typing import Any

from voxelnet._checkpoint import Refusal

MAX_BYTES = 1 << 20
REQUIRED: Any = object()


def load(path: Path) -> dict[Any, Any]:
    try:
        import yaml
    except ImportError:
        raise Refusal("reading it needs PyYAML; install that with `pip install pyyaml`") from None

    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"{path.name} is larger than the limit of 1 MiB for a YAML")
    try:
        contents = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise Refusal(f"{path.name} is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(contents, dict):
        raise Refusal(f"{path.name} is not a configuration of OpenPCDet's, which has keys such as MODEL")
    return contents


def find_base(name: str, path: Path) -> Path:
    """OpenPCDet looks from its tools/ folder, which lies above its own files, and beside output/ with their copies."""
    relative = Path(name.replace("\\", "/"))
    folders = [folder / inner for folder in (*path.resolve().parents, Path.cwd()) for inner in ("", "tools")]
    for place in (*(folder / relative for folder in folders), path.with_name(relative.name)):
        if place.is_file():
            return place
    raise Refusal(f"its _BASE_CONFIG_, {name}, is not found; copy that file into the YAML's folder")


def merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merged(under.get(key), value) for key, value in over.items()}
    return over


class Section:
    """A mapping, laid over its _BASE_CONFIG_. Reading a key takes it away."""

    def __init__(self, keys: Any, name: str, path: Path) -> None:
        if not isinstance(keys, dict):
            raise Refusal(f"{name} must be a mapping of keys")
        self.keys, self.name, self.path = dict(keys), name, path

        seen = set()
        while base := self.keys.pop("_BASE_CONFIG_", None):
            if (found := find_base(str(base), path)) in seen:
                raise Refusal(f"its _BASE_CONFIG_, {base}, is its own base")
            seen.add(found)
            self.keys = merged(load(found), self.keys)

    def named(self, key: str) -> str:
        return f"{self.name}.{key}" if self.name else key

    def take(self, key: str, default: Any = REQUIRED) -> Any:
        value = self.keys.pop(key, None)
        if value is None and default is REQUIRED:
            raise Refusal(f"{self.named(key)} is missing")
        return default if value is None else value

    def section(self, key: str, default: Any = REQUIRED) -> "Section":
        return Section(self.take(key, default), self.named(key), self.path)

    def as_list(self, key: str, value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise Refusal(f"{self.named(key)} has {value!r}, where voxelnet needs a list")
        return value

    def items(self, key: str, default: Any = REQUIRED) -> list[Any]:
        return self.as_list(key, self.take(key, default))

    def names(self, key: str, default: Any = REQUIRED) -> list[str]:
        return [str(name) for name in self.items(key, default)]

    def sections(self, key: str, default: Any = REQUIRED) -> list["Section"]:
        return [Section(item, f"{self.named(key)}[{i}]", self.path) for i, item in enumerate(self.items(key, default))]

    def choice(self, key: str, *known: Any, default: Any = REQUIRED) -> Any:
        value = self.take(key, default)
        if value not in known:
            raise Refusal(f"{self.named(key)} is {value!r}, and voxelnet computes only {' or '.join(map(str, known))}")
        return value

    def as_number(self, key: str, value: Any, low: float, high: float) -> float:
        try:
            number = float(value)  # to PyYAML, 1e-5 is a string
        except (TypeError, ValueError):
            number = math.nan
        if not low <= number <= high:
            raise Refusal(f"{self.named(key)} has {value}, where voxelnet needs a number from {low:g} to {high:g}")
        return number

    def number(self, key: str, low: float, high: float, default: Any = REQUIRED) -> float:
        return self.as_number(key, self.take(key, default), low, high)

    def count(self, key: str, high: int, default: Any = REQUIRED) -> int:
        return round(self.number(key, 1, high, default))

    def numbers(self, key: str, low: float, high: float, length: int | None = None) -> list[float]:
        """A list that holds only one list is that list."""
        values = self.take(key)
        if isinstance(values, list) and len(values) == 1 and isinstance(values[0], list):
            values = values[0]
        if not isinstance(values, list) or not values or len(values) != (length or len(values)):
            raise Refusal(f"{self.named(key)} is {values}, where voxelnet needs a list of {length or 'some'} numbers")
        return [self.as_number(key, value, low, high) for value in values]

    def finish(self, *harmless: str) -> None:
        """Refuses any key that was not read, but for those that change no box."""
        for key, value in self.keys.items():
            if key not in harmless and value is not None:
                module = f" ({value['NAME']})" if isinstance(value, dict) and "NAME" in value else ""
                raise Refusal(f"it has {self.named(key)}{module}, which voxelnet does not compute")
