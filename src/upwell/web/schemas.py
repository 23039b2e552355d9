"""The shapes of the JSON API, for its OpenAPI document."""

from datetime import date, datetime

from pydantic import BaseModel, ConfigDict, Field

MOST_CANDIDATES = 1000


class Topic(BaseModel):
    """A row of `upwell topics`. It also has forecast_H, low_H and high_H for each horizon H."""

    model_config = ConfigDict(extra="allow")

    topic_id: str
    kind: str
    label: str
    queries: list[str]
    first_seen: datetime
    searches: int
    users: int | None
    last_7d: int
    previous_7d: int
    significant: bool


class Step(BaseModel):
    """One day, week or month of a topic. Users are counted over the last 28 days."""

    start: date
    searches: int
    new_users: int | None
    repeat_users: int | None


class Gap(BaseModel):
    """A row of `upwell gaps`."""

    model_config = ConfigDict(extra="allow")

    topic_id: str
    label: str
    unanswered: float | None
    failure_rate: float | None
    usual_rate: float | None
    evidence: str


class Candidates(BaseModel):
    """One query's candidates: each has a value for every signal of the model, and perhaps a doc_id."""

    candidates: list[dict[str, int | float | str | bool | None]] = Field(min_length=1, max_length=MOST_CANDIDATES)


class Score(BaseModel):
    """A row of `upwell relevance predict`."""

    doc_id: str
    score: float
    probability: float
    relevant: bool
