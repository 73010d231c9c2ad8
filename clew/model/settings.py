"""Settings: `config.toml` in the store's folder, then `CLEW_*` variables, then explicit values."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from clew.model import limits
from clew.model.base import Namespace, refusal
from clew.model.config_toml import CONFIG_FILE, listed, read_config
from clew.model.errors import InvalidInput


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ServerSettings(Section):
    owner_token: SecretStr | None = None
    idle_seconds: float = Field(1800, gt=0)
    allowed_hosts: tuple[str, ...] = ()
    token_requests_per_minute: int = Field(6000, ge=0)
    token_megabytes: float = Field(2000, ge=0, le=1e9)
    namespaces: Annotated[tuple[Namespace, ...], NoDecode, BeforeValidator(listed)] = ()


def _is_postgres_address(url: SecretStr) -> SecretStr:
    if not re.fullmatch(r"postgres(ql)?://\S*", url.get_secret_value().strip()):
        raise ValueError("write a whole address, such as postgresql://clew:PASSWORD@localhost:5432/clew")
    return SecretStr(url.get_secret_value().strip())


class DatabaseSettings(Section):
    url: Annotated[SecretStr, AfterValidator(_is_postgres_address)] | None = None


class RedactSettings(Section):
    patterns: tuple[re.Pattern[str], ...] = ()


class SearchSettings(Section):
    limit: int = Field(10, ge=1, le=limits.RESULTS)
    graph: bool = False
    route: bool = False
    synthesize: bool = False
    rerank: bool = True
    chunks: bool = True
    snippet_tokens: int = Field(32, ge=4, le=512)


class EmbeddingSettings(Section):
    model: str = "Xenova/all-MiniLM-L6-v2"
    api_base: str | None = None
    api_key: SecretStr | None = None


class RerankSettings(Section):
    model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"


class SpacySettings(Section):
    model: str | None = None


class LlmSettings(Section):
    model: str | None = None
    api_base: str | None = None
    api_key: SecretStr | None = None
    timeout: float = Field(30, gt=0)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None


class QdrantSettings(Section):
    url: str | None = None
    api_key: SecretStr | None = None
    shards: int = Field(1, ge=1)
    replicas: int = Field(1, ge=1)
    timeout: float = Field(5, gt=0)

    @field_validator("url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^\s/]\S*", url):
            raise ValueError("write the whole address, such as http://localhost:6333")
        return url


class GraphSettings(Section):
    engine: Literal["kuzu", "ladybug"] = "kuzu"


class ReviewSettings(Section):
    auto: bool = False


class HookSettings(Section):
    enabled: bool = True
    use_llm: bool = False
    sync: bool = True
    deadline_seconds: float = Field(limits.HOOK_SECONDS, gt=0, le=limits.LONGEST_HOOK_SECONDS)


class LearnSettings(Section):
    instructions: bool = True
    distil: bool = True


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CLEW_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True)

    url: str | None = None
    token: SecretStr | None = None
    namespace: Namespace = "default"
    also_read: Annotated[tuple[Namespace, ...], NoDecode, BeforeValidator(listed)] = ()
    session: str | None = None
    server: ServerSettings = ServerSettings()
    database: DatabaseSettings = DatabaseSettings()
    redact: RedactSettings = RedactSettings()
    search: SearchSettings = SearchSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    rerank: RerankSettings = RerankSettings()
    spacy: SpacySettings = SpacySettings()
    llm: LlmSettings = LlmSettings()
    qdrant: QdrantSettings = QdrantSettings()
    graph: GraphSettings = GraphSettings()
    review: ReviewSettings = ReviewSettings()
    hooks: HookSettings = HookSettings()
    learn: LearnSettings = LearnSettings()


def load_settings(home: Path, overrides: dict[str, Any] | None = None) -> Settings:
    """`overrides` nests as the file does: `{"llm": {"model": "ollama/llama3.2"}}`."""
    path, written = home / CONFIG_FILE, read_config(home)
    try:
        values = _merged(_merged(written, EnvSettingsSource(Settings)()), overrides or {})
        values.pop("reader", None)  # 0.2 had this model, and a file that names it must not keep the store shut
        return Settings(**values)
    except SettingsError as error:
        raise InvalidInput(f"A CLEW_* variable is wrong: {error}. Write lists as JSON.") from None
    except ValidationError as error:
        cause = refusal(error)
        raise InvalidInput(f"A setting is wrong: {cause}. Correct it in {path} or its CLEW_* variable.") from None


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        nested = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _merged(below[key], value) if nested else value
    return merged
