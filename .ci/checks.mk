# The checks of .ci/run. Make runs as many at once as there are cores, the longest first.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
tidy := tidy-library tidy-tests tidy-cli tidy-rest
checks := style gcc sanitized-build $(tidy) package sanitized codegen fuzz races neon serial
.PHONY: all $(checks)
all: $(checks)

export OMP_WAIT_POLICY := passive
unexport MAKEFLAGS
flags := -std=c++23 -Wall -Wextra -Werror -Iinclude -Itests -Icli -isystem /usr/include/eigen3
kernels := $(flags) -O2 -idirafter /usr/include tests/kernels/kernels_test.cpp tests/main.cpp
pytest := .venv/bin/python -B -m pytest -q
report = @echo "== $@ passed, at $$(date +%T)"
# The sanitizers' builds omit code that this processor cannot run.
runnable := $(shell grep -q avx512bw /proc/cpuinfo || echo -DKINEGRAPH_NO_AVX512)
configured := build-sanitized/compile_commands.json

style:
	find include src cli examples tests benchmarks -name '*.[ch]pp' -print0 | xargs -0 clang-format-22 --dry-run --Werror
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# The README's test command.
gcc: style
	scripts/test -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DKINEGRAPH_BENCHMARKS=ON
	build/benchmarks/kinegraph_benchmarks --benchmark_min_time=0 --benchmark_filter='-frames:220|steps:540|gcn' >/dev/null
	$(report)

# The last two flags halve the size of the kernels. Undefined behaviour then raises SIGILL; drop the trap for a message.
$(configured): style
	cmake -S . -B build-sanitized -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DKINEGRAPH_TESTS=ON \
	  -DKINEGRAPH_PYTHON="$$PWD/.venv/bin/python" -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS="-O1 $(runnable) -fsanitize=address,undefined -fsanitize-trap=undefined -fsanitize-address-outline-instrumentation" >/dev/null

sanitized-build: $(configured)
	cmake --build build-sanitized --target kinegraph_tests kinegraph_cli
	$(report)

# libomp has small leaks. With stack traces of two frames, only its own allocations are suppressed.
sanitized: export LSAN_OPTIONS := suppressions=$(CURDIR)/build-sanitized/suppressions:print_suppressions=0
sanitized: export ASAN_OPTIONS := malloc_context_size=2
sanitized: sanitized-build gcc
	echo leak:libomp.so >build-sanitized/suppressions
	KINEGRAPH_ORACLE=$$PWD/build/tests/recorded build-sanitized/tests/kinegraph_tests
	KINEGRAPH_BUILD=$$PWD/build-sanitized $(pytest) tests/cli/test_released.py
	$(report)

# Most of clang-tidy's time goes to the headers, so it gets the files in four groups. It reports Clang's warnings too.
with_main := $(wildcard cli/*_module.cpp examples/*.cpp) tests/fuzz/fuzz.cpp tests/server/races.cpp \
             tests/infer/allocation_test.cpp tests/main.cpp
standalone := $(wildcard tests/codegen/*.cpp tests/package/*.cpp)
tidy-library: files := $(wildcard src/*.cpp)
tidy-cli: files := $(filter-out $(with_main),$(wildcard cli/*.cpp cli/server/*.cpp))
tidy-tests: files := $(filter-out $(with_main) $(standalone),$(wildcard tests/*/*.cpp)) build-sanitized/tests/course_test.cpp
tidy-rest: files := $(with_main) $(standalone) $(wildcard benchmarks/*.cpp)
$(tidy): $(configured)
	n=0; for file in $(files); do \
	  printf '#undef main\n#undef kinegraph_module\n#define main main_%d // NOLINT\n#define kinegraph_module module_%d // NOLINT\n#include "%s"\n' \
	    $$((++n)) $$n "$$PWD/$$file"; done >build-sanitized/$@.cpp
	clang-tidy-22 --quiet build-sanitized/$@.cpp -- $(flags) -Wpedantic -Wshadow -Wno-c2y-extensions '-Wno-#warnings' -fopenmp -Ibuild-sanitized/cli -DKINEGRAPH_COMPILED \
	  -DKINEGRAPH_VERSION='""' -DKINEGRAPH_MODULE_DIRECTORY='""' -isystem /opt/kinegraph/arrow/include -DOMPI_SKIP_MPICXX $$(pkg-config --cflags ompi-c | sed 's/-I/-isystem /g')
	$(report)

package: gcc
	$(pytest) tests/package
	$(report)

codegen: gcc
	KINEGRAPH_BUILD=$$PWD/build $(pytest) tests/codegen
	$(report)

fuzz: gcc
	scripts/fuzz 3 1
	$(report)

races: $(configured)
	clang++-22 $(flags) $(runnable) -O1 -fsanitize=thread tests/server/races.cpp cli/server/listener.cpp -o build-sanitized/races \
	  -lcsv -lzip -lsimdjson -lutf8proc -lboost_url
	setarch -R build-sanitized/races
	$(report)

# Debian's cross-compiler predates C++23.
cross := build-cross/bin/aarch64-conda-linux-gnu-g++
$(cross):
	micromamba create --quiet --yes --prefix $$PWD/build-cross --channel conda-forge 'gxx_linux-aarch64>=15.2'

neon: $(configured) $(cross)
	$(cross) $(kernels) -fopenmp -static -o build-sanitized/neon
	qemu-aarch64 build-sanitized/neon
	$(report)

serial: $(configured)
	g++ $(kernels) $(runnable) -o build-sanitized/serial && build-sanitized/serial
	$(report)
