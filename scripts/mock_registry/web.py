"""What a mock server answers."""

from dataclasses import dataclass, field


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def redirect(url: str) -> Answer:
    return Answer(307, headers={"Location": url})
