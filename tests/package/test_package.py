"""The library as another project uses it: four ways to get it, two compilers, two sets of dependencies."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KINEGRAPH_BUILD", ROOT / "build"))
PROGRAM = BUILD / "kinegraph"
CLANG = "clang++-22"
FLAGS = ["-std=c++23", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-I", ROOT / "include"]
FLAGS += ["-isystem", "/usr/include/eigen3"]


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def get_component_flags():
    return [*FLAGS, "-DOMPI_SKIP_MPICXX", *run("pkg-config", "--cflags", "ompi-c", "libavformat").split()]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A directory with the files that the docs' programs name."""
    directory, random = tmp_path_factory.mktemp("workspace"), np.random.default_rng(0)
    run(PROGRAM, "init", "--model", "isolated", "--classes", 500, "--out", directory / "signs.safetensors")
    for name in "clip", "other":
        np.save(directory / f"{name}.npy", random.uniform(100, 200, (9, 52, 2)))
    for name in "train", "test":
        (directory / f"{name}.tsv").write_text("path\tlabel\nclip.npy\ta\nother.npy\tb\n")
    return directory


def assert_predicts_like_the_program(program, workspace):
    arguments = "signs.safetensors", "clip.npy"
    expected = run(PROGRAM, "predict", *arguments, cwd=workspace).split("\t")[1]
    assert run(program, *arguments, cwd=workspace).strip() == expected


@pytest.fixture(scope="module")
def header_only_build(tmp_path_factory):
    directory = tmp_path_factory.mktemp("header_only_build")
    run("cmake", "-S", ROOT, "-B", directory, "-DKINEGRAPH_PROGRAMS=OFF")
    return directory


@pytest.fixture(scope="module")
def full_install(tmp_path_factory):
    directory = tmp_path_factory.mktemp("full_install")
    run("cmake", "--install", BUILD, "--prefix", directory)
    return directory


@pytest.fixture(scope="module")
def conda(tmp_path_factory):
    """conda-forge's packages of the releases that CMake would fetch, which are newer than Debian's."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    directory = tmp_path_factory.mktemp("conda") / "env"
    packages = "eigen>=5", "xtensor>=0.27", "nlohmann_json>=3.12", "simdjson>=4.6"
    run("micromamba", "create", "-qy", "-p", directory, "-c", "conda-forge", *packages)
    return directory


def configure_user_project(directory, compiler, prefixes, *options):
    prefix_path = "-DCMAKE_PREFIX_PATH=" + ";".join(map(str, prefixes))
    command = ["cmake", "-S", Path(__file__).parent, "-B", directory, f"-DCMAKE_CXX_COMPILER={compiler}"]
    return subprocess.run([*command, prefix_path, *options], capture_output=True, text=True)


def build_user_project(directory, *arguments):
    result = configure_user_project(directory, *arguments)
    assert result.returncode == 0, result.stderr
    run("cmake", "--build", directory)
    return directory / "predict"


def read_dependency_file(directory, source="predict.cpp"):
    return next(directory.rglob(f"{source}.o.d")).read_text()


def test_find_package_after_an_install(header_only_build, workspace, tmp_path):
    run("cmake", "--install", header_only_build, "--prefix", tmp_path / "prefix")
    assert_predicts_like_the_program(
        build_user_project(tmp_path / "user", "g++", [tmp_path / "prefix"]), workspace
    )
    optional_headers = r"kinegraph/(train|draw|api)/|libav|boost|mpi\.h|simdjson|utf8proc|arrow/"
    assert not re.search(optional_headers, read_dependency_file(tmp_path / "user"))


def test_an_installed_package_reports_a_missing_dependency_and_fetches_nothing(full_install, tmp_path):
    result = configure_user_project(
        tmp_path, "g++", [full_install], "-DCMAKE_DISABLE_FIND_PACKAGE_xtensor=ON"
    )
    assert result.returncode != 0 and "kinegraph needs: xtensor" in result.stderr
    assert not (tmp_path / "_deps").exists()


def test_the_compiled_library_rejects_other_versions_of_its_dependencies(full_install, conda, tmp_path):
    result = configure_user_project(tmp_path, "g++", [full_install, conda], "-DCOMPONENTS=compiled")
    assert result.returncode != 0 and "was built with" in " ".join(result.stderr.split())


def test_a_cpack_archive_with_every_component(header_only_build, conda, workspace, tmp_path):
    run("cpack", cwd=header_only_build)
    shutil.unpack_archive(next(header_only_build.glob("kinegraph-*.tar.gz")), tmp_path / "unpacked")
    prefixes = [*(tmp_path / "unpacked").iterdir(), conda]
    program = build_user_project(tmp_path / "user", CLANG, prefixes, "-DCOMPONENTS=formats;video;parquet;mpi")
    assert_predicts_like_the_program(program, workspace)
    assert f"{conda}/include/xtensor" in read_dependency_file(tmp_path / "user")


def test_fetch_content_from_a_git_url(conda, workspace, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build*"))
    for arguments in ["init", "-b", "main"], ["add", "."], ["commit", "-m", "All"]:
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments, cwd=source)
    program = build_user_project(tmp_path / "user", "g++", [conda], f"-DURL=file://{source}")
    assert_predicts_like_the_program(program, workspace)
    assert f"{conda}/include/eigen3" in read_dependency_file(tmp_path / "user")


def test_bare_include_flags(workspace, tmp_path):
    run(CLANG, *FLAGS, "-O2", ROOT / "examples" / "predict.cpp", "-o", tmp_path / "predict")
    assert_predicts_like_the_program(tmp_path / "predict", workspace)


def read_cpp_blocks(page):
    return re.findall(r"```cpp\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def make_snippet_program():
    """The code blocks of library.md as one program. Each block's scope includes the blocks before it."""
    blocks = read_cpp_blocks("docs/library.md")
    assert len(blocks) >= 3
    includes = re.findall(r"^#include.*$", "".join(blocks), re.MULTILINE)
    bodies = [re.sub(r"^#include.*$", "", block, flags=re.MULTILINE) for block in blocks]
    prologue = "int main() {\nconst xt::xarray<float> frame = xt::zeros<float>({52, 2});\n"
    body = "{\n".join(bodies) + "}" * len(bodies)
    return "\n".join(["#include <iostream>", *includes, prologue + body])


