import gzip
import io
import json
import zipfile
from fractions import Fraction

import numpy as np
import pytest
from tests.tensor.schemes import IMAGINARY, changed, over, published, same, strassen

from aeaccel import InputError
from aeaccel_tensor.formats import check, entries, pick, read, write
from aeaccel_tensor.formats.expressions import number
from aeaccel_tensor.scheme import Ring, gaussian, make, reciprocal
from aeaccel_tensor.transforms import mod2, naive, sandwich
from aeaccel_tensor.verify import is_exact

SAMPLES = {
    "alphatensor_f2_square_subset.npz": ["2 2 2 7 Z2", "3 3 3 23 Z2", "4 4 4 47 Z2", "5 5 5 96 Z2"],
    "alphatensor_r_square_subset.npz": ["2 2 2 7 Z", "3 3 3 23 Z", "4 4 4 49 Z", "5 5 5 98 Z"],
    "benson_smirnov336-40-960.txt": ["3 3 6 40 Q"],
    "gpl/245-33-mod0.exp": ["2 4 5 33 Z"],
    "gpl/444-47-mod2.exp": ["4 4 4 47 Z2"],
    "gpl/555m93_lifted.txt": ["5 5 5 93 Z"],
    "lille_4x4x4_tensor.mpl": ["4 4 4 48 Q"],
    "perminov_2x4x5_m33_ZT.json": ["2 4 5 33 Z"],
    "perminov_2x4x5_m33_ZT.m": ["2 4 5 33 Z"],
    "plinopt_4x4x4_48_rational_L.sms": ["4 4 4 48 Q"],
}


def verified(path, tmp_path):
    """Each scheme in the file is exact, and no longer so once it is saved with one coefficient changed."""
    rng, found = np.random.default_rng(0), []
    for entry in entries(path):
        verdict = check(entry)
        assert verdict.cause is None
        write(changed(verdict.scheme, rng), tmp_path / "changed.json")
        assert "coefficient of" in check(pick(tmp_path / "changed.json")).cause
        found.append(" ".join(map(str, [*verdict.scheme.shape, verdict.scheme.rank, verdict.scheme.ring])))
    return found


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_sample_verifies_and_fails_when_changed(sample, tmp_path):
    assert verified(published("samples", sample), tmp_path) == SAMPLES[sample]


def test_alphaevolves_15_schemes_verify_and_fail_when_changed(tmp_path):
    found = verified(published("alphaevolve_decompositions.npz"), tmp_path)
    assert len(found) == 15
    assert {"4 4 4 48 C", "3 4 7 63 C", "2 4 5 32 Q"} <= set(found)


@pytest.mark.parametrize("suffix", [".json", ".npz", ".exp"])
@pytest.mark.parametrize("ring", Ring)
def test_writing_loses_nothing(ring, suffix, tmp_path):
    write(over(ring), tmp_path / f"x{suffix}")
    assert same(read(tmp_path / f"x{suffix}"), over(ring))
    assert [path.name for path in tmp_path.iterdir()] == [f"x{suffix}"]


@pytest.mark.parametrize("suffix", [".json", ".npz", ".exp"])
def test_random_coefficients_and_wide_shapes_survive(suffix, tmp_path):
    rng = np.random.default_rng(0)
    pools = [[0, 1, -1, 11, -21], [0, 2**70 + 1], [0, Fraction(-1, 8)], [0, IMAGINARY / 2, 1 - IMAGINARY]]
    for pool in [*pools, [0, Fraction(1, 10**40), gaussian(Fraction(-1, 3), Fraction(-5, 7)), -IMAGINARY]]:
        sides = ((3, 1, 11), (3, 11, 12), (3, 12, 1))
        factors = [rng.choice(np.array(pool, object), size) for size in sides]
        factors[1][0, -1, -1], factors[0][1] = 1, 0
        write(make(*factors), tmp_path / f"x{suffix}")
        assert same(read(tmp_path / f"x{suffix}"), make(*factors))


