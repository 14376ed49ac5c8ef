"""A scene that is being changed, and its newest answer. It knows nothing of the page."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from ouro_cable import TunedCable, Verdict, animate_many, check, judge, tune
from ouro_cable.scene.writing import SCENE_FILE, Draft
from ouro_common.errors import OuroError
from ouro_common.outputs import Outputs

SOLVING = "Solving"
CHECKING = "Checking finer steps and the tolerances"
TUNING = "Tuning"


class Designer:
    """Each change is solved once, for a quick answer, and then checked. A later one cancels both.

    Args:
        draft: The scene as it was opened.
        path: Its file.
        verdict: Its answer, checked or not.
        force: Whether saving may replace a file that it did not write.

    Attributes:
        post: Leaves an action for the page's thread, which alone changes these attributes.
        verdict: The newest answer. While `is_stale`, it is that of an earlier draft.
        activity: What is being worked out, if anything, and `share` how much of it is done.
        tuned: What tuning found, if the draft is its result.
        message: The last refusal, or news of a save.
    """

    def __init__(self, draft: Draft, path: Path, verdict: Verdict, force: bool = False) -> None:
        self.draft, self.path, self.verdict = draft, path, verdict
        self.post: Callable[[Callable[[], object]], object] = lambda action: action()
        self.activity, self.share, self.is_stale, self.message = "", 0.0, False, ""
        self.tuned: dict[str, TunedCable] = {}
        self.earlier: list[Draft] = []
        self._force, self._kept, self._own_files = force, [draft], set[Path]()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="design")
        self._job: object = None

    def change(self, draft: Draft) -> None:
        self.earlier.append(self.draft)
        self._adopt(draft)

    def undo(self) -> None:
        if self.earlier:
            self._adopt(self.earlier.pop())

    def check(self) -> None:
        """Work out whatever the draft's answer still lacks."""
        scene = self.draft.scene
        if self.is_stale:
            self._begin(SOLVING, lambda show: judge(animate_many(scene, progress=show)), self._show)
        elif not self.verdict.is_checked:
            self._begin(CHECKING, lambda show: check(scene, progress=show), self._show)

    def tune(self) -> None:
        """Start tuning, or give it up."""
        if self.activity == TUNING:
            self._end()
            self.check()
            return
        scene, self.message = self.draft.scene, ""
        self._begin(TUNING, lambda show: tune(scene, progress=show), self._adopt_tuned)

    def save(self, name: str) -> None:
        """Write the draft into the working folder."""
        path = Path(name.strip())
        if path.name != name.strip() or path.suffix.lower() not in SCENE_FILE.suffixes:
            raise OuroError(f"cannot save as {name!r}. Give a name such as a.yaml, with no folder.")
        inputs = [each for each in self.draft.scene.files if Path(each) != self.path]
        with Outputs(self._force) as outputs:
            outputs.claim([(path, SCENE_FILE)], inputs, precious=path not in self._own_files)
            self.draft.save(path)
        self._own_files.add(path)
        self._kept.append(self.draft)
        self.message = f"Saved {path.resolve()}"

    def close(self) -> Path | None:
        """Stop working. Return the file that keeps a draft which was not saved, if there is one."""
        self._end()
        self._worker.shutdown()
        if any(self.draft is each for each in self._kept):
            return None
        paths = (Path(f"{self.path.stem}-unsaved-{number}.yaml") for number in count(1))
        self.save(str(path := next(each for each in paths if not each.exists())))
        return path

    def _adopt(self, draft: Draft) -> None:
        self.draft, self.is_stale, self.tuned, self.message = draft, True, {}, ""
        self.check()

    def _adopt_tuned(self, tuned: dict[str, TunedCable]) -> None:
        self.change(self.draft.with_cables({each.index: each.settings for each in tuned.values()}))
        self.tuned = tuned

    def _show(self, verdict: Verdict) -> None:
        self.verdict, self.is_stale = verdict, False
        self.check()

    def _begin(self, activity: str, work: Callable[[Any], Any], use: Callable[[Any], None]) -> None:
        job = self._job = object()
        self.activity, self.share = activity, 0.0

        def show(share: float) -> None:
            if self._job is not job:
                raise CancelledError
            if share >= self.share + 0.02:
                self.share = share
                self.post(lambda: None)  # The page draws after every action.

        def finish(result: Callable[[], Any]) -> None:
            if self._job is job:
                self._end()
                with suppress(CancelledError):
                    use(result())

        def run() -> Any:
            show(0.0)  # A job that was overtaken while it waited ends here.
            return work(show)

        future = self._worker.submit(run)
        future.add_done_callback(lambda done: self.post(partial(finish, done.result)))

    def _end(self) -> None:
        self._job, self.activity = None, ""
