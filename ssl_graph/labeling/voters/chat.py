"""A language model behind the OpenAI chat protocol."""

from importlib.util import find_spec
from typing import Any, NamedTuple

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters.address import Address

SECONDS, RETRIES = 120.0, 4  # For one request. The library waits as long as a rate limit asks.
_ROOM_TO_THINK = 8000  # tokens
# Servers refuse some options, and do not always say which. The first set that works is kept.
_OPTIONS: tuple[dict[str, int], ...] = (
    {"temperature": 0, "max_tokens": 200},
    {"temperature": 0, "max_completion_tokens": _ROOM_TO_THINK},
    {"max_completion_tokens": _ROOM_TO_THINK},
    {"temperature": 0},
    {},
)


class Reply(NamedTuple):
    text: str
    tokens_in: int
    tokens_out: int


class Refused(Exception):
    """The server will not answer this prompt, as when a content filter stops it."""


class Chat:
    def __init__(self, model: str, address: Address) -> None:
        if not find_spec("openai"):
            raise InputError("--ask needs: pip install 'ssl-graph[ask]'")
        from openai import DefaultHttpxClient, OpenAI

        self.model, self.address, self._working = model, address, list(_OPTIONS)
        self._is_settled = False  # Whether the first of those options has brought a reply.
        # A redirect would take the rows to an address that nobody has named.
        connection = DefaultHttpxClient(follow_redirects=False, trust_env=not address.is_direct)
        self._client = OpenAI(
            base_url=address.base,
            default_query=address.query,
            api_key=address.key or "none",
            timeout=SECONDS,
            max_retries=RETRIES,
            http_client=connection,
        )

    def close(self) -> None:
        """A request that is under way is then not tried again."""
        self._client.close()

    def require_model(self) -> None:
        """The name of a local model must not send rows to OpenAI for want of an address."""
        from openai import OpenAIError

        try:
            self._client.models.retrieve(self.model)
        except OpenAIError as error:
            raise InputError(
                f"no row was sent, since OpenAI did not confirm the model {self.model!r}: {error}. "
                "For another server, give --ask-url"
            ) from None

    def reply(self, prompt: str) -> Reply:
        """A whole one. Whatever else comes is an error, so that the row can be sent again."""
        from openai import BadRequestError, UnprocessableEntityError

        untried, is_settled = self._working, self._is_settled
        create: Any = self._client.chat.completions.create
        while True:
            options, messages = untried[0], [{"role": "user", "content": prompt}]
            try:
                found = create(model=self.model, messages=messages, **options)
            except (BadRequestError, UnprocessableEntityError) as error:
                untried = [each for each in untried[1:] if error.param not in each]
                if is_settled or not untried:
                    raise Refused(error) from None
                continue
            if not getattr(found, "choices", None):
                raise ValueError("its response is no chat completion")
            if found.choices[0].finish_reason == "length" and "max_tokens" in options:
                untried, is_settled = untried[1:], False  # It thinks first.
                continue
            reply = _whole_reply(found)
            if len(untried) <= len(self._working):
                self._working, self._is_settled = untried, True
            return reply


def is_whole(text: str) -> bool:
    """Whether anything follows the model's thoughts."""
    said = text.rpartition("</think>")[2].strip()
    return bool(said) and "<think>" not in said


def _whole_reply(completion: Any) -> Reply:
    choice = completion.choices[0]
    if choice.finish_reason == "content_filter":
        raise Refused("a content filter stopped the reply")
    content = getattr(choice.message, "content", None) or ""
    if isinstance(content, list):
        content = "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    if choice.finish_reason in ("length", "error") or not is_whole(content):
        raise ValueError(f"its reply is empty or cut off, with the reason {choice.finish_reason}")
    used = (getattr(completion.usage, f"{way}_tokens", 0) or 0 for way in ("prompt", "completion"))
    return Reply(content, next(used), next(used))