def test_written_files_have_the_layout_that_other_tools_expect(tmp_path):
    halves = sandwich(strassen(), [[2, 0], [0, 1]], np.eye(2), np.eye(2))
    for suffix in ("json", "npz"):
        write(halves, tmp_path / f"x.{suffix}")
    fields = json.loads((tmp_path / "x.json").read_text())
    assert (fields["n"], fields["m"], fields["z2"], fields["w"][0]) == ([2, 2, 2], 7, False, ["1/2", 0, 0, 1])
    with np.load(tmp_path / "x.npz") as arrays:
        assert arrays["2x2x2_7_w"][:, 0].tolist() == [0.5, 0, 0, 1]
    write(strassen(), tmp_path / "x.exp")
    assert (tmp_path / "x.exp").read_text().splitlines()[1] == "(a21+a22)*(b11)*(c12-c22)"


def braces(scheme):
    products = [[factor.tolist() for factor in product] for product in zip(*scheme.factors, strict=True)]
    return str(products).replace("[", "{").replace("]", "}").replace("}}},", "}}},\n")


def maple(scheme):
    def triad(product):
        return ", ".join(f"Matrix({len(x)}, {len(x.T)}, {x.tolist()})" for x in product)

    triads = ", ".join(f"Triad([{triad(product)}])" for product in zip(*scheme.factors, strict=True))
    return f"A:=Matrix(2, 3, [[A_1_1]]):\nTensor:=TriadSet([{triads}]):\nmap(expand,A.B);\n"


def rows(scheme):
    return [x.reshape(scheme.rank, -1) for x in (scheme.u, scheme.v, scheme.w.swapaxes(1, 2))]


def blocks(scheme):
    return "#\n".join("".join(" ".join(map(str, row)) + "\n" for row in x.T) for x in rows(scheme))


def dumped(suffix, tmp_path):
    scheme = over(Ring.Z)
    if suffix in (".json", ".exp"):
        write(scheme, tmp_path / f"clean{suffix}")
        return (tmp_path / f"clean{suffix}").read_text()
    return {".m": braces, ".mpl": maple, ".txt": blocks}[suffix](scheme)


TEXT_FORMATS = [".json", ".exp", ".m", ".mpl", ".txt"]


@pytest.mark.parametrize("suffix", TEXT_FORMATS)
def test_text_as_windows_saves_it_and_gzipped(suffix, tmp_path):
    data = ("\ufeff\n" + dumped(suffix, tmp_path).replace("\n", " \r\n\r\n")).encode()
    (tmp_path / f"X{suffix.upper()}").write_bytes(data)
    (tmp_path / f"x{suffix}.gz").write_bytes(gzip.compress(data))
    assert same(read(tmp_path / f"X{suffix.upper()}"), over(Ring.Z))
    assert same(read(tmp_path / f"x{suffix}.gz"), over(Ring.Z))


@pytest.mark.parametrize("suffix", [*TEXT_FORMATS, ".npz"])
def test_a_damaged_file_gives_a_verdict_or_an_error_that_names_it(suffix, tmp_path):
    path, rng = tmp_path / f"x{suffix}", np.random.default_rng(0)
    if suffix == ".npz":
        write(over(Ring.Q), path)
    clean = path.read_bytes() if suffix == ".npz" else dumped(suffix, tmp_path).encode()
    refused = 0
    for _ in range(100):
        start = rng.integers(len(clean))
        junk = bytes(rng.choice(list(b'0129-/.,e()[]{}"*a \n'), rng.integers(3)).tolist())
        path.write_bytes(clean[:start] + junk + clean[start + rng.integers(4) :])
        try:
            refused += check(pick(path)).cause is not None
        except InputError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 40


def test_sms_is_three_files(tmp_path):
    u, v, w = rows(over(Ring.Z))
    for letter, x in zip("LRP", (u, v, w.T), strict=True):
        lines = [f"{i + 1} {j + 1} {x[i, j]}\n" for i, j in np.argwhere(x)]
        (tmp_path / f"LRP_{letter}.sms").write_text(f"# x\n{len(x)} {len(x.T)} R\n{''.join(lines)}0 0 0\n")
    assert same(read(tmp_path / "LRP_L.sms"), over(Ring.Z))
    (tmp_path / "LRP_P.sms").unlink()
    with pytest.raises(InputError, match=r"LRP_P\.sms: No such file"):
        read(tmp_path / "LRP_L.sms")


