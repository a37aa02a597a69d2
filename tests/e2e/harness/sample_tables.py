"""Seeded Arrow tables with every type, the edges of each, and the patterns that run-length codings treat specially."""

import functools
import random
from decimal import Decimal

import pyarrow as pa

DAY = 86400


def integers(chance, rows, least, most):
    """Stretches of repeats, steps, slopes, outliers and noise."""
    values = [least, most, 0, most, least]
    while len(values) < rows:
        count, bits = chance.choice([1, 2, 3, 9, 11, 130, 513, 700]), chance.randrange(1, most.bit_length() + 1)
        start, step = chance.randint(max(least, -(2**bits)), min(most, 2**bits)), chance.randint(-300, 300)
        stretch = [
            lambda i, start=start: start,
            lambda i, start=start, step=step: start + i * step,
            lambda i, start=start, step=step: start + i * i * step,
            lambda i, start=start, bits=bits: start + chance.getrandbits(bits if chance.random() < 0.02 else 3),
            lambda i, bits=bits: chance.randint(-(2**bits), 2**bits),
        ][chance.randrange(5)]
        values += [min(max(stretch(i), least), most) for i in range(count)]
    return values[:rows]


def with_nulls(chance, values):
    """Stretches with none, a few, and nothing else. The first values, which are the edges, stay."""
    share, result = 0, []
    for index, value in enumerate(values):
        share = chance.choice([0, 0, 0.1, 0.5, 1]) if index % 400 == 10 else share
        result.append(None if chance.random() < share else value)
    return result


def decimals(chance, rows, precision, scale):
    return [Decimal(f"{units}e-{scale}") for units in integers(chance, rows, 1 - 10**precision, 10**precision - 1)]


def texts(chance, rows, distinct):
    edges = ["", "\0", 'a"b\\\n', "杭州😀", "z" * 3000]
    return edges + [f"{chance.randrange(distinct)}é" * chance.choice([1, 9]) for _ in range(rows - len(edges))]


@functools.cache
def flat_table(form, rows=3000):
    chance = random.Random(6)
    reals = [float("nan"), float("inf"), float("-inf"), -0.0, 2.0**-149]
    # ORC cannot hold the last second of 1969 with a fraction.
    nanos = [n if not -(10**9) < n < 0 else 0 for n in integers(chance, rows, -(2**62), 2**62)]
    columns = {
        "flag": (pa.bool_(), [n % 2 == 0 for n in integers(chance, rows, -128, 127)]),
        **{
            f"i{n}": (getattr(pa, f"int{n}")(), integers(chance, rows, -(2 ** (n - 1)), 2 ** (n - 1) - 1))
            for n in (8, 16, 32, 64)
        },
        "single": (pa.float32(), reals + [chance.random() * 1e3 for _ in range(rows - len(reals))]),
        "double": (pa.float64(), reals + [chance.gauss(0, 1e9) for _ in range(rows - len(reals))]),
        **{
            f"d{p}": (pa.decimal128(p, s), decimals(chance, rows, p, s))
            for p, s in [(9, 2), (18, 18), (20, 0), (38, 10)]
        },
        "few": (pa.string(), texts(chance, rows, 7)),
        "many": (pa.string(), texts(chance, rows, 10**9)),
        "octets": (pa.binary(), [chance.randbytes(chance.randrange(9)) for _ in range(rows)]),
        "day": (pa.date32(), integers(chance, rows, -719162, 2932896)),
        "nanos": (pa.timestamp("ns"), nanos),
        "instant": (pa.timestamp("ns", "UTC"), nanos),
        "nothing": (pa.string(), [None] * rows),
    }
    if form == "parquet":
        columns |= {
            **{f"u{n}": (getattr(pa, f"uint{n}")(), integers(chance, rows, 0, 2**n - 1)) for n in (8, 16, 32, 64)},
            "d65": (pa.decimal256(65, 30), decimals(chance, rows, 65, 30)),
            "fixed": (pa.binary(3), [chance.randbytes(3) for _ in range(rows)]),
            "millis": (pa.timestamp("ms"), integers(chance, rows, -719162 * DAY * 1000, 2932896 * DAY * 1000)),
            "micros": (pa.timestamp("us", "UTC"), integers(chance, rows, -719162 * DAY * 10**6, 2932896 * DAY * 10**6)),
            "time_ms": (pa.time32("ms"), integers(chance, rows, 0, DAY * 1000 - 1)),
            "time_ns": (pa.time64("ns"), integers(chance, rows, 0, DAY * 10**9 - 1)),
        }
    return pa.table({name: pa.array(with_nulls(chance, values), kind) for name, (kind, values) in columns.items()})


def nested_value(chance, kind):
    if chance.random() < 0.15:
        return None
    if pa.types.is_struct(kind):
        return {field.name: nested_value(chance, field.type) for field in kind}
    if pa.types.is_map(kind):
        keys = [i if pa.types.is_integer(kind.key_type) else f'k"{i}' for i in range(chance.randrange(3))]
        return [(key, nested_value(chance, kind.item_type)) for key in keys]
    if pa.types.is_list(kind):
        return [nested_value(chance, kind.value_type) for _ in range(chance.randrange(4))]
    number = chance.randrange(1000)
    return {pa.string(): f"é{number}", pa.binary(): b"\xff", pa.bool_(): number < 500}.get(kind, number)


@functools.cache
def nested_table(rows=1500):
    chance = random.Random(7)
    point = pa.struct({"x": pa.decimal128(30, 2), "on": pa.date32(), "tags": pa.list_(pa.string()), "b": pa.binary()})
    kinds = {
        "id": pa.int64(),
        "lists": pa.list_(pa.list_(pa.bool_())),
        "point": point,
        "by_name": pa.map_(pa.string(), pa.list_(point)),
        "by_number": pa.map_(pa.int32(), pa.map_(pa.string(), pa.int16())),
    }
    return pa.table({name: pa.array([nested_value(chance, k) for _ in range(rows)], k) for name, k in kinds.items()})
