"""A language model behind the OpenAI chat protocol."""

from importlib.util import find_spec
from typing import Any, NamedTuple

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters.address import Address

SECONDS = 120.0  # For one request.
RETRIES = 4  # Between them, the library waits as long as a rate limit asks.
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

        self.model, self.address = model, address
        self._options = list(_OPTIONS)  # The sets that the server has not refused.
        self._is_settled = False  # Whether the first of those has brought a reply.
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
        """Close the connection, so that a request that is under way is not tried again."""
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
        """Return a whole reply. Anything else raises, so that the row can be sent again."""
        from openai import BadRequestError, UnprocessableEntityError

        untried, is_settled = self._options, self._is_settled
        create: Any = self._client.chat.completions.create
        messages = [{"role": "user", "content": prompt}]
        while True:
            options = untried[0]
            try:
                completion = create(model=self.model, messages=messages, **options)
            except (BadRequestError, UnprocessableEntityError) as error:
                untried = [each for each in untried[1:] if error.param not in each]
                if is_settled or not untried:  # Then the prompt is to blame, and not the options.
                    raise Refused(error) from None
                continue
            if not getattr(completion, "choices", None):
                raise ValueError("its response is no chat completion")
            if completion.choices[0].finish_reason == "length" and "max_tokens" in options:
                # The model thinks before it replies, and the next sets leave room for that.
                untried, is_settled = untried[1:], False
                continue
            reply = _whole_reply(completion)
            if len(untried) <= len(self._options):  # Another thread may have ruled out more.
                self._options, self._is_settled = untried, True
            return reply


def after_thoughts(text: str) -> str:
    return text.rpartition("</think>")[2].strip()


def is_whole(text: str) -> bool:
    """Whether anything follows the model's thoughts."""
    answer = after_thoughts(text)
    return answer != "" and "<think>" not in answer


def _whole_reply(completion: Any) -> Reply:
    choice = completion.choices[0]
    if choice.finish_reason == "content_filter":
        raise Refused("a content filter stopped the reply")
    content = getattr(choice.message, "content", None) or ""
    if isinstance(content, list):
        content = "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    if choice.finish_reason in ("length", "error") or not is_whole(content):
        raise ValueError(f"its reply is empty or cut off, with the reason {choice.finish_reason}")
    tokens_in = getattr(completion.usage, "prompt_tokens", 0) or 0
    tokens_out = getattr(completion.usage, "completion_tokens", 0) or 0
    return Reply(content, tokens_in, tokens_out)
