"""SQLite's and Perfetto's scalar functions."""

import inspect
import re
from collections.abc import Callable, Sequence

from tpext.base.errors import QueryError
from tpext.perfettosql.relations import Key, sort_key
from tpext.perfettosql.script import refusal
from tpext.perfettosql.values import (
    NULL,
    Kind,
    Value,
    bind,
    comparable,
    constant,
    convert,
    helper,
    identity,
    numeric,
    unify,
)

BOOL, INT, REAL, TEXT, BLOB, ANY = Kind.BOOL, Kind.INT, Kind.REAL, Kind.TEXT, Kind.BLOB, Kind.ANY

_MATH = "acos acosh asin asinh atan atanh cos cosh degrees exp ln log10 log2 radians sin sinh sqrt tan tanh"

# Functions of fixed types: the name, the arguments' kinds, the result's kind, and DuckDB's form.
_FIXED: list[tuple[str, tuple[Kind, ...], Kind, str]] = [
    *((name, (REAL,), REAL, f"nullif(try({name}(p.a)), 'nan')") for name in _MATH.split()),
    *((name, (TEXT,), TEXT, f"{name}({{}})") for name in ("trim", "ltrim", "rtrim", "reverse")),
    *((name, (TEXT, TEXT), TEXT, f"{name}({{}}, {{}})") for name in ("trim", "ltrim", "rtrim")),
    *((name, (REAL, REAL), REAL, "nullif(try(pow(p.a, p.b)), 'nan')") for name in ("pow", "power")),
    *((name, (TEXT, INT), TEXT, helper("substr", "{}", "{}", "1 << 30")) for name in ("substr", "substring")),
    *((name, (TEXT, INT, INT), TEXT, helper("substr", "{}", "{}", "{}")) for name in ("substr", "substring")),
    *((name, (TEXT, TEXT), ANY, helper("json_extract", "{}", "{}")) for name in ("json_extract", "->>")),
    ("atan2", (REAL, REAL), REAL, "atan2({}, {})"),
    ("log", (REAL,), REAL, "try(log10(p.a))"),
    ("log", (REAL, REAL), REAL, "try(ln(p.b) / ln(p.a))"),
    ("mod", (REAL, REAL), REAL, "({} % nullif({}, 0))"),
    ("pi", (), REAL, "pi()"),
    ("random", (), INT, helper("signed", "hash(random())")),
    ("round", (REAL,), REAL, "round({})"),
    ("round", (REAL, INT), REAL, helper("round", "{}", "{}")),
    ("sign", (ANY,), INT, helper("sign", "{}")),
    ("lower", (TEXT,), TEXT, helper("lower", "{}")),
    ("upper", (TEXT,), TEXT, helper("upper", "{}")),
    ("instr", (TEXT, TEXT), INT, "instr({}, {})"),
    ("replace", (TEXT, TEXT, TEXT), TEXT, "replace({}, {}, {})"),
    ("unicode", (TEXT,), INT, "nullif(unicode({}), -1)::BIGINT"),
    ("hex", (BLOB,), TEXT, "coalesce(hex({}), '')"),
    ("unhex", (TEXT,), INT, helper("unhex", "{}")),
    ("base64_encode", (BLOB,), TEXT, "base64({})"),
    ("base64_decode", (TEXT,), BLOB, "from_base64({})"),
    ("json_valid", (TEXT,), BOOL, "json_valid({})"),
    ("json_array_length", (TEXT,), INT, "json_array_length({})::BIGINT"),
    ("str_split", (TEXT, TEXT, INT), TEXT, "string_split({}, {})[{} + 1]"),
    ("glob", (TEXT, TEXT), BOOL, helper("glob", "{}", "{}")),
    ("regexp", (TEXT, TEXT), BOOL, "regexp_matches({1}, {0})"),
    ("regexp_extract", (TEXT, TEXT), TEXT, helper("regexp_extract", "{}", "{}")),
    ("__check", (BOOL, TEXT), BOOL, "if({}, true, error({}))"),
    ("typeof", (ANY,), TEXT, helper("typeof", "{}")),
]
_FORMAT_FIELD = re.compile(r"%([-+ 0#,]*\d*(?:\.\d+)?)l*(.?)", re.S)
_FORMAT_KINDS = dict.fromkeys("dixXo", INT) | dict.fromkeys("feEgG", REAL) | {"s": TEXT}


def apply(name: str, arguments: Sequence[Value]) -> Value:
    """A call to one of `NAMES`."""
    for known, kinds, result, form in _FIXED:
        if known == name and len(kinds) == len(arguments):
            operands = list(map(convert, arguments, kinds))
            # DuckDB's try() takes no subquery or window, so these read their operands by name.
            named = dict(zip("ab", operands, strict=False))
            return Value(bind(form, **named) if "p.a" in form else form.format(*operands), result)
    try:
        inspect.signature(_TYPED[name]).bind(*arguments)
    except (KeyError, TypeError):
        raise wrong_count(name, arguments) from None
    return _TYPED[name](*arguments)


def wrong_count(name: str, arguments: Sequence[object]) -> QueryError:
    return QueryError(f"{name}() does not take {len(arguments)} argument{'s' * (len(arguments) != 1)}")


