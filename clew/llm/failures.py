"""Why a call to a model failed, and what to do about it.

No message repeats what a provider, litellm or an agent said, since any of them may quote the key.
"""

import re
from dataclasses import dataclass

from clew.model.errors import Unavailable

OVERLOADED = 529
PROBLEMS = {
    400: "refused the request. Check {0}.model, which is written provider/name, and the size of its context",
    401: "refused the key. Check {0}.api_key or the provider's own variable",
    402: "has used up its quota or credit. Check the plan, limits and billing of the account behind {0}.api_key",
    403: "refused access. Check that {0}.api_key may use this model",
    404: "is not known to its server. Check {0}.model and {0}.api_base",
    429: "is rate-limited. Try again later",
    OVERLOADED: "is overloaded. Try again later",
}
# OpenAI reports a spent account as 429, and Anthropic as 400. Gemini has the same words for a limit by the minute,
# and tells them apart only by the quota's name.
SPENT = re.compile(
    r"insufficient[_ ](?:quota|balance|credits)|credit[_ ]balance|billing_(?:error|hard_limit|not_active)"
    r"|usage[_ ]limit|spend(?:ing)?[_ ]limit|RequestsPerDay|TokensPerDay"
    r"|^(?!.*(?:RESOURCE_EXHAUSTED|gemini|vertex)).*exceeded your current quota",
    re.I | re.S,
)
FILTERED = "was stopped by its provider's content filter. Reword the question, or use another model"
THOUGHT_TOO_LONG = (
    "spent all its tokens on reasoning and wrote nothing. Set llm.reasoning_effort to low or none, or use another model"
)


class ProviderFailure(Unavailable):
    def __init__(self, message: str, http_status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.http_status = http_status
        self.retry_after = retry_after


@dataclass(frozen=True)
class Callee:
    """A model, as the errors name it."""

    section: str
    """The settings that configure it."""
    model: str
    timeout: float

    def failure(self, problem: str, http_status: int | None = None, retry_after: float = 0.0) -> ProviderFailure:
        return ProviderFailure(f"The model {self.model} {problem}.", http_status, retry_after)

    def late(self) -> ProviderFailure:
        advice = "Raise llm.timeout or use a faster model" if self.section == "llm" else "Check its server"
        return self.failure(f"did not finish within {self.timeout:g} s. {advice}")

    def explained(self, error: Exception) -> ProviderFailure:
        if isinstance(error, ProviderFailure):
            return error
        status = status_of(error)
        if status == 408:
            return self.late()
        if type(error).__name__ == "ContentPolicyViolationError":
            return self.failure(FILTERED)
        problem = PROBLEMS.get(status or 0, "failed or cannot be reached. Check its server, {0}.api_base and the key")
        return self.failure(problem.format(self.section), status, _retry_after(error))


def status_of(error: Exception) -> int | None:
    """The HTTP status that says best what happened: 402 for any spent account, 529 for any overload."""
    # litellm turns Anthropic's 529 into a 500, and keeps the provider's own status beside it.
    status = getattr(error, "litellm_provider_origin_status", None) or getattr(error, "status_code", None)
    said = f"{error} {getattr(error, 'body', '')}"
    if status in (400, 403, 429) and SPENT.search(said):
        return 402
    if status == OVERLOADED or (status and status >= 500 and re.search(r"overloaded|Error code: 529", said, re.I)):
        return OVERLOADED
    return status


def _retry_after(error: Exception) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', str(error))  # Gemini sends no header.
    try:
        return float(headers.get("retry-after") or (in_body[1] if in_body else 0))
    except ValueError:  # It may be a date, and then our own pauses serve.
        return 0.0