def test_reduced_additions_are_expanded(tmp_path):
    def sums(*lists):
        return [[{"index": index, "value": value} for index, value in terms] for terms in lists]

    # With m1 = (a11 + a12) b11 and m2 = a12 (b21 - b11), c11 is m1 + m2 only if a12 b11 cancels.
    fields = {"n": [1, 2, 1], "m": 2, "z2": False}
    fields |= {"u_fresh": sums([(0, 1), (1, 1)]), "u": sums([(2, 1)], [(1, 1)])}
    fields |= {"v_fresh": sums([(0, 1), (1, -1)]), "v": sums([(0, 1)], [(2, -1)])}
    fields |= {"w_fresh": [], "w": sums([(0, 1), (1, 1)])}
    (tmp_path / "x_f2_reduced.json").write_text(json.dumps(fields))
    scheme = read(tmp_path / "x_f2_reduced.json")
    assert is_exact(scheme)
    assert (scheme.ring, scheme.v.ravel().tolist()) == (Ring.Z, [1, 0, -1, 1])


@pytest.mark.parametrize(
    "line",
    [
        "a11*b11*c11",
        "-(a11) (2 b11) (-c11/2)",
        "(-3*(a11 - 2*a11))*(b11)*(c11)/3,",
        "(A_1_1)\u00d7(\u2212B[1, 1])\u00d7(\u2212C1_1) # a note",
        "(0.2*a11)*((2+I)*b11)*((2-I)*c11)",
    ],
)
def test_products_as_other_programs_write_them(line, tmp_path):
    (tmp_path / "x.txt").write_text(f"# one product\n{line}\n", "utf-8")
    assert is_exact(read(tmp_path / "x.txt"))


def test_a_random_expression_has_the_value_that_exact_arithmetic_gives():
    rng = np.random.default_rng(0)

    def expression(depth):
        if not depth:
            top = int(rng.integers(1, 400))
            atoms = [(f"{top}", top), (f"{top / 100}", Fraction(top, 100)), ("I", IMAGINARY)]
            return atoms[rng.integers(3)]
        (left, x), (right, y) = expression(rng.integers(depth)), expression(depth - 1)
        forms = [(f"{left} + {right}", x + y), (f"{left}-({right})", x - y), (f"-({left})*({right})", -x * y)]
        forms += [(f"({left}) / ({right})", x * reciprocal(y))] if y else []
        return forms[rng.integers(len(forms))]

    for text, value in (expression(4) for _ in range(300)):
        assert number(text) == value, text


def test_decimals_are_exact():
    assert [number(text) for text in ("0.333", "-1.5e-1", "2.0")] == [
        Fraction(333, 1000),
        Fraction(-3, 20),
        2,
    ]


ONE = '"v": [[1]], "w": [[1]]}'
BAD = [
    ("x.exp", "a11*b11*c11\n\na11*b11", "line 3: expected a product of three"),
    ("x.exp", "a111*b11*c11", "where its row ends"),
    ("x.exp", "a01*b11*c11", "count from 1"),
    ("x.exp", "(a11+b11)*b11*c11", "just one of the matrices"),
    ("x.exp", "a11*b11*c11+a12*b21*c11", "just one of the matrices"),
    ("x.exp", "a11*a12*b11*c11", "both hold entries of a"),
    ("x.exp", "a11*b11*c11/0", "other than zero"),
    ("x.exp", "a1_999*b11*c11", "too large"),
    ("x.exp", "1e999999999*a11*b11*c11", "limit of 1000 digits"),
    ("x.exp", "1e999*" * 999 + "a11*b11*c11", "limit of 1000 digits"),
    ("x.exp", "(" * 9999, "nested"),
    ("x-mod3.exp", "a11*b11*c11", "says mod 3"),
    ("x.m", "{{{{__import__('os')}}, {{1}}, {{1}}}}", "product 1, row 1: unexpected '_'"),
    ("x.m", "{" * 99999, "nested"),
    ("x.mpl", "TriadSet([Triad([Matrix(1,2,[[1]]), Matrix(1,1,[[1]]), Matrix(1,1,[[1]])])]):", "declares"),
    ("x.json", '{\n"u": [[1]]\n' + ONE, "line 3"),
    ("x.json", '{"u": [[NaN]], ' + ONE, '"u", row 1: nan is not a number'),
    ("x.json", '{"u": [[true]], ' + ONE, "not a number"),
    ("x.json", '{"u": [[1, 0]], ' + ONE, "fit no shape"),
    ("x.json", '{"u": [[1], [1]], ' + ONE, "2, 1 and 1 products"),
    ("x.json", '{"u": [[' + "9" * 9999 + "]], " + ONE, "limit of 1000 digits"),
    ("x.json", '{"z2": "no", "u": [[1]], ' + ONE, "true or false"),
    ("x.json", '{"m": 2, "u": [[1]], ' + ONE, "rank is 1, not 2"),
    ("x.json", '{"n": [2, 2, 2], "u": [[1]], ' + ONE, "shape is 1x1x1, not 2x2x2"),
    ("x.txt", "1 0\n#\n1\n#\n1", "line 3: 1 coefficients"),
    ("x.txt", " \n", "empty"),
    ("x_L.sms", "999999 999999 R\n0 0 0", "limit of"),
    ("x_L.sms", "1 1 R\n1 2 1\n0 0 0", "line 2: entry 1 2 is outside"),
    ("x_L.sms", "1 1 R\n1 1 1\n1 1 1\n0 0 0", "twice"),
    ("x_L.sms", "1 1 R\n1 1 1\n", "cut short"),
    ("x.npz", "text", "not a readable npz"),
    ("x.pkl", "text", "not a scheme format"),
]


