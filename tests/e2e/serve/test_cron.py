"""Cron expressions, against Quartz itself and croniter."""

import random
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from croniter import croniter

START = datetime(2024, 1, 28, 22, 58, 57, tzinfo=UTC)
COUNT = 12


def times(rowferry, expression, start=START, zone="UTC", count=COUNT):
    result = rowferry.command(
        "cron", expression, "--zone", zone, "--from", str(start), "--count", str(count), expect=None
    )
    return result.lines if result.status == 0 else "bad"


def seconds(lines):
    return lines if lines == "bad" else [int(datetime.fromisoformat(line).timestamp()) for line in lines]


def field(dice, low, high, wraps):
    a, b = dice.sample(range(low, high + 1), 2)
    a, b = (a, b) if wraps else sorted((a, b))
    step = dice.randint(2, 5)
    return dice.choice(
        ["*", f"{a}", f"{a},{b}", f"{a}-{b}", f"*/{step}", f"{a}-{b}/{step}", f"{a}/{step}" if wraps else "*"]
    )


def test_quartz_agrees(rowferry, java):
    dice = random.Random(1)
    days = [
        "L ?",
        "L-3 ?",
        "LW ?",
        "L-2W ?",
        "15W ?",
        "1W ?",
        "? 6L",
        "? 6#3",
        "? 2#5",
        "? L",
        "? fri-mon",
        "? MON,WED",
    ]
    expressions = [f"0 0 1 {day.replace(' ', ' * ')}" for day in days]
    expressions += [
        "0 0 0 29 FEB ?",
        "0 0 22-2 1 NOV-FEB ? 2025-2026",
        "/20 * * * * ?",
        "0 0 0 30 2 ?",
        "0 0 1 * * ? *",
    ]
    expressions += [
        "* * * * * *",
        "0 0 0 ? * ?",
        "0 0 0 ? * 0",
        "60 * * * * ?",
        "0 0 0 ? * 2#6",
        "0 0 0 32 * ?",
        "0 0 0 ? * 1,6L",
    ]
    for _ in range(80):
        day, weekday = dice.choice([(field(dice, 1, 31, True), "?"), ("?", field(dice, 1, 7, True))])
        clock = [field(dice, 0, high, True) for high in (59, 59, 23)]
        expressions.append(" ".join([*clock, day, field(dice, 1, 12, True), weekday]))
    command = [*java("2.2.0"), Path(__file__).with_name("Quartz.java"), str(int(START.timestamp())), str(COUNT)]
    answers = subprocess.run(command, input="\n".join(expressions), capture_output=True, text=True, check=True).stdout
    for expression, answer in zip(expressions, answers.splitlines(), strict=True):
        expected = answer if answer == "bad" else [int(word) for word in answer.split()]
        assert seconds(times(rowferry, expression)) == expected, expression


def test_croniter_agrees(rowferry):
    dice = random.Random(2)
    expressions = ["@daily", "@weekly", "0 0 13 * fri", "0 0 * jan,jul 7", "0 9 * * mon-fri", "0 0 * * 5-7"]
    for _ in range(60):
        ranges = [(0, 59), (0, 23), (1, 28), (1, 12), (0, 6)]
        expressions.append(" ".join(field(dice, low, high, False) for low, high in ranges))
    for expression in expressions:
        theirs = croniter(expression, START, implement_cron_bug=True)
        assert seconds(times(rowferry, expression)) == [int(theirs.get_next()) for _ in range(COUNT)], expression


@pytest.mark.parametrize(
    ("expression", "start", "expected"),
    [
        ("30 2 * * *", "03-09 12:00", ["03-10 03:00:00-04", "03-11 02:30:00-04"]),
        ("15,45 2,3 * * *", "03-10 00:00", ["03-10 03:00:00-04", "03-10 03:15:00-04", "03-10 03:45:00-04"]),
        ("30 1 * * *", "11-02 12:00", ["11-03 01:30:00-04", "11-04 01:30:00-05"]),
        ("0 */30 * * * ?", "11-03 01:10", ["11-03 01:30:00-04", "11-03 01:00:00-05", "11-03 01:30:00-05"]),
        ("30 * * * *", "03-10 01:00", ["03-10 01:30:00-05", "03-10 03:30:00-04"]),
        ("0 0 12 1 1,7 ?", "01-02 00:00", ["07-01 12:00:00-04"]),
    ],
)
def test_changes_of_the_clock(rowferry, expression, start, expected):
    found = times(rowferry, expression, f"2024-{start}", "America/New_York", len(expected))
    assert found == [f"2024-{time}:00" for time in expected]


@pytest.mark.parametrize(
    "expression", ["", "* * * *", "0 0 ? * *", "5-1 * * * *", "*/0 * * * *", "1,,2 * * * *", "0 " * 8]
)
def test_a_bad_expression_is_refused(rowferry, expression):
    assert times(rowferry, expression) == "bad"