def test_the_docs_programs_run_against_the_compiled_library(full_install, workspace, tmp_path):
    (tmp_path / "readme.cpp").write_text(read_cpp_blocks("README.md")[0])
    (tmp_path / "snippets.cpp").write_text(make_snippet_program())
    sources = f"-DCOMPILED_SOURCES={tmp_path / 'readme.cpp'};{tmp_path / 'snippets.cpp'}"
    build_user_project(tmp_path / "user", "g++", [full_install], sources)
    assert_predicts_like_the_program(tmp_path / "user" / "readme", workspace)
    slow_headers = "xtensor|eigen3|nlohmann|kinegraph/layers|-inl.hpp"
    assert not re.search(slow_headers, read_dependency_file(tmp_path / "user", "readme.cpp"))

    directory = shutil.copytree(workspace, tmp_path / "workspace")
    run(tmp_path / "user" / "snippets", cwd=directory)
    assert "vocabulary: a, b" in run(PROGRAM, "info", directory / "signs.safetensors")


def test_the_documented_calls_compile_header_only():
    source = (Path(__file__).parent / "documented_calls.cpp").read_text() + make_snippet_program()
    run("g++", *get_component_flags(), "-Wno-unused", "-fsyntax-only", "-x", "c++", "-", input=source)


def test_the_installed_program_finds_its_modules(full_install, tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W4 H4 F25:1 C444\n" + 3 * (b"FRAME\n" + bytes(48)))
    assert "frames: 3" in run(full_install / "bin" / "kinegraph", "info", tmp_path / "a.y4m")


def test_every_header_compiles_alone(tmp_path):
    """To save time, a header starts from a precompiled one, but only from one that it includes anyway."""
    directory = ROOT / "include" / "kinegraph"
    flags = [*get_component_flags(), "-DKINEGRAPH_COMPILED"]
    arrow = Path("/opt/kinegraph/arrow/include")  # see scripts/install-arrow
    flags += ["-isystem", arrow]
    includes = {
        str(path.relative_to(directory)): re.findall(
            r'#include "kinegraph/(.*)(?<!-inl.hpp)"', path.read_text()
        )
        for path in directory.rglob("*.hpp")
        if path.name != "parquet.hpp" or arrow.is_dir()
    }

    def includes_transitively(header, base, visited):
        visited.add(header)
        return base in includes[header] or any(
            includes_transitively(other, base, visited) for other in includes[header] if other not in visited
        )

    bases = [
        "io/manifest_file.hpp",
        "infer/network.hpp",
        "io/formats.hpp",
        "io/model_file.hpp",
        "io/text.hpp",
        "io/json.hpp",
    ]
    bases += ["layers/layer.hpp", "keypoints/recording.hpp", "core/tensor.hpp", "core/error.hpp"]
    for index, base in enumerate(bases):
        output = tmp_path / f"{index}.pch"
        run(CLANG, *flags, "-x", "c++-header", "-fpch-instantiate-templates", directory / base, "-o", output)
    assert len(includes) > 100

    def compile_header(header):
        precompiled = [
            ("-include-pch", tmp_path / f"{index}.pch")
            for index, base in enumerate(bases)
            if includes_transitively(header, base, set())
        ]
        command = [CLANG, *flags, *(precompiled[0] if precompiled else ()), "-fsyntax-only", "-x", "c++", "-"]
        run(*command, input=f"#include <kinegraph/{header}>")

    with ThreadPoolExecutor(os.cpu_count()) as executor:
        assert len(list(executor.map(compile_header, includes))) == len(includes)
