"""`link`: the work is done in an outside tool, and the item's id is its passcode there."""

from collections.abc import Sequence
from urllib.parse import quote

from crowdops.formats.answers import bundle_prefix
from crowdops.formats.pages import render_page
from crowdops.formats.storage import is_in_s3, signed_url
from crowdops.formats.table import cell_text
from crowdops.kinds.base import Data, Kind
from crowdops.kinds.variables import VARIABLE


class LinkKind(Kind):
    def columns(self) -> list[str]:
        return VARIABLE.findall(self.task.settings.url or "")

    def render(self, bundle: Sequence[Data]) -> str:
        jobs = [
            {
                "url": self._url(data),
                "passcode": data["item"],
                "prefix": bundle_prefix(place) * (len(bundle) > 1),
            }
            for place, data in enumerate(bundle)
        ]
        return render_page("tasks/link.html", task=self.task.settings, jobs=jobs)

    def signed_page(self, bundle: Sequence[Data]) -> str:
        """The page as our own site shows it, with a short-lived URL for each `s3://` value in its links."""
        columns = self.columns()
        return self.render(
            [
                data | {name: signed_url(data[name]) for name in columns if is_in_s3(data[name])}
                for data in bundle
            ]
        )

    def _url(self, data: Data) -> str:
        return VARIABLE.sub(
            lambda found: quote(cell_text(data[found[1]]), safe=""), self.task.settings.url or ""
        )
