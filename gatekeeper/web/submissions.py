"""Does what a form asks only once, however often it is sent.

The page names each filling of a form in the `Idempotency-Key` header. A repeat gets the first one's answer.
Answers can hold a new token, so they are kept in memory only.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from starlette.responses import Response

MOST_KEPT = 1000


@dataclass
class _Submission:
    lock: threading.Lock = field(default_factory=threading.Lock)
    answer: Response | None = None


class Submissions:
    def __init__(self) -> None:
        self._finding = threading.Lock()
        self._find = lru_cache(MOST_KEPT)(lambda *_: _Submission())

    def once(self, token: int, path: str, key: str, act: Callable[[], Response]) -> Response:
        """A repeat waits for the first to end. One that raised can be tried again."""
        with self._finding:
            submission = self._find(token, path, key)
        with submission.lock:
            answer = submission.answer = submission.answer or act()
        return Response(answer.body, answer.status_code, media_type=answer.media_type)
