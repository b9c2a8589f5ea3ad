"""The tools that change nothing."""

import math
from typing import Any

from orchestrator.world import State, ToolError

from .records import Record, order_of, shown


def get_user_details(state: State, user_id: str) -> Record:
    """Look up a customer: name, address, email, payment methods and order ids.

    Args:
        user_id: The customer's id, like 'ana_lee_1234'.
    """
    return state.users.require(user_id)


def get_order_details(state: State, order_id: str) -> Record:
    """Look up an order: its status, items, address, shipments and payments.

    Args:
        order_id: The order's id with its leading '#', like '#W1234567'.
    """
    return shown(order_of(state, order_id))


def get_product_details(state: State, product_id: str) -> Record:
    """Look up a product, with the options, price and availability of each of its variants.

    Args:
        product_id: The product's id. An item's id will not do.
    """
    return state.products.require(product_id, "A product's id differs from its items' ids.")


def get_item_details(state: State, item_id: str) -> Any:
    """Look up one variant of a product: its options, price and availability.

    Args:
        item_id: The item's id. A product's id will not do.
    """
    for product in state.products.find(lambda product: item_id in product["variants"]):
        return product["variants"][item_id]
    raise ToolError(f"There is no item {item_id!r}. An item's id differs from its product's.")


def find_user_id_by_email(state: State, email: str) -> Any:
    """Find a customer's id from their email address.

    Args:
        email: The address on the customer's account.
    """
    wanted = email.lower()
    for user in state.users.find(lambda user: user["email"].lower() == wanted):
        return user["user_id"]
    raise ToolError("No customer has that email address.")


def find_user_id_by_name_zip(state: State, first_name: str, last_name: str, zip: str) -> Any:
    """Find a customer's id from their name and zip code.

    Prefer the email address; use this when the customer cannot give one that is found.

    Args:
        first_name: The customer's first name.
        last_name: The customer's last name.
        zip: The zip code of the address on their account.
    """
    first, last = first_name.lower(), last_name.lower()

    def matches(user: Record) -> bool:
        return bool(
            user["address"]["zip"] == zip
            and user["name"]["first_name"].lower() == first
            and user["name"]["last_name"].lower() == last
        )

    for user in state.users.find(matches):
        return user["user_id"]
    raise ToolError("No customer has that name and zip code.")


def list_all_product_types(state: State) -> dict[str, str]:
    """List the name and id of every product that the shop sells."""
    ids = {product["name"]: product["product_id"] for product in state.products.find()}
    return dict(sorted(ids.items()))


def calculate(state: State, expression: str) -> Any:
    """Work out a sum, to two decimal places.

    Args:
        expression: Numbers, spaces, brackets and + - * /, like '(10.5 - 4) * 2'.
    """
    from .arithmetic import evaluate  # `ast` is slow to import, and most episodes never need it

    result = round(evaluate(expression), 2)
    # The agent reads a number as the same text that τ² sends. JSON has no infinity.
    return result if math.isfinite(result) else str(result)


def transfer_to_human_agents(state: State, summary: str) -> str:
    """Hand the customer over to a person.

    Do so only if they ask for one, or if the policy and the tools cannot meet their request.

    Args:
        summary: What the customer needs.
    """
    return "Transfer successful"
