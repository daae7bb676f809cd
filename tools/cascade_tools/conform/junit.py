"""The report as JUnit XML: a test suite for each stage."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .report import Report, counts
from .verdict import Result


def to_junit(report: Report) -> bytes:
    root = Element("testsuites", _totals(report.results), name=_printable(report.subject))
    for stage, results in report.stages.items():
        suite = SubElement(root, "testsuite", _totals(results), name=stage)
        for result in results:
            seconds = f"{result.seconds:.3f}"
            test = SubElement(suite, "testcase", classname=stage, name=result.id, time=seconds)
            if result.status == "failed":
                failure = SubElement(test, "failure", message=_printable(result.reason))
                failure.text = "\n".join(map(_printable, report.details(result)))
            elif result.status == "unsupported":
                SubElement(test, "skipped", message="the port does not have this stage")
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"


def _totals(results: Sequence[Result]) -> dict[str, str]:
    return {
        "tests": str(len(results)),
        "failures": str(counts(results)["failed"]),
        "errors": "0",
        "skipped": str(counts(results)["unsupported"]),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }


def _printable(text: str) -> str:
    """XML has no way to hold a control character."""
    return "".join(c if c.isprintable() else " " for c in text)
