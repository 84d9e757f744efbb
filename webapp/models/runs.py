"""A run of any kind. Its state changes only by conditional updates."""

from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse

from webapp.kinds import KINDS
from webapp.kinds.reports import RESULTS
from webapp.models.data import DataVersion
from webapp.models.forms import Form, KeyVersion, QMatrixVersion
from webapp.models.workspaces import Owned, Workspace
from webapp.runs.snapshot import Snapshot
from webapp.runs.stored import Stored
from webapp.storage import Folder


class Run(Owned):
    WORKSPACE = "workspace"
    QUEUED, RUNNING, FINISHED, FAILED, CANCELLED = (
        "queued",
        "running",
        "finished",
        "failed",
        "cancelled",
    )
    WAITING = "waiting"
    ACTIVE = (WAITING, QUEUED, RUNNING)
    IMPORT = "import"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runs")
    form = models.ForeignKey(Form, models.CASCADE, related_name="runs")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    kind = models.CharField(max_length=40)
    options = models.JSONField(default=dict)
    snapshot = models.JSONField(default=dict)
    parents = models.ManyToManyField("self", symmetrical=False, related_name="children")
    data_version = models.ForeignKey(DataVersion, models.CASCADE, null=True, related_name="runs")
    key_version = models.ForeignKey(KeyVersion, models.CASCADE, null=True, related_name="runs")
    qmatrix_version = models.ForeignKey(
        QMatrixVersion, models.CASCADE, null=True, related_name="runs"
    )

    state = models.CharField(max_length=20, default=QUEUED, db_index=True)
    queue = models.CharField(max_length=20, default="short")
    attempt = models.PositiveIntegerField(default=0)
    losses = models.PositiveIntegerField(default=0)
    progress = models.FloatField(default=0)
    step = models.CharField(max_length=200, blank=True)
    published = models.DateTimeField(null=True)
    started = models.DateTimeField(null=True)
    heartbeat = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    folder = models.CharField(max_length=200, blank=True)
    summary = models.JSONField(default=dict)
    operational = models.BooleanField(default=False)

    class Meta:
        ordering = ["-created"]

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def share_done(self) -> float:
        """While it waits for its parents, theirs."""
        if self.state != self.WAITING:
            return self.progress
        shares = [parent.share_done if parent.active else 1 for parent in self.parents.all()]
        return sum(shares) / max(len(shares), 1)

    @property
    def title(self) -> str:
        return "Import" if self.kind == self.IMPORT else KINDS[self.kind].title(self.options)

    @property
    def repeatable(self) -> bool:
        """Whether running it again reads the form as it now stands, and not an earlier run."""
        return bool(KINDS[self.kind].roles)

    @property
    def has_examinees(self) -> bool:
        """Whether learners' reports can be made from it."""
        return self.state == self.FINISHED and self.kind in RESULTS

    @cached_property
    def finished_parents(self) -> list["Run"]:
        """In the order in which `compute` got them."""
        return list(self.parents.filter(state=self.FINISHED).order_by("created"))

    @cached_property
    def inputs(self) -> Snapshot:
        return Snapshot.from_json(self.snapshot)

    @cached_property
    def stored(self) -> Stored:
        return Stored(Folder(self.folder))

    @cached_property
    def outdated(self) -> list[str]:
        """What has a newer version than the one that this run read."""
        changed = []
        if self.data_version and self.data_version != self.data_version.administration.data:
            changed.append("the responses")
        if self.key_version_id and self.key_version_id != self.form.key_versions.all()[0].pk:
            changed.append("the key")
        read = self.qmatrix_version
        if read and not read.same_marks(self.form.qmatrix_versions.all()[0]):
            changed.append("the Q-matrix")
        if self.snapshot.get("others") and not all(map(self._is_current, self.inputs.others)):
            changed.append("one of the other forms")
        return changed

    def _is_current(self, pooled: Snapshot) -> bool:
        form = self.workspace.forms.filter(pk=pooled.form).first()
        return (
            form is not None
            and form.item_keys() == pooled.keys
            and any(
                each.data and each.data.folder == pooled.data for each in form.administrations.all()
            )
        )
