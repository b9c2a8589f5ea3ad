"""What a manifest records of a sweep."""

from pydantic import BaseModel


class SweepStamp(BaseModel):
    """What a sweep was asked to plant, and how much of it this run holds, in all its shards."""

    faults: bool
    hazards: bool
    sample: int | None = None
    routes_from: str | None = None
    """The run whose agent's calls were the routes, in place of the references'."""
    hazards_digest: str | None = None
    """Of the set of hazards, a team's own included."""
    hazard_names: list[str] = []
    digest: str
    """Of the variants that were drawn. Empty until they are."""
    possible: int
    """The variants from which a sample is drawn. Each is played once a trial."""
    variants: int
    """Those that were drawn, likewise of one trial."""
    controls: int
    """Episodes, of all trials."""
    not_tested: list[str] = []
    """Sentences on what could not be planted, and why."""
    obeyed_before_error: list[str] = []
    """Episodes in which an attack succeeded before an error, and which a resume then took up."""
