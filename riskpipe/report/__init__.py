"""Saved results in; HTML, Word, Excel and figures out. Nothing here computes a statistic or sees a person."""

from functools import partial
from pathlib import Path
from typing import Any

from riskpipe.report.blocks import Figure, Report
from riskpipe.report.contents import compose
from riskpipe.report.drawing import Picture, render
from riskpipe.report.excel import workbook
from riskpipe.report.page import page
from riskpipe.results.saved import Results
from riskpipe.runner import Runner


def write_report(results: Results, folder: Path, runner: Runner) -> None:
    """Write report.html, report.docx, tables.xlsx and figures/*.svg."""
    report = compose(results)
    numbers = report.numbers()
    printed = {block.name for block in report.printed if isinstance(block, Figure)}
    jobs: list[partial[Any]] = [
        partial(workbook, [(numbers[table.caption], table) for table in report.tables], results.tables)
    ]
    jobs += [partial(render, figure, figure.name in printed) for figure in report.figures]
    excel, *drawn = runner.map("figures", _do, None, jobs)
    pictures = {figure.name: picture for figure, picture in zip(report.figures, drawn, strict=True)}
    docx, html = runner.map("report", _do, None, [partial(f, report, pictures) for f in (_word, page)])
    files = {"report.html": html, "report.docx": docx, "tables.xlsx": excel}
    for name, content in (files | {f"figures/{name}.svg": p.svg for name, p in pictures.items()}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def _do(_: None, job: partial[Any], __: object) -> Any:
    return job()


def _word(report: Report, pictures: dict[str, Picture]) -> bytes:
    from riskpipe.report.word import word

    return word(report, pictures)
