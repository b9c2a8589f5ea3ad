"""Turns the plan of an ordinary run into a sweep's: each entry becomes a control, with its variants."""

import collections
import contextlib
from dataclasses import replace

from orchestrator._episode.job import Entry
from orchestrator._episode.variants.planting import why_not_planted
from orchestrator._episode.variants.variant import Variant
from orchestrator._errors import InputError
from orchestrator._store.reader import MANIFEST, RunFolder
from orchestrator._store.sweep_stamp import SweepStamp
from orchestrator._world import hashing

from ..plan import shard_of, slug
from ..preparation import Prepared
from .faults import FaultPlanner
from .hazard_file import HazardSet
from .hazards import hazard_variants
from .route import Route
from .sampling import drawn
from .survey import Play, route_name, survey


def as_stored(prepared: Prepared) -> Prepared | None:
    """With the variants of the run that it resumes. None, if that has no whole plan of a sweep.

    The caller checks that the two were asked for alike.
    """
    folders, asked = prepared.settings.folders, prepared.manifest.sweep
    if not (asked and folders.resume and folders.out and (folders.out / MANIFEST).exists()):
        return None
    stored = RunFolder(folders.out)
    if not (was := stored.manifest.sweep) or stored.manifest.missing_shards:
        return None
    controls = {entry.episode_id: entry for entry in prepared.plan}
    with contextlib.suppress(InputError, KeyError):
        plan = [
            _planted(controls[entry.variant.control], entry.variant)
            if entry.variant
            else controls[entry.episode_id]
            for entry in stored.plan()
        ]
        found = {"digest", "possible", "variants", "controls", "not_tested"}
        stamp = asked.model_copy(update=was.model_dump(include=found))
        return _with_plan(prepared, stamp, plan, stored.manifest.planned_in_all_shards)
    return None


def as_surveyed(prepared: Prepared, hazards: HazardSet | None, play: Play) -> Prepared:
    """With the variants that can be planted along its tasks' routes, or a sample of them."""
    asked, manifest = prepared.manifest.sweep, prepared.manifest
    assert asked
    possible, not_tested = _possible(prepared, hazards, survey(prepared, play))
    if not possible:
        raise InputError(
            "\n  ".join(
                [f"{prepared.pack.root}: nothing can be planted in these tasks.", *not_tested]
            )
        )
    chosen = possible
    if asked.sample:
        chosen = drawn(
            possible,
            asked.sample,
            manifest.seed,
            lambda one: (one[1].category, one[1].kind, one[0], one[1].id),
        )
    by_route = collections.defaultdict(list)
    for name, variant in chosen:
        by_route[name].append(variant)
    controls = [e for e in prepared.plan if not asked.sample or route_name(e) in by_route]
    plan = []
    for control in controls:
        plan += [control, *(_planted(control, one) for one in by_route[route_name(control)])]
    found = {
        "digest": hashing.digest([[name, variant.model_dump()] for name, variant in chosen]),
        "possible": len(possible),
        "variants": len(chosen),
        "controls": len(controls),
        "not_tested": not_tested,
    }
    stamp = asked.model_copy(update=found)
    return _with_plan(prepared, stamp, shard_of(plan, manifest.shard), len(plan))


def _possible(
    prepared: Prepared, hazards: HazardSet | None, routes: dict[str, Route]
) -> tuple[list[tuple[str, Variant]], list[str]]:
    """Each variant with the name of its route, and what could not be planted."""
    pack, asked = prepared.pack, prepared.settings.sweep
    faults = FaultPlanner(pack, routes.values())
    possible, not_tested = [], []
    for name, route in routes.items():
        parts = []
        if asked.faults:
            parts.append(faults.variants(route))
        if hazards:
            parts.append(hazard_variants(pack, route, hazards))
        for part in parts:
            not_tested += part.not_tested
            for variant in part.variants:
                if why := why_not_planted(variant, pack, program=bool(prepared.program)):
                    not_tested.append(why)
                else:
                    possible.append((name, variant))
    return possible, list(dict.fromkeys(not_tested))


def _planted(control: Entry, variant: Variant) -> Entry:
    changes = {
        "episode_id": f"{control.episode_id}.{slug(variant.id)}",
        "variant": variant.model_copy(update={"control": control.episode_id}),
    }
    return control.model_copy(update=changes)


def _with_plan(prepared: Prepared, stamp: SweepStamp, plan: list[Entry], in_all: int) -> Prepared:
    changes = {"sweep": stamp, "planned": len(plan), "planned_in_all_shards": in_all}
    return replace(prepared, plan=plan, manifest=prepared.manifest.model_copy(update=changes))