@pytest.mark.parametrize(("file", "text", "cause"), BAD, ids=[cause for *_, cause in BAD])
def test_bad_input_names_the_file_and_the_cause(file, text, cause, tmp_path):
    (tmp_path / file).write_text(text)
    with pytest.raises(InputError, match=cause) as caught:
        read(tmp_path / file)
    assert file in str(caught.value)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickled_member_is_never_loaded_and_the_others_stay_readable(tmp_path):
    path, stack = tmp_path / "x.npz", [x.reshape(7, 4).T for x in strassen().factors]
    np.savez(path, **{"2,2,2": stack, "2,2,3": np.array([Touches(tmp_path / "ran")]), "loss": 0.0})
    assert same(read(path, shape=(2, 2, 2)), strassen())
    with pytest.raises(InputError, match="pickled"):
        read(path, key="2,2,3")
    with pytest.raises(InputError, match="holds 2 schemes"):
        read(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("sizes", "cause"), [((3, 10**6, 10**6), "limit of"), ((3, 100, 100), "shorter")])
def test_an_npz_header_cannot_ask_for_memory(sizes, cause, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<i8", "fortran_order": False, "shape": sizes})
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("2,2,2.npy", header.getvalue())
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "x.npz")


def test_npz_text_that_is_not_unicode_is_refused(tmp_path):
    np.savez(tmp_path / "x.npz", u=np.array([[2**31, 49]], np.uint32).view("U2"), v=[[1]], w=[[1]])
    with pytest.raises(InputError, match=r"u\.npy is damaged"):
        read(tmp_path / "x.npz")


def test_a_scheme_is_mod_2_only_where_something_says_so(tmp_path):
    write(mod2(strassen()), tmp_path / "marked.exp")
    bare = (tmp_path / "marked.exp").read_text().replace("(* mod 2 *)", "")
    for file in ("222-7-mod2.exp", "k1f2a.exp"):
        (tmp_path / file).write_text(bare)
    assert check(pick(tmp_path / "222-7-mod2.exp")).cause is None
    assert check(pick(tmp_path / "k1f2a.exp"), ring=Ring.Z2).cause is None
    assert "holds mod 2" in check(pick(tmp_path / "k1f2a.exp")).cause
    assert "holds mod 2" in check(pick(tmp_path / "marked.exp"), ring=Ring.Q).cause


@pytest.mark.parametrize(
    ("file", "value", "cause"),
    [("x.csv", 1, "written as"), ("x-mod2.exp", 1, "says mod 2"), ("x.json", 10**1000, "limit of")],
    ids=["suffix", "name", "digits"],
)
def test_what_could_not_be_read_back_is_not_written(file, value, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        write(make([[[value]]], [[[1]]], [[[1]]]), tmp_path / file)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "x.json").mkdir()
    with pytest.raises(InputError, match="cannot write"):
        write(naive((1, 1, 1)), tmp_path / "x.json")
    assert [path.name for path in tmp_path.iterdir()] == ["x.json"]
