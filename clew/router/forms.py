"""The materials as the ranking still names them."""

from typing import Literal

Material = Literal["writing", "code", "commits", "releases", "notes"]
