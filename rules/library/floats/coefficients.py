"""Derives the constants of the elementary functions: `python3 coefficients.py > coefficients.rules`. Needs mpmath."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

Real = Any


@dataclass
class Format:
    name: str
    digits: int
    exponent_bits: int

    def round(self, x: Real, direction: str = "n") -> Real:
        return mp.fadd(x, 0, prec=self.digits, rounding=direction)

    def spell(self, x: Real) -> str:
        x = self.round(x)
        if self.digits <= 53:
            return str(mp.nstr(x, 9 if self.digits == 24 else 17, min_fixed=-3))
        fraction, exponent = mp.frexp(abs(x))
        bits = (x < 0) << 127 | (exponent + 16382) << 112 | int(mp.ldexp(fraction, 113)) - 2**112
        return f"quad({bits >> 64:#018x}, {bits % 2**64:#018x})"


FORMATS = [Format("f32", 24, 8), Format("f64", 53, 11), Format("_", 113, 15)]


def listed(items: list[str], indent: str) -> str:
    text = " ".join(item.replace(" ", "~") + "," for item in items)
    return f"\n{indent}".join(textwrap.wrap(text, 118 - len(indent), break_on_hyphens=False)).replace("~", " ")[:-1]


def define(name: str, comment: str, numbers: Callable[[Format], list[Real]]) -> None:
    print(f"\n# {comment}\nlet {name}(T) = match T {{")
    for form in FORMATS:
        print(f"  {form.name:3} => [{listed([form.spell(x) for x in numbers(form)], ' ' * 10)}],")
    print("}")


def constant(name: str, comment: str, value: Real, parts: int = 2) -> None:
    """Each part is rounded down, so that all are positive and an infinity times their sum stays one."""

    def split(form: Format) -> list[Real]:
        found: list[Real] = []
        for _ in range(parts):
            found.append(form.round(value - mp.fsum(found), "d"))
        return found

    define(name, comment, split)


def series(name: str, comment: str, f: Callable[[Real], Real], low: float, high: float, weight: float) -> None:
    """The shortest Chebyshev fit whose error, times `weight`, is below a sixteenth of the last place."""

    def fit(form: Format) -> list[Real]:
        # `pow` multiplies the logarithm's error by up to the greatest exponent.
        spare = form.exponent_bits if name == "atanh_series" else 3
        fits = (mp.chebyfit(f, [low, high], terms, error=True) for terms in count(form.digits // 12))
        best = next(terms for terms, error in fits if error * weight < mp.ldexp(1, -form.digits - spare))
        return list(reversed(best))

    define(name, comment, fit)


def odd_tail(f: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def main() -> None:
    mp.mp.prec = 500
    tiny = 1e-20
    print("# Written by coefficients.py. A constant is the sum of its parts; a series has its lowest term first.\n")
    print("let quad(high, low) = bitcast(pair(low: i64, high: i64)): f128")
    constant("ln_2", "ln 2", mp.log(2))
    constant("log10_2", "log10 2", mp.log10(2))
    constant("log2_e", "log2 e", 1 / mp.log(2))
    constant("log2_10", "log2 10", mp.log(10, 2))
    constant("one_third", "1/3", mp.mpf(1) / 3)
    constant("half_pi", "pi/2", mp.pi / 2, 3)
    constant("two_over_pi", "2/pi", 2 / mp.pi, 1)
    series("exp2_series", "2^x = 1 + x ln 2 + x^2 P(x)", lambda x: (2**x - 1 - x * mp.ln2) / x**2, -0.501, 0.502, 0.36)
    atanh_tail = odd_tail(mp.atanh)
    series(
        "atanh_series",
        "atanh x = x + x^3/3 + x^5 P(x^2)",
        lambda z: (3 * atanh_tail(z) - 1) / (3 * z),
        tiny,
        0.03,
        9e-4,
    )
    series(
        "cos_series",
        "cos x = 1 - x^2/2 + x^4 P(x^2)",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        tiny,
        0.65,
        0.6,
    )
    for name, high in ("sin", 0.65), ("atan", 1.0), ("sinh", 1.0), ("tanh", 0.4):
        series(f"{name}_series", f"{name} x = x + x^3 P(x^2)", odd_tail(getattr(mp, name)), tiny, high, high)

    mp.mp.prec = 20_000
    digits = [int(mp.ldexp(2 / mp.pi, 64 * (n - 1))) % 2**64 for n in range(264)]
    print("\n# 2/pi in base 2^64, with two digits before the point.")
    print(f"let two_over_pi_digits = [\n  {listed([f'{digit:#018x}' for digit in digits], '  ')},\n]")


if __name__ == "__main__":
    main()
