"""One small reader per export format. Each returns None for a file that is not its own."""

from webapp.imports.vendors import (
    canvas,
    google_forms,
    iteman,
    long,
    moodle,
    qualtrics,
    winsteps,
    zipgrade,
)

TEXT_READERS = {"Winsteps control file": winsteps.read, "Iteman file": iteman.read}
TABLE_READERS = {
    "ZipGrade export": zipgrade.read,
    "Moodle grades": moodle.read,
    "Canvas student analysis": canvas.read,
    "Google Forms export": google_forms.read,
    "Qualtrics export": qualtrics.read,
    "long format": long.read,
}
