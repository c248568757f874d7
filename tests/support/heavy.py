"""A history with a compiled extension, a companion repository, and a wheel for every tenth commit."""

import os
import shlex
import subprocess
import sysconfig
import zipfile
from datetime import timedelta

from tests.support.builds import OUR_PYTHON
from tests.support.repos import Repo

_MAKEFILE = """PYTHON_PATH = $(shell python -c "import sysconfig; print(sysconfig.get_path('$(1)'))")
fastsum.so: $(patsubst %.c,%.o,$(wildcard *.c))
\tcc -shared -o $@ $^
module.o: CFLAGS = -I$(call PYTHON_PATH,include)
%.o: %.c
\tcc -O2 -fPIC $(CFLAGS) -c $<
install: fastsum.so
\tcp $< "$(call PYTHON_PATH,platlib)"
"""
_MODULE = """#include <Python.h>
long kernel(long size);
static PyObject *total(PyObject *self, PyObject *size) { return PyLong_FromLong(kernel(PyLong_AsLong(size))); }
static PyMethodDef methods[] = {{"total", total, METH_O}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fastsum", NULL, -1, methods};
PyMODINIT_FUNC PyInit_fastsum(void) { return PyModule_Create(&module); }
"""
_KERNEL = """long kernel(long size) {{
    volatile long steps = 0;
    for (long i = 0; i < {passes} * size; i++) steps++;
    return steps;
}}
"""
_FUNCTION = (
    "double f{}_{}(double *x) {{ double s = {}; for (int i = 0; i < 99; i++) s += x[i] / (s + i); return s; }}\n"
)
_COMPANION = "import fastsum\n\nRELEASE = {}\n\n\ndef blur(size):\n    return fastsum.total(size)\n"
_INSTALL_COMPANION = 'python -c "import blurry" && cp blurry.py "$VIRTUAL_ENV"/lib/python*/site-packages'


class HeavyProject:
    """Commit number `culprit` doubles the kernel's work. The companion moves at every third commit, and at that one.

    Every other commit edits one of `parts` C files, which hold `functions` functions each.
    """

    def __init__(self, folder, *, commits, culprit, parts, functions):
        self.repo, self.companion = Repo(folder / "fastsum"), Repo(folder / "blurry")
        self.wheels = folder / "wheels"
        self.wheels.mkdir()
        self.commits = []

        def part(number, edit):
            return {
                f"part{number}.c": "".join(_FUNCTION.format(number, each, edit + each) for each in range(functions))
            }

        files = {"Makefile": _MAKEFILE, "module.c": _MODULE, ".gitignore": "*.o\n*.so\n"}
        for number in range(parts):
            files |= part(number, 0)
        for number in range(commits + 1):
            files |= part(number % parts, number) | {"kernel.c": _KERNEL.format(passes=1 if number < culprit else 2)}
            self.commits.append(self.repo.commit(f"Change {number}", self._changed(files)))
            if number % 3 == 0 or number == culprit:
                earlier = self.repo.clock - timedelta(minutes=30)
                self.companion.commit(f"Release {number}", {"blurry.py": _COMPANION.format(number)}, when=earlier)
            if number % 10 == 0:
                self._publish(number)

    def arguments(self, *, incremental, prebuilt, build_log):
        """For `firstbad bisect`. Each build from source adds a line to `build_log`."""
        build = f"echo $FIRSTBAD_COMMIT >> {shlex.quote(str(build_log))}; make install"
        wheels = shlex.quote(str(self.wheels))
        binaries = [
            *("--prebuilt", f"pip install --no-index {wheels}/*+git$FIRSTBAD_COMMIT-*.whl"),
            *("--prebuilt-list", f"ls {wheels}"),
        ]
        return [
            *("--repo", self.repo.path, "--good", self.commits[0], "--bad", self.commits[-1]),
            *("--build", build, *(["--incremental"] if incremental else []), *(binaries if prebuilt else [])),
            *("--companion", f"blurry={self.companion.path}", "--companion-build", f"blurry={_INSTALL_COMPANION}"),
        ]

    def _changed(self, files):
        """Writing the others again would have make compile them again."""
        paths = {name: self.repo.path / name for name in files}
        return {
            name: text for name, text in files.items() if not paths[name].exists() or paths[name].read_text() != text
        }

    def _publish(self, number):
        subprocess.run(["make", "--silent"], cwd=self.repo.path, env={**os.environ, **OUR_PYTHON}, check=True)
        version = f"0.{number}+git{self.commits[-1]}"
        tag = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        info = f"fastsum-{version}.dist-info"
        with zipfile.ZipFile(self.wheels / f"fastsum-{version}-{tag}.whl", "w") as wheel:
            wheel.write(self.repo.path / "fastsum.so", "fastsum.so")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: fastsum\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
            wheel.writestr(f"{info}/RECORD", "fastsum.so,,\n")
