"""Writes pydantic.jsonl: `python pydantic_models.py > pydantic.jsonl`."""

import json
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address
from typing import Annotated, Literal, Optional
from uuid import UUID

from pydantic import AnyUrl, BaseModel, ConfigDict, Field, ValidationError


class Size(Enum):
    SMALL = "s"
    LARGE = "l"


class Card(BaseModel):
    kind: Literal["card"]
    last_four: Annotated[str, Field(pattern=r"^\d{4}$")]


class Transfer(BaseModel):
    kind: Literal["transfer"]
    due: date


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")
    payment: Annotated[Card | Transfer, Field(discriminator="kind")]
    price: Annotated[Decimal, Field(max_digits=5, decimal_places=2)]
    size: Size = Size.SMALL
    count: Annotated[int, Field(gt=0, le=99, multiple_of=3)] = 3


class Event(BaseModel):
    id: UUID
    at: datetime
    length: timedelta | None = None
    host: IPv4Address | None = None
    link: AnyUrl | None = None
    tags: set[Size] = set()
    point: tuple[float, float] = (0, 0)
    votes: dict[Size, int] = {}


class Tree(BaseModel):
    value: Annotated[str, Field(min_length=1, max_length=3)]
    left: Optional["Tree"] = None
    others: list["Tree"] = []


CARD = {"kind": "card", "last_four": "0042"}
EVENT = {"id": "123e4567-e89b-12d3-a456-426614174000", "at": "2027-02-28T10:00:00Z"}
DOCUMENTS = {
    Order: [
        {"payment": CARD, "price": "123.45", "size": "l", "count": 99},
        {"payment": {"kind": "transfer", "due": "2028-02-29"}, "price": 1.5},
        {"payment": {"kind": "transfer", "due": "2027-02-29"}, "price": 1},
        {"payment": {"kind": "card", "last_four": "42"}, "price": 1},
        {"payment": CARD, "price": None},
        {"payment": CARD, "price": 1, "count": 4},
        {"payment": CARD, "price": 1, "note": ""},
    ],
    Event: [
        {**EVENT, "length": "PT1H30M", "host": "10.0.0.1", "link": "https://example.org/a?b=c"},
        {**EVENT, "tags": ["l", "s"], "point": [1.5, -2], "votes": {"s": 1}},
        {**EVENT, "host": "10.0.0.256"},
        {**EVENT, "point": [1]},
        {**EVENT, "votes": {"m": 1}},
    ],
    Tree: [
        {"value": "a", "left": {"value": "b", "left": None, "others": [{"value": "c"}]}},
        {"value": "a", "others": [{"value": "b", "left": {"value": "long"}}]},
    ],
}

for model, documents in DOCUMENTS.items():
    case = {"name": model.__name__, "schema": model.model_json_schema(), "accept": [], "reject": []}
    for text in map(json.dumps, documents):
        try:
            model.model_validate_json(text)
            case["accept"].append(text)
        except ValidationError:
            case["reject"].append(text)
    print(json.dumps(case))
