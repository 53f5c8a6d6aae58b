"""reasons.md, from the operator's sources. A note's brackets say where the reason shows."""

import re
from pathlib import Path

from references.markdown import document, plain, table
from references.source import SourceError, code_of, cpp_files, require_notes

# Every other CamelCase string that the operator writes counts as a reason, so none is overlooked.
OTHER_WORDS = set(
    """
    AdmissionReview Allow Asleep Authorization Awake Bearer Broken Conflict Deployment Failing
    Fallback False Foreground Happy Lease Ready ReplicaRecord ScaledObject SubjectAccessReview
    TokenReview True Unknown Waking
    EndpointSlice Job Pod StatefulSet
    EndpointSlice Intercepted None Pod RequireDualStack Service SingleStack
    Ingress Intercept Namespace NetworkPolicy NotReady SavingsRecord Suspend
    Accept Connection Location
    """.split()
)
# Where it only reads a word of another object.
READS = r'[=!]= "\w+"|ConditionIn\([^)]*\)'
INTRODUCTION = """
`kubectl describe` shows a route's conditions and Events. Routing never waits for the status.
"""
SECTIONS = {
    "Ready=True": "A sleeping app is ready too.",
    "Ready=False": "With several problems, the reason is the first one's and the message lists all."
    " Requests may still be served.",
    "status.reason": "It is the reason of `Ready=False`, or one of these, or absent.",
    "Other conditions": "`Ready` does not depend on these.",
    "Events": "Each change of replicas is an Event on the workload's eight oldest routes. A"
    " dependency\nwithout a route has its Events on itself and on the routes that name it."
    " A label's Events are on the labelled object.",
}


def reasons_in(files: list[Path]) -> list[str]:
    code = re.sub(READS, "", "".join(map(code_of, files)))
    return sorted(set(re.findall(r'(?<!\\)"([A-Z][a-z][A-Za-z0-9]*)"', code)) - OTHER_WORDS)


def page() -> str:
    files = cpp_files("services/operator", "libs/kedahttp/status")
    notes = require_notes("Reason", files, reasons_in(files))
    rows: dict[str, list[tuple[str, str]]] = {section: [] for section in SECTIONS}
    for name, note in sorted(notes.items()):
        if note.detail.endswith("Event"):
            section = "Events"
        elif note.detail in SECTIONS:
            section = note.detail
        elif re.fullmatch(r"\w+=(True|False)", note.detail):
            section = "Other conditions"
        else:
            raise SourceError(f"the note on {name} needs (TYPE=True), (TYPE=False) or (Event)")
        where = "" if note.detail in (section, "Event") else f" ({note.detail})"
        rows[section].append((f"`{name}`{where}", plain(note.text)))
    sections = [
        f"## {section}\n\n{lead}\n\n{table(['Reason', 'Meaning'], rows[section])}"
        for section, lead in SECTIONS.items()
    ]
    return document("Reasons", "the comments in services/operator", INTRODUCTION, *sections)
