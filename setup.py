"""Builds the C library into the Python package. It is loaded with ctypes, so it needs none of Python's headers."""

import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext


def from_make(name: str) -> list[str]:
    return " ".join(re.findall(rf"^{name} \+?= (.*)", Path("make/library.mk").read_text(), re.MULTILINE)).split()


def from_environment(name: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(name, default))


def pkg_config(option: str, *packages: str) -> list[str]:
    """What it says, if it is there and knows them all."""
    if not shutil.which("pkg-config"):
        return []
    return shlex.split(subprocess.run(["pkg-config", option, *packages], capture_output=True, text=True).stdout)


CC = [*from_environment("CC", "cc"), *from_environment("CPPFLAGS"), "-O3", *from_environment("CFLAGS")]
INCLUDES = pkg_config("--cflags", "jansson")
LIBRARIES = [*from_environment("LDFLAGS"), *(pkg_config("--libs", "jansson") or ["-ljansson"]), "-lm"]


def builds(program: str, flags: list[str]) -> bool:
    command = [*CC, "-x", "c", "-", *flags, "-o", os.devnull]
    return (
        bool(shutil.which(CC[0]))
        and not subprocess.run(command, input=program.encode(), capture_output=True).returncode
    )


def check_needs() -> None:
    if not builds("int main(void) {}", []):
        raise SystemExit(
            f"voxelnet needs a C compiler, and `{CC[0]}` does not work. On Debian: apt install build-essential"
        )
    if not builds("#include <jansson.h>\nint main(void) { json_null(); }", INCLUDES + LIBRARIES):
        raise SystemExit("voxelnet needs the Jansson library and its header. On Debian: apt install libjansson-dev")


# What the library does without where it is missing: a macro, its packages, and a program that needs them.
OPTIONAL = [
    (
        "VN_COMPRESSION",
        ["libarchive", "liblzf"],
        "#include <archive.h>\n#include <lzf.h>\nint main(void) { archive_read_new(); }",
    ),
    ("VN_XML", ["expat"], "#include <expat.h>\nint main(void) { XML_ParserCreate(0); }"),
]


def optional() -> tuple[list[str], list[str]]:
    """The flags with which to compile and to link, for those of the optional libraries that are installed."""
    all_flags: list[str] = []
    all_libraries: list[str] = []
    for macro, packages, program in OPTIONAL:
        flags, libraries = (pkg_config(option, *packages) for option in ("--cflags", "--libs"))
        if libraries and builds(program, flags + LIBRARIES + libraries):
            all_flags += [f"-D{macro}", *flags]
            all_libraries += libraries
    return all_flags, all_libraries


def build_cuda(folder: Path) -> list[str]:
    """Compiles the driver and its kernels, and returns what to link."""
    nvcc = shutil.which(os.environ.get("NVCC", "nvcc")) or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        raise SystemExit("VOXELNET_CUDA=1 needs nvcc, from the CUDA toolkit. Put it on the PATH, or name it in NVCC")

    output = folder / "cuda.o"
    target = os.environ.get("CUDA_ARCH", "native")
    subprocess.run(
        [nvcc, f"-arch={target}", *from_make("CUDA_FLAGS"), "-c", "core/gpu/cuda.cu", "-o", output], check=True
    )
    toolkit = Path(nvcc).resolve().parents[1]
    return [str(output), f"-L{toolkit / 'lib64'}", f"-L{toolkit / 'lib'}", *from_make("CUDA_RUNTIME")]


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return fullname.replace(".", "/") + ".so"

    def build_extension(self, extension: Extension) -> None:
        check_needs()
        compiler = [*CC, "-pthread"]
        optional_flags, optional_libraries = optional()
        flags = [*from_make("DIALECT"), *from_make("ARITHMETIC"), *from_make("LINKAGE"), *INCLUDES, *optional_flags]
        sources = list(extension.sources)
        with_cuda = os.environ.get("VOXELNET_CUDA", "0") not in ("", "0")
        if with_cuda:
            flags.append("-DVN_CUDA")
            sources += [str(path) for path in sorted(Path("core/gpu").glob("*.c")) if path.name != "opencl.c"]

        def compile_one(source: str) -> Path:
            output = Path(self.build_temp, source).with_suffix(".o")
            output.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(
                [*compiler, *flags, "-DVN_MINIMAL", "-I.", "-Iinclude", "-c", source, "-o", output], check=True
            )
            return output

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(compile_one, sources))
        libraries = (build_cuda(Path(self.build_temp)) if with_cuda else []) + LIBRARIES + optional_libraries
        library = Path(self.get_ext_fullpath(extension.name))
        library.parent.mkdir(parents=True, exist_ok=True)
        linking = [*from_make("SHARED"), "-Wl,--gc-sections,-z,defs"]
        subprocess.run([*compiler, *linking, *objects, *libraries, "-o", library], check=True)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


SOURCES = [str(path) for pattern in from_make("LIBRARY_SOURCES") for path in sorted(Path().glob(pattern))]

setup(
    version=re.findall(r'VN_VERSION "(.*)"', Path("include/voxelnet/version.h").read_text())[0],
    ext_modules=[Extension("voxelnet.libvoxelnet", SOURCES)],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": WheelForAnyPython},
)
