import re
import subprocess

from conftest import BUILD, ROOT, real_data


def run_example(name, *arguments):
    assert len((ROOT / "examples" / f"{name}.cpp").read_text().splitlines()) < 100
    return subprocess.run(
        [BUILD / "examples" / name, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def test_own_layer_passes_its_gradient_check():
    assert float(run_example("own_layer").split()[4].strip(",")) < 1e-6


def test_own_model_learns(tmp_path):
    assert float(run_example("own_model", tmp_path / "model").split()[-1].strip("%")) > 90


def test_cora_is_within_a_point_of_kipf_and_welling():
    assert float(re.findall(r"test ([\d.]+)%", run_example("cora", real_data("cora")))[0]) >= 80.5
