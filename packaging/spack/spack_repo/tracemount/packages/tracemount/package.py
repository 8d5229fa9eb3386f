# SPDX-License-Identifier: BSD-3-Clause

from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *

# Each variant, named as its CMake option is, and the library that it needs.
OPTIONAL_LIBRARIES = {
    "isal": "isa-l@2.30:",
    "zstd": "zstd@1.4:",
    "xz": "xz@5.2:",
    "bzip2": "bzip2",
    "lz4": "lz4@1.8:",
}


class Tracemount(CMakePackage):
    """A read-only FUSE filesystem and a C library that show compressed or merged
    parallel traces as plain per-process files."""

    # The repository that holds this recipe.
    git = Path(__file__).resolve().parent.joinpath("../../../../../..").resolve().as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    requires("platform=linux")
    requires("%c=gcc@16:", msg="tracemount needs GCC 16 or later")

    depends_on("c", type="build")
    depends_on("cmake@4.4:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("expat")
    depends_on("libarchive")
    # With its utilities, libfuse would run its own fusermount3, which is not setuid.
    depends_on("libfuse@3.3: ~utils")
    depends_on("sqlite@3.26:")
    depends_on("xxhash@0.8:")
    depends_on("zlib-api")

    for _name, _library in OPTIONAL_LIBRARIES.items():
        variant(_name, default=True, description=f"Decompress with {_library.split('@')[0]}")
        depends_on(_library, when=f"+{_name}")

    def cmake_args(self):
        return [
            self.define_from_variant(f"TRACEMOUNT_{name.upper()}", name)
            for name in OPTIONAL_LIBRARIES
        ]
