"""A training that the app started: its progress, and what can be done with it. All of it is read from disk."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from tubeulator.jobs import STOPPED, Job
from tubeulator.models.checkpoints import catalogue
from tubeulator.models.checkpoints.catalogue import Entry
from tubeulator.models.checkpoints.manifest import MANIFEST, Evaluation, read_manifest
from tubeulator.models.config import NAVIGATOR
from tubeulator.models.labels import model_label
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import counted
from tubeulator.ui import hosting, uploads, url
from tubeulator.ui.evaluating import show_progress
from tubeulator.ui.menu import PAGES
from tubeulator.ui.page import Page, explained

Link = dict[str, list[str]]


@dataclass(frozen=True)
class Run:
    page: Page
    folder: Path

    @property
    def job(self) -> Job:
        return Job.making(self.folder)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.job.request.get("arguments", {})

    @property
    def entry(self) -> Entry | None:
        return next((entry for entry in self.page.models.values() if entry.folder == self.folder), None)

    @property
    def name(self) -> str:
        return self.entry.name if self.entry else self.folder.name

    @property
    def is_ready(self) -> bool:
        return bool(self.entry and self.entry.usable)

    @property
    def is_running(self) -> bool:
        """Its worker outlives its last commit by a moment, and nothing would redraw the page after that."""
        return not self.is_ready and self.job.is_running

    @property
    def has_begun(self) -> bool:
        """And has yet to finish. One that a command has taken over is no longer the app's."""
        if self.is_ready:
            return False
        job = self.job
        return job.is_running or self.has_moved_on or (bool(job.failure) and not catalogue.is_running(self.folder))

    @property
    def has_moved_on(self) -> bool:
        """Since this run of the page listed the models."""
        listed = self.entry and self.entry.manifest
        return bool(listed and (self.folder / MANIFEST).exists() and listed != read_manifest(self.folder))

    @property
    def kept(self) -> str:
        """The name of the model that it has to show, if any: itself, or else its snapshot from when it was stopped."""
        return self.name if self.is_ready else ["", *(catalogue.snapshots_of(self.entry) if self.entry else ())][-1]

    @property
    def rival(self) -> str:
        """The model that it started from, or else ours of its kind, or else the one that any network has."""
        models = self.page.models
        start = [name for name in self.page.usable if self.arguments.get("init") in (name, str(models[name].folder))]
        decoder = self.entry.manifest.config.decoder if self.entry and self.entry.manifest else ""
        return start[0] if start else decoder if decoder in self.page.usable else NAVIGATOR

    @property
    def watched(self) -> list[int]:
        """The two ends of the journey on which its beam is recorded, if there is one."""
        return [self.page.topology.index[end] for end in self.arguments.get("watch", ())]


def runs_of(page: Page) -> list[Run]:
    """On its network, in the order in which they were last started."""
    started = [(job, job.request) for job in Job.every()]
    times = {
        Path(request["arguments"]["out"]): job.path.stat().st_mtime
        for job, request in started
        if request.get("task") == "train"
    }
    here = catalogue.runs_folder(page.topology)
    runs = (Run(page, folder) for folder in sorted(times, key=times.__getitem__) if folder.parent == here)
    return [run for run in runs if run.is_ready or run.has_begun]


def show_run(run: Run, link: Link | None = None, can_open: bool = False) -> None:
    """`link` changes what its side-by-side view opens. With `can_open`, a button asks the page for its curve."""
    if not (run.is_ready or run.has_begun):
        return
    job, key, is_running = run.job, run.folder.name, run.is_running
    if not is_running and run.has_moved_on:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key=f"run-of-{key}"):
        if is_running:
            show_progress(job, key)
        else:
            _say_how_it_ended(run)
        if run.kept and not is_running:
            _side_by_side(run, link or {})
        if can_open:
            st.button("Show its curve", key=f"open-{key}", on_click=url.write, args=({"run": key}, ["seen"]))
        is_pressed = not (run.is_ready or hosting.read_only()) and _controls(run, is_running)
    if is_pressed:
        with explained():
            options = {name: value for name, value in run.arguments.items() if name not in ("network", "out")}
            uploads.start_training(run.page.network_file(), folder=run.folder, **options)
            st.rerun()


def _controls(run: Run, is_running: bool) -> bool:
    """Returns whether Resume was pressed."""
    key, is_stopping = run.folder.name, run.job.is_asked_to_stop
    if is_running:
        label = "Stopping…" if is_stopping else "Stop"
        stop = partial(uploads.stop_training, run.folder)
        st.button(label, key=f"stop-{key}", icon=":material/stop:", on_click=stop, disabled=is_stopping)
    has_diverged = bool(run.entry and run.entry.manifest and run.entry.manifest.diverged)
    hint = "Training continues from the end of the last complete epoch."
    resume = not (is_running or has_diverged) and st.button(
        "Resume", key=f"resume-{key}", icon=":material/play_arrow:", help=hint
    )
    if (is_stopping or not is_running) and st.button("Delete", key=f"delete-{key}", icon=":material/delete:"):
        _confirm_deletion(run.folder)
    return resume


@st.dialog("Delete this run?")
def _confirm_deletion(folder: Path) -> None:
    def delete() -> None:
        uploads.delete_training(folder)
        if st.query_params.get("run") == folder.name:
            url.write({}, ("run", "seen"))

    st.markdown(markdown_text(f"{folder.name} will be deleted, with all that it has learned so far."))
    if st.button("Delete it", type="primary", on_click=delete):
        st.rerun()


def _say_how_it_ended(run: Run) -> None:
    manifest, failure = run.entry and run.entry.manifest, run.job.failure
    if run.is_ready and manifest and manifest.evaluation:
        st.success(markdown_text(f"{run.name} is ready. {_result_words(manifest.evaluation)}"))
    elif run.job.is_asked_to_stop and failure == STOPPED:
        seen = manifest.snapshots[-1].routes if manifest and manifest.snapshots else 0
        kept = f"Its model after {counted(seen, 'route')} is kept." if seen else "It had not yet learned anything."
        st.info(markdown_text(f"{run.name} was stopped. {kept}"))
    else:
        st.error(markdown_text(f"{run.name} stopped early. {failure}"))


def _result_words(scores: Evaluation) -> str:
    share, best = scores.top1_within_1min, "fastest"
    if scores.cost and scores.cost.top1_within_1min is not None:
        share, best = scores.cost.top1_within_1min, "cheapest"
    return (
        f"Its first route is within a minute of the {best} on {share:.1%} of {counted(scores.pairs, 'test journey')}."
    )


def _side_by_side(run: Run, changes: Link) -> None:
    ends = {end: [run.page.topology.name(station)] for end, station in zip(("from", "to"), run.watched)}
    kept = url.parameters("network", "proposal", "layout", "from", "to")
    link = kept | ends | {"left": [run.rival], "right": [run.kept]} | changes
    with st.container(key=f"side-by-side-{run.folder.name}", width="content"):
        st.page_link(
            PAGES["Explore"],
            label=markdown_text(f"See it side by side with {model_label(link['left'][0])}"),
            icon=":material/arrow_forward:",
            query_params=link,
        )
