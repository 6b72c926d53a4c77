"""Writes a number as a spreadsheet shows it under a format code, such as `0%` or `d-mmm-yy`.

The codes are those of ECMA-376, part 1, 18.8.31. Names and separators are the English ones.
"""

import calendar
import datetime
import functools
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from openpyxl.utils.datetime import from_excel

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^]]*]|general|am/pm|a/p|e[-+]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL
)
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|\[(h+|m+|s+)]", re.IGNORECASE)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)  # Room for the largest float.


def displayed(number: float, code: str, epoch: datetime.datetime) -> str | float:
    """Returns the text that a cell shows, or the number itself if the code adds nothing to it.

    A number that the code hides, as accounting formats show zero by a dash, also stays a number.
    """
    if code.lower() in ("general", "@"):
        return number
    try:
        tokens, needs_sign = _section(number, code)
        if any(map(_DATE_PART.fullmatch, tokens)):
            text = _date(number, tokens, epoch)
        else:
            text = _number(abs(Decimal(str(number))), tokens).strip()
            text = f"-{text}" if needs_sign and re.search("[1-9]", text) else text
    except (ArithmeticError, LookupError, ValueError):  # A date out of range, or a broken code.
        return number
    return " ".join(text.split()) if any(map(str.isalnum, text)) else number


@functools.lru_cache(256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections[:3]  # A fourth is for text.


def _section(number: float, code: str) -> tuple[list[str], bool]:
    """Returns the part of the code that applies, and whether a minus sign must go before it."""
    sections = _sections(code)
    if _CONDITION.search(code):
        for tokens in sections:
            conditions = filter(None, map(_CONDITION.fullmatch, tokens))
            if all(_COMPARISONS[each[1]](number, float(each[2])) for each in conditions):
                return tokens, number < 0 and "-" not in map(_literal, tokens)
    place = 1 if number < 0 else 2 if number == 0 else 0
    if place < len(sections) and "@" not in sections[place]:
        return sections[place], False
    return sections[0], number < 0


def _literal(token: str) -> str:
    match token[0]:
        case '"':
            return token[1:-1]
        case "\\":
            return token[1:]
        case "[":  # A currency, as in [$€-407], or else a colour or a condition.
            return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
        case "_" | "*" | "@":  # Padding.
            return ""
    return token


def _number(value: Decimal, tokens: list[str]) -> str:
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(str(value) if t.lower() == "general" else _literal(t) for t in tokens)
    start, end = places[0] - (tokens[: places[0]][-1:] == ["."]), places[-1] + 1
    while end < len(tokens) and (tokens[end - 1] == "/" or tokens[end] in "/123456789"):
        end += 1  # A fraction's fixed denominator.
    body, after = tokens[start:end], tokens[end:]
    value = value.scaleb(2 * tokens.count("%"))
    while after[:1] == [","]:  # Each comma after the digits stands for a thousand.
        value, after = value.scaleb(-3), after[1:]

    if "/" in body:
        digits = _fraction(value, "".join(map(_literal, body)))
    elif marks := [place for place, token in enumerate(body) if token.lower() in ("e+", "e-")]:
        digits = _scientific(value, body[: marks[0]], body[marks[0]], len(body) - marks[0] - 1)
    else:
        digits = _fixed(value, body)
    return "".join([*map(_literal, tokens[:start]), digits, *map(_literal, after)])


def _fixed(value: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, decimals = tokens[:point], [token for token in tokens[point:] if token in _DIGITS]
    rounded = _ROUNDING.quantize(value, Decimal(1).scaleb(-len(decimals)))
    whole, _, fraction = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(before.count("0"))
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    if "," in before:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    else:  # The digits fill their places from the right, around any dashes and brackets.
        digits, shown = [*whole], []
        for token in reversed(before):
            shown.append((digits.pop() if digits else "") if token in _DIGITS else _literal(token))
        whole = "".join([*digits, *reversed(shown)])
    return f"{whole}.{fraction}" if point < len(tokens) else whole


def _scientific(value: Decimal, mantissa: list[str], mark: str, width: int) -> str:
    whole, _, decimals = "".join(mantissa).partition(".")
    exponent = Context(len(whole + decimals), ROUND_HALF_UP).plus(value).adjusted() if value else 0
    exponent -= exponent % max(len(whole), 1)
    sign = "-" if exponent < 0 else mark[1].strip("-")
    return f"{_fixed(value.scaleb(-exponent), mantissa)}{mark[0]}{sign}{abs(exponent):0{width}}"


def _fraction(value: Decimal, code: str) -> str:
    above, _, below = code.partition("/")
    if below.isdecimal() and int(below):
        numerator, denominator = round(value * int(below)), int(below)
    else:
        nearest = Fraction(value).limit_denominator(10 ** len(below) - 1)
        numerator, denominator = nearest.as_integer_ratio()
    whole, numerator = divmod(numerator, denominator) if " " in above else (0, numerator)
    return f"{whole or ''} {numerator}/{denominator}".lstrip() if numerator else str(whole)


def _date(serial: float, tokens: list[str], epoch: datetime.datetime) -> str:
    codes = [token.lower() for token in tokens]
    decimals = codes.count("0")
    seconds = round(serial * 86400, decimals)
    moment = from_excel(seconds / 86400, epoch)
    if isinstance(moment, datetime.time):
        moment = datetime.datetime.combine(epoch, moment)
    is_12_hour = "am/pm" in codes or "a/p" in codes
    fields = {
        "y": moment.year,
        "m": moment.month,
        "d": moment.day,
        "h": (moment.hour - 1) % 12 + 1 if is_12_hour else moment.hour,
        "s": moment.second,
    }
    names = {"m": calendar.month_name[moment.month], "d": calendar.day_name[moment.weekday()]}
    units = {i: code.strip("[")[0] for i, code in enumerate(codes) if _DATE_PART.fullmatch(code)}
    neighbours = ["", *units.values(), ""]
    subseconds = iter(f"{moment.microsecond:06}".ljust(decimals, "0"))

    shown = [next(subseconds) if token == "0" else _literal(token) for token in tokens]
    for order, (place, unit) in enumerate(units.items()):
        code = codes[place]
        if code.startswith("["):  # Elapsed time, which does not wrap around.
            elapsed = int(seconds // {"h": 3600, "m": 60, "s": 1}[unit])
            shown[place] = f"{elapsed:0{len(code) - 2}}"
        elif unit == "y":
            shown[place] = str(moment.year)[-4 if len(code) > 2 else -2 :]
        elif unit in names and len(code) > 2:
            shown[place] = names[unit][: {3: 3, 5: 1}.get(len(code))]
        elif unit == "m" and (neighbours[order] == "h" or neighbours[order + 2] == "s"):
            shown[place] = f"{moment.minute:0{len(code)}}"
        else:
            shown[place] = f"{fields[unit]:0{len(code)}}"
    for place, code in enumerate(codes):
        if code in ("am/pm", "a/p"):
            shown[place] = tokens[place].split("/")[moment.hour >= 12]
    return "".join(shown)
