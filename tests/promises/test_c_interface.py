"""What programs are built against: the exported names, and the public structs' sizes and offsets on 64-bit machines.

The two lists are what 0.1.0 released. Nothing in them may change or go."""

import ctypes
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from voxelnet import _library

RELEASED = Path(__file__).parent / "0.1.0"
SHARED = Path(os.environ["VOXELNET_LIBRARY"])
NAMES = sorted((RELEASED / "names.txt").read_text().split())
STRUCTS = (RELEASED / "structs.txt").read_text()
HEADERS = sorted(Path("include/voxelnet").glob("*.h"))
DECLARATIONS = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in HEADERS), flags=re.DOTALL)
DECLARED = sorted(re.findall(r"\b(vn_\w+)\(", DECLARATIONS))


def symbols(*arguments):
    lines = subprocess.check_output(["nm", "--portability", *arguments], text=True).splitlines()
    return sorted(line.split()[0].split("@")[0] for line in lines if not line.endswith(":"))


def declared_structs():
    """Each one's name, and its members' names."""
    for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", DECLARATIONS, re.DOTALL):
        plain = re.sub(r"\(\*(\w+)\)(?:\(.*?\))?|\[.*?\]", r"\1", body)
        yield name, [member for member in re.findall(r"(\w+)[,;]", plain) if member != "reserved"]


def measured_structs():
    """As lines of structs.txt."""
    program = "#include <stdio.h>\n" + "".join(f'#include "{header}"\n' for header in HEADERS) + "int main(void) {"
    for name, members in declared_structs():
        program += f'printf("{name} %zu:", sizeof({name}));'
        program += "".join(f'printf(" {member} %zu", offsetof({name}, {member}));' for member in members) + 'puts("");'
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-Iinclude", "-xc", "-", "-o", f"{folder}/p"], input=program + "}", text=True, check=True)
        return subprocess.check_output(f"{folder}/p", text=True)


class Interface(unittest.TestCase):
    maxDiff = None

    def test_both_libraries_export_exactly_what_the_headers_declare(self):
        self.assertEqual(symbols("--dynamic", "--defined-only", SHARED), DECLARED)
        self.assertEqual(symbols("--extern-only", "--defined-only", SHARED.with_suffix(".a")), DECLARED)

    def test_every_released_name_is_still_declared(self):
        self.assertEqual(set(NAMES) - set(DECLARED), set())

    def test_the_library_neither_prints_nor_exits_nor_sets_anything_for_the_process(self):
        banned = r"std(out|err)|(__)?(printf|puts|perror)(_chk)?|_?exit|signal|sigaction|setlocale|setenv|mallopt"
        banned += r"|openblas_set_num_threads|cairo_.*|popt.*"
        needed = symbols("--dynamic", "--undefined-only", SHARED)
        self.assertIn("json_delete", needed)
        if "cudaMalloc" in symbols("--defined-only", SHARED):
            self.skipTest("CUDA's runtime is linked in, and its calls cannot be told from ours")
        self.assertEqual([name for name in needed if re.fullmatch(banned, name)], [])

    @unittest.skipUnless(ctypes.sizeof(ctypes.c_size_t) == 8, "the list is for 64 bits")
    def test_the_structs_keep_their_sizes_and_offsets(self):
        now = {line.split()[0]: line for line in measured_structs().splitlines()}
        for released in STRUCTS.splitlines():
            self.assertRegex(now[released.split()[0]], rf"^{released}( |$)")  # members may follow, in reserved room

    def test_python_lays_the_structs_out_as_c_does(self):
        mirrors = [value for value in vars(_library).values() if getattr(value, "__name__", "") == "Struct"]
        in_c = [line.split(" ", 1)[1] for line in measured_structs().splitlines()]
        self.assertGreater(len(mirrors), 10)
        for mirror in mirrors:
            members = "".join(
                f" {name} {getattr(mirror, name).offset}" for name, _ in mirror._fields_ if name != "reserved"
            )
            self.assertIn(f"{ctypes.sizeof(mirror)}:{members}", in_c)


if __name__ == "__main__":
    unittest.main()
