"""What pyproject.toml can't say: the two package roots and the compiled kernels."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

kernels = [
    Extension(
        ".".join(source.with_suffix("").parts[1:]), [str(source)], extra_compile_args=["-O3", "-g1"]
    )
    for source in sorted(Path("src").rglob("*.pyx"))
]

setup(
    packages=[*find_packages("src"), "miscall_tools"],
    package_dir={"": "src", "miscall_tools": "tools"},
    ext_modules=cythonize(
        kernels,
        build_dir="build/cython",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
    options={"build_ext": {"parallel": 2}},
)
