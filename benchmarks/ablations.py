"""Reruns both papers' ablations on narrow models, and prints the tables of docs/accuracy.md."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runs import (
    ExperimentRunner,
    Json,
    format_mean_and_range,
    get_primary_metric,
    make_argument_parser,
    print_table,
)

# The papers' input: normalised x and y, without kinegraph's extra preprocessing or augmentation.
AUGMENTATIONS = (
    "crop warp tempo rotation stretch shift hand_rotation hand_stretch hand_shift build bones gaps"
)
NO_AUGMENTATION = dict.fromkeys([*AUGMENTATIONS.split(), "swaps", "lost", "mirror"], 0)
MINIMAL_PREPROCESSING = {"hide_resting": False, "trim": False, "either_hand": False}
SLR_NET = {"widths": [24, 48, 96]}
BASELINE = {"widths": [24, 24, 48, 48, 96, 96]}
NO_ATTENTION = SLR_NET | {"ms_att": False, "t_att": False, "st_att": False}
CSLR = {"width": 96, "joint_width": 24, "heads": 4, "expansion": 2}

Variant = tuple[str, str, Json, Json]  # name, architecture, sizes, preprocessing
SIGNS: list[Variant] = [
    ("SLR-Net, joints", "slrnet", SLR_NET, {}),
    ("without normalisation", "slrnet", SLR_NET, {"normalise": False}),
    ("MSSTA path only", "slrnet", SLR_NET | {"msa_atcn": False}, {}),
    ("MSA + ATCN path only", "slrnet", SLR_NET | {"mssta": False}, {}),
    ("no attention", "slrnet", NO_ATTENTION, {}),
    ("only MS-ATT", "slrnet", NO_ATTENTION | {"ms_att": True}, {}),
    ("only T-ATT", "slrnet", NO_ATTENTION | {"t_att": True}, {}),
    ("only ST-ATT", "slrnet", NO_ATTENTION | {"st_att": True}, {}),
    ("SLR-Net, bones", "slrnet-2s", SLR_NET | {"joints": False}, {}),
    ("SLR-Net, joints and bones", "slrnet-2s", SLR_NET, {}),
    ("ST-GCN", "stgcn", BASELINE, {}),
    ("2s-AGCN", "2s-agcn", BASELINE, {}),
    ("ST-GCN++", "stgcn++", BASELINE, {}),
]
SENTENCES: list[Variant] = [
    ("2D-GCN", "cslr", CSLR | {"window": 1, "stride": 1, "scales": 1, "stan": False}, {}),
    ("3D-GCN", "cslr", CSLR | {"scales": 1, "stan": False}, {}),
    ("3D, multi-scale", "cslr", CSLR | {"stan": False}, {}),
    ("3D, STAN", "cslr", CSLR | {"scales": 1}, {}),
    ("3D, multi-scale, STAN", "cslr", CSLR, {}),
]


def main() -> None:
    args = make_argument_parser(__doc__).parse_args()
    runner = ExperimentRunner(args)

    def run_ablation(
        title: str, data: Path, variants: list[Variant], preprocessing: Json, training: Json
    ) -> None:
        def evaluate_variant(variant_index: int, seed: int) -> float:
            _, architecture, sizes, overrides = variants[variant_index]
            config = {
                "model": sizes,
                "preprocessing": MINIMAL_PREPROCESSING | preprocessing | overrides,
                "augmentation": NO_AUGMENTATION,
                "training": training,
            }
            options = ["--model", architecture, "--threads", 1]
            model = runner.train(
                f"{data.name}-ablation{variant_index}", data / "train.tsv", seed, *options, config=config
            )
            return get_primary_metric(runner.score(model, data / f"{args.split}.tsv", "--threads", 1))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                [pool.submit(evaluate_variant, i, seed) for seed in range(args.seeds)]
                for i in range(len(variants))
            ]
        rows = [
            (variant[0], format_mean_and_range([job.result() for job in row]))
            for variant, row in zip(variants, jobs, strict=True)
        ]
        print_table(["model", title], rows)

    signs = {"epochs": 12, "calibrate": False, "non_signs": 0}
    run_ablation("top-1, %", args.data / "include50", SIGNS, {"frames": 16}, signs)
    run_ablation(
        "WER, %", args.data / "copycat", SENTENCES, {"rate": 0.4}, {"epochs": 8, "learning_rate": 0.002}
    )


if __name__ == "__main__":
    main()
