"""What a run can bring to a search, beyond the parts and the trait."""

from dataclasses import dataclass

from butfor._prompt.repair.repairs import Repairs
from butfor._prompt.search.causes import Cause
from butfor._prompt.search.guard import Guard
from butfor._prompt.search.question import Question
from butfor._prompt.search.ranking import Ranking


@dataclass(frozen=True)
class Aids:
    guard: Guard | None = None
    ranking: Ranking | None = None
    repairs: Repairs | None = None
    question: Question | None = None
    """None against a baseline, whose parts are differences."""

    def changes_question(self, cause: Cause) -> bool:
        edits = self.repairs.edits_of(cause.mask) if self.repairs else {}
        return bool(self.question and self.question.is_changed_by(edits or cause.mask))

    def lacks_repair(self, cause: Cause) -> bool:
        return bool(self.repairs and not self.repairs.is_ready(cause.mask))
