"""Every page and API route."""

from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.api import content, workspaces
from webapp.api.data import AdministrationViewSet, UploadViewSet
from webapp.api.forms import FormViewSet
from webapp.api.qmatrices import ExpertViewSet
from webapp.api.reports import ReportSettingsViewSet
from webapp.api.rubrics import RubricViewSet
from webapp.api.runs import RunViewSet
from webapp.views import (
    accounts,
    administrations,
    experts,
    features,
    forms,
    items,
    qmatrix,
    reports,
    rubrics,
    runs,
    texts,
    uploads,
)

_router = SimpleRouter()
_router.register("forms", FormViewSet, "api-form")
_router.register("administrations", AdministrationViewSet, "api-administration")
_router.register("uploads", UploadViewSet, "api-upload")
_router.register("runs", RunViewSet, "api-run")
_api = [
    path(
        "runs/<uuid:pk>/tables/<slug:name>.<slug:extension>", RunViewSet.as_view({"get": "table"})
    ),
    path("runs/<uuid:pk>/files/<str:name>", RunViewSet.as_view({"get": "file"})),
    path("runs/<uuid:pk>/report.pdf", RunViewSet.as_view({"get": "report"})),
    path(
        "coding/<slug:token>/",
        ExpertViewSet.as_view(dict.fromkeys(("get", "put", "post"), "coding")),
        name="api-coding",
    ),
    path("coding/<slug:token>/read/", ExpertViewSet.as_view({"post": "read"})),
    path(
        "forms/<uuid:pk>/reports/",
        ReportSettingsViewSet.as_view(dict.fromkeys(("get", "patch"), "options_of")),
    ),
    path(
        "forms/<uuid:pk>/logo/",
        ReportSettingsViewSet.as_view(dict.fromkeys(("post", "delete"), "logo")),
    ),
    path(
        "forms/<uuid:pk>/rubric/",
        RubricViewSet.as_view(dict.fromkeys(("get", "put", "post", "delete"), "rubric")),
    ),
    *content.urlpatterns,
    *workspaces.urlpatterns,
    *_router.urls,
]

urlpatterns = [
    path("", forms.home, name="home"),
    path("api/", include(_api)),
    *accounts.urlpatterns,
    *texts.urlpatterns,
    *features.urlpatterns,
    path("example/", forms.example, name="example"),
    path("forms/rated/", rubrics.new_form, name="rated-form"),
    path("forms/<uuid:pk>/rubric/", rubrics.editor, name="rubric"),
    path("forms/<uuid:pk>/rubric.<slug:extension>", rubrics.download, name="rubric-download"),
    path("forms/<uuid:pk>/", forms.overview, name="form"),
    path("forms/<uuid:pk>/settings/", forms.settings, name="form-settings"),
    path("forms/<uuid:pk>/revise/", forms.revise, name="revise"),
    path("forms/<uuid:pk>/responses/", administrations.listing, name="administrations"),
    path("forms/<uuid:pk>/items/", items.editor, name="items"),
    path("forms/<uuid:pk>/items.<slug:extension>", items.download, name="items-download"),
    path("forms/<uuid:pk>/qmatrix/", qmatrix.grid, name="qmatrix"),
    path("forms/<uuid:pk>/qmatrix/versions/", qmatrix.versions, name="qmatrix-versions"),
    path("forms/<uuid:pk>/qmatrix/design/", qmatrix.design, name="qmatrix-design"),
    path("forms/<uuid:pk>/experts/", experts.experts, name="experts"),
    path(
        "forms/<uuid:pk>/experts/<slug:name>.<slug:extension>", experts.table, name="experts-table"
    ),
    path("coding/<slug:token>/", experts.code, name="coding"),
    path("qmatrix-file/", qmatrix.download, name="qmatrix-download"),
    path("runs/<uuid:pk>/refit/", qmatrix.refit, name="run-refit"),
    path("forms/<uuid:pk>/results/", runs.listing, name="runs"),
    path("uploads/", uploads.receive, name="receive"),
    path("uploads/<uuid:pk>/", uploads.preview, name="upload"),
    path("uploads/<uuid:pk>/discard/", uploads.discard, name="upload-discard"),
    path("uploads/<uuid:pk>/correct/", uploads.correct, name="upload-correct"),
    path("uploads/<uuid:pk>/remove/", uploads.remove, name="upload-remove"),
    path("administrations/<uuid:pk>/", administrations.detail, name="administration"),
    path("administrations/<uuid:pk>/start/<slug:kind>/", runs.start, name="start"),
    path("administrations/<uuid:pk>/diagnose/", runs.diagnose, name="diagnose"),
    path("runs/<uuid:pk>/operational/", runs.mark_operational, name="run-operational"),
    path("runs/<uuid:pk>/", runs.detail, name="run"),
    path("runs/<uuid:pk>/progress/", runs.progress, name="run-progress"),
    path("runs/<uuid:pk>/cancel/", runs.cancel, name="run-cancel"),
    path("runs/<uuid:pk>/again/", runs.again, name="run-again"),
    path("runs/<uuid:pk>/accept/", runs.accept, name="run-accept"),
    path("runs/<uuid:pk>/correct/", items.correct, name="run-correct"),
    path("runs/<uuid:pk>/start/reports/", reports.editor, name="run-reports"),
    path("runs/<uuid:pk>/start/reports/preview/", reports.preview, name="run-report-preview"),
    path("runs/<uuid:pk>/report.pdf", runs.report, name="run-report-by-id"),
    path("forms/<uuid:pk>/wording.<slug:extension>", reports.wording_file, name="wording-download"),
    path("runs/<uuid:pk>/start/<slug:kind>/", runs.follow_up, name="run-follow-up"),
    path("runs/<uuid:pk>/tables/<slug:name>.<slug:extension>", runs.table, name="run-table"),
    path("runs/<uuid:pk>/files/<str:name>", runs.file, name="run-file"),
    path("runs/<uuid:pk>/reports/<int:examinee>.pdf", runs.report, name="run-report"),
    path("runs/<uuid:pk>/<slug:section>/", runs.detail, name="run-section"),
]
