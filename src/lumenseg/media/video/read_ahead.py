"""Run a producer on its own thread, so that decoding, inference and encoding overlap."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable

_POLL_S = 0.1
_JOIN_S = 1.0  # A silent stream can hold its thread for longer; it then closes itself.


def read_ahead[T](
    items: Iterable[T],
    depth: int = 2,
    *,
    cancel: threading.Event | None = None,
    overtake: Callable[[T, T], T] | None = None,
) -> Generator[T, None, bool]:
    """Yield `items` in order while a thread makes the next ones. The producer's error follows its last item.

    The producer waits when it is `depth` items ahead. With `overtake` it never waits: a new item and the one still
    waiting become `overtake(old, new)`. Setting `cancel`, or closing this generator, stops both sides.
    Returns whether `items` came to their end.
    """
    waiting: deque[T] = deque()
    changed = threading.Condition()
    failure: BaseException | None = None
    finished = closed = False

    def produce() -> None:
        nonlocal failure, finished
        try:
            for item in items:
                with changed:
                    changed.wait_for(lambda: closed or overtake is not None or len(waiting) < depth)
                    if closed:
                        break
                    waiting.append(overtake(waiting.pop(), item) if overtake and waiting else item)
                    changed.notify_all()
            if isinstance(items, Generator):
                items.close()
        except BaseException as error:
            failure = error
        with changed:
            finished = True
            changed.notify_all()

    thread = threading.Thread(target=produce, name="lumenseg-video", daemon=True)
    thread.start()
    try:
        while not (cancel and cancel.is_set()):
            with changed:
                if not changed.wait_for(lambda: waiting or finished, _POLL_S):
                    continue
                if not waiting:
                    if failure:
                        raise failure
                    return True
                item = waiting.popleft()
                changed.notify_all()
            yield item
        return False
    finally:
        with changed:
            closed = True
            changed.notify_all()
        thread.join(_JOIN_S)
