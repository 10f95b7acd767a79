"""Libraries of format 1. They are read as they are, and become format 2 along with their first change."""

from pairclust.library import folder
from pairclust.library.models import BUNDLED, follows_bundled
from pairclust.library.roll import WIDTH, Roll


def migrate(roll: Roll) -> None:
    """The last step of a transaction. One that has changed nothing leaves an earlier format as it is.

    The marker changes before the commit, so that no earlier release takes the new records for its own. Readers go by
    the records alone, so a crash between the two leaves the old state, whole.
    """
    store = roll.store
    if not store.db.total_changes:
        return
    if len(roll) and store.array("faces").shape[1] < WIDTH:
        roll.save(afresh=True)
    if follows_bundled(store):
        store.note(model=BUNDLED)
    folder.mark(store.folder)
