"""What pyproject.toml can't say: the two package roots and the compiled kernels."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}


# One copy of Cython's memoryview code for all kernels, rather than one in each.
SHARED = Extension("miscall._cython_shared", [])


class BuildKernels(build_ext):
    """Runs Cython only for a build, not for metadata or a source archive."""

    def build_extensions(self) -> None:
        translated = cythonize(
            self.extensions,
            build_dir="build/cython",
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SHARED.name,
        )
        sources = {kernel.name: kernel.sources for kernel in translated}
        for kernel in self.extensions:
            kernel.sources = sources[kernel.name]
        self.parallel = os.cpu_count()
        super().build_extensions()


# For a struct of arrays, Cython emits converters that we never call and that GCC 14 would refuse.
FLAGS = ["-O3", "-g0", "-Wno-incompatible-pointer-types"]
kernels = [
    Extension(".".join(source.with_suffix("").parts[1:]), [str(source)], extra_compile_args=FLAGS)
    for source in sorted(Path("src").rglob("*.pyx"))
]

setup(
    packages=[*find_packages("src"), "miscall_tools"],
    package_dir={"": "src", "miscall_tools": "tools"},
    ext_modules=[SHARED, *kernels],
    cmdclass={"build_ext": BuildKernels},
)
