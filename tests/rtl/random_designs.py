"""Seeded modules that mix every kind of operator, with odd widths, signs, slices and constants."""

import random


def random_module(seed, name="mixed", statements=7):
    rng = random.Random(seed)
    width = rng.choice((3, 4, 6, 8))
    words = {n: rng.choice((width, width, width, rng.randint(2, 9))) for n in "abcd"}
    ports = [f"input {rng.choice(('', '', 'signed'))} [{w - 1}:0] {n}" for n, w in words.items()]
    body = []

    def word():
        n = rng.choice([*"aabb", *words])
        high = rng.randrange(words[n])
        odd = (f"~{n}", f"{n}[{high}:{rng.randint(0, high)}]", f"$signed({n})", f"({n} << {high})", "e")
        return rng.choice((n, n, n, n, n, str(rng.choice((0, 1, 1, 2, 5, 13, -1))), rng.choice(odd)))

    def condition():
        ordering = f"{word()} {rng.choice(('<', '<=', '>', '>=', '==', '!='))} {word()}"
        return rng.choice(("e", "!e", f"s[{rng.randrange(3)}]", f"s == {rng.randrange(8)}", "a[1]", ordering))

    def value(depth):
        if depth <= 0:
            return word()
        x, y = value(depth - rng.randint(1, 2)), value(depth - rng.randint(1, 2))
        forms = [f"{x} {op} {y}" for op in "+++---*&|^<"]
        forms += [f"{x} {op} {rng.choice(('s', 'b', 'c[1:0]'))}" for op in ("<<", ">>", ">>>")]
        forms += [f"{condition()} ? {x} : {y}"] * 4 + [f"-({x})", f"{{{width}{{e}}}} & {x}"]
        return f"({rng.choice([*forms, rng.choice(('a / b', 'a % b'))])})"

    for index in range(statements):
        n, size = f"w{index}", rng.choice((width, width, width + 1, 2 * width, 1, 2))
        declared = f"reg {rng.choice(('', '', 'signed'))} [{size - 1}:0] {n}"
        if index == statements - 1 or rng.random() < 0.6:
            ports.append(f"output {declared}")
        else:
            body.append(f"{declared};")
        if rng.random() < 0.5:
            arms = "".join(
                f"{at}: {n} = {value(rng.randint(0, 2))}; " for at in rng.sample(range(8), rng.randint(2, 7))
            )
            body.append(f"always @* case (s) {arms}default: {n} = {value(1)}; endcase")
        else:
            body.append(f"always @* {n} = {value(3)};")
        words[n] = size
    return "\n".join([f"module {name}(input e, input [2:0] s, {', '.join(ports)});", *body, "endmodule", ""])
