"""Checks the elements' properties before the work.

gst-launch goes on with the default after a number that is out of range, or any mistake in a pad's property.
"""

import os
import re
from decimal import Decimal, InvalidOperation
from itertools import takewhile

from process import Failure, run

PROPERTY = re.compile(r"([\w:-]+)=(.*)", re.DOTALL)
ELEMENTS = ("smilestyle", "nonnegsynth", "smilepreview")


def check(words: list[str]) -> None:
    for element in set(words).intersection(ELEMENTS):
        known = _inspect(element)
        for start in (index + 1 for index, word in enumerate(words) if word == element):
            for match in filter(None, takewhile(bool, map(PROPERTY.fullmatch, words[start:]))):
                name, value = match[1].replace("_", "-"), match[2]
                if name not in known:
                    raise Failure(f'{element} has no property "{name}"')
                if expected := _expected(known[name], value):
                    raise Failure(f'{name} must be {expected}, not "{value}"')


def _inspect(element: str) -> dict[str, str]:
    """What gst-inspect says of each property's type. Those of pads are named as in render::xpos."""
    command = ["gst-inspect-1.0", "--no-colors", element]
    text = run("the plugin is not built or installed", command, os.environ | {"LC_ALL": "C"})[0]
    known = {}
    for section in re.split(r"^(?=  \w+ template: |\S)", text, flags=re.MULTILINE):
        prefix = ""
        if pad := re.match(r"  \w+ template: '(.*)'", section):
            prefix = f"{pad[1]}::"
            # GstPad's own, which is not listed.
            known[f"{prefix}offset"] = f"Integer64. Range: {-(2**63)} - {2**63 - 1} "
        for name, kind in re.findall(r"([\w-]+) *: .*\n +flags: .*\n(.*(?:\n +\(.*)*)", section):
            known[prefix + name] = kind
    return known


def _expected(kind: str, value: str) -> str | None:
    """What the value should have been, if it is wrong."""
    if limits := re.search(r"Range: *(\S+) - +(\S+)", kind):
        is_whole = "Integer" in kind
        try:
            number = int(value, 16 if "x" in value else 10) if is_whole else Decimal(value)
            if Decimal(limits[1]) <= number <= Decimal(limits[2]):
                return None
        except (ValueError, InvalidOperation):
            pass
        return f"a {'whole ' * is_whole}number in the range from {limits[1]} to {limits[2]}"
    choices = dict(re.findall(r"\((-?\d+)\): (\S+)", kind))
    if choices and value not in (*choices, *choices.values()):
        return f"one of {', '.join(choices.values())}"
    return None


def quoted(word: str) -> str:
    """gst-launch would read spaces, quotes and backslashes in a property's value as pipeline syntax."""
    match = PROPERTY.fullmatch(word)
    if not match or re.fullmatch(r'".*|[^\s\\"\']+', match[2]):
        return word
    return match[1] + '="' + re.sub(r'(["\\])', r"\\\1", match[2]) + '"'
