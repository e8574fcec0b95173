"""PyTorch's checkpoints, without PyTorch. Only tensors are loaded: nothing that a pickle names is imported or run."""

import math
import pickle
import struct
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float32]

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
MAX_BYTES = 2**31  # of a checkpoint, unpacked; SECOND's has 2^26 with its optimiser

ELEMENTS = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "BFloat16": "<u2"}
OTHER_ELEMENTS = {"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1", "Bool": "u1"}

# What a checkpoint may mention beside its tensors, as in its optimiser's state. All of it is replaced by `Inert`.
HARMLESS_MODULES = {"torch", "numpy", "collections", "_codecs", "easydict", "argparse", "pathlib"}
HARMLESS_BUILTINS = {"set", "frozenset", "dict", "list", "tuple", "int", "float", "bytes", "bytearray", "slice"}
HARMLESS_BUILTINS |= {"range", "xrange", "long"}  # PyTorch's pickles call range and int by Python 2's names


class Refusal(Exception):
    """The checkpoint cannot be converted, for a reason that the user can act on."""


class Inert(dict[Any, Any]):
    """Stands for any object, and ignores its arguments and state. It keeps items, so it serves as an OrderedDict."""

    __hash__ = object.__hash__  # type: ignore[assignment]  # a NumPy scalar may be a key

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__()

    def __setstate__(self, state: Any) -> None:
        pass


@dataclass
class Storage:
    element: str
    data: bytes = b""

    def dtype(self) -> np.dtype[Any]:
        return np.dtype((ELEMENTS | OTHER_ELEMENTS)[self.element])


@dataclass
class Tensor:
    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def values(self, name: str) -> Array:
        if self.storage.element not in ELEMENTS:
            raise Refusal(f"{name} is not floating-point")
        if math.prod(self.shape) * 4 > MAX_BYTES:
            raise Refusal(f"{name} is too large for a layer")

        # NumPy checks that such a view stays within its buffer.
        dtype = self.storage.dtype()
        strides = [stride * dtype.itemsize for stride in self.strides]
        view: NDArray[Any] = np.ndarray(self.shape, dtype, self.storage.data, self.offset * dtype.itemsize, strides)
        if self.storage.element == "BFloat16":
            view = (view.astype("<u4") << 16).view("<f4")

        values = view.astype(np.float32)
        if not np.isfinite(values).all():
            raise Refusal(f"{name} holds values that are not finite")
        return values


class TensorUnpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], storages: dict[str, Storage]) -> None:
        super().__init__(file, encoding="latin-1")
        self.storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, strides, *rest: Tensor(storage, offset, shape, strides)
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *rest: tensor
        if module == "torch" and name.endswith("Storage"):
            return name.removesuffix("Storage")
        if module.split(".")[0] in HARMLESS_MODULES or (
            module in ("builtins", "__builtin__") and name in HARMLESS_BUILTINS
        ):
            return type(name, (Inert,), {})
        raise Refusal(f"it asks to run {module}.{name}, and only tensors are loaded. Save the model's state_dict alone")

    def persistent_load(self, identity: Any) -> Storage:
        _, element, key, *_ = identity
        return self.storages.setdefault(key, Storage(element))


def load_zip(path: Path) -> Any:
    """PyTorch's format since 1.6: the pickle and each storage are members."""
    storages: dict[str, Storage] = {}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise Refusal("it unpacks to more than the limit of 2 GiB")
        folders = [name.removesuffix("data.pkl") for name in archive.namelist() if name.endswith("/data.pkl")]
        if not folders:
            raise Refusal("it is a zip, but no PyTorch checkpoint; unpack it first")

        with archive.open(folders[0] + "data.pkl") as file:
            contents = TensorUnpickler(file, storages).load()
        for key, storage in storages.items():
            storage.data = archive.read(f"{folders[0]}data/{key}")
    return contents


def load_legacy(file: IO[bytes]) -> Any:
    """The format before: five pickles, then each storage after its number of elements."""
    storages: dict[str, Storage] = {}
    if TensorUnpickler(file, storages).load() != LEGACY_MAGIC:
        raise Refusal("it is no PyTorch checkpoint")

    _version, _system, contents, keys = (TensorUnpickler(file, storages).load() for _ in range(4))
    for key in keys:
        size = struct.unpack("<Q", file.read(8))[0] * storages[key].dtype().itemsize
        storages[key].data = file.read(min(size, MAX_BYTES))
        if len(storages[key].data) != size:
            raise Refusal("the file is cut short")
    return contents


def load_state(path: Path) -> dict[str, Tensor]:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal("it is larger than the limit of 2 GiB")
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        contents = load_zip(path) if is_zip else load_legacy(file)

    state = contents.get("model_state", contents) if isinstance(contents, dict) else {}
    tensors = {name.removeprefix("module."): value for name, value in state.items() if isinstance(value, Tensor)}
    if not tensors:
        raise Refusal("it has no tensors, either at its top or under model_state, where OpenPCDet keeps them")
    return tensors
