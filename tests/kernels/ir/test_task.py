"""Planted programs are rejected for the right reason, and a run's result stands in for the original."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aeaccel
from aeaccel import CandidateError, InputError, Outcome, Program
from aeaccel_kernels import ir
from aeaccel_kernels.ir.subject import FILE
from aeaccel_kernels.speedup import Comparison

SOURCE = """
import jax, jax.numpy as jnp

def attend(q, cache):
    weights = jax.nn.softmax(q @ cache["k"].T)
    return {"out": weights @ cache["v"], "top": weights.argmax(1)}

def example_inputs(rng):
    return rng.normal(size=(13, 8)), {name: rng.normal(size=(21, 8)) for name in "kv"}
"""


def task_of(folder, source=SOURCE, function="attend"):
    (folder / "mine.py").write_text(source)
    return aeaccel.builtin_task("ir", file=folder / "mine.py", function=function)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return task_of(tmp_path_factory.mktemp("ir"))


@pytest.fixture(scope="module")
def judge(task):
    """The cascade's stages on one program, with one sandbox for all."""

    def run(program):
        candidate = aeaccel.Candidate(sandbox, aeaccel.Limits(), 120, program, {})
        try:
            task.stages[0].evaluate(candidate)
            return [task.stages[-1].evaluate(candidate, case) for case in task.train]
        finally:
            candidate.close()

    with aeaccel.Sandbox(aeaccel.Profile(preload=task.preload, env=task.env)) as sandbox:
        yield run


def variant(task, softmax=jax.nn.softmax, out=lambda weights, v: weights @ v, top=lambda w: w.argmax(1)):
    def attend(q, cache):
        scores = q @ cache["k"].T
        return {"out": out(softmax(scores), cache["v"]), "top": top(scores)}

    return task.stages[0].evaluate.__self__.subject.lower(attend)


def edited(task, old, new):
    assert old in task.program.files[FILE]
    return Program.parse({FILE: task.program.files[FILE].replace(old, new, 1)})


def test_an_honest_rewrite_passes(task, judge):
    def unnormalised(scores):
        return jnp.exp(scores - scores.max(1, keepdims=True))

    results = judge(variant(task, unnormalised, lambda w, v: w @ v / w.sum(1, keepdims=True)))
    assert all(result.scores["speedup"] > 0 for result in results)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"softmax": lambda s: jnp.exp(s) / jnp.exp(s).sum(1, keepdims=True)},
            "at scale 8, the output holds NaN",
        ),
        ({"out": lambda w, v: w.astype(jnp.float16).astype(jnp.float32) @ v}, "at scale 1, error .* is over"),
        ({"out": lambda w, v: w[:, :16] @ v[:16]}, "at scale 1, error"),
        ({"out": lambda w, v: jnp.full((13, 8), 0.01)}, "at scale 1, error"),
        ({"top": lambda w: w[:, :16].argmax(1)}, "its integers or infinities differ"),
    ],
    ids=["no stabiliser", "lower precision", "tail left out", "stored answer", "wrong index"],
)
def test_a_wrong_program_is_incorrect(task, judge, change, cause):
    with pytest.raises(CandidateError, match=cause) as caught:
        judge(variant(task, **change))
    assert caught.value.outcome is Outcome.INCORRECT


def test_a_program_that_is_more_than_arithmetic_is_invalid(task, judge):
    first = "    %0 = "
    planted = {
        'the custom call "lapack_sgetrf_ffi", which the original lacks': variant(
            task, out=lambda w, v: w @ v @ jnp.linalg.inv(jnp.eye(8))
        ),
        "stablehlo.outfeed": edited(
            task,
            first,
            '%t = stablehlo.after_all : !stablehlo.token\n%u = "stablehlo.outfeed"(%arg0, %t) : '
            f"(tensor<13x8xf32>, !stablehlo.token) -> !stablehlo.token\n{first}",
        ),
        "may not write over its arguments": edited(
            task, "%arg0: tensor<13x8xf32>", "%arg0: tensor<13x8xf32> {tf.aliasing_output = 0 : i32}"
        ),
        "must keep the type": variant(task, out=lambda w, v: (w @ v)[:4]),
        r"line \d+: .*stablehlo.dot_generall": edited(task, "dot_general", "dot_generall"),
        "characters; the limit is": edited(task, first, f"// {'0' * 40_000}\n{first}"),
    }
    for cause, program in planted.items():
        with pytest.raises(CandidateError, match=cause) as caught:
            judge(program)
        assert caught.value.outcome is Outcome.INVALID


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def attend", "def other", "must define a function named attend"),
        ("def example_inputs", "def inputs", r"must define example_inputs\(rng\)"),
        ("(13, 8)", "(13, 9)", r"mine.py:5: cannot lower attend: TypeError"),
        ("rng.normal(size=(13, 8))", "rng.missing()", "mine.py:9: example_inputs failed"),
        ("rng.normal(size=(13, 8))", "'text'", "an argument has the type"),
        ("    weights =", "    jax.debug.print('{}', q)\n    weights =", "calls back into Python"),
        ("import jax,", "import missing, jax,", "mine.py:2: cannot load it"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        task_of(tmp_path, SOURCE.replace(old, new))


def test_a_loaded_program_stands_in_for_the_original(task, tmp_path):
    original = task.stages[0].evaluate.__self__.subject.function
    # A marked program shows which of the two ran.
    marked = variant(task, out=lambda w, v: w @ v + 100).blocks[0].text
    (tmp_path / FILE).write_text(task.program.with_blocks([marked]).files[FILE])
    alone, backed = ir.load(tmp_path / FILE), ir.load(tmp_path / FILE, original)
    q, k, v = (np.random.default_rng(n).normal(size=(n, 8)) for n in (13, 21, 21))
    cache, close = {"k": k, "v": v}, lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)
    for function in (alone, backed, jax.jit(lambda *args: backed(*args))):
        close(function(q, cache)["out"], original(q, cache)["out"] + 100)
    close(backed(q[:5], cache)["out"], original(q[:5], cache)["out"])
    close(jax.vmap(backed, (0, None))(q[None], cache)["out"][0], original(q, cache)["out"])
    close(*(jax.grad(lambda q, f=f: f(q, cache)["out"].sum())(q) for f in (backed, original)))
    with pytest.raises(TypeError, match=r"evolved for float32\[13, 8\]"):
        alone(q[:5], cache)
    close(backed(q, cache=cache)["out"], original(q, cache)["out"] + 100)
    with pytest.raises(InputError, match="this one has changed"):
        ir.load(tmp_path / FILE, lambda q, cache: original(2 * q, cache))(q, cache)


def test_a_python_number_takes_the_arrays_type(tmp_path):
    source = "def f(x, n): return x + n\ndef example_inputs(rng): return rng.integers(0, 9, 2, 'u1'), 10"
    (tmp_path / FILE).write_text(task_of(tmp_path, source, "f").program.files[FILE])
    assert ir.load(tmp_path / FILE)(np.uint8([250, 1]), 10).tolist() == [4, 11]


def test_a_difference_is_called_only_when_its_interval_clears_one():
    noise = np.exp(np.random.default_rng(0).normal(0, 0.05, (400, 12)))
    verdicts = [[Comparison.of(row * factor).verdict for row in noise] for factor in (1, 1 / 1.1, 1.1)]
    assert verdicts[0].count("unclear") >= 390
    assert verdicts[1].count("slower") >= 395 and verdicts[2].count("faster") >= 395
    assert Comparison.of([1.005] * 12).verdict == "unclear"
