"""No argument crashes the host. Each function in the public headers is called with good arguments, and then with each
in turn NULL or out of range, and each member of a struct too, at any depth. Every call has a process of its own.

A new function is covered as it is declared. If it fails with nothing spoilt, give its arguments a line in GOOD."""

import os
import re
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

import numpy as np

SHARED = Path(os.environ["VOXELNET_LIBRARY"]).absolute()
MODEL = Path(__file__).absolute().parent / "0.1.0/library-run/model.safetensors"
HEADERS = sorted(Path("include/voxelnet").absolute().glob("*.h"))
TEXT = re.sub(r"/\*.*?\*/|^#.*?$", "", "".join(header.read_text() for header in HEADERS), flags=re.S | re.M)
FUNCTIONS = re.findall(r"^(\w[\w ]*?[ *])(vn_\w+)\((.*?)\);", TEXT, re.S | re.M)
STRUCTS = {name: body for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", TEXT, re.S)}
OPAQUE = re.findall(r"typedef struct \w+ (\w+);", TEXT)

# Where NULL is a choice, and where any number is in range.
MAY_BE_NULL = {"error", "options", "context", "backgrounds", "vn_check_fit path", "vn_detector_workspace_size points"}
MAY_BE_NULL |= {"vn_sparse_sites_list indices"}
UNBOUNDED = {"vn_model_load_memory size"}

# A spoilt member must not crash, and these must be refused too.
ALWAYS_REFUSED = {"reserved", "stride"}


def made(kind: str, call: str, then: str = "") -> str:
    return f"({{ {kind} *it = 0; {call}, &it, &e); {then}; it; }})"


def net(then: str = "") -> str:
    layer = 'vn_net_convolve(it, "head", &(vn_net_convolution){1, .channels = 2, .kernel = 1})'
    return made("vn_net", f"vn_net_create(&(vn_net_input){NET_INPUT}", f"{layer}; {then}")


NET_INPUT = "{2, 1, {1, 4, 4}}"
PLAN = "vn_net_plan(it, &(vn_net_options){1, .dice_weight = 1}, &(vn_net_memory_plan){0}, &e)"
TRAINING = f'{{&the_scan, 1, "{MODEL}", .folder = folder, .no_augment = true, .batch = 1, .steps = 2}}'
A_MODEL = made("vn_model", f'vn_model_load("{MODEL}", 0')
DATASET = made("vn_dataset", "vn_dataset_open(the_sources, 1, 0")
EVALUATION = f"{{{DATASET}, .model = {A_MODEL}}}"
CHECK = f'{{.model = "{MODEL}"}}'
SHAPE = "{1, {2, 2, 2}, 1}"
SITES = made("vn_sparse_sites", f"vn_sparse_sites_create(&(vn_sparse_shape){SHAPE}, zeros()")
RULEBOOK = "({ vn_rulebook *it; vn_rulebook_create(0, SITES, zeros(), &it, zeros(), &e); it; })"

# By "function parameter", "type parameter" or type, in that order. A struct in braces has its members spoilt too.
GOOD = {
    "vn_array_load path": '"array.npy"',
    "vn_points_load path": '"data/points/0.txt"',
    "vn_model_load path": f'"{MODEL}"',
    "vn_model_load_memory data": f'({{ void *it = zeros(); fread(it, 1, 1 << 22, fopen("{MODEL}", "r")); it; }})',
    "vn_model_load_memory size": str(MODEL.stat().st_size),
    "vn_net_plan net": net(),
    "vn_net_convolve net": net(),
    "vn_net_upsample net": net(),
    "vn_net_normalise net": net(),
    "vn_net_max_pool net": net(),
    "vn_net_start net": net(PLAN),
    "vn_net_load net": net(f"{PLAN}; vn_net_start(it, &e); vn_net_save(it, folder, false, &e)"),
    "vn_sparse_sites_list backgrounds": "0",
    "size_t frame": "0",
    "const char *": "folder",
    "const char *const *": "the_sources",
    "const vn_points *": "{the_points, 2, 16, {0, VN_FLOAT32}, {4, VN_FLOAT32}, {8, VN_FLOAT32}}",
    "const vn_scan_options *": "{0}",
    "const vn_model_options *": "{0}",
    "const vn_detector_options *": "{100}",
    "vn_detections *": "{zeros(), 10}",
    "const vn_tracker_options *": "{0}",
    "const vn_tracker_scan *": "{&(vn_detection){{5, 0, 0, 1, 1, 1}, 1}, 1}",
    "vn_tracks *": "{zeros(), 10}",
    "const vn_dataset_options *": "{0}",
    "const vn_split_request *": "{.scans = true, .labels = true}",
    "const vn_check_options *": CHECK,
    "const vn_evaluation_options *": EVALUATION,
    "const vn_training_options *": TRAINING,
    "const vn_net_input *": NET_INPUT,
    "const vn_net_convolution *": "{1, .channels = 2, .kernel = 1}",
    "const vn_net_options *": "{1, .dice_weight = 1}",
    "const vn_net_sample *": "{{1, 4, 4}, zeros(), zeros()}",
    "const vn_sparse_shape *": SHAPE,
    "const vn_rulebook_options *": "{0}",
    "const vn_sparse_context *": "{0}",
    "const vn_sparse_tensor *": "{SITES, 1, zeros(), zeros()}",
    "const vn_sparse_convolution *": f"{{{RULEBOOK}, zeros(), zeros(), zeros(), zeros()}}",
    "const vn_sparse_norm *": "{zeros(), zeros(), zeros(), zeros(), 0.1, 0.001}",
    "const vn_sparse_voxeliser *": "{{0, 0, 0, 1, 1, 1}, {1, 1, 1}, 3, 1, 1}",
    "vn_sparse_voxels *": "{zeros(), zeros(), zeros(), zeros()}",
    "vn_model": A_MODEL,
    "vn_detector": made("vn_detector", f"vn_detector_create({A_MODEL}, &(vn_detector_options){{100}}"),
    "vn_tracker": made("vn_tracker", "vn_tracker_create(0"),
    "vn_dataset": DATASET,
    "vn_split": made("vn_split", f"vn_dataset_select({DATASET}, &(vn_split_request){{.scans = true}}"),
    "vn_check_report": made("vn_check_report", f"vn_dataset_check({DATASET}, &(vn_check_options){CHECK}"),
    "vn_evaluation": made("vn_evaluation", f"vn_evaluate(&(vn_evaluation_options){EVALUATION}"),
    "vn_training": made("vn_training", f"vn_training_start(&(vn_training_options){TRAINING}"),
    "vn_net": net(f"{PLAN}; vn_net_start(it, &e)"),
    "vn_sparse_sites": "SITES",
    "vn_rulebook": RULEBOOK,
}

# What a member points to: its type, a good value, and what else the struct `it` must then have.
WITHIN = {
    "scans": ("vn_labelled_scan", "{{the_points, 2}, the_scan.boxes, 1}", ""),
    "vn_labelled_scan boxes": ("vn_labelled_box", '{{10, 0, -1, 4, 2, 2}, "Car"}', ""),
    "vn_tracker_scan boxes": ("vn_detection", "{{5, 0, 0, 1, 1, 1}, 1}", ""),
    "vn_training_options data": ("vn_training_data", f"{{{DATASET}}}", "it->scans = 0; it->scan_count = 0"),
    "sets": ("vn_training_set", f"{{{DATASET}}}", "it->dataset = 0; it->set_count = 1"),
    "ious": ("vn_class_iou", '{"Car", 0.5}', "it->iou_count = 1"),
    "classes": ("one_name", '{"Car"}', "it->class_count = 1"),
    "min_score": ("one_number", "{0.5}", ""),
    "sensor": ("vn_sensor", "{1, 1.73}", ""),
    "reporter": ("vn_reporter", "{0}", ""),
}
STRUCTS |= {"one_name": "const char *name;", "one_number": "double number;"}

PRELUDE = f"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define SITES (the_sites ? the_sites : (the_sites = {SITES}))
typedef struct {{ {STRUCTS["one_name"]} }} one_name;
typedef struct {{ {STRUCTS["one_number"]} }} one_number;
static vn_error e;
static char folder[32];
static void *the_sites;
static const char *const the_sources[] = {{"data", NULL}};
static const vn_point the_points[] = {{{{10, 0, -1, 0.5}}, {{10, 1, -1, 0.5}}}};
static const vn_labelled_scan the_scan = {{
    {{the_points, 2}}, &(const vn_labelled_box){{{{10, 0, -1, 4, 2, 2}}, "Car"}}, 1}};
static void *zeros(void) {{ return calloc(1, 1 << 22); }}

/* Prints the status, or 98 for a failure with no message, or minus the signal. */
static void try(int (*call)(int), int how) {{
    int end = 0;
    if (fork() == 0) {{
        alarm(120);
        sprintf(folder, "made-%d", getpid());
        _exit(call(how));
    }}
    wait(&end);
    printf("%d\\n", WIFEXITED(end) ? WEXITSTATUS(end) : -WTERMSIG(end));
}}
"""


def good(function: str, kind: str, name: str) -> str:
    base = re.sub(r"const|[ *]", "", kind)
    keys = [f"{function} {name}", f"{kind} {name}", kind, base if kind.count("*") == 1 else ""]
    if value := next((GOOD[key] for key in keys if key in GOOD), None):
        return value
    if "*" in kind:
        return "0" if base in OPAQUE and kind.count("*") == 1 else "zeros()"
    return "1" if kind in ("size_t", "vn_feature") else "0"


def spoilt_members(struct: str, name: str) -> Iterator[tuple[str, str]]:
    """Each one's name, and C that spoils it in the struct `it`. All ones are the greatest integer, and NaN."""
    members = re.sub(r"\(\*(\w+)\)\(.*?\)", r"*\1", STRUCTS[struct])
    for star, member in re.findall(r"(\*?)(\w+)[,;]", re.sub(r"\[.*?\]|bool .*?;", "", members)):
        yield f"{name}->{member}", f"memset((void *)&it->{member}, {0 if star else 255}, sizeof it->{member})"
        if star and (within := WITHIN.get(f"{struct} {member}", WITHIN.get(member))):
            kind, value, more = within
            start = f"{more}; void *next = memcpy(zeros(), &({kind}){value}, sizeof({kind})); it->{member} = next"
            for inner, spoil in [(f"{name}->{member}->nothing", ""), *spoilt_members(kind, f"{name}->{member}")]:
                yield inner, f"{start}; {{ {kind} *it = next; {{ {spoil}; }} }}"


def calls_of(result: str, function: str, signature: str) -> tuple[str, list[tuple[str, bool]]]:
    """A C function that makes its nth call, and for each call what is wrong and whether it must be refused."""
    parameters = [(kind.strip(), name) for kind, name in re.findall(r"\s*([^,]+[ *])(\w+)(?:,|$)", signature)]
    has_status = result.strip() == "vn_status"
    everything = "; ".join(f"{name} = 0" for kind, name in parameters if "*" in kind)
    spoilt = [("nothing", "", False), ("every pointer", everything, has_status)]
    code = f"static int call_{function}(int how) {{"
    for kind, name in parameters:
        value = good(function, kind, name)
        excused = {name, f"{function} {name}"} & (MAY_BE_NULL | UNBOUNDED)
        spoil = f"{name} = 0" if "*" in kind else f"memset(&{name}, 255, sizeof {name})"
        if kind != "bool":
            spoilt.append((name, spoil, has_status and not excused))
        if value.startswith("{"):
            struct = re.sub(r"const|[ *]", "", kind)
            value = f"&({struct}){value}"
            for member, spoil in spoilt_members(struct, name):
                refused = has_status and "const" in kind and member.split(">")[-1] in ALWAYS_REFUSED
                spoilt.append((member, f"{{ {struct} *it = (void *){name}; {spoil}; }}", refused))
        code += f"{kind} {name} = {value};"

    code += "switch (how) {" + "".join(f"case {i}: {way[1]}; break;" for i, way in enumerate(spoilt)) + "}"
    call = f"{function}({', '.join(name for _, name in parameters)})"
    ending = f"int got = {call}; return got && error && !error->message[0] ? 98 : got;"
    return code + (ending if has_status else f"{call}; return 0;") + "}\n", [(way[0], way[2]) for way in spoilt]


def put_files(folder: Path) -> None:
    np.save(folder / "array.npy", np.zeros(1))
    for name, text in {"points": "10 0 -1 0.5\n10 1 -1 0.5\n", "labels": "10 0 -1 4 2 2 0 Car\n"}.items():
        (folder / "data" / name).mkdir(parents=True)
        (folder / "data" / name / "0.txt").write_text(text)


class BadArguments(unittest.TestCase):
    maxDiff = None

    def test_every_function_is_found(self) -> None:
        self.assertEqual([name for _, name, _ in FUNCTIONS], re.findall(r"\b(vn_\w+)\(", TEXT))

    def test_none_crashes_and_each_is_refused_with_a_message(self) -> None:
        program, main, cases = "".join(f'#include "{header}"\n' for header in HEADERS) + PRELUDE, "", []
        for result, function, signature in FUNCTIONS:
            code, calls = calls_of(result, function, signature)
            program += code
            main += f"for (int i = 0; i < {len(calls)}; i++) try(call_{function}, i);"
            cases += [(function, *call) for call in calls]

        with tempfile.TemporaryDirectory() as folder:
            put_files(Path(folder))
            build = ["cc", "-w", "-Iinclude", "-xc", "-", "-xnone", str(SHARED), "-o", f"{folder}/calls"]
            subprocess.run(build, input=f"{program}int main(void) {{ {main} }}", text=True, check=True)
            environment = os.environ | {"LD_LIBRARY_PATH": str(SHARED.parent), "XDG_CACHE_HOME": folder}
            outcomes = subprocess.check_output("./calls", cwd=folder, env=environment, text=True).split()
            faults = [f"{path.name} is written" for path in Path(folder).glob("*null*")]

        for (function, spoilt, refused), outcome in zip(cases, outcomes, strict=True):
            if int(outcome) not in ([0] if spoilt.endswith("nothing") else [1, 2, 3] if refused else [0, 1, 2, 3]):
                faults.append(f"{function}, with {spoilt} spoilt, ends with {outcome}")
        self.assertEqual(faults, [])


if __name__ == "__main__":
    unittest.main()
