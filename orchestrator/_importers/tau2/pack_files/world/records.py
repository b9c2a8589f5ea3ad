"""Finding records, and the checks that several tools share."""

from typing import Any

from orchestrator.world import State, ToolError

Record = dict[str, Any]

_OPTIONAL_FIELDS = (
    "cancel_reason",
    "exchange_items",
    "exchange_new_items",
    "exchange_payment_method_id",
    "exchange_price_difference",
    "return_items",
    "return_payment_method_id",
)


def order_of(state: State, order_id: str) -> Record:
    return state.orders.require(order_id, "An order's id starts with '#'.")


def shown(order: Record) -> Record:
    """With its optional fields, which are null until set."""
    required = {name: value for name, value in order.items() if name not in _OPTIONAL_FIELDS}
    return {**required, **{name: order.get(name) for name in _OPTIONAL_FIELDS}}


def require_status(order: Record, status: str, *, exactly: bool = True) -> None:
    if order["status"] != status and (exactly or status not in order["status"]):
        raise ToolError(f"The order's status is '{order['status']}'. It must be '{status}'.")


def owned_method(state: State, order: Record, method_id: str) -> Record:
    methods: dict[str, Record] = state.users.require(order["user_id"])["payment_methods"]
    if method_id not in methods:
        raise ToolError(f"The order's customer has no payment method {method_id!r}.")
    return methods[method_id]


def require_held(order: Record, item_ids: list[str]) -> None:
    held = [line["item_id"] for line in order["items"]]
    for item_id in item_ids:
        if item_id not in held:
            raise ToolError(f"The order does not hold item {item_id!r} as often as it is listed.")
        held.remove(item_id)


def first_line(order: Record, item_id: str) -> Record:
    lines: list[Record] = order["items"]
    return next(line for line in lines if line["item_id"] == item_id)


def replacements(
    state: State, order: Record, item_ids: list[str], new_item_ids: list[str]
) -> tuple[list[Record], float]:
    """The new variants, and how much more they cost."""
    require_held(order, item_ids)
    if len(item_ids) != len(new_item_ids):
        raise ToolError("item_ids and new_item_ids must have the same length.")
    variants = []
    difference: float = 0
    for position, item_id in enumerate(item_ids):
        line, new_id = first_line(order, item_id), new_item_ids[position]
        variant = state.products.require(line["product_id"])["variants"].get(new_id)
        if variant is None:
            raise ToolError(f"{new_id!r} is not a variant of the same product as {item_id!r}.")
        if not variant["available"]:
            raise ToolError(f"Item {new_id!r} is not available.")
        variants.append(variant)
        # Not sum(), which compensates for rounding from Python 3.12 on.
        difference += variant["price"] - line["price"]
    return variants, difference


def is_gift_card(method: Record) -> bool:
    return bool(method["source"] == "gift_card")


def require_funds(method: Record, amount: float) -> None:
    if is_gift_card(method) and method["balance"] < amount:
        raise ToolError("The gift card's balance does not cover the amount.")


def credit(method: Record, amount: float) -> None:
    if is_gift_card(method):
        method["balance"] = round(method["balance"] + amount, 2)


def add_history(order: Record, kind: str, amount: float, method_id: str) -> None:
    order["payment_history"].append(
        {"transaction_type": kind, "amount": float(amount), "payment_method_id": method_id}
    )
