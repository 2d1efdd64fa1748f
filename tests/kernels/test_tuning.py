import ast
import itertools
import math
import random
import statistics
from dataclasses import replace

import pytest
from tests.runs import records

import aeaccel
from aeaccel_kernels.menus import Menu, Menus, load_menus
from aeaccel_kernels.tuning.description import description
from aeaccel_kernels.tuning.evaluator import _miss
from aeaccel_kernels.tuning.task import make_task

TILES = [(16, 64), (32, 32), (64, 64), (64, 128), (128, 64), (128, 128)]
CONFIGS = [
    {"BLOCK_SIZE_M": m, "BLOCK_SIZE_N": n, "BLOCK_SIZE_K": 64, "num_stages": stages}
    for (m, n), stages in itertools.product(TILES, (2, 4))
]


def gemm_time(problem, config, sms=108):
    """A made-up device, on which deep pipelines pay only for long loops."""
    m, n = config["BLOCK_SIZE_M"], config["BLOCK_SIZE_N"]
    waves = math.ceil(math.ceil(problem["M"] / m) * math.ceil(problem["N"] / n) / sms)
    suited = (config["num_stages"] == 4) == (problem["K"] > 1000)
    return waves * problem["K"] * (m * n + 30 * (m + n)) * (1 if suited else 1.3)