def iif(test: Value, result: Value, *more: Value) -> Value:
    """Pairs of a condition and a value, and then the value for when none holds."""
    *pairs, default = (test, result, *more) if len(more) % 2 else (test, result, *more, NULL)
    (*results, otherwise), kind = unify([*pairs[1::2], default])
    branches = (f"WHEN {convert(one, BOOL)} THEN {sql}" for one, sql in zip(pairs[::2], results, strict=True))
    return Value(f"(CASE {' '.join(branches)} ELSE {otherwise} END)", kind)


def coalesce(first: Value, second: Value, *more: Value) -> Value:
    operands, kind = unify([first, second, *more])
    return Value(f"coalesce({', '.join(operands)})", kind)


def _nullif(value: Value, other: Value) -> Value:
    left, right = comparable(value._replace(has_affinity=False), other._replace(has_affinity=False))
    return iif(Value(f"({left} = {right})", BOOL), NULL, value)


def _extreme(name: str) -> Callable[..., Value]:
    """min() or max() of several values, which is NULL if any of them is."""

    def extreme(first: Value, second: Value, *more: Value) -> Value:
        operands, kind = unify([first, second, *more])
        fields = {f"v{n}": sql for n, sql in enumerate(operands)}
        names = [f"p.{field}" for field in fields] if kind is ANY else operands
        body = f"if({' OR '.join(f'{one} IS NULL' for one in names)}, NULL, {name}({', '.join(names)}))"
        return Value(bind(body, **fields) if kind is ANY else body, kind)

    return extreme


def _keeping_type(name: str) -> Callable[[Value], Value]:
    """A function that gives an integer for an integer and a real for all else."""

    def function(value: Value) -> Value:
        if value.kind is ANY:
            whole, real = (
                function(Value("p.a.i", INT)),
                function(Value(convert(Value("p.a", ANY), REAL), REAL)),
            )
            body = f"if(p.a.is_real OR p.a.is_text, {convert(real, ANY)}, {convert(whole, ANY)})"
            return Value(bind(body, a=value.sql), ANY)
        if value.kind in (BOOL, INT):
            return Value(f"abs({convert(value, INT)})", INT) if name == "abs" else numeric(value)
        return Value(f"{name}({convert(value, REAL)})", REAL)

    return function


def _length(value: Value) -> Value:
    return Value(f"octet_length({value.sql})" if value.kind is BLOB else f"length({convert(value, TEXT)})", INT)


def _like(pattern: Value, text: Value, escape: Value | None = None) -> Value:
    """Only ASCII letters match in either case, so ILIKE serves only a pattern without others."""
    operands = [convert(text, TEXT), convert(pattern, TEXT)]
    is_ascii = isinstance(pattern.constant, str) and pattern.constant.isascii()
    left, right = operands if is_ascii else (helper("lower", operand) for operand in operands)
    suffix = f" ESCAPE {convert(escape, TEXT)}" if escape else ""
    return Value(f"({left} {'ILIKE' if is_ascii else 'LIKE'} {right}{suffix})", BOOL)


def _printf(form: Value, *arguments: Value) -> Value:
    if not isinstance(form.constant, str):
        raise refusal("printf() with a format that is no constant")
    rest, pieces = iter(arguments), _FORMAT_FIELD.split(form.constant)
    parts = [constant(pieces[0]).sql]
    for flags, letter, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        parts += ["'%'" if letter == "%" else _format(flags, letter, next(rest, NULL)), constant(text).sql]
    return Value(f"concat({', '.join(parts)})", TEXT)


def _format(flags: str, letter: str, value: Value) -> str:
    if letter not in _FORMAT_KINDS:
        raise refusal(f"%{flags}{letter} in printf()")
    kind = _FORMAT_KINDS[letter]
    operand = f"coalesce({convert(value, kind)}, {convert(constant('' if kind is TEXT else 0), kind)})"
    if letter == "f":
        operand = helper("round", operand, flags.partition(".")[2] or "6")
    elif letter in "xXo":
        operand = f"({operand}::HUGEINT & 18446744073709551615)::UBIGINT"
    return f"printf('%{flags}{letter}', {operand})"


def _concat(first: Value, *more: Value) -> Value:
    return Value(f"concat({', '.join(convert(value, TEXT) for value in (first, *more))})", TEXT)


def _concat_ws(separator: Value, first: Value, *more: Value) -> Value:
    return Value(f"concat_ws({', '.join(convert(value, TEXT) for value in (separator, first, *more))})", TEXT)


def _char(*points: Value) -> Value:
    return _concat(constant(""), *(Value(f"chr({convert(one, INT)}::INTEGER)", TEXT) for one in points))


_TYPED: dict[str, Callable[..., Value]] = {
    **{name: _keeping_type(name) for name in ("abs", "ceil", "ceiling", "floor", "trunc")},
    **dict.fromkeys(("likely", "unlikely"), lambda value: value),
    **dict.fromkeys(("printf", "format"), _printf),
    **dict.fromkeys(("iif", "if"), iif),
    "char": _char,
    "coalesce": coalesce,
    "concat": _concat,
    "concat_ws": _concat_ws,
    "ifnull": lambda value, otherwise: coalesce(value, otherwise),
    "length": _length,
    "like": _like,
    "max": _extreme("greatest"),
    "min": _extreme("least"),
    "nullif": _nullif,
    # For our own modules: one value that sorts as its arguments do, so that a join can be a pure range join.
    "__sort_key": lambda *values: Value(sort_key(Key(identity(value)) for value in values), BLOB),
}
NAMES = {name for name, *_ in _FIXED} | _TYPED.keys()
