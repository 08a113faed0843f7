"""Checks the machine code that GCC and Clang generate for the hot loops, on every x86-64 instruction set.

These regressions change no result, so no other test detects them. The code is disassembled and never run, so
the checks cover instruction sets that this processor lacks.
"""

import os
import platform
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="checks x86-64 machine code")

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("KINEGRAPH_BUILD", ROOT / "build")) / "kinegraph"
VECTOR_REGISTERS = {"baseline": "%xmm", "avx2": "%ymm", "avx512": "%zmm"}
# The mangled name of an entry function, such as kernels::run_avx2<Kernel>. If it changes, every test fails.
ENTRY_FUNCTION = re.compile(r"_ZN[a-z0-9_]*run_(baseline|avx2|avx512)[a-z_]*I")

# Mnemonics of the selects, without the suffix for packed (ps) or scalar (ss) operands.
COMPARE, MAXIMUM = "v?(cmp[a-z_]*|u?comi)", "v?max"


class Instruction(NamedTuple):
    address: int
    mnemonic: str
    operands: str  # in AT&T order: the destination is last
    symbol: str  # the function that it calls, jumps to or takes the address of, if any


Disassembly = dict[str, list[Instruction]]


def disassemble(binary: Path) -> Disassembly:
    listing = subprocess.check_output(["objdump", "--disassemble", "--no-show-raw-insn", binary], text=True)
    functions: Disassembly = {}
    for name, body in re.findall(r"^[0-9a-f]+ <(.+)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        lines = re.findall(r"([0-9a-f]+):\t(?:\{vex\} |notrack )?(\S+) *(\S*)(?:.*<([^+>]+).*>)?", body)
        functions.setdefault(name, []).extend(Instruction(int(line[0], 16), *line[1:]) for line in lines)
    return functions


@pytest.fixture(scope="module", params=["g++", "clang++-22"])
def probe(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Disassembly:
    library = tmp_path_factory.mktemp("codegen") / "probe.so"
    # Hidden visibility makes all references direct, so objdump names their targets.
    flags = ["-std=c++23", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{ROOT / 'include'}"]
    flags += ["-isystem", "/usr/include/eigen3"]
    subprocess.run([request.param, *flags, Path(__file__).with_name("probe.cpp"), "-o", library], check=True)
    return disassemble(library)


def get_entry_isa(name: str) -> str | None:
    match = ENTRY_FUNCTION.match(name)
    return match[1] if match else None


def find_entry_functions(functions: Disassembly, kernel: str, isa: str) -> list[list[Instruction]]:
    """Returns the entry functions for `isa` that are reachable from `probe_<kernel>`."""
    reachable, pending = set(), [f"probe_{kernel}"]
    while pending:
        name = pending.pop()
        if name in functions and name not in reachable:
            reachable.add(name)
            pending += [instruction.symbol for instruction in functions[name]]
    entries = [functions[name] for name in sorted(reachable) if get_entry_isa(name) == isa]
    assert entries, f"probe_{kernel} reaches no entry function for {isa}"
    return entries


def find_inner_loops(function: list[Instruction]) -> list[list[Instruction]]:
    """Returns the loops whose only branch is the backward jump at their end."""
    loops, block = [], []
    for instruction in function:
        block.append(instruction)
        if instruction.mnemonic.startswith(("j", "ret")):
            addresses = [f"{member.address:x}" for member in block]
            if instruction.operands in addresses:
                loops.append(block[addresses.index(instruction.operands) :])
            block = []
    return loops


def count_instructions(code: list[Instruction], mnemonic: str, register: str = "") -> int:
    return sum(bool(re.fullmatch(mnemonic, i.mnemonic)) and register in i.operands for i in code)


def is_spill(instruction: Instruction, isa: str) -> bool:
    """A tile's loop only loads operands and accumulates, so any vector store or stack access is a spill."""
    operands = instruction.operands
    is_store = bool(re.fullmatch(r"%[xyz]mm\d+,.*\)", operands))
    is_reload = "(%rsp" in operands and "mm" in operands
    # SSE2 overwrites one of its two operands, so only the baseline needs register copies.
    is_copy = "mov" in instruction.mnemonic and bool(re.fullmatch(r"%[xyz]mm\d+,%[xyz]mm\d+", operands))
    return is_store or is_reload or (is_copy and isa != "baseline")


def check_entry_functions_are_flat(functions: Disassembly) -> None:
    """An entry function may call the C library and other entry functions, and nothing else."""
    entries = {name: code for name, code in functions.items() if get_entry_isa(name)}
    assert {get_entry_isa(name) for name in entries} >= {"baseline", "avx2"}, "found no entry functions"
    callees = {
        instruction.symbol or "an indirect call"
        for code in entries.values()
        for instruction in code
        if instruction.mnemonic == "call" or (instruction.mnemonic.startswith("j") and instruction.symbol)
    }
    out_of_line = [name for name in callees - entries.keys() if not re.fullmatch(r"(?!_Z)\w+@plt", name)]
    assert not out_of_line, f"compiled for the baseline, not inlined: {sorted(out_of_line)}"


@pytest.mark.parametrize("isa", VECTOR_REGISTERS)
@pytest.mark.parametrize(
    ("kernel", "select"),
    [
        pytest.param("relu", COMPARE, id="relu"),
        pytest.param("fp32_tile", COMPARE, id="fp32_epilogue"),
        pytest.param("int8_tile", COMPARE, id="int8_epilogue"),
        pytest.param("combine_rows", COMPARE, id="combine_rows"),
        pytest.param("aggregation", COMPARE, id="aggregation"),
        pytest.param("normal_cdf", COMPARE, id="normal_cdf"),
        pytest.param("softmax", COMPARE, id="softmax_exp"),
        pytest.param("softmax", MAXIMUM, id="softmax_maximum"),
        pytest.param("maximum", MAXIMUM, id="maximum"),
        pytest.param("int8_convolution", MAXIMUM, id="int8_range"),
    ],
)
def test_selects_use_full_width_vector_instructions(probe: Disassembly, kernel: str, select: str, isa: str):
    code = sum(find_entry_functions(probe, kernel, isa), [])
    register = VECTOR_REGISTERS[isa]
    assert count_instructions(code, select + "ps", register) > 0, f"no packed select on {register} registers"
    # Loop tails and reductions need a few scalar selects. Lowering by lane adds one for each lane.
    scalar_count, packed_count = (count_instructions(code, select + suffix) for suffix in ("ss", "ps"))
    assert scalar_count <= 3 * packed_count, f"{scalar_count} scalar selects for {packed_count} packed ones"


@pytest.mark.parametrize("isa", VECTOR_REGISTERS)
def test_pixel_sums_use_full_width_vector_instructions(probe: Disassembly, isa: str):
    code = sum(find_entry_functions(probe, "pixels", isa), [])
    assert count_instructions(code, "v?p(maxs|abs)w", VECTOR_REGISTERS[isa]) > 0


@pytest.mark.parametrize(
    ("kernel", "isa", "multiply", "accumulator_count"),
    [
        ("fp32_tile", "baseline", "mulps", 12),
        ("fp32_tile", "avx2", r"vfmadd\d+ps", 12),
        ("fp32_tile", "avx512", r"vfmadd\d+ps", 24),
        ("int16_tile", "avx2", "vpmaddwd", 12),
        ("int8_tile", "avx2", "vpdpbusd", 12),
        ("int8_tile", "avx512", "vpdpbusd", 24),
    ],
)
def test_tile_accumulators_stay_in_registers(
    probe: Disassembly, kernel: str, isa: str, multiply: str, accumulator_count: int
):
    # The prefetch distinguishes a tile's loop from the loops of an epilogue.
    loops = [
        loop
        for function in find_entry_functions(probe, kernel, isa)
        for loop in find_inner_loops(function)
        if count_instructions(loop, r"prefetch\w+") > 0
    ]
    multiply_counts = [count_instructions(loop, multiply, VECTOR_REGISTERS[isa]) for loop in loops]
    assert accumulator_count in multiply_counts, f"no loop with {accumulator_count} of {multiply}"
    spills = [f"{i.mnemonic} {i.operands}" for loop in loops for i in loop if is_spill(i, isa)]
    assert not spills


def test_kernels_do_not_gather_or_scatter(probe: Disassembly):
    """No kernel asks for these instructions, and they are slower than scalar code on many processors."""
    code = [instruction for name in probe if get_entry_isa(name) for instruction in probe[name]]
    assert code, "found no entry functions"
    assert count_instructions(code, r"vp?(gather|scatter)\w+") == 0


def test_helpers_are_inlined_in_the_probe(probe: Disassembly):
    check_entry_functions_are_flat(probe)


@pytest.mark.skipif(not PROGRAM.exists(), reason=f"{PROGRAM} is not built; set KINEGRAPH_BUILD")
def test_helpers_are_inlined_in_the_program():
    check_entry_functions_are_flat(disassemble(PROGRAM))