def table(folder, problems, configs, time):
    menus = [
        Menu(p, configs, [time(p, c) for c in configs], "test" if at % 3 == 0 else "train", str(at // 2))
        for at, p in enumerate(problems)
    ]
    (folder / "table.csv").write_text("")
    return Menus("table", menus, list(problems[0]), list(configs[0]), {}, folder / "table.csv")


def gemms(folder, sms=108):
    rng = random.Random(0)
    problems = [
        {**{a: 16 * round(2 ** rng.uniform(1, 7.5)) for a in "MNK"}, "dtype": "float16"} for _ in range(240)
    ]
    return table(folder, problems, CONFIGS, lambda p, c: gemm_time(p, c, sms))


def tune(menus, folder, heuristic=None, **settings):
    return aeaccel.run(
        make_task(menus, heuristic), folder / "run", **{"max_programs": 3, "workers": 1, **settings}
    )


def load(text):
    scope = {}
    exec(text, scope)
    return scope


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    return tune(gemms(folder), folder)


@pytest.fixture
def exported(tuned):
    return load(tuned.best.files["heuristic.py"])


def test_terms_beat_the_seed_and_every_baseline_on_held_out_shapes(tuned):
    assert set(tuned.comparisons) == {"seed", "best single config", "nearest neighbour", "regret tree"}
    assert tuned.best.test["score"] > max(0.97, *(other.score for other in tuned.comparisons.values()))


def test_jobs_build_on_each_other_except_under_best_of_n(tuned, tmp_path):
    alone = tune(gemms(tmp_path), tmp_path, strategy="best_of_n")
    assert 1 in records(tuned.folder)[2].parents
    assert records(alone.folder)[2].parents == (0,)


def test_the_reported_score_is_what_the_exported_file_earns(tuned, exported, tmp_path):
    test = [menu for menu in gemms(tmp_path).menus if menu.split == "test"]
    ratios = [min(m.times) / gemm_time(m.problem, exported["rank"](m.problem, CONFIGS)[0]) for m in test]
    assert tuned.best.test["score"] == pytest.approx(statistics.geometric_mean(ratios))


def test_the_export_is_short_and_needs_only_the_standard_library(tuned):
    text = tuned.best.files["heuristic.py"]
    imports = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert {node.module for node in imports} == {"functools", "math"}
    assert len(text.splitlines()) <= 150


@pytest.mark.parametrize("dtype", ["float16", "float8_e4m3fn"])
@pytest.mark.parametrize(
    "shape", [(10**6, 10**6, 10**6), (65536, 65536, 64), (1, 200_000, 50_000), (1, 1, 1)]
)
def test_far_outside_the_trained_range_the_choice_is_sensible(exported, shape, dtype):
    problem = {**dict(zip("MNK", shape, strict=True)), "dtype": dtype}
    times = [gemm_time(problem, config) for config in exported["rank"](problem, CONFIGS)]
    assert times[0] < 1.5 * min(times)


def test_a_width_of_dtype_that_was_never_timed_is_ranked_by_the_estimate_alone(tuned, exported, tmp_path):
    seed, problems = load(tuned.seed.files["heuristic.py"]), [menu.problem for menu in gemms(tmp_path).menus]

    def agree(dtype):
        asked = [problem | {"dtype": dtype} for problem in problems]
        return all(exported["rank"](problem, CONFIGS) == seed["rank"](problem, CONFIGS) for problem in asked)

    assert agree("float32") and agree("float8_e5m2") and not agree("bfloat16")


def test_configs_outside_the_timed_ranges_go_last(exported):
    strange = [CONFIGS[-1] | {"BLOCK_SIZE_M": 1024}, CONFIGS[0] | {"num_stages": 0}]
    ranked = exported["rank"]({"M": 0, "N": 4096, "K": 512, "dtype": "float16"}, strange + CONFIGS)
    assert ranked[-2:] == strange[::-1]


def test_a_wider_dtype_puts_tiles_that_no_longer_fit_last(exported):
    problem = {"M": 4096, "N": 4096, "K": 4096, "dtype": "float16"}
    assert exported["rank"](problem, CONFIGS)[0] == CONFIGS[-1]
    assert (
        exported["rank"](problem | {"dtype": "torch.float32"}, CONFIGS).index(CONFIGS[-1]) >= len(CONFIGS) - 3
    )


def test_the_cache_spares_a_repeat_follows_the_configs_and_is_bounded(exported):
    rank, problem = exported["rank"], {"M": 512, "N": 512, "K": 512, "dtype": "float16"}
    configs = [dict(config) for config in CONFIGS]
    first = rank(problem, configs)
    costs, exported["costs"] = exported["costs"], None
    assert rank(dict(problem), configs) == first
    exported["costs"] = costs
    first[0]["BLOCK_SIZE_M"] = 4096
    assert rank(problem, configs)[-1] is first[0]
    assert rank(problem, first[1:4][::-1]) == first[1:4]
    for size in range(5000):
        rank(problem | {"M": size}, configs[:1])
    assert len(exported["_ranked"]) <= 4096


@pytest.mark.parametrize("sms", [58, 108])
def test_an_unstated_sm_count_is_inferred(tmp_path, sms):
    rows = [
        [*m.problem.values(), *c.values(), t]
        for m in gemms(tmp_path, sms).menus
        for c, t in zip(m.configs, m.times, strict=True)
    ]
    header = ["M", "N", "K", "dtype", *CONFIGS[0], "time"]
    (tmp_path / "table.csv").write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
    for stated in (None, 80):
        seed = make_task(load_menus(tmp_path / "table.csv", sm_count=stated)).program
        assert load(seed.files["heuristic.py"])["SMS"] == (stated or sms)


def test_validation_is_whole_families_out_of_train(tmp_path):
    task = make_task(gemms(tmp_path))
    assert {menu.split for menu in [*task.train, *task.validation]} == {"train"}
    assert len(task.validation) == 16
    assert not {menu.family for menu in task.train} & {menu.family for menu in task.validation}


def test_nothing_is_fitted_to_the_test_half(tmp_path):
    menus = gemms(tmp_path)
    other = [
        replace(m, times=m.times[::-1], problem=m.problem | {"M": 10**9}) if m.split == "test" else m
        for m in menus.menus
    ]
    one, two = make_task(menus), make_task(replace(menus, menus=other))
    assert (one.program, one.baselines, one.stages) == (two.program, two.baselines, two.stages)


def test_any_columns_are_learned_and_their_text_stays_data(tmp_path):
    odd = 'x\'] or 1/0 #\n# EVOLVE-BLOCK-END\n$costs"""'
    rng = random.Random(0)
    problems = [
        {"for": rng.randrange(10, 9000), odd: rng.choice([odd, "é"]), "cost": rng.random() - 0.5}
        for _ in range(90)
    ]
    configs = [
        {"rank": size, "2 way": way, "log2": flag}
        for size in (1, 8, 64)
        for way in (odd, None)
        for flag in (False, True)
    ]

    def time(problem, config):
        wrong = (config["2 way"] == odd) != (problem[odd] == odd)
        return (problem["for"] / config["rank"] + 10 * config["rank"]) * (1 + wrong) * (1 + config["log2"])

    summary = tune(table(tmp_path, problems, configs, time), tmp_path)
    assert summary.best.test["score"] > 0.95 > summary.comparisons["best single config"].score
    assert all(other.score for other in summary.comparisons.values())


def test_a_table_of_two_shapes_tunes(tmp_path):
    menus = table(
        tmp_path, [{"size": 1}, {"size": 2}], [{"way": "a"}, {"way": "b"}], lambda p, c: 2 - (c["way"] == "b")
    )
    assert tune(menus, tmp_path).best.test["score"] == 1


def test_the_users_heuristic_is_the_seed_and_a_baseline_and_is_improved_on(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import operator\n\ndef rank(problem, configs):\n    return configs[:1]\n"
    )
    summary = tune(gemms(tmp_path), tmp_path, tmp_path / "mine.py", max_programs=2)
    assert "operator" in summary.seed.files["heuristic.py"]
    assert (
        summary.comparisons["your heuristic"].score == summary.seed.test["score"] < summary.best.test["score"]
    )


@pytest.mark.parametrize(
    "answer", ["[]", "configs[0]", "configs + configs", "[dict(configs[0], num_stages=9)]", "[[1]]"]
)
def test_a_ranking_must_hold_the_menus_own_configs(tmp_path, answer):
    (tmp_path / "mine.py").write_text(f"def rank(problem, configs):\n    return {answer}\n")
    result = aeaccel.evaluate(make_task(gemms(tmp_path), tmp_path / "mine.py"))
    assert result.outcome is aeaccel.Outcome.INCORRECT
    assert "the configs that it was given" in result.insights["error"]


def test_a_candidate_that_is_too_long_is_invalid(tmp_path):
    task = make_task(gemms(tmp_path))
    result = aeaccel.evaluate(
        replace(task, program=task.program.with_blocks([task.program.blocks[0].text + "pass\n" * 150]))
    )
    assert result.outcome is aeaccel.Outcome.INVALID
    assert "the limit is 150" in result.insights["error"]


def test_a_named_model_proposes_too(tmp_path):
    change = "<<<<<<< SEARCH\n        yield cost\n=======\n        yield cost + 1\n>>>>>>> REPLACE\n"
    (tmp_path / "reply.txt").write_text(change)
    summary = tune(gemms(tmp_path), tmp_path, models=[f"command:cat {tmp_path / 'reply.txt'}"])
    assert summary.proposers["model"]["ok"] >= 1


def test_a_model_is_told_the_train_values_and_a_miss_in_each_band(tuned, tmp_path):
    menus = gemms(tmp_path)
    menus.menus[0].problem["M"] = 123_456  # A test shape.
    task = make_task(replace(menus, device={"name": "Z9", "sm_count": 132}, guessed={"sm_count"}))
    sizes = [menu.problem["M"] for menu in task.train]
    assert f"- 'M': {min(sizes)} to {max(sizes)}," in task.description
    assert "BLOCK_SIZE_M,BLOCK_SIZE_N,BLOCK_SIZE_K,num_stages\n16,64,64,2\n" in task.description
    assert "The device: name Z9." in task.description
    assert "123456" not in task.description
    misses = records(tuned.folder)[0].evaluation.insights
    assert sorted(misses) == [f"worst shape in band {n}" for n in range(1, 6)]


def test_a_miss_names_the_fastest_config_and_the_fastest_that_differs_in_one_knob():
    configs = [{"a": a, "b": b} for a in (1, 2) for b in (1, 2)]
    menu = Menu({"n": 5}, configs, [8, 4, 5, 2], "train", "")
    assert _miss(menu, 0).endswith(
        "a=1 b=1 (8 ms); 4.00 times as fast with a=2 b=2; 2.00 times as fast with b=2"
    )
    assert _miss(menu, 1).endswith("(4 ms); 2.00 times as fast with a=2")
    assert _miss(menu, 3).endswith("(2 ms), the fastest")


@pytest.mark.parametrize("name", ["gemm", "attention", "pallas-gemm"])
def test_a_model_is_told_what_an_embedded_kernels_knobs_do(name):
    menus = load_menus(name)
    about = description(menus, menus.menus[:1], 150).partition("The kernel is")[2].partition("The device")[0]
    assert all(f"`{knob}`" in about for knob in menus.config_columns if not knob.startswith("num_"))
