"""What a client sends and gets. FastAPI makes /openapi.json of these."""

from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

MAX_ROWS = 1000
MAX_FILES = 64


class Rows(BaseModel):
    """Texts, records with the model's columns, or arrays of numbers."""

    model_config = ConfigDict(extra="forbid")
    rows: Annotated[list[Any], Field(max_length=MAX_ROWS)]


class Uploads(BaseModel):
    """Images, clips or text files."""

    files: Annotated[list[UploadFile], Field(max_length=MAX_FILES)]


class Prediction(BaseModel):
    """A label has either a confidence, or the ends of a 90% interval."""

    label: str | float = Field(description="Written as in predictions.csv")
    confidence: float | None = None
    low: float | None = None
    high: float | None = None
    familiarity: float | None = Field(description="Below 0.4, the row is unlike every labeled one")


class Predictions(BaseModel):
    predictions: list[Prediction]


class Health(BaseModel):
    status: str
    classes: list[str]
    warnings: list[str] = Field(description="How recent rows differ from the training rows")


class Error(BaseModel):
    error: str
