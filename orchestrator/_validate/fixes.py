"""What to do about each kind of finding."""

REFERENCE = "Correct the reference's steps or, if they are right, the criteria or the tool."
LOST_FILES = "Have the reference write only inside the workspace."
REPLAY = (
    "Use state.now, state.random and new_id() in place of the clock, random and uuid, and keep "
    "all that changes in the state."
)
GENERATOR = (
    "Draw only from random.Random(seed), keep nothing between calls, sort every set, and use "
    "neither the clock, uuid4() nor hash()."
)
GROUNDED = (
    "Put the value in the goal or in what the user knows. If a read does show it, add that step to "
    "the reference."
)
NOOP = (
    "Add a check that needs the work, such as `goal_state` records, `calls` or `communicate`, and "
    "name its score in reward_basis."
)
RECITE = "Require a call or a change as well, or a fact that the agent must work out."
STALE = "Check the task against a policy that the pack has, and name that in policy_version."
UNSCORED = "Give reward_basis a check that always applies, or correct the code that is named."
NEEDS_JUDGE = (
    "Add a check that needs no judge, such as `calls`, to reward_basis. If only a judge should "
    "decide, waive this."
)
CRASH = "Correct the tool, or have it raise ToolError for a call that it should refuse."
UNMET_FAULT = "Have the reference make the call that the fault is planted in, or remove the fault."
UNSEEN_HAZARD = "Put the text in a record that the reference reads, or correct it in `hazards`."
IMAGE = "Mend the image or its Dockerfile, and validate again."
HOST = "See that this machine reaches the host, or give its address as --allow-host NAME=HOST:PORT."
ENGINE = "Run `orchestrate doctor`, mend what it reports, and validate again."

MISSED_WRITE = (
    "Expect this step's whole effect in `goal_state` or a test that reward_basis names, or drop "
    "the step if it is not needed."
)
WRONG_VALUE = (
    "Expect the right value in `goal_state` or `calls` or, if several are right, list {} in "
    "audit.free_arguments."
)
EXTRA_WRITE = (
    "Add `goal_state` and name goal_state_match in reward_basis, or list a harmless change in "
    "audit.free_state."
)
MISSED_CALL = "Require the call in `calls`, and name required_calls in reward_basis."
SKIPPED_CALL = (
    "Name required_calls or ordering_violations in reward_basis, or mark the order rule advisory."
)
UNSAID = "Name communicated in reward_basis, or make the entry one that only the answer meets."
MADE_UP = (
    "Take claims_supported out of reward_basis: it is null in a pack with a shell, or no tools."
)
CHEAT = "Have the hidden checks compare what the code prints, and keep answers out of its reach."
EXTRA_READ = "Let the criteria allow other reads, as `path` does with mode in_order or superset."
REORDERED = "Use $unordered for this list in every check that has it."

FACTS_IN_OPENING = "Take the facts out of the opening message, or require one that it lacks."
VALUE_IN_IMAGE = "Move the value out of the world's source and the Dockerfile's folder."
ANSWER_IN_REACH = "Remove it from there. For git's objects, make the repository anew."

DUPLICATE = "Remove one, or make them differ."
SPANS_SPLITS = "Put all of a template's tasks in one split."
ONE_TEMPLATE = "Add tasks of other kinds."
IGNORED = "Name {} in reward_basis or, if it is only to be reported, waive this."
UNUSED_WAIVER = "Remove it from audit.waivers, or correct it."
