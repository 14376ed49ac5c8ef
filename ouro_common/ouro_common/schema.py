"""Settings checked by pydantic, with messages that name the key, the value and what to give.

    class Battery(Schema):
        charge: Annotated[float, number(0, 1)] = 0.9

A validator of your own raises ValueError(reason), or SettingError(key, reason) for a key below it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    GetPydanticSchema,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from ouro_common.arrays import Array
from ouro_common.errors import SettingError, unknown
from ouro_common.wording import quoted

MAX_MAGNITUDE = 1e12

# In our words, what pydantic asks for in its errors of these types.
_WANTED = {
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list"),
    **dict.fromkeys(("dict_type", "model_type"), "a mapping of keys to values"),
    "string_type": "text",
}


class Schema(BaseModel):
    """A mapping with known keys, in any letter case. A value of None counts as left out."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, defer_build=True)
    refused: ClassVar[Mapping[str, str]] = {}  # Keys that people try, and what to tell them.

    def __init__(self, /, **values: Any) -> None:
        with _translated():
            super().__init__(**values)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # Not for nested ones.

    @classmethod
    def parse(cls, data: object, key: str = "", source: object = "", context: Any = None) -> Self:
        """Return `data` as this class, as the function `parse` does."""
        with _translated(key, source):
            return cls.model_validate(data, context=context)

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        values: dict[str, Any] = {}
        for written, value in data.items():
            name = str(written).strip().lower()
            if name in cls.refused:
                raise SettingError(name, cls.refused[name])
            if name not in valid:
                raise unknown("key", written, valid)
            if name in values:
                raise SettingError(name, "is given twice; keep one")
            if value is not None:
                values[name] = value
        return values


def parse(kind: Any, data: object, key: str = "", source: object = "", context: Any = None) -> Any:
    """Return `data` as the type `kind`, or raise a SettingError for its first fault.

    Args:
        kind: Any type that pydantic takes. Define it once: its validator is cached.
        data: What a file or a caller gave.
        key: The path of `data` within a larger document.
        source: The file that it came from, for the message.
        context: Handed to validators as `info.context`.
    """
    with _translated(key, source):
        return _adapter(kind).validate_python(data, context=context)


def number(
    low: float = -MAX_MAGNITUDE,
    high: float = MAX_MAGNITUDE,
    unit: str = "",
    *,
    positive: bool = False,
    whole: bool = False,
) -> Any:
    """Annotate a finite number, which may be written as text, as in XML."""
    limits = ["above zero"] if positive and low <= 0 else []
    if low > -MAX_MAGNITUDE and high < MAX_MAGNITUDE:
        limits = [*limits, f"from {low:g} to {high:g}"]
    elif low > -MAX_MAGNITUDE or high < MAX_MAGNITUDE:
        limits += [f"at least {low:g}" if low > -MAX_MAGNITUDE else f"at most {high:g}"]
    noun = "whole number" if whole else "number" if high < MAX_MAGNITUDE else "finite number"
    wanted = f"a {noun} {' and '.join(limits)}".strip() + (f", in {unit}" if unit else "")
    schema: CoreSchema = core_schema.float_schema(
        ge=low, le=high, gt=0 if positive else None, allow_inf_nan=False
    )
    if whole:
        schema = core_schema.chain_schema([schema, core_schema.int_schema()])
    return described(wanted, schema)


def array(shape: tuple[int, ...], wanted: str) -> Any:
    """Annotate an array of finite numbers. A size of -1 is free. `wanted` describes the shape."""

    def convert(value: Any) -> Array:
        try:
            numbers = np.array(value, dtype=float)
            fits = all(want in (-1, size) for want, size in zip(shape, numbers.shape, strict=True))
        except (TypeError, ValueError, OverflowError):
            fits = False
        if not fits:
            raise ValueError(f"must be {wanted}, not {quoted(value)}")
        if not np.all(np.abs(numbers) <= MAX_MAGNITUDE):
            raise ValueError(f"must hold only finite numbers, none beyond {MAX_MAGNITUDE:g}")
        return numbers

    return PlainValidator(convert)


def one_of(*choices: str, what: str = "value") -> Any:
    """Annotate one of some words, in any letter case."""

    def match(value: Any) -> str:
        for choice in choices:
            if isinstance(value, str) and value.strip().lower() == choice.lower():
                return choice
        raise unknown(what, value, choices)

    return PlainValidator(match)


def described(wanted: str, schema: CoreSchema) -> Any:
    """Annotate a value with one message for whatever is wrong with it. True is not 1."""

    def validate(value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            if not isinstance(value, bool | np.bool_):
                return check(value)
        except ValidationError:
            pass
        raise ValueError(f"must be {wanted}, not {quoted(value)}")

    wrapped = core_schema.no_info_wrap_validator_function(validate, schema)
    return GetPydanticSchema(lambda *_: wrapped)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@contextmanager
def _translated(key: str = "", source: object = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as errors:
        error = errors.errors(include_url=False)[0]
        steps, cause = list(error["loc"]), error.get("ctx", {}).get("error")
        if isinstance(cause, SettingError):
            steps, reason = [*steps, cause.key], cause.reason
            source = cause.source or source
        elif isinstance(cause, Exception):
            reason = str(cause)
        elif error["type"] == "missing":
            reason = "is required"
        else:
            asked = error["msg"].replace("Input should", "must", 1)
            asked = f"must be {_WANTED[error['type']]}" if error["type"] in _WANTED else asked
            reason = f"{asked}, not {quoted(error['input'])}"
        for step in steps:
            part = f"[{step}]" if isinstance(step, int) else step
            key += f".{part}" if key and part and not part.startswith("[") else part
        raise SettingError(key, reason, source) from None


Number = Annotated[float, number()]
Positive = Annotated[float, number(positive=True)]
Vector = Annotated[Array, array((3,), "three numbers")]
Name = Annotated[
    str,
    described(
        "a name",
        core_schema.str_schema(min_length=1, strip_whitespace=True, coerce_numbers_to_str=True),
    ),
]
