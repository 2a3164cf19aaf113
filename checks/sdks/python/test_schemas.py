"""What the model builds from a schema is judged by validators that share no code with it."""

import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from jsonschema import Draft202012Validator
from pydantic import UUID4, BaseModel, Field, HttpUrl

from apis import APIS, Api, Chat, Serve


class Reason(Enum):
    DAMAGED = "damaged"
    LATE = "verspätet"


class Line(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}-\d{4}$")
    count: int = Field(ge=1, le=9)
    reason: Reason | None


class Order(BaseModel):
    lines: list[Line]
    urgent: bool
    total: float


class Card(BaseModel):
    kind: Literal["card"]
    last_digits: str = Field(min_length=4, max_length=4)


class Voucher(BaseModel):
    kind: Literal["voucher"]
    cents: int = Field(gt=0, multiple_of=50)


class Payment(BaseModel):
    method: Annotated[Card | Voucher, Field(discriminator="kind")]
    share: float = Field(gt=0, lt=1)
    price: Decimal = Field(gt=0, max_digits=8, decimal_places=2)
    tags: set[Literal["a", "b", "c"]] = Field(min_length=3)
    corner: tuple[int, str]
    stock: dict[Reason, int]
    anything: Any


class Formats(BaseModel):
    at: datetime
    day: date
    hour: time
    lasts: timedelta
    key: UUID
    token: UUID4
    link: HttpUrl
    old: IPv4Address
    new: IPv6Address


class Folder(BaseModel):
    name: str
    size: int = Field(lt=0)
    parent: "Folder | None"
    children: list["Folder"]


every_model = pytest.mark.parametrize("model", [Order, Payment, Formats, Folder])


def arguments(url: str, model: type[BaseModel]) -> list[str]:
    return [Chat(url, f"[tools] {number}", model.model_json_schema()).ask().arguments[0] for number in range(20)]


@every_model
def test_arguments_satisfy_the_schema(serve: Serve, model: type[BaseModel]) -> None:
    texts = arguments(serve(), model)
    assert len(set(texts)) > 15
    for text in texts:
        Draft202012Validator(model.model_json_schema()).validate(json.loads(text))
        model.model_validate_json(text, strict=True)


@every_model
def test_out_of_range_arguments_break_it(serve: Serve, model: type[BaseModel]) -> None:
    for text in arguments(serve("out-of-range-arguments"), model):
        assert not Draft202012Validator(model.model_json_schema()).is_valid(json.loads(text)), text


@pytest.mark.parametrize("api", APIS)
def test_a_structured_answer_parses(serve: Serve, api: type[Api]) -> None:
    class Verdict(BaseModel):
        reasons: list[Reason]
        score: int | None

    assert isinstance(api(serve(), "[schema]").parse(Verdict), Verdict)
